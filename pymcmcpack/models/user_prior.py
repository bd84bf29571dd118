"""A regression whose coefficients have a prior that the user writes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from pymcmcpack.arrays import Floats
from pymcmcpack.checks import one_of
from pymcmcpack.exceptions import warn
from pymcmcpack.families import Family
from pymcmcpack.formula import Design
from pymcmcpack.models.evidence import estimate_evidence
from pymcmcpack.models.single_level import Regression
from pymcmcpack.results import Contents
from pymcmcpack.samplers.black_box.density import UserDensity
from pymcmcpack.samplers.black_box.engine import tune_adaptive
from pymcmcpack.samplers.black_box.survey import climb, require_decay
from pymcmcpack.samplers.driver import Draws
from pymcmcpack.samplers.single_level.engine import choose_kernel
from pymcmcpack.samplers.single_level.posterior import Posterior
from pymcmcpack.samplers.single_level.target import TargetKernel


@dataclass
class _Target:
    posterior: Posterior
    prior: UserDensity
    cost: float

    def evaluate(self, points: Floats) -> tuple[Floats, Floats]:
        with np.errstate(all="ignore"):
            log_likelihood = self.posterior.log_likelihood(points)
            density = log_likelihood + self.prior.evaluate(points)[0]
        return np.where(np.isfinite(density), density, -np.inf), -2 * log_likelihood


class UserPriorRegression(Regression):
    """The engine finds a start under a weak normal prior. The sampler is that of `mcmc_metrop`."""

    def __init__(
        self,
        design: Design,
        family: Family,
        density: Callable[[Floats], Any],
        logfun: bool,
        *,
        b0: Any,
        B0: Any,
        **engine: Any,
    ) -> None:
        if not callable(density):
            raise TypeError(f"`user_prior_density` must be a function of the coefficients, not {density!r}.")
        if any(not np.isscalar(value) or value != 0 for value in (b0, B0)):
            raise ValueError("`user_prior_density` replaces the normal prior, so leave out `b0` and `B0`.")
        weak = 0.01 * (design.X.values**2).mean(axis=0)
        super().__init__(design, family, b0=0, B0=np.where(weak > 0, weak, 1), **engine)
        if self.sampler not in ("auto", "random_walk"):
            raise ValueError(f"`sampler={self.sampler!r}` can't be used with `user_prior_density`; leave it out.")
        prior = UserDensity(density, "user_prior_density", one_of("logfun", logfun, (True, False)))
        self.target = _Target(self.posterior, prior, self.posterior.cost + prior.cost)
        if self.evidence_method:
            warn("The marginal likelihood is right only if `user_prior_density` integrates to 1, constants and all.")
        self.mode = climb(self.target, self._supported_start())
        require_decay(self.target, self.mode, self.predictor.labels)

    def _supported_start(self) -> Floats:
        centre = self.mode.centre
        chosen = [centre, 0 * centre] if self.start is None else [np.where(np.isnan(self.start), centre, self.start)]
        for point in chosen:
            if self.target.evaluate(point[None])[0][0] > -np.inf:
                return point
        raise ValueError("`user_prior_density` is 0 or NaN where the chains start. Give a `beta_start` in its support.")

    def kernel(self, rng: np.random.Generator) -> TargetKernel:
        if self.tune is None and self.sampler == "auto":
            return tune_adaptive(self.target, self.mode, rng)
        target: Any = self.target
        return choose_kernel(target, self.mode, rng, "random_walk", self.tune, self.start)

    def contents(self, kernel: TargetKernel, draws: Draws, rng: np.random.Generator) -> Contents:
        contents = super().contents(kernel, draws, rng)
        contents.attrs["priors"] = {"beta": {"distribution": "user"}}
        return contents

    def _evidence(self, kernel: TargetKernel, draws: Draws, rng: np.random.Generator) -> dict[str, Any]:
        if self.evidence_method is None:
            return {}
        return estimate_evidence(self.evidence_method, kernel, self.mode, draws["parameters"], rng).attrs()
