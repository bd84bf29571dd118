"""Carries a fit's chains on from where they stopped."""

import inspect
import math
from collections.abc import Mapping
from concurrent.futures import Executor
from typing import Any

import numpy as np

from pymcmcpack.checks import number, whole_number
from pymcmcpack.exceptions import ConvergenceWarning, warn
from pymcmcpack.layout import Block, Variable
from pymcmcpack.models.arguments import from_plain
from pymcmcpack.models.call import BUILDERS, Call, report_thinning
from pymcmcpack.results import Fit, group, groups, record, statistics
from pymcmcpack.results.convergence import check_convergence
from pymcmcpack.results.joining import effects_stride, join
from pymcmcpack.results.parameters import parameters_of
from pymcmcpack.results.reading import require_fit
from pymcmcpack.samplers.blas import single_threaded_blas
from pymcmcpack.samplers.storage import least_stride, require_memory

_MARGIN, _MOST_GROWTH = 1.15, 10  # a short run's ESS is a rough guide, so no round goes far on it


def extend(
    fit: Fit,
    *,
    mcmc: int | None = None,
    ess: float | None = None,
    max_mcmc: int = 1_000_000,
    functions: Mapping[str, Any] | None = None,
    verbose: bool | None = None,
    cores: int | None = None,
    executor: Executor | None = None,
) -> Fit:
    """A longer fit, whose chains go on from where those of `fit` stopped, with the same transition.

    `fit` may have been read from a file, and is left as it is. The new draws follow from its seed. Anything added to
    it from the old draws, such as `log_likelihood`, is left out of the result.

    Parameters
    ----------
    mcmc : int, optional
        Further iterations of each chain, before thinning. By default the length doubles.
    ess : float, optional
        Instead, run until each parameter of the posterior has this many effective draws, in the bulk and in the tails.
    max_mcmc : int
        With `ess`, the length of a chain at which to give up, with a warning.
    functions : dict, optional
        What a fit can't hold, by the name of its argument: `fun` and `args` of `mcmc_metrop`, or `user_prior_density`.
    verbose, cores, executor
        As in the model functions.

    Examples
    --------
    >>> import pymcmcpack as mp
    >>> fit = mp.mcmc_poisson("counts ~ outcome", mp.load_dataset("dobson"), mcmc=1000, seed=1)
    >>> mp.extend(fit, mcmc=500).posterior.sizes["draw"]
    1500
    """
    _require_whole(fit)
    if mcmc is not None and ess is not None:
        raise ValueError("Give `mcmc` or `ess`, not both.")
    options = {"verbose": verbose, "cores": cores, "executor": executor}
    thin, whole = int(fit.attrs["thin"]), fit
    if ess is None:
        more = whole_number("mcmc", fit.attrs["mcmc"] if mcmc is None else mcmc, thin)
        whole = _lengthened(fit, more // thin, functions or {}, options)
    else:
        wanted, most = number("ess", ess, above=0), whole_number("max_mcmc", max_mcmc, 1) // thin
        while more := _shortfall(whole, wanted, most):
            whole = _lengthened(whole, more, functions or {}, options)
    check_convergence(_variables(whole))
    if effects_stride(whole) != effects_stride(fit):
        report_thinning(effects_stride(whole))
    return fit.copy() if whole is fit else whole


def _require_whole(fit: Fit) -> None:
    require_fit(fit)
    if fit.attrs["model"] not in BUILDERS:
        raise ValueError(f"{fit.attrs['model']} runs no chain that could go on. Call it again for more draws.")
    posterior = group(fit, "posterior")
    for axis, length in (("chain", fit.attrs["chains"]), ("draw", fit.attrs["mcmc"] // fit.attrs["thin"])):
        if axis not in posterior.dims or not np.array_equal(posterior[axis].values, np.arange(length)):
            raise ValueError(f"This fit was sliced along `{axis}`. Extend the whole fit, and slice the result.")
    if fit.attrs["sampler"] != "exact" and "sampler_state" not in fit:
        raise ValueError("This fit has lost its `sampler_state` group, which says where the chains stopped.")


def _shortfall(fit: Fit, wanted: float, most: int) -> int:
    """How many more draws a chain seems to need."""
    parameters = parameters_of(fit).free()
    draws = parameters.draws
    tails = [(draws <= cut).astype(float) for cut in np.quantile(draws, [0.05, 0.95], axis=(1, 2), keepdims=True)]
    sizes = np.fmin.reduce([statistics.ess(draws), *(statistics.ess(tail, "mean") for tail in tails)])
    sizes, length = np.nan_to_num(sizes, nan=1.0), draws.shape[2]
    if sizes.min() >= wanted:
        return 0
    if length >= most:
        warn(
            f"After {fit.attrs['mcmc']:,} iterations, {parameters.names[sizes.argmin()]} has {sizes.min():,.0f} "
            f"effective draws, short of `ess={wanted:g}`. Raise `max_mcmc`, or simplify the model.",
            ConvergenceWarning,
        )
        return 0
    return min(math.ceil(length * min(_MARGIN * wanted / sizes.min(), _MOST_GROWTH)), most) - length


def _lengthened(fit: Fit, more: int, functions: Mapping[str, Any], options: dict[str, Any]) -> Fit:
    length, stride = group(fit, "posterior").sizes["draw"], effects_stride(fit)
    sizes = {name: data.nbytes / data.sizes["draw"] for name, data in groups(fit).items() if "draw" in data.dims}
    if "effects" in sizes:
        effects = group(fit, "effects")
        each = sum(values.nbytes for values in effects.data_vars.values()) / effects.sizes["draw"]
        stride *= min(math.ceil(least_stride(each * (length + more)) / stride), (length + more) // stride)
    each = sizes["posterior"] + sizes.get("sample_stats", 0) + sizes.get("effects", 0) / stride
    require_memory(each * (length + 2 * more), "The extended fit", "Ask for fewer iterations, or refit with `thin`.")
    # A run keeps the effects of every `stride`th of its own draws, so a short one first brings the chains into step.
    first = min(more, -length % stride)
    for draws in filter(None, (first, more - first)):
        fit = _continued(fit, draws, stride, functions, options)
    return fit


def _continued(fit: Fit, draws: int, stride: int, functions: Mapping[str, Any], options: dict[str, Any]) -> Fit:
    name, thin = fit.attrs["model"], int(fit.attrs["thin"])
    recorded, build = record(fit, "arguments"), BUILDERS[name]
    arguments = from_plain(recorded, functions) | (
        {"data": None} if "data" in inspect.signature(build).parameters else {}
    )
    call = Call(name, recorded, {}, earlier=fit, bulky_stride=stride)
    run = {"burnin": 0, "mcmc": draws * thin, "thin": thin, "chains": int(fit.attrs["chains"])}
    with single_threaded_blas():
        later = build(call, **arguments, **run, seed=int(fit.attrs["seed"]), **options)
    if later.attrs.get("observations") != fit.attrs.get("observations"):
        raise ValueError("This fit was sliced along `row`. Extend the whole fit, and slice the result.")
    whole = join(fit, later, stride)
    if pool := getattr(call.model, "pool", None):
        pool(whole, fit, later)
    return whole


def _variables(fit: Fit) -> list[Variable]:
    return [
        Variable(Block(str(name), {str(axis): values[axis].values for axis in values.dims[2:]}), values.values)
        for name, values in group(fit, "posterior").data_vars.items()
    ]
