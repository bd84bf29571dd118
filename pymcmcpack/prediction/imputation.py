"""The missing responses of a multivariate model."""

from typing import Any

import numpy as np
import xarray as xr

from pymcmcpack.arrays import Floats
from pymcmcpack.families import MultivariateNormal
from pymcmcpack.prediction import blocks
from pymcmcpack.results import Fit, group
from pymcmcpack.results.fitted import fitted_regression
from pymcmcpack.results.sample import take_sample


def impute(fit: Fit, *, draws: int | None = None, seed: int | None = None) -> xr.DataArray:
    """Complete the rows of a multivariate response that lack some values, once for each posterior draw.

    Each is an exact draw given the row's other responses, the parameters and the group effects.

    Parameters
    ----------
    fit : InferenceData or DataTree
    draws : int, optional
        Use at most this many evenly spaced draws, over all chains.
    seed : int, optional

    Returns
    -------
    DataArray
        (chain, draw, row, outcome), for the incomplete rows. Observed values stay as they are.

    Examples
    --------
    >>> import pymcmcpack as mp
    >>> marks = mp.load_dataset("gcsemv")
    >>> fit = mp.mcmc_multilevel("cbind(written, course) ~ gender", marks, mcmc=1000, seed=1)
    >>> imputed = mp.impute(fit, draws=20, seed=1).stack(copy=["chain", "draw"])
    >>> completed = [marks.fillna(imputed.isel(copy=m).to_pandas()) for m in range(20)]
    >>> int(marks.isna().sum().sum()), int(completed[0].isna().sum().sum())
    (382, 0)
    """
    fitted = fitted_regression(fit)
    family = fitted.family
    if not isinstance(family, MultivariateNormal) or not family.missing(fitted.y).any():
        raise ValueError("There is nothing to impute: this needs a response cbind(y1, y2, ...) with missing values.")
    rows, streams = np.flatnonzero(family.missing(fitted.y).any(axis=0)), blocks.Streams(seed)
    sample = take_sample(fit, fitted.all_effects, draws)
    evaluate: Any = fitted.evaluator(sample, fitted.design)

    def compute(block: slice) -> Floats:
        eta, phi = evaluate(rows[block])
        return family.completed(streams.for_rows(block), eta, phi, fitted.y[:, rows[block]])

    values = blocks.collect(compute, len(rows), sample, "Imputing", ", in mp.impute")
    return blocks.labelled(values, sample, fitted.design.index[rows], family.labels, "imputed")


def add_imputations(fit: Fit, *, seed: int | None = None) -> Fit:
    """Add `impute`'s draws to the fit's group `effects` as `imputed`, to be saved with it, and return the fit.

    Examples
    --------
    >>> import pymcmcpack as mp
    >>> fit = mp.mcmc_multilevel("cbind(written, course) ~ gender", mp.load_dataset("gcsemv"), mcmc=1000, seed=1)
    >>> mp.add_imputations(fit, seed=1).effects["imputed"].shape
    (4, 1000, 382, 2)
    """
    imputed = impute(fit, seed=seed)
    fit["effects"] = group(fit, "effects").assign(imputed=imputed) if "effects" in fit else imputed.to_dataset()
    return fit
