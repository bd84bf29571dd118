"""The priors of changepoint models.

A regime can have fewer rows than coefficients, so a flat prior is improper here, and a nearly flat one decides how
long the regimes are. The defaults are therefore wide but proper, and follow the data's units and centring.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pymcmcpack.checks import listing, number, whole_number
from pymcmcpack.exceptions import ImproperPosteriorError
from pymcmcpack.priors import (
    UNIT_FREE,
    InverseGamma,
    NormalPrior,
    PositivePrior,
    by_label,
    normal_prior,
    residual_variance_prior,
)
from pymcmcpack.samplers.changepoint.lengths import MOST_BREAKS, LengthPrior
from pymcmcpack.samplers.least_squares import LeastSquares
from pymcmcpack.samplers.likelihood import Likelihood
from pymcmcpack.samplers.propriety import require_full_rank

_WIDTH = 2.0  # each coefficient's prior sd, for standardised, uncorrelated predictors and a standardised response
_C0, _QUIET_SHARE = 2.0, 0.5  # sigma2's prior reaches well below the quietest stretch, and its mean exists
_STRETCHES = 30


@dataclass(frozen=True)
class Gamma(PositivePrior):
    shape: float
    scale: float


@dataclass(frozen=True)
class Beta(PositivePrior):
    a: float
    b: float


def length_prior(rows: int, m: Any, a: Any, b: Any) -> LengthPrior:
    breaks = whole_number("m", m, 0)
    if breaks > MOST_BREAKS:
        raise ValueError(f"`m={breaks}` is more than the {MOST_BREAKS} breaks that can be fitted. Split the series.")
    if breaks >= rows:
        raise ValueError(f"`m={breaks}` breaks need at least {breaks + 1} rows, but there are {rows}. Lower `m`.")
    b = 0.1 if b is None else number("b", b, above=0, below=1e9)
    a = b * round(rows / (breaks + 1)) if a is None else number("a", a, above=0, below=1e9)
    return LengthPrior(rows, breaks, a, b)


def coefficient_prior(rows: Likelihood, b0: Any, B0: Any) -> NormalPrior:
    labels = rows.predictor.labels
    if B0 is None:
        prior = _scaled_prior(rows)
        return prior if b0 is None else replace(prior, mean=by_label("b0", b0, labels))
    prior = normal_prior(0 if b0 is None else b0, B0, labels)
    if not prior.is_proper:
        raise ImproperPosteriorError(
            f"`B0` is flat for {listing(prior.flat_labels)}, and a short regime can't make up for that. "
            "Give every coefficient a positive precision, or leave `B0` out for a prior that is scaled to the data."
        )
    return prior


def _scaled_prior(rows: Likelihood) -> NormalPrior:
    """Zellner's g-prior about the fit to a constant, which no linear change of the predictors alters."""
    X, labels = rows.predictor.matrices[0], rows.predictor.labels
    response = rows.family.rough_predictor(rows.y)[0] - rows.predictor.offset[0]
    level = LeastSquares.of(X, np.full(rows.rows, response.mean()))
    require_full_rank(level.triangle, normal_prior(0, 0, labels), rows.rows)
    mean = np.linalg.solve(level.triangle, level.fitted)
    mean[abs(mean) * abs(X).max(axis=0) < 1e-12 * abs(response.mean())] = 0.0  # rounding error
    spread = np.sqrt(np.mean((response - X @ mean) ** 2))
    spread = max(spread, 1.0) if rows.family.discrete else spread or 1.0
    root = level.triangle / (_WIDTH * spread * np.sqrt(rows.rows))
    return NormalPrior(labels, mean, root, np.empty((len(labels), 0)))


def quiet_variance(rows: Likelihood) -> float:
    """The least residual variance of a few stretches of the series, which breaks in the others don't inflate."""
    X, y = rows.predictor.matrices[0], rows.y[0] - rows.predictor.offset[0]
    count = min(max(len(y) // (X.shape[1] + 10), 1), _STRETCHES)
    stretches = zip(np.array_split(X, count), np.array_split(y, count), strict=True)
    variances = [LeastSquares.of(*stretch).residual_variance() for stretch in stretches]
    return min(filter(None, variances), default=float(y.var()) or 1.0)


def variance_prior(quiet: float, c0: Any, d0: Any, sigma_mu: Any, sigma_var: Any) -> InverseGamma:
    if d0 is None:
        c0 = _C0 if c0 is None else number("c0", c0, above=0)
        d0 = _QUIET_SHARE * quiet * c0 / _C0
    return residual_variance_prior(quiet, UNIT_FREE if c0 is None else c0, d0, sigma_mu, sigma_var)


def rate_prior(c0: Any, d0: Any, lambda_mu: Any, lambda_var: Any) -> Gamma | None:
    """A Poisson rate's gamma prior, if one is given."""
    arguments = {"c0": c0, "d0": d0, "lambda_mu": lambda_mu, "lambda_var": lambda_var}
    given = {name for name, value in arguments.items() if value is not None}
    if given == {"c0", "d0"}:
        return Gamma(number("c0", c0, above=0), number("d0", d0, above=0))
    if given == {"lambda_mu", "lambda_var"}:
        mean, variance = number("lambda_mu", lambda_mu, above=0), number("lambda_var", lambda_var, above=0)
        return Gamma(mean**2 / variance, variance / mean)
    if given:
        raise ValueError(
            f"A gamma prior on the rate needs `c0` and `d0`, or else `lambda_mu` and `lambda_var`; "
            f"got {listing(sorted(given))}."
        )
    return None
