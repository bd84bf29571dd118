"""A check of mixing that is cheap enough to run on every fit.

Each draw is reduced to whether it lies above the median, which no heavy tail can disturb. The spread of that share
over stretches of all the chains then measures both autocorrelation and disagreement between chains.
"""

from collections.abc import Sequence

import numpy as np

from pymcmcpack.arrays import Floats
from pymcmcpack.checks import listing
from pymcmcpack.exceptions import ConvergenceWarning, warn
from pymcmcpack.layout import Block, Variable

_STRETCHES = 10  # a chain
_FEWEST_EFFECTIVE = 100
_MOST_BETWEEN_SHARE = 0.2  # of the variance: beyond this a stretch is too short to estimate the effective size


def check_convergence(variables: Sequence[Variable]) -> None:
    poor, moving = [], False
    for variable in variables:
        draws = variable.draws.reshape(*variable.draws.shape[:2], -1)
        varies, mixes = _judge(draws)
        moving |= bool(varies.any())
        poor += [_label(variable.block, int(entry)) for entry in np.flatnonzero(varies & ~mixes)]
    if poor or not moving:
        warn(
            f"The chains have not converged, or hold too few effective draws, for {listing(poor, 6) or 'any parameter'}. "
            "Look at az.summary(fit) and az.plot_trace(fit), then raise `burnin` and `mcmc` or call mp.extend(fit).",
            ConvergenceWarning,
        )


def _judge(draws: Floats) -> tuple[np.ndarray, np.ndarray]:
    chains, length, entries = draws.shape
    sample = np.sort(draws[:, :: max(1, length // 100)].reshape(-1, entries), axis=0)
    varies = sample[0] != sample[-1]
    if chains * length < _FEWEST_EFFECTIVE or length < _STRETCHES:
        return varies, np.zeros(entries, bool)
    stretch = length // _STRETCHES
    median = sample[len(sample) // 2]
    cut = np.where(median < sample[-1], median, np.nextafter(median, -np.inf))
    above = (draws[:, : stretch * _STRETCHES] > cut).astype(np.float32).reshape(-1, stretch, entries)
    shares = np.ones(stretch, np.float32) @ above / stretch
    total, between = shares.mean(axis=0) * (1 - shares.mean(axis=0)), shares.var(axis=0, ddof=1)
    most = min(len(shares) / _FEWEST_EFFECTIVE, max(_MOST_BETWEEN_SHARE, 3 / stretch))
    return varies, between <= most * total


def _label(block: Block, entry: int) -> str:
    places = zip(block.axes.values(), np.unravel_index(entry, block.shape), strict=True)
    return f"{block.name}[{', '.join(str(labels[place]) for labels, place in places)}]" if block.axes else block.name
