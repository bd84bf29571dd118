"""Sampling from any density that the user writes."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
import pandas as pd

from pymcmcpack.arrays import Floats
from pymcmcpack.checks import finite_array, listing, one_of, suggestion
from pymcmcpack.layout import Block, unpack
from pymcmcpack.models.call import Call, model_function
from pymcmcpack.priors.normal import by_label, square_matrix
from pymcmcpack.results import Contents, Fit, group, stored_states
from pymcmcpack.samplers.black_box.density import UserDensity
from pymcmcpack.samplers.black_box.engine import tune_adaptive
from pymcmcpack.samplers.black_box.survey import climb, require_decay
from pymcmcpack.samplers.driver import Draws
from pymcmcpack.samplers.ellipse import Ellipse
from pymcmcpack.samplers.kernel import Kernel
from pymcmcpack.samplers.run import RunOptions
from pymcmcpack.samplers.single_level.random_walk import RandomWalk

_MOST_PARAMETERS = 100
_RESERVED = ("chain", "draw", "sample", "summary")


@model_function(burnin=500, mcmc=20000)
def mcmc_metrop(
    call: Call,
    fun: Callable[..., Any],
    theta_init: Any,
    *,
    args: Any = (),
    logfun: bool = True,
    lower: Any = -math.inf,
    upper: Any = math.inf,
    tune: Any = None,
    V: Any = None,
    **run: Unpack[RunOptions],
) -> Fit:
    """Metropolis sampling from any density, as MCMCpack's MCMCmetrop1R.

    A pilot run finds the density's scale, correlations and bounds. The chains then make independent proposals,
    with random-walk steps as needed, taking bounded parameters on a log or logit scale. They explore the mode
    that `theta_init` leads to, and won't find another that a deep valley cuts off.

    Parameters
    ----------
    fun : callable
        ``fun(theta, *args)`` gives the log density, up to a constant; -inf or NaN outside its support. It is called
        from one thread unless you set `cores`.
    theta_init : sequence or dict
        A point of positive density, with at most 100 entries. For a sequence, `fun` gets an array. For a dict or a
        labelled Series, of numbers or arrays, it gets a dict with the same keys.
    args : tuple or dict, optional
        Further arguments for `fun`, by position or by keyword.
    logfun : bool
        False if `fun` gives the density itself.
    lower, upper : float, sequence or dict, optional
        Bounds of the support, beyond which `fun` is never called.
    tune, V : optional
        Either asks for MCMCpack's plain random walk from `theta_init`, with step covariance T V T for T = diag(tune).
        `tune` defaults to 1, and `V` to the inverse of minus the Hessian at the mode, or the density's spread where
        that isn't positive definite.
    {run}

    Returns
    -------
    InferenceData or DataTree
        The posterior holds `theta`, or a variable for each key of `theta_init`.
        `sample_stats` has the log density `lp`.

    Examples
    --------
    >>> import numpy as np
    >>> import pymcmcpack as mp
    >>> def log_posterior(theta, waits):
    ...     return (len(waits) - 1) * np.log(theta["rate"]) - theta["rate"] * sum(waits)
    >>> fit = mp.mcmc_metrop(log_posterior, {"rate": 1.0}, args=([2.0, 5.0, 3.0],), mcmc=2000, seed=1)
    >>> round(fit.posterior["rate"].mean().item(), 1)
    0.3
    """
    if not callable(fun):
        raise TypeError(f"`fun` must be a function of the parameters, not {type(fun).__name__}.")
    layout, start = _Layout.of(theta_init)
    bounds = layout.bound("lower", lower, -math.inf), layout.bound("upper", upper, math.inf)
    plain = not layout.named and len(layout.blocks[0].shape) == 1 and isinstance(args, tuple) and not args
    density = UserDensity(
        fun if plain else _Bound(fun, layout, args), "fun", one_of("logfun", logfun, (True, False)), *bounds
    )
    _require_support(density, start, layout.labels)
    if call.earlier is not None:
        _require_same_density(density, call.earlier)
    if "args" in call.arguments:
        call.arguments["args"] = {"$omitted": "args"}  # data of any kind, which a file may not be able to hold
    run["cores"] = run.get("cores") or 1  # Python code holds the GIL, and may not be safe on threads
    return call.fit(_Metrop(density, layout, start, tune, V), **run)


@dataclass(frozen=True)
class _Layout:
    """The user's parameters as one vector."""

    blocks: tuple[Block, ...]
    named: bool

    @classmethod
    def of(cls, theta_init: Any) -> tuple["_Layout", Floats]:
        if isinstance(theta_init, pd.Series) and not isinstance(theta_init.index, pd.RangeIndex):
            theta_init = theta_init.to_dict()
        named = isinstance(theta_init, Mapping)
        given = theta_init if named else {"theta": np.atleast_1d(finite_array("theta_init", theta_init))}
        arrays = {name: finite_array("theta_init", value) for name, value in given.items()}
        blocks = tuple(
            Block(name, {f"{name}_dim_{axis}": np.arange(length) for axis, length in enumerate(array.shape)})
            for name, array in arrays.items()
        )
        taken = {*_RESERVED, *(axis for block in blocks for axis in block.axes)}
        for name in arrays:
            if not isinstance(name, str) or not name or "/" in name or name in taken:
                raise ValueError(f"`theta_init` has the key {name!r}, which ArviZ can't use as a name. Rename it.")
        if not 0 < (size := sum(block.size for block in blocks)) <= _MOST_PARAMETERS:
            raise ValueError(f"`theta_init` has {size} entries; mcmc_metrop takes from 1 to {_MOST_PARAMETERS}.")
        return cls(blocks, named), np.concatenate([array.ravel() for array in arrays.values()])

    @property
    def labels(self) -> list[str]:
        return [block.label(entry) for block in self.blocks for entry in range(block.size)]

    def bound(self, name: str, value: Any, default: float) -> Floats:
        by_name = value if isinstance(value, Mapping) else None
        names = [block.name for block in self.blocks]
        for key in (by_name or {}).keys() - names:
            raise ValueError(f"`{name}` names {key!r}, which is none of {listing(names)}.{suggestion(key, names)}")
        try:
            if by_name is None:
                return np.broadcast_to(np.asarray(value, float), len(self.labels))
            parts = [np.broadcast_to(np.asarray(by_name.get(b.name, default), float), b.shape) for b in self.blocks]
        except (TypeError, ValueError):
            raise ValueError(f"`{name}` must be one number, or one for each of {listing(self.labels)}.") from None
        return np.concatenate([part.ravel() for part in parts])


class _Bound:
    """The user's function of a plain vector. Unlike a closure, it pickles."""

    def __init__(self, fun: Callable[..., Any], layout: _Layout, args: Any) -> None:
        self.fun, self.named = fun, layout.named
        self.keywords = args if isinstance(args, dict) else {}
        self.positional = () if isinstance(args, dict) else args if isinstance(args, tuple) else (args,)
        ends = np.cumsum([block.size for block in layout.blocks]).tolist()
        self.places = [(b.name, end - b.size, end, b.shape) for b, end in zip(layout.blocks, ends, strict=True)]

    def __call__(self, point: Floats) -> Any:
        theta = {
            name: point[start:end].reshape(shape) if shape else point[start] for name, start, end, shape in self.places
        }
        return self.fun(theta if self.named else theta["theta"], *self.positional, **self.keywords)


def _require_support(density: UserDensity, start: Floats, labels: Sequence[str]) -> None:
    if (outside := ~((density.lower < start) & (start < density.upper))).any():
        raise ValueError(
            f"`theta_init` must lie strictly between `lower` and `upper`; see {listing(np.array(labels)[outside])}."
        )
    with np.errstate(all="ignore"):
        height = density.at(start.copy())
    if not math.isfinite(height):
        advice = "" if density.is_log else " If the density underflows, return its log and set logfun=True."
        raise ValueError(
            f"The log density is {height} at `theta_init`. Start at a point inside the support, where `fun` is "
            f"finite, and check its data for missing values.{advice}"
        )


def _require_same_density(density: UserDensity, earlier: Fit) -> None:
    points = np.array([state["parameters"] for state in stored_states(earlier)])
    if not np.allclose(density.evaluate(points)[0], group(earlier, "sample_stats")["lp"].values[:, -1], 1e-9, 1e-6):
        raise ValueError("`fun` gives other values than when this fit was made. Pass the same function and `args`.")


class _Metrop:
    def __init__(self, density: UserDensity, layout: _Layout, start: Floats, tune: Any, V: Any) -> None:
        self.density, self.layout, self.start = density, layout, start
        self.tune = (
            None if tune is None and V is None else by_label("tune", 1 if tune is None else tune, layout.labels, 1)
        )
        if self.tune is not None and (self.tune <= 0).any():
            raise ValueError("`tune` scales the steps of the random walk, so it must be positive.")
        self.step_root = None if V is None else _covariance_root(square_matrix("V", V, layout.labels))

    def kernel(self, rng: np.random.Generator) -> Kernel:
        if self.step_root is not None:
            top = Ellipse(self.start, self.step_root)
        else:
            top = climb(self.density, self.start)
            require_decay(self.density, top, self.layout.labels)
        if self.tune is None:
            return tune_adaptive(self.density, top, rng)
        return RandomWalk(self.density, top, self.tune, self.start)

    def contents(self, kernel: Kernel, draws: Draws, rng: np.random.Generator) -> Contents:
        return Contents(
            posterior=unpack(self.layout.blocks, draws["parameters"]),
            attrs={"priors": {}},
            sample_stats={"lp": -0.5 * draws["deviance"], "accepted": draws["accepted"]},
        )


def _covariance_root(V: Floats) -> Floats:
    try:
        root = np.linalg.cholesky(V)
    except np.linalg.LinAlgError:
        root = None
    if root is None or (abs(V - V.T) > 1e-8 * np.sqrt(np.outer(V.diagonal(), V.diagonal()))).any():
        raise ValueError("`V` is the covariance of the steps, so it must be symmetric and positive definite.")
    return root
