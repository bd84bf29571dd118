"""Several normal responses with a full covariance matrix, a channel for each. Missing ones are integrated out.

The precision is A'A for A = B W, where W whitens a guess at the covariance and both are lower triangular. If the
guess is in proportion to the scale of an inverse Wishart prior, B's elements are independent (Bartlett 1933) and free
of units. phi holds them row by row: -2 log B[k, k] on the diagonal, and a multiple of the element below it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from pymcmcpack.arrays import Floats
from pymcmcpack.checks import listing
from pymcmcpack.elementary import exp, log, rows
from pymcmcpack.families.base import Family
from pymcmcpack.families.normal import LOG_ROOT_TWO_PI
from pymcmcpack.families.predictor import Predictor
from pymcmcpack.formula.design import Design, Response
from pymcmcpack.jit import inline
from pymcmcpack.layout import Block
from pymcmcpack.priors import BetaPrime, InverseGamma, InverseWishart, PositivePrior

MOST_RESPONSES = 10
# Below the diagonal, B is this times phi. So near its peak, a symmetric BetaPrime is normal in phi to 5 digits.
_STRETCH = 100.0


@inline
def _at(first: int, a: int, b: int) -> int:
    """The place of an element of a symmetric or lower triangular matrix that is packed from `first` on."""
    return first + max(a, b) * (max(a, b) + 1) // 2 + min(a, b)


@inline
def _combine(out: Any, target: int, keep: bool, weight: Any, source: int) -> None:
    """Add a multiple of one row of `out` to another, or without `keep` put it there."""
    if keep:
        for i in rows(out):
            out[target, i] += weight * out[source, i]
    else:
        for i in rows(out):
            out[target, i] = weight * out[source, i]


@inline
def _set_precision(y: Any, phi: Any, out: Any, size: int, root: int, precision: int) -> None:
    """All rows share A and A'A, so these take only the first column of `out`."""
    for k in range(size):
        for b in range(k + 1):
            out[_at(root, k, b), 0] = exp(-0.5 * phi[_at(0, k, k)]) * y[_at(2 * size, k, b), 0]
            for j in range(b, k):
                out[_at(root, k, b), 0] += _STRETCH * phi[_at(0, k, j)] * y[_at(2 * size, j, b), 0]
    for a in range(size):
        for b in range(a + 1):
            out[_at(precision, a, b), 0] = 0.0
            for k in range(a, size):
                out[_at(precision, a, b), 0] += out[_at(root, k, a), 0] * out[_at(root, k, b), 0]


@inline
def _condition(y: Any, out: Any, size: int, precision: int, residuals: int, moments: int, work: int) -> None:
    """Replace missing residuals by their conditional means, and write their covariance to `moments` and the
    determinant of their precision to `out[0]`. Each step borders that inverse by one response, where it is missing."""
    pivot, pull = work + size - 1, work + size
    for k in range(size):
        own = out[_at(precision, k, k), 0]
        for i in rows(out):
            out[pivot, i], out[pull, i] = own, own * out[residuals + k, i]
        for a in range(size):
            if a != k:
                _combine(out, pull, True, out[_at(precision, k, a), 0], residuals + a)
        for a in range(k):
            for b in range(k):
                _combine(out, work + a, b > 0, -out[_at(precision, k, b), 0], _at(moments, a, b))
            _combine(out, pivot, True, out[_at(precision, k, a), 0], work + a)
        variance = _at(moments, k, k)
        for i in rows(out):
            out[variance, i] = y[size + k, i] / out[pivot, i]
            out[0, i] *= y[size + k, i] * out[pivot, i] + (1.0 - y[size + k, i])
        for i in rows(out):
            out[residuals + k, i] -= out[variance, i] * out[pull, i]
        for a in range(k):
            covariance = _at(moments, k, a)
            for i in rows(out):
                out[covariance, i] = out[variance, i] * out[work + a, i]
                out[residuals + a, i] -= out[covariance, i] * out[pull, i]
            for b in range(a + 1):
                target = _at(moments, a, b)
                for i in rows(out):
                    out[target, i] += out[covariance, i] * out[work + b, i]


@inline
def _slopes_by_phi(y: Any, phi: Any, out: Any, size: int, root: int, moments: int, work: int) -> None:
    """The derivative by B is -A M W', where M holds the residuals' expected products, plus that of log det B."""
    for j in range(size):
        for a in range(size):
            for b in range(j + 1):
                _combine(out, work + a, b > 0, y[_at(2 * size, j, b), 0], _at(moments, a, b))
        factor = 0.5 * exp(-0.5 * phi[_at(0, j, j)])
        for k in range(j, size):
            for a in range(k + 1):
                weight = factor * out[_at(root, k, a), 0] if k == j else -_STRETCH * out[_at(root, k, a), 0]
                _combine(out, _at(1 + size, k, j), a > 0, weight, work + a)
        diagonal = _at(1 + size, j, j)
        for i in rows(out):
            out[diagonal, i] -= 0.5


@dataclass(frozen=True)
class MultivariateNormal(Family):
    """y holds the responses, with 0 for a missing one; then 1 for each that is missing; then W, alike in all rows."""

    name = "multivariate_normal"
    discrete = False
    labels: tuple[str, ...] = ()
    guess: tuple[float, ...] = ()  # row by row
    df: float = 0.0
    weight: float = 0.0  # the prior is InverseWishart(df, weight * guess)

    @staticmethod
    def evaluate(y: Any, eta: Any, phi: Any, out: Any, slopes: bool) -> None:
        size, extras = len(eta), len(phi)
        root = 1 + size + extras
        precision, moments, residuals, work = root + extras, root + 2 * extras, root + 3 * extras, len(out) - size - 1
        _set_precision(y, phi, out, size, root, precision)
        scale = out[root, 0] * out[root, 0]
        for k in range(1, size):
            scale = scale * out[_at(root, k, k), 0] * out[_at(root, k, k), 0]
        for i in rows(eta):
            out[0, i] = 1.0 / scale
        for k in range(size):
            for i in rows(eta):
                out[residuals + k, i] = (1.0 - y[size + k, i]) * (y[k, i] - eta[k, i])
        _condition(y, out, size, precision, residuals, moments, work)
        for i in rows(eta):
            out[0, i] = -0.5 * log(out[0, i])
        for a in range(size):
            for b in range(size):
                _combine(out, 1 + a, b > 0, out[_at(precision, a, b), 0], residuals + b)
            for i in rows(eta):
                out[0, i] -= 0.5 * out[1 + a, i] * out[residuals + a, i]
        if slopes:
            for a in range(size):
                for b in range(a + 1):
                    target = _at(moments, a, b)
                    for i in rows(eta):
                        out[target, i] += out[residuals + a, i] * out[residuals + b, i]
            _slopes_by_phi(y, phi, out, size, root, moments, work)

    @classmethod
    def for_response(cls, response: Response, **settings: Any) -> Self:
        """With a prior so weak that it only keeps a first estimate finite."""
        _check(response)
        guess = np.diag(np.nanvar(response.values, axis=0))
        return cls(response.columns, tuple(guess.ravel().tolist()), len(guess), 1e-12)

    def with_prior(self, df: float, scale: Floats, estimate: Floats) -> Self:
        weight = float(np.trace(np.linalg.solve(estimate, scale))) / self.channels
        return type(self)(self.labels, tuple((scale / weight).ravel().tolist()), df, weight)

    @property
    def channels(self) -> int:
        return len(self.labels)

    @property
    def group_channels(self) -> int:
        return self.channels

    @property
    def outcomes(self) -> tuple[str, ...]:
        return self.labels

    @property
    def _guess(self) -> Floats:
        return np.reshape(self.guess, (self.channels, self.channels))

    @property
    def channel_units(self) -> Floats:
        return np.sqrt(self._guess.diagonal())

    @property
    def extra_blocks(self) -> tuple[Block, ...]:
        return (Block("sigma2", {"response": self.labels, "response2": self.labels}),)

    @property
    def extras(self) -> int:
        return self.channels * (self.channels + 1) // 2

    @property
    def output_rows(self) -> int:
        return 2 + 3 * self.channels + 4 * self.extras

    @property
    def extra_priors(self) -> tuple[PositivePrior, ...]:
        return (InverseWishart(self.df, self.weight * self._guess),)

    def priors_of_phi(self, by_block: Sequence[PositivePrior]) -> list[PositivePrior]:
        shape = 2 * self.weight * _STRETCH**2
        return [
            InverseGamma((self.df - self.channels + k + 1) / 2, self.weight / 2)
            if k == j
            else BetaPrime(shape, shape, 1.0)
            for k, j in zip(*np.tril_indices(self.channels), strict=True)
        ]

    def covariance(self, phi: Floats) -> Floats:
        """(..., responses, responses) from phi (..., extras)."""
        k, j = np.tril_indices(self.channels)
        B = np.zeros((*phi.shape[:-1], self.channels, self.channels))
        B[..., k, j] = _STRETCH * phi
        B[..., k[k == j], k[k == j]] = np.exp(-phi[..., k == j] / 2)
        factor = np.linalg.cholesky(self._guess) @ np.linalg.inv(B)
        return factor @ factor.swapaxes(-1, -2)

    def reported(self, phi: Floats) -> Floats:
        return self.covariance(phi).reshape(*phi.shape[:-1], -1)

    def unconstrained(self, reported: Floats) -> Floats:
        k, j = np.tril_indices(self.channels)
        factor = np.linalg.cholesky(reported.reshape(*reported.shape[:-1], self.channels, self.channels))
        B = (np.linalg.inv(factor) @ np.linalg.cholesky(self._guess))[..., k, j]
        phi = B / _STRETCH
        phi[..., k == j] = -2 * np.log(B[..., k == j])
        return phi

    def encode(self, response: Response) -> Floats:
        whitening = np.linalg.inv(np.linalg.cholesky(self._guess))[np.tril_indices(self.channels)]
        values = response.values.T
        return np.vstack([np.nan_to_num(values), np.isnan(values), np.outer(whitening, np.ones(values.shape[1]))])

    def missing(self, y: Floats) -> Any:
        return y[self.channels : 2 * self.channels] > 0

    def recorded(self, y: Floats) -> Floats:
        return np.where(self.missing(y), np.nan, y[: self.channels])

    def constant(self, y: Floats) -> Floats:
        return -LOG_ROOT_TWO_PI * (~self.missing(y)).sum(axis=0)

    def predictor(self, design: Design) -> Predictor:
        """An offset is added to every response."""
        single, size = Predictor.single(design), self.channels
        return Predictor(
            single.matrices * size,
            tuple(size * single.slots[0] + k for k in range(size)),
            np.repeat(single.offset, size, axis=0),
            tuple(f"{column}.{label}" for column in single.labels for label in self.labels),
            (Block("beta", {"coef": single.labels, "response": self.labels}),),
        )

    def rough_predictor(self, y: Floats) -> Floats:
        return np.where(self.missing(y), np.nanmean(self.recorded(y), axis=1, keepdims=True), y[: self.channels])

    def rough_extras(self, y: Floats, eta: Floats, weights: Floats) -> Floats:
        residuals = np.nan_to_num(self.recorded(y) - eta)
        return self.unconstrained((residuals * weights @ residuals.T / weights.sum() + 1e-9 * self._guess).ravel())

    def mean(self, eta: Floats, phi: Floats) -> Floats:
        return eta

    def variance(self, eta: Floats, phi: Floats) -> Floats:
        return np.broadcast_to(self.covariance(phi.T).diagonal(axis1=1, axis2=2).T[:, None], eta.shape)

    def latent_variance(self, eta: Floats, phi: Floats) -> Floats:
        return self.variance(eta, phi)

    def simulate(self, rng: np.random.Generator, eta: Floats, phi: Floats, y: Floats | None = None) -> Floats:
        factor = np.linalg.cholesky(self.covariance(phi.T))
        return eta + np.einsum("dab,brd->ard", factor, rng.standard_normal(eta.shape))

    def completed(self, rng: np.random.Generator, eta: Floats, phi: Floats, y: Floats) -> Floats:
        """A simulated row, moved by its regression on what was observed, is an exact conditional draw."""
        simulated, missing = self.simulate(rng, eta, phi), self.missing(y)[:, :, None]
        shifted = self.log_density(y, simulated, phi, slopes=True)[1 : 1 + self.channels]
        imputed = simulated + np.einsum("dab,brd->ard", self.covariance(phi.T), np.where(missing, 0.0, shifted))
        return np.where(missing, imputed, y[: self.channels, :, None])

    def equations(self, latex: bool) -> list[str]:
        return [r"y \sim \mathrm{MVN}(\eta, \sigma^2)" if latex else "y ~ MVN(eta, sigma2)"]


def _check(response: Response) -> None:
    labels, seen = response.columns, ~np.isnan(response.values)
    if len(labels) > MOST_RESPONSES:
        raise ValueError(f"A multivariate response has at most {MOST_RESPONSES} columns, not {len(labels)}.")
    if len(set(labels)) < len(labels):
        raise ValueError(f"Each column of `{response.name}` must be a different response.")
    for label, values, kept in zip(labels, response.values.T, seen.T, strict=True):
        if len(np.unique(values[kept])) < 2:
            raise ValueError(
                f"The response `{label}` has no two different values, so it has no variance to model. Check that it "
                "is the right column."
            )
    for pair in np.argwhere(seen.T @ seen == 0)[:1]:
        raise ValueError(
            f"No row has both of {listing(labels[k] for k in pair)}, so nothing is known of their level-1 "
            "covariance. Stack them in one column, and give each its own variance with `variance`."
        )
