"""Changepoint posteriors by summing over every set of breaks, with none of the package's code."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from tests.support.moments import STANDARD_ERRORS, effective_size


def log_length_prior(rows, m, a=None, b=0.1):
    """(start, stop): the log prior weight of that regime."""
    a = b * round(rows / (m + 1)) if a is None else a
    length = np.arange(rows + 1) - np.arange(rows + 1)[:, None]
    weights = (special.betaln(a + np.arange(rows), b + 1) - special.betaln(a, b))[np.maximum(length - 1, 0)]
    weights[:, -1] = 0
    return np.where(length > 0, weights, -np.inf)


def _passes(score, m):
    """For each bound, the log sums over all that comes before it and after it, by its position."""
    first = np.r_[0, np.full(len(score) - 1, -np.inf)]
    behind, ahead = [first], [first[::-1]]
    for _ in range(m + 1):
        behind.append(np.logaddexp.reduce(behind[-1][:, None] + score, axis=0))
        ahead.insert(0, np.logaddexp.reduce(score + ahead[0], axis=1))
    return np.array(behind), np.array(ahead)


@dataclass
class Exact:
    evidence: np.ndarray  # (start, stop)
    m: int
    means: np.ndarray | None = None  # (start, stop, parameter)

    def __post_init__(self):
        prior = log_length_prior(len(self.evidence) - 1, self.m)
        self.score = np.where(np.isfinite(prior), self.evidence + prior, -np.inf)
        self.behind, self.ahead = _passes(self.score, self.m)
        self.unnormalised = self.ahead[0, 0]
        self.log_marginal_likelihood = self.unnormalised - _passes(prior, self.m)[1][0, 0]
        self.break_probability = np.exp(self.behind + self.ahead - self.unnormalised)[1:-1, :-1].T

    def regime_means(self):
        segments = np.exp(self.behind[:-1, :, None] + self.score + self.ahead[1:, None] - self.unnormalised)
        return np.einsum("jse,sep->jp", segments, self.means)


def _totals(values):
    sums = np.r_[0, np.cumsum(values)]
    return np.maximum(sums - sums[:, None], 0)


def gamma_evidence(y, shape, scale, exposure=1.0):
    exposure = np.broadcast_to(exposure, len(y))
    constants = np.r_[0, np.cumsum(y * np.log(exposure) - special.gammaln(y + 1))]
    after = shape + _totals(y)
    prior = special.gammaln(shape) + shape * np.log(scale)
    return (
        special.gammaln(after) - after * np.log(1 / scale + _totals(exposure)) - prior + constants - constants[:, None]
    )


def beta_evidence(y, c0, d0):
    return special.betaln(c0 + _totals(y), d0 + _totals(1 - y)) - special.betaln(c0, d0)


def by_quadrature(axes, log_prior, log_density):
    """Every segment's evidence and posterior means, on the product of evenly spaced `axes`.

    Both functions take one array for each parameter; `log_density` gives (rows, points).
    """
    points = np.array([axis.ravel() for axis in np.meshgrid(*axes)])
    prior = log_prior(*points) + sum(np.log(axis[1] - axis[0]) for axis in axes)
    sums = np.cumsum(np.r_[[np.zeros(len(prior))], log_density(*points)], axis=0)
    evidence, means = np.zeros((len(sums),) * 2), np.zeros((len(sums), len(sums), len(axes)))
    for start in range(len(sums) - 1):
        logs = sums[start + 1 :] - sums[start] + prior
        weights = np.exp(logs - logs.max(axis=1, keepdims=True))
        evidence[start, start + 1 :] = logs.max(axis=1) + np.log(weights.sum(axis=1))
        means[start, start + 1 :] = weights @ points.T / weights.sum(axis=1, keepdims=True)
    return evidence, means


def assert_breaks(fit, exact, fewest_effective=1000):
    """Each break's distribution function and the marginal likelihood are right, and the chains mix well."""
    error = STANDARD_ERRORS * fit.attrs["log_marginal_likelihood_mcse"] + 0.002
    assert error < 0.25
    assert abs(fit.attrs["log_marginal_likelihood"] - exact.log_marginal_likelihood) < error
    assert abs(fit.attrs["log_marginal_likelihood_unnormalised"] - exact.unnormalised) < error
    if exact.m:
        sizes = effective_size(fit.effects["break_position"].values)
        assert sizes.min() > fewest_effective
        gaps = np.cumsum(fit.changepoints["break_probability"].values - exact.break_probability, axis=0)
        np.testing.assert_array_less(abs(gaps).max(axis=0), STANDARD_ERRORS * 0.5 / np.sqrt(sizes))
