"""The groups of size draws x rows that ArviZ's LOO and predictive checks read."""

from typing import Any

import numpy as np
import xarray as xr

from pymcmcpack.arrays import Ints
from pymcmcpack.prediction import blocks
from pymcmcpack.prediction.predict import Prediction
from pymcmcpack.results import Fit, group
from pymcmcpack.results.fitted import FittedRegression, fitted_regression, repeated
from pymcmcpack.results.sample import Sample, take_sample
from pymcmcpack.samplers.storage import require_memory


def add_log_likelihood(fit: Fit, *, draws: int | None = None) -> Fit:
    """Add the group `log_likelihood`, which `az.loo` and `az.compare` need, to the fit, and return the fit.

    It takes 8 bytes for each draw of each observation; `draws` limits their number, as in `predict`, and
    `compare(..., loo=True)` needs no such array. A row with a frequency weight appears that many times.

    Examples
    --------
    >>> import pymcmcpack as mp
    >>> fit = mp.add_log_likelihood(mp.mcmc_regress("mpg ~ wt", mp.load_dataset("mtcars"), seed=1))
    >>> fit.log_likelihood["y"].shape
    (4, 10000, 32)
    """
    fitted = fitted_regression(fit)
    sample = take_sample(fit, fitted.all_effects, draws)
    cases = _cases(fitted)
    compute, advice = log_likelihood_of(fitted, sample, cases), ", or use mp.compare(..., loo=True)"
    values = blocks.collect(compute, len(cases), sample, "The log-likelihood of", advice)
    fit["log_likelihood"] = _as_group(fitted, blocks.labelled(values, sample, fitted.design.index[cases], (), "y"))
    return fit


def add_posterior_predictive(
    fit: Fit, *, groups: Any = "known", draws: int | None = None, seed: int | None = None
) -> Fit:
    """Add the group `posterior_predictive`, a simulated response for each observation, to the fit, and return the fit.

    ArviZ's predictive plots set it beside `observed_data`. The arguments are as in `predict`. A row with a frequency
    weight is simulated that many times, and is repeated in `observed_data` to match.

    Examples
    --------
    >>> import pymcmcpack as mp
    >>> fit = mp.mcmc_regress("mpg ~ wt", mp.load_dataset("mtcars"), seed=1)
    >>> mp.add_posterior_predictive(fit, draws=400, seed=1).posterior_predictive["y"].shape
    (4, 100, 32)
    """
    fitted = fitted_regression(fit)
    cases = _cases(fitted)
    prediction = Prediction.of(fitted, None, "response", groups, draws, seed, cases=cases)
    values = blocks.collect(prediction.compute, len(cases), prediction.sample, "Simulating")
    simulated = prediction.labelled(values, fitted.design.index[cases])
    observed = group(fit, "observed_data")
    if "outcome" in simulated.dims and "y" in observed and observed["y"].ndim == 2:
        simulated = simulated.rename(outcome=observed["y"].dims[1])
    fit["posterior_predictive"] = _as_group(fitted, simulated)
    if fitted.design.weights is not None and "row" in observed.dims:
        fit["observed_data"] = _by_case(observed.isel(row=cases))
    return fit


def log_likelihood_of(fitted: FittedRegression, sample: Sample, cases: Ints) -> blocks.ByRows:
    """That of each case, which is one observation of the row that it gives."""
    evaluate, family, y = repeated(fitted.evaluator(sample, fitted.design), cases), fitted.family, fitted.y[:, cases]
    constant = family.constant(y)
    return lambda rows: family.log_density(y[:, rows], *evaluate(rows)) + constant[rows, None]


def _cases(fitted: FittedRegression) -> Ints:
    """The row of each observation."""
    require_memory(32 * fitted.weights.sum(), "Listing each observation", "Use mp.predict or mp.compare instead.")
    return np.repeat(np.arange(len(fitted.weights)), fitted.weights.astype(int))


def _as_group(fitted: FittedRegression, array: xr.DataArray) -> xr.Dataset:
    dataset = array.to_dataset(name="y")
    return dataset if fitted.design.weights is None else _by_case(dataset)


def _by_case(dataset: xr.Dataset) -> xr.Dataset:
    return dataset.drop_vars("row").rename(row="case").assign_coords(case=np.arange(dataset.sizes["row"]))
