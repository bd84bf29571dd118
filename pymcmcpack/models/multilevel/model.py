"""A regression of any family on the multilevel engine."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from pymcmcpack.exceptions import DataWarning, FormulaError, warn
from pymcmcpack.families import Family
from pymcmcpack.formula import Design, GroupTerm
from pymcmcpack.layout import Block, unpack
from pymcmcpack.models.designs import (
    coefficient_priors,
    design_attrs,
    design_datasets,
    likelihood_of,
    prior_of_all,
    response_of,
)
from pymcmcpack.models.multilevel.terms import engine_terms, term_labels
from pymcmcpack.models.multilevel.variance_priors import block_priors, checked_keys, require_identified
from pymcmcpack.priors import UNIT_FREE, InverseGamma, NormalPrior, PositivePrior, by_label
from pymcmcpack.priors.covariance import matrix_form
from pymcmcpack.results import Contents
from pymcmcpack.samplers.driver import Draws
from pymcmcpack.samplers.multilevel.base import MultilevelKernel
from pymcmcpack.samplers.multilevel.conflict import heaviest_estimate
from pymcmcpack.samplers.multilevel.covariances import Priors, arrange_priors
from pymcmcpack.samplers.multilevel.gaussian import Gaussian
from pymcmcpack.samplers.multilevel.general import General
from pymcmcpack.samplers.multilevel.maximum import regular_maximum
from pymcmcpack.samplers.multilevel.measurement import Mismeasured
from pymcmcpack.samplers.multilevel.problem import Problem
from pymcmcpack.samplers.multilevel.rotation import is_worth_rotating
from pymcmcpack.samplers.multilevel.rough import Estimate, rough_estimate
from pymcmcpack.samplers.single_level.conflict import warn_of_other_modes

# From the level-1 variance, which makes a default unit-free, to a prior for each of the family's extras.
ExtraPriors = Callable[[Any], Sequence[PositivePrior]]


def first_estimate(
    design: Design,
    family: Family,
    prior: NormalPrior,
    extra_priors: ExtraPriors,
    adjacency: Mapping[str, Any],
    exact: bool,
) -> tuple[Problem, Estimate]:
    """The extras' priors are scaled, for now, to the variance of the response."""
    likelihood, terms = likelihood_of(design, family), engine_terms(design, family, adjacency)
    priors = extra_priors(1.0 if family.discrete else 1e-6 * np.nanvar(response_of(design).values))
    prior = prior_of_all(prior, likelihood.predictor)
    problem = Problem(likelihood, terms, prior, priors, exact, mergeable=not design.error_variances)
    return problem, rough_estimate(problem)


class Multilevel:
    def __init__(
        self,
        design: Design,
        family: Family,
        prior: NormalPrior,
        extra_priors: ExtraPriors,
        group_priors: Any = None,
        adjacency: Mapping[str, Any] | None = None,
        beta_start: Any = None,
    ) -> None:
        self.design, self.family, given = design, family, checked_keys(group_priors, design)
        self.prior, self.mismeasured = prior, mismeasured_predictors(design, family)
        plain = _has_independent_levels(design) and not self.mismeasured
        problem, estimate = first_estimate(
            design, family, prior, extra_priors, adjacency or {}, plain and family.least_squares
        )
        typical = _level_one_variance(design, problem, estimate)
        placed_groups = list(zip(design.groups, problem.structure.terms, strict=True))
        if any(max(placed.block_sizes) > 1 and group.name not in given for group, placed in placed_groups):
            estimate = regular_maximum(problem, estimate)
        self.group_priors = [
            block_priors(g, p, problem, given.get(g.name), estimate, typical) for g, p in placed_groups
        ]
        for (group, placed), priors in zip(placed_groups, self.group_priors, strict=True):
            require_identified(group, placed, problem, priors, estimate)
        self.extra_priors = extra_priors(typical)
        problem.set_extra_priors(self.extra_priors)
        self.problem, self.predictor = problem, problem.likelihood.predictor
        self.variance_priors = self._arranged_priors()
        self.estimate, elsewhere = heaviest_estimate(problem, self.variance_priors, estimate)
        warn_of_other_modes(elsewhere)
        self.first_x = problem.rotate(self.estimate.x, self.estimate.quadratic)
        self.start = np.full(problem.fixed, np.nan)
        if beta_start is not None:
            self.start[: len(prior.labels)] = by_label("beta_start", beta_start, prior.labels, np.nan)

    def _arranged_priors(self) -> Priors:
        problem, structure = self.problem, self.problem.structure
        forms = [
            [matrix_form(prior, size) for prior, size in zip(priors, placed.block_sizes, strict=True)]
            for priors, placed in zip(self.group_priors, structure.terms, strict=True)
        ]
        if not problem.exact:
            return arrange_priors(structure, forms, None)
        return arrange_priors(
            structure, forms, (matrix_form(self.extra_priors[0], 1), problem.likelihood.weights.sum())
        )

    def kernel(self, rng: np.random.Generator) -> MultilevelKernel:
        given = self.problem, self.variance_priors, self.first_x.copy(), self.estimate.root(self.problem), rng
        kernel = Gaussian(*given) if self.problem.exact else General(*given, self.mismeasured)
        kernel.chosen_start = self.start
        return kernel

    def contents(self, kernel: MultilevelKernel, draws: Draws, rng: np.random.Generator) -> Contents:
        design, family = self.design, self.family
        coefficients, phi = np.split(draws["parameters"], [self.predictor.size], axis=-1)
        covariances, effects = (
            zip(*(self._blocks(group) for group in design.groups), strict=True) if design.groups else ((), ())
        )
        priors = coefficient_priors(self.prior, self.predictor)
        attrs = design_attrs(
            design, family, priors | dict(zip((b.name for b in family.extra_blocks), self.extra_priors, strict=True))
        )
        attrs["priors"] |= {
            b.name: [p.describe() for p in own] for b, own in zip(covariances, self.group_priors, strict=True)
        }
        attrs["groups"] = [self._describe(group) for group in design.groups]
        contents = Contents(
            posterior=[
                *unpack(self.predictor.blocks, coefficients),
                *unpack(family.extra_blocks, family.reported(phi)),
                *(block.holding(draws[f"Omega_{number}"]) for number, block in enumerate(covariances)),
            ],
            attrs=attrs,
            sample_stats={name: draws[name] for name in ("deviance", "accepted")},
            datasets=design_datasets(design, family),
        )
        _add_effects(contents, effects, draws, "effects")
        if self.mismeasured:
            self._add_true_values(contents, draws)
        return contents

    def _blocks(self, group: GroupTerm) -> tuple[Block, Block]:
        name, labels = group.name, term_labels(group, self.family)
        return (
            Block(f"Omega_{name}", {f"{name}_term": labels, f"{name}_term2": labels}),
            Block(f"u_{name}", {f"{name}_level": group.levels, f"{name}_term": labels}),
        )

    def _describe(self, group: GroupTerm) -> dict[str, Any]:
        columns, blocks = term_labels(group, self.family), group.blocks * self.family.group_channels
        return {
            "name": group.name,
            "kind": group.kind,
            "levels": len(group.levels),
            "columns": columns,
            "blocks": blocks,
        }

    def _add_true_values(self, contents: Contents, draws: Draws) -> None:
        columns = list(self.design.error_variances)
        names = [f"true_{column}" for column in columns]
        _add_effects(contents, [Block(name, {"row": self.design.index}) for name in names], draws, "true_values")
        for moment, name in enumerate(("me_mean", "me_variance")):
            contents.posterior.append(Block(name, {"measured": columns}).holding(draws["populations"][..., moment]))
        contents.attrs["priors"] |= {
            "me_mean": {"distribution": "flat"},
            "me_variance": [each.prior.describe() for each in self.mismeasured],
        }


def _has_independent_levels(design: Design) -> bool:
    """Whether all terms do, given the others, once a small membership term has been rotated."""
    linked = [group for group in design.groups if group.kind != "exchangeable"]
    if len(linked) != 1 or linked[0].kind != "membership" or len(linked[0].Z.columns) > 1:
        return not linked
    effects = sum(len(group.levels) * len(group.Z.columns) for group in design.groups)
    return is_worth_rotating(len(linked[0].levels), effects, exact=True)


def _add_effects(contents: Contents, blocks: Sequence[Block], draws: Draws, trace: str) -> None:
    values = draws[trace]
    contents.effects += unpack(blocks, values.reshape(*values.shape[:2], -1)) if blocks else []
    if trace in draws.moments:
        moments = np.stack(draws.moments[trace], axis=1).reshape(len(values), 2, -1)
        contents.effect_moments += [(v.block, v.draws[:, 0], v.draws[:, 1]) for v in unpack(blocks, moments)]


def _level_one_variance(design: Design, problem: Problem, estimate: Estimate) -> float:
    """The s2 that makes default priors unit-free; 1 on a link scale."""
    family, response = problem.likelihood.family, response_of(design)
    if family.discrete:
        return 1.0
    eta, phi = problem.eta_and_phi(estimate.x)
    variance = estimate.residual_variance
    if not problem.exact:
        by_row = family.variance(eta[..., None], phi[:, None])
        variance = float(np.average(by_row, axis=-2, weights=problem.likelihood.weights).mean())
    if variance > 1e-13 * np.nanvar(response.values, axis=0).min():
        return variance
    warn(
        f"The predictors and groups give `{response.name}` exactly, so sigma2 comes from its prior alone. Check that "
        "the response varies within groups.",
        DataWarning,
    )
    return float(np.nanvar(response.values))


def mismeasured_predictors(design: Design, family: Family) -> list[Mismeasured]:
    if design.error_variances and (design.weights is not None or family.channel_labels):
        raise FormulaError(
            "me() needs one linear predictor and a true value for each row: no `freq_weights`, and no "
            "multinomial or multivariate response."
        )
    found = []
    for column, variance in design.error_variances.items():
        place = design.X.columns.index(column)
        if (observed := design.X.values[:, place].var()) <= variance:
            raise ValueError(
                f"The error variance of `{column}`, {variance:g}, is no less than its whole observed variance, "
                f"{observed:.4g}. Check that it is a variance, in the units of the column."
            )
        slopes = tuple(group.Z.columns.index(column) if column in group.Z.columns else None for group in design.groups)
        found.append(Mismeasured(place, variance, InverseGamma(UNIT_FREE, UNIT_FREE * observed), slopes))
    return found
