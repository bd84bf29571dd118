"""What every model function shares: the run arguments, the caller's variables, sampling and the fit."""

import functools
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Concatenate, ParamSpec, Protocol, Unpack

import numpy as np

from pymcmcpack.checks import suggestion
from pymcmcpack.exceptions import warn
from pymcmcpack.formula import Design, build_design, caller_scope
from pymcmcpack.models.arguments import to_plain
from pymcmcpack.models.docstrings import with_shared_arguments
from pymcmcpack.results import Contents, Fit, build_fit, stored_design, stored_states
from pymcmcpack.results.convergence import check_convergence
from pymcmcpack.samplers.blas import single_threaded_blas
from pymcmcpack.samplers.driver import Draws, sample
from pymcmcpack.samplers.kernel import Kernel
from pymcmcpack.samplers.run import Run, RunOptions
from pymcmcpack.samplers.storage import BULKY_BYTES

Arguments = ParamSpec("Arguments")

BUILDERS: dict[str, Callable[..., Fit]] = {}  # each model function as written, with its `call` argument

_DATA_ARGUMENTS = ("data", "freq_weights")  # a fit holds these as arrays, not among its arguments
_MISTAKEN = {
    "weights": "In lm and lmer it means precisions, which this package doesn't fit. To count repeated rows, use "
    "`freq_weights`.",
    "offset": "Write offset(...) in the formula.",
    "mcmc_method": "Every kernel samples the same posterior and needs no tuning. To choose one, use `sampler`.",
    "tdf": "The proposal's degrees of freedom are fitted to the posterior.",
    "subset": "Select the rows of `data` first.",
}


class Model(Protocol):
    """A model whose fit holds averages over draws, other than a marginal likelihood or `effect_moments`, also has
    `pool(whole, earlier, later)`. It sets them in `whole`, the fit that `extend` has joined from the other two."""

    def kernel(self, rng: np.random.Generator) -> Kernel:
        """The tuned transition."""

    def contents(self, kernel: Any, draws: Draws, rng: np.random.Generator) -> Contents:
        """The labelled draws, and all else that the fit should hold."""


@dataclass
class Call:
    """One call of a model function. With `earlier`, it is the same call again, to carry that fit's chains on."""

    name: str
    arguments: dict[str, Any]  # the statistical ones, which the fit records
    defaults: dict[str, int]
    scope: Mapping[str, Any] = field(default_factory=dict)
    earlier: Fit | None = None
    bulky_stride: int | None = None  # set with `earlier`
    model: Model | None = None  # the one that was fitted

    def design(self, formula: str, data: Any, **options: Any) -> Design:
        if self.earlier is not None:
            return stored_design(self.earlier)
        return build_design(formula, data, scope=self.scope, **options)

    def fit(self, model: Model, **options: Unpack[RunOptions]) -> Fit:
        done = 0 if self.earlier is None else int(self.earlier.attrs["mcmc"])
        settings: dict[str, Any] = {**self.defaults, **options}
        run, self.model = Run(**settings, done=done, bulky_stride=self.bulky_stride), model
        kernel = model.kernel(run.tuning_rng())
        draws = sample(kernel, run, None if self.earlier is None else stored_states(self.earlier))
        contents = model.contents(kernel, draws, run.finishing_rng())
        contents.attrs = {
            "model": self.name,
            "sampler": kernel.name,
            "arguments": to_plain(self.arguments),
            **run.attrs(),
            **contents.attrs,
        }
        if self.earlier is None:
            check_convergence(contents.posterior)
            report_thinning(draws.bulky_stride)
        return build_fit(contents, draws.states, draws.bulky_stride)


def report_thinning(stride: int) -> None:
    if stride > 1:
        warn(
            f"To stay within {BULKY_BYTES >> 20} MiB, `effects` keeps one draw in {stride}. The means "
            "and sds in `effect_moments`, and DIC, use every draw."
        )


def model_function(
    burnin: int = 1000, mcmc: int = 10000, thin: int = 1
) -> Callable[[Callable[Concatenate[Call, Arguments], Fit]], Callable[Arguments, Fit]]:
    """Make `f(call, ..., **run)` public: supply `call`, and spell out `run` in the signature and the docstring."""
    defaults = {"burnin": burnin, "mcmc": mcmc, "thin": thin}

    def decorate(build: Callable[Concatenate[Call, Arguments], Fit]) -> Callable[Arguments, Fit]:
        name, signature = build.__name__, _public_signature(build, defaults)

        @functools.wraps(build)
        def public(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Fit:
            for key in kwargs.keys() - signature.parameters.keys():
                advice = f" {_MISTAKEN[key]}" if key in _MISTAKEN else suggestion(key, signature.parameters)
                raise TypeError(f"{name}() has no argument `{key}`.{advice}")
            given = signature.bind(*args, **kwargs).arguments
            kept = {k: v for k, v in given.items() if k not in _DATA_ARGUMENTS and k not in RunOptions.__annotations__}
            with single_threaded_blas():
                return build(Call(name, kept, defaults, caller_scope(1)), *args, **kwargs)

        public.__doc__ = with_shared_arguments(build.__doc__)
        public.__signature__ = signature  # type: ignore[attr-defined]
        BUILDERS[name] = build
        return public

    return decorate


def _public_signature(build: Callable[..., Fit], defaults: Mapping[str, int]) -> inspect.Signature:
    signature = inspect.signature(build)
    own = list(signature.parameters.values())[1:-1]
    run = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=defaults.get(name, getattr(Run, name, None)))
        for name in RunOptions.__annotations__
    ]
    return signature.replace(parameters=[*own, *run])
