"""The prior in force on each block of each group term's covariance matrix."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pymcmcpack.checks import listing, suggestion
from pymcmcpack.exceptions import ImproperPosteriorError
from pymcmcpack.formula import Design, GroupTerm
from pymcmcpack.models.multilevel.terms import term_labels
from pymcmcpack.priors import UNIT_FREE, InverseGamma, InverseWishart, PositivePrior
from pymcmcpack.priors.covariance import matrix_form, restricted
from pymcmcpack.samplers.multilevel.identification import absorbed_levels, bounded_levels
from pymcmcpack.samplers.multilevel.problem import Problem
from pymcmcpack.samplers.multilevel.rough import Estimate
from pymcmcpack.samplers.multilevel.structure import Placed


def checked_keys(priors: Any, design: Design) -> Mapping[str, Any]:
    names = [group.name for group in design.groups]
    if priors is not None and not isinstance(priors, Mapping):
        raise TypeError(f"`priors` must be a dict by group, such as {{{(names or ['school'])[0]!r}: mp.HalfT(3, 1)}}.")
    for key in priors or {}:
        if key not in names:
            raise ValueError(
                f"`priors` names {key!r}, but the formula's groups are: {listing(names) or 'none'}."
                f"{suggestion(key, names)} The residual variance takes `c0` and `d0`."
            )
    return priors or {}


def block_priors(
    group: GroupTerm, placed: Placed, problem: Problem, given: Any, estimate: Estimate, typical_variance: float
) -> list[PositivePrior]:
    """MLwiN's defaults, in the units of the data, unless a prior is given."""
    labels, priors = term_labels(group, problem.likelihood.family), []
    for block in placed.blocks:
        columns = placed.block_columns(block)
        mix = placed.to_columns[columns, block]
        if given is not None:
            priors.append(restricted(given, f"priors[{group.name!r}]", labels, columns.tolist()))
        elif len(columns) == 1:  # mix is 1 over the column's root mean square
            priors.append(InverseGamma(UNIT_FREE, UNIT_FREE * typical_variance * mix.item() ** 2))
        else:
            guess = mix @ estimate.covariance[placed.strips, placed.strips][block, block] @ mix.T
            priors.append(InverseWishart(len(columns), len(columns) * (guess + guess.T) / 2))
    return priors


def require_identified(
    group: GroupTerm, placed: Placed, problem: Problem, priors: list[PositivePrior], estimate: Estimate
) -> None:
    """Refuse a variance whose posterior has all but the prior's tail, which for a diffuse prior is endless."""
    bounded = min(bounded_levels(problem, placed), _levels_across_cutpoints(problem, placed))
    for block, prior in zip(placed.blocks, priors, strict=True):
        evidence = bounded + matrix_form(prior, block.stop - block.start).weight
        if evidence > problem.fixed + 1:
            continue
        absorbed = absorbed_levels(problem, estimate.quadratic, placed, block)
        if evidence - absorbed * (bounded / len(group.levels) or 1) > 0.5:
            continue
        if len(group.levels) == problem.likelihood.weights.sum():
            cause = "it has a level for every row"
        elif bounded < len(group.levels):
            cause = f"the response takes one extreme value throughout all but {bounded} of its levels"
        elif absorbed > 1:
            cause = (
                f"the fixed part has {np.ceil(absorbed):.0f} coefficients that its {bounded} levels can stand in for"
            )
        else:
            cause = f"it has only {bounded} levels"
        raise ImproperPosteriorError(
            f"The data set no upper limit on the variance of `{group.name}`, because {cause}. Drop the term or those "
            f"predictors, or give an informative prior, such as priors={{{group.name!r}: mp.HalfT(3, scale)}} in "
            "mcmc_multilevel."
        )


def _levels_across_cutpoints(problem: Problem, placed: Placed) -> int:
    """Cutpoints can spread as the effects do, so a level whose rows all lie between the same two sets no limit."""
    family, term = problem.likelihood.family, placed.term
    if term.linked or not (family.discrete and family.outcomes and family.extras):
        return term.levels
    y, codes, one = problem.likelihood.y[0], term.codes[:, 0], np.empty(term.levels)
    one[codes] = y
    return len(np.unique(codes[y != one[codes]]))
