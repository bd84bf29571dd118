"""A design's group terms, checked, as the engine takes them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pymcmcpack.checks import listing
from pymcmcpack.exceptions import FormulaError, ImproperPosteriorError
from pymcmcpack.families import Family
from pymcmcpack.formula import Design, GroupTerm
from pymcmcpack.formula.design import Matrix
from pymcmcpack.samplers.multilevel.structure import Term, is_nested


def engine_terms(design: Design, family: Family, adjacency: Mapping[str, Any]) -> list[Term]:
    """`adjacency` holds the neighbours of each spatial term, by its name."""
    terms = [
        Term(g.Z.values, g.blocks, len(g.levels), g.codes, g.shares, family.group_channels, adjacency.get(g.name))
        for g in design.groups
    ]
    for number, (group, term) in enumerate(zip(design.groups, terms, strict=True)):
        _check_levels(group, design, family)
        require_independent(group.Z, f"vary by `{group.name}`")
        for other, other_term in zip(design.groups[:number], terms, strict=False):
            shared = set(group.Z.columns) & set(other.Z.columns)
            if shared and term.levels == other_term.levels and is_nested(term, other_term):
                raise FormulaError(
                    f"`{other.name}` and `{group.name}` divide the rows into the same groups, so their variances "
                    "can't be told apart. Drop one of the two terms."
                )
    return terms


def term_labels(group: GroupTerm, family: Family) -> tuple[str, ...]:
    if family.group_channels == 1:
        return group.Z.columns
    return tuple(f"{column}.{channel}" for channel in family.channel_labels for column in group.Z.columns)


def _check_levels(group: GroupTerm, design: Design, family: Family) -> None:
    if len(group.levels) == 1:
        raise ImproperPosteriorError(
            f"`{group.name}` has only one level, so there is no variance between groups to estimate. Drop the term, "
            "and fit a single-level model such as mcmc_regress."
        )
    observations = len(design.index) if design.weights is None else design.weights.sum()
    has_intercept = "Intercept" in group.Z.columns
    if not family.discrete and group.kind == "exchangeable" and len(group.levels) == observations and has_intercept:
        raise ImproperPosteriorError(
            f"`{group.name}` has a level for every row, so its variance can't be told from the residual variance. "
            "Drop the term, or check that this is the right column."
        )


def require_independent(Z: Matrix, role: str) -> None:
    lengths = np.linalg.norm(Z.values, axis=0)
    if not lengths.all():
        empty = listing(np.array(Z.columns)[lengths == 0])
        raise FormulaError(f"{empty} is 0 in every row, so it can't {role}. Drop it there.")
    if len(lengths) > 1 and np.linalg.matrix_rank(Z.values / lengths, tol=1e-12) < len(lengths):
        raise FormulaError(f"{listing(Z.columns)} are collinear, so they can't all {role}. Drop one.")
