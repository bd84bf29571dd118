"""A check of mixing that is cheap enough to run on every fit.

Each draw is reduced to whether it lies above the median, and whether it lies outside the quartiles, which no heavy
tail can disturb. How those shares vary over stretches of the chains measures autocorrelation, and how they vary over
half-chains measures drift and disagreement, in location or in spread.
"""

from collections.abc import Sequence

import numpy as np
from scipy import special

from pymcmcpack.arrays import Floats
from pymcmcpack.checks import listing
from pymcmcpack.exceptions import ConvergenceWarning, warn
from pymcmcpack.layout import Variable

_STRETCHES = 10  # a chain
_FEWEST_EFFECTIVE = 100
_MOST_BETWEEN_SHARE = 0.2  # of the variance: beyond this a stretch is too short to estimate the effective size
_HARMLESS_DISAGREEMENT = 0.012  # of the variance: about a split R-hat of 1.01
_FALSE_ALARMS = 1e-4


def check_convergence(variables: Sequence[Variable]) -> None:
    poor, moving = [], False
    for variable in variables:
        if variable.draws.size:
            varies, mixes = _judge(variable.draws.reshape(*variable.draws.shape[:2], -1))
            moving |= bool(varies.any())
            poor += [variable.block.label(int(entry)) for entry in np.flatnonzero(varies & ~mixes)]
    if poor or not moving:
        names = listing(poor, 6) or "any parameter"
        warn(
            f"The chains have not converged, or hold too few effective draws, for {names}. Look at az.summary(fit) "
            "and az.plot_trace(fit), then raise `burnin` and `mcmc` or call mp.extend(fit).",
            ConvergenceWarning,
        )


def _judge(draws: Floats) -> tuple[np.ndarray, np.ndarray]:
    chains, length, entries = draws.shape
    sample = np.sort(draws[:, :: max(1, length // 100)].reshape(-1, entries), axis=0)
    varies = sample[0] != sample[-1]
    if chains * length < _FEWEST_EFFECTIVE or length < _STRETCHES:
        return varies, np.zeros(entries, bool)
    cuts = sample[len(sample) * np.arange(1, 4) // 4]
    cuts = np.where(cuts < sample[-1], cuts, np.nextafter(cuts, -np.inf))
    stretch = length // _STRETCHES
    low, middle, high = np.stack([_shares_above(chain, cuts, stretch) for chain in draws], axis=1)
    return varies, _agree(middle, stretch) & _agree(low - high, stretch) & np.isfinite(sample[[0, -1]]).all(axis=0)


def _shares_above(chain: Floats, cuts: Floats, stretch: int) -> Floats:
    """(cut, stretch, entry)."""
    by_entry = np.ascontiguousarray(chain[-stretch * _STRETCHES :].T).reshape(-1, _STRETCHES, stretch)
    above = np.packbits(by_entry > cuts[:, :, None, None], axis=-1)
    return np.bitwise_count(above).sum(axis=-1).swapaxes(1, 2) / stretch


def _agree(shares: Floats, stretch: int) -> np.ndarray:
    """From the shares of (chain, stretch, entry)."""
    halves = shares.reshape(2 * len(shares), _STRETCHES // 2, -1)
    count, each = halves.shape[:2]
    total = shares.mean(axis=(0, 1)) * (1 - shares.mean(axis=(0, 1)))
    most = min(count * each / _FEWEST_EFFECTIVE, max(_MOST_BETWEEN_SHARE, 3 / stretch))
    # Successive differences measure the noise without the drift, at the cost of a quarter of the degrees of freedom.
    noise = (np.diff(halves, axis=1) ** 2).mean(axis=(0, 1)) / (2 * each)
    chance = special.fdtri(count - 1, 0.75 * count * (each - 1), 1 - _FALSE_ALARMS)
    mixed = shares.var(axis=(0, 1), ddof=1) <= most * total
    return mixed & (halves.mean(axis=1).var(axis=0, ddof=1) <= _HARMLESS_DISAGREEMENT * total + chance * noise)
