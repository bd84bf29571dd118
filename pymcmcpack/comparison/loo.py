"""ArviZ's leave-one-out cross-validation, a block of rows at a time."""

from typing import NamedTuple

import numpy as np

from pymcmcpack.arrays import Floats
from pymcmcpack.prediction.blocks import row_blocks
from pymcmcpack.prediction.pointwise import log_likelihood_of
from pymcmcpack.results import Fit, statistics
from pymcmcpack.results.fitted import fitted_regression
from pymcmcpack.results.parameters import parameters_of
from pymcmcpack.results.sample import take_sample

_BLOCK_VALUES = 2**22
_FEWEST_DRAWS = 100


class PointwiseLoo(NamedTuple):
    """Each for one observation of each row, in the order of the rows' labels, so that two fits' can be paired."""

    elpd: Floats
    lpd: Floats  # within the sample
    unreliable: np.ndarray
    weights: Floats


def pointwise_loo(fit: Fit) -> PointwiseLoo:
    fitted = fitted_regression(fit)
    sample = take_sample(fit, fitted.all_effects)
    if sample.size < _FEWEST_DRAWS:
        raise ValueError(f"LOO needs at least {_FEWEST_DRAWS} draws, but a fit has {sample.size}. Raise `mcmc`.")
    rows = len(fitted.weights)
    log_likelihood = log_likelihood_of(fitted, sample, np.arange(rows))
    effective = statistics.ess(parameters_of(fit).draws, "mean")
    relative_ess = float(np.nan_to_num(effective, nan=sample.size).mean()) / sample.size
    elpd, k, lpd = np.empty((3, rows))
    for block in row_blocks(rows, sample.size, _BLOCK_VALUES):
        # A family's scratch space can be many times its result, so it gets smaller blocks than ArviZ does.
        parts = row_blocks(block.stop - block.start, sample.size)
        values = np.vstack([log_likelihood(slice(block.start + p.start, block.start + p.stop)) for p in parts])
        elpd[block], k[block] = statistics.pointwise_loo(values.reshape(-1, *sample.shape), relative_ess)
        peak = values.max(axis=1)
        lpd[block] = peak + np.log(np.exp(values - peak[:, None]).mean(axis=1))
    unreliable = k > min(1 - 1 / np.log10(sample.size), 0.7)
    order = np.argsort(fitted.design.index.to_numpy(), kind="stable")
    return PointwiseLoo(elpd[order], lpd[order], unreliable[order], fitted.weights[order])


def total_and_error(values: Floats, weights: Floats) -> tuple[float, float]:
    """The sum over observations, and its standard error, with n - 1 in the variance as in R's loo."""
    total, count = float(values @ weights), weights.sum()
    return total, float(np.sqrt((values - total / count) ** 2 @ weights * count / max(count - 1, 1)))
