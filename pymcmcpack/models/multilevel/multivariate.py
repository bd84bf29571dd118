"""The prior on the level-1 covariance matrix of a multivariate response."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import lsmr

from pymcmcpack.arrays import Floats
from pymcmcpack.checks import listing, number
from pymcmcpack.exceptions import ImproperPosteriorError
from pymcmcpack.families.multivariate import MultivariateNormal
from pymcmcpack.formula import Design
from pymcmcpack.models.designs import response_of
from pymcmcpack.models.multilevel.model import first_estimate
from pymcmcpack.models.multilevel.terms import engine_terms
from pymcmcpack.priors import NormalPrior, normal_prior
from pymcmcpack.priors.normal import square_matrix
from pymcmcpack.samplers.multilevel.structure import Structure
from pymcmcpack.samplers.propriety import require_full_rank

_DEPENDENT = 1e-9  # the least share of any combination's variance that must be left at level 1


def with_covariance_prior(
    design: Design, family: MultivariateNormal, b0: Any, B0: Any, adjacency: Mapping[str, Any], c0: Any, d0: Any
) -> MultivariateNormal:
    """InverseWishart(c0, d0), which for one response is InverseGamma(c0 / 2, d0 / 2). By default it is MLwiN's."""
    size = family.channels
    df = size if c0 is None else number("c0", c0, above=size - 1)
    scale = None if d0 is None else square_matrix("d0", d0, family.labels)
    if scale is not None and not (np.allclose(scale, scale.T, atol=0) and _least_eigenvalue(scale)[0] > 0):
        raise ValueError(
            "`d0` is the scale of an inverse Wishart prior, so it must be symmetric and positive definite."
        )
    prior = normal_prior(b0, B0, family.predictor(design).labels)
    _require_rows_for_each(design, family, prior)
    _require_free_of_predictors(design, family, adjacency)
    problem, found = first_estimate(design, family, prior, lambda _: family.extra_priors, adjacency, exact=False)
    estimate = family.covariance(problem.eta_and_phi(found.x)[1])
    _require_regular(estimate, family)
    return family.with_prior(df, df * estimate if scale is None else scale, estimate)


def _require_free_of_predictors(design: Design, family: MultivariateNormal, adjacency: Mapping[str, Any]) -> None:
    """Finds a singular matrix by least squares, before it can derail the search for a first estimate."""
    values = response_of(design).values - (0 if design.offset is None else design.offset[:, None])
    complete = np.flatnonzero(~np.isnan(values).any(axis=1))
    spare = len(complete) - len(design.X.columns) - family.channels
    if spare <= 0:
        return
    basis = np.linalg.qr(design.X.values[complete])[0]
    residuals = values[complete] - basis @ (basis.T @ values[complete])
    terms = [replace(term, channels=1) for term in engine_terms(design, family, adjacency)]
    if 0 < sum(term.size * term.levels for term in terms) < spare:
        groups = Structure(terms, np.ones(len(values))).designs[0][complete]
        lengths = np.sqrt(groups.power(2).sum(axis=0))
        both = sparse.hstack([basis, groups / np.where(lengths > 0, lengths, 1)], "csr")
        for column in residuals.T:
            column -= both @ lsmr(both, column, atol=1e-9, btol=1e-9, maxiter=200)[0]
    _require_regular(residuals.T @ residuals / len(residuals), family)


def _require_regular(covariance: Floats, family: MultivariateNormal) -> None:
    least, direction = _least_eigenvalue(covariance, family.channel_units)
    if not least > _DEPENDENT:
        involved = listing(np.array(family.labels)[abs(direction) > 1e-3])
        raise ImproperPosteriorError(
            f"The level-1 covariance matrix is singular: {involved} can be found exactly from the other responses, "
            "the predictors and the groups. Drop a response, such as a total of the others."
        )


def _least_eigenvalue(matrix: Any, units: Any = None) -> tuple[float, Any]:
    units = np.sqrt(np.maximum(matrix.diagonal(), 1e-300)) if units is None else units
    values, vectors = np.linalg.eigh(matrix / np.outer(units, units))
    return values[0], vectors[:, 0]


def _require_rows_for_each(design: Design, family: MultivariateNormal, prior: NormalPrior) -> None:
    """A response's coefficients are informed only by the rows that have it."""
    seen = ~np.isnan(response_of(design).values.T)
    triangle = linalg.block_diag(*(np.linalg.qr(design.X.values[rows], mode="r") for rows in seen))
    require_full_rank(triangle[:, np.argsort(np.concatenate(family.predictor(design).slots))], prior, int(seen.sum()))
