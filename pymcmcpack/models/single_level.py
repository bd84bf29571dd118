"""A regression of any family on the single-level engine."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pymcmcpack.arrays import Floats
from pymcmcpack.checks import one_of
from pymcmcpack.families import Family
from pymcmcpack.formula import Design
from pymcmcpack.layout import unpack
from pymcmcpack.models.designs import (
    coefficient_priors,
    design_attrs,
    design_datasets,
    likelihood_of,
    prior_of_all,
    require_single_level,
)
from pymcmcpack.models.evidence import estimate_evidence, evidence_method, flat_attrs, log_prior_constant
from pymcmcpack.priors import PositivePrior, by_label, normal_prior
from pymcmcpack.results import Contents
from pymcmcpack.samplers.driver import Draws
from pymcmcpack.samplers.single_level.conflict import heaviest_mode, warn_of_other_modes
from pymcmcpack.samplers.single_level.engine import SAMPLERS, choose_kernel
from pymcmcpack.samplers.single_level.mode import find_mode
from pymcmcpack.samplers.single_level.posterior import Posterior
from pymcmcpack.samplers.single_level.target import TargetKernel


class Regression:
    def __init__(
        self,
        design: Design,
        family: Family,
        *,
        b0: Any,
        B0: Any,
        extra_priors: Sequence[PositivePrior] = (),
        beta_start: Any = None,
        tune: Any = None,
        sampler: str = "auto",
        marginal_likelihood: str = "none",
    ) -> None:
        """`extra_priors` has one prior for each of the family's `extra_blocks`."""
        require_single_level(design)
        self.design, self.family, self.sampler = design, family, one_of("sampler", sampler, SAMPLERS)
        likelihood = likelihood_of(design, family).merged()[0]
        self.predictor = likelihood.predictor
        prior = normal_prior(b0, B0, self.predictor.beta_labels)
        by_block = zip(family.extra_blocks, extra_priors, strict=True)
        self.priors = coefficient_priors(prior, self.predictor) | {b.name: p for b, p in by_block}
        self.evidence_method = evidence_method(marginal_likelihood, self.priors)
        self.posterior = Posterior(likelihood, prior_of_all(prior, self.predictor), family.priors_of_phi(extra_priors))
        self.start = None if beta_start is None else self._per_parameter("beta_start", beta_start, np.nan)
        self.tune = None if tune is None else self._per_parameter("tune", tune, 1.0)
        if self.tune is not None and (sampler not in ("auto", "random_walk") or (self.tune <= 0).any()):
            raise ValueError(
                "`tune` scales the steps of the random walk: it must be positive, with no other `sampler`."
            )
        self.mode, elsewhere = heaviest_mode(self.posterior, find_mode(self.posterior, len(design.index)))
        warn_of_other_modes(elsewhere)

    def _per_parameter(self, name: str, value: Any, default: float) -> Floats:
        given = by_label(name, value, self.predictor.beta_labels, default)
        return np.r_[given, np.full(self.posterior.size - len(given), default)]

    def kernel(self, rng: np.random.Generator) -> TargetKernel:
        return choose_kernel(self.posterior, self.mode, rng, self.sampler, self.tune, self.start)

    def _evidence(self, kernel: TargetKernel, draws: Draws, rng: np.random.Generator) -> dict[str, Any]:
        if self.evidence_method is None:
            return {}
        found = estimate_evidence(self.evidence_method, kernel, self.mode, draws["parameters"], rng)
        return found.shifted(log_prior_constant(self.posterior.prior, self.posterior.forms)).attrs() | flat_attrs(
            self.priors
        )

    def contents(self, kernel: TargetKernel, draws: Draws, rng: np.random.Generator) -> Contents:
        coefficients, phi = np.split(draws["parameters"], [self.predictor.size], axis=-1)
        return Contents(
            posterior=unpack(self.predictor.blocks, coefficients)
            + unpack(self.family.extra_blocks, self.family.reported(phi)),
            attrs=design_attrs(self.design, self.family, self.priors) | self._evidence(kernel, draws, rng),
            sample_stats={name: draws[name] for name in ("deviance", "accepted")},
            datasets=design_datasets(self.design, self.family),
        )
