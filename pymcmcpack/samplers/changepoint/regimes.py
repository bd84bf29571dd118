"""What the engine asks of a segment, and the three kinds of model that answer.

Each kind is a tuple of arrays with five methods. Log likelihoods leave out `Regimes.constant`.

- `approximate` fits a proposal to the segment's posterior, from the guess in `fit`, and estimates its log evidence.
- `propose` draws theta from a proposal, which may have been fitted to a slightly different segment.
- `likelihood` is the segment's log likelihood at theta.
- `excess` is the log of theta's prior density over its proposal density.
- `refresh` moves theta within the segment's posterior. Its log likelihood is `now`, and the new one is returned.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple, TypeAlias

import numba
import numpy as np
from numba import types

from pymcmcpack.arrays import Floats
from pymcmcpack.families import Family
from pymcmcpack.jit import pointer
from pymcmcpack.priors import InverseGamma, NormalPrior, PositivePrior
from pymcmcpack.priors.positive import forms
from pymcmcpack.samplers.changepoint.conjugate import Conjugate
from pymcmcpack.samplers.changepoint.laplace import VECTORS, Laplace
from pymcmcpack.samplers.changepoint.linear import Linear
from pymcmcpack.samplers.likelihood import Likelihood
from pymcmcpack.samplers.storage import require_memory
from pymcmcpack.samplers.tiles import tiled

Kind: TypeAlias = Conjugate | Linear | Laplace

_TILE_ROWS = 32  # a short segment pays for a whole tile
_WIDEST_RATIO = 1e14  # between sums of squares that double precision must hold side by side


class Model(NamedTuple):
    """A kind with its methods as pointers. Compiling them into the engine would take three times as long."""

    arrays: Kind
    approximate: Any
    propose: Any
    likelihood: Any
    excess: Any
    refresh: Any


@cache
def _methods(kind: Any) -> tuple[Any, ...]:
    rng, vector, real = numba.typeof(np.random.default_rng()), types.float64[::1], types.float64
    segment, fit = (types.int64, types.int64), types.float64[:, ::1]
    signatures = (
        real(kind, *segment, fit),
        types.void(kind, rng, *segment, fit, vector),
        real(kind, *segment, vector),
        real(kind, *segment, fit, vector),
        real(kind, rng, *segment, fit, vector, real),
    )
    functions = (getattr(kind.instance_class, name) for name in Model._fields[1:])
    return tuple(map(pointer, functions, signatures))


@dataclass(frozen=True)
class Regimes:
    """A regime's parameters, its coefficients and then the logs of its extras, are `origin + basis @ theta`."""

    arrays: Kind
    family: Family
    rows: int
    origin: Floats
    basis: Floats
    fit_shape: tuple[int, int]
    constant: float
    row_cost: float = 0.0  # rough nanoseconds that a row adds to an iteration

    def parameters(self, theta: Floats) -> Floats:
        return theta @ self.basis.T + self.origin

    def theta(self, parameters: Floats) -> Floats:
        return np.ascontiguousarray(np.linalg.solve(self.basis, (parameters - self.origin).T).T)

    def compiled(self) -> Model:
        """The model with working memory of its own, for one thread."""
        own = self.arrays._replace(scratch=np.empty_like(self.arrays.scratch))
        if isinstance(own, Laplace):
            own = own._replace(evaluate=self.family.compiled, eta=own.eta.copy(), out=own.out.copy())
        return Model(own, *_methods(numba.typeof(own)))


def rate_regimes(rows: Likelihood, shape: float, scale: float) -> Regimes:
    """Poisson counts whose rate has a gamma prior."""
    counts, offset = rows.y[0], rows.predictor.offset[0]
    model = Conjugate(_running(np.c_[counts, np.exp(offset)]), np.array([shape, 1 / scale]), True, np.empty(0))
    constant = rows.constant + float(counts @ offset - rows.y[1].sum())
    return Regimes(model, rows.family, rows.rows, np.zeros(1), np.eye(1), (1, 1), constant)


def chance_regimes(rows: Likelihood, successes: float, failures: float) -> Regimes:
    """Binomial counts whose chance has a beta prior."""
    model = Conjugate(_running(rows.y.T), np.array([successes, failures]), False, np.empty(0))
    return Regimes(model, rows.family, rows.rows, np.zeros(1), np.eye(1), (1, 1), rows.constant)


def linear_regimes(rows: Likelihood, prior: NormalPrior, variance: InverseGamma, small_variance: float) -> Regimes:
    """Normal responses. `small_variance` is about that of the quietest regime."""
    X, offset, basis = _whitened(rows, prior)
    size, y = X.shape[1], rows.y[0] - offset
    pooled = _ridge(X, y, small_variance)  # sums about this lose less to rounding
    columns = np.c_[X, y - X @ pooled]
    squares = np.einsum("ij,ij->j", columns, columns) / (small_variance + 2 * variance.scale)
    if squares[-1] > _WIDEST_RATIO:
        raise ValueError(
            "The response varies over ten million times more between regimes than within one, so rounding would "
            "decide sigma2. Transform the response, or raise `d0`."
        )
    if size > 1 and squares[1] > 10 * _WIDEST_RATIO:
        raise ValueError(
            "`B0` is too near 0 for the scale of these data: a short regime's posterior is improper to within "
            "rounding. Raise `B0`, or leave it out for a prior that is scaled to the data."
        )
    first, second = np.tril_indices(size + 1)
    require_memory(24 * rows.rows * len(first), "The running sums of these predictors", "Use fewer predictors or rows.")
    sums = _running(columns[:, first] * columns[:, second])
    model = Linear(sums, -pooled, variance.shape, variance.scale, small_variance, np.empty((size + 2, size)))
    origin = np.r_[prior.mean + basis[:size, :size] @ pooled, 0.0]
    return Regimes(model, rows.family, rows.rows, origin, basis, (2, 3), rows.constant)


def laplace_regimes(rows: Likelihood, prior: NormalPrior, extra_priors: Sequence[PositivePrior] = ()) -> Regimes:
    """Any family with one linear predictor and at most one extra."""
    X, offset, basis = _whitened(rows, prior)
    family, size = rows.family, len(basis)
    pooled = _ridge(X, family.rough_predictor(rows.y)[0] - offset, 1.0)
    guess = np.r_[pooled, family.rough_extras(rows.y, (offset + X @ pooled)[None], rows.weights)]
    tiles = [tiled(values, most=_TILE_ROWS) for values in (X.T, rows.y, offset)]
    width = tiles[0].shape[-1]
    work = np.empty((1, width)), np.empty((2, family.output_rows, width)), np.empty((VECTORS, size))
    model = Laplace(tiles[0], tiles[1], tiles[2], forms(extra_priors), guess, None, *work)
    origin = np.r_[prior.mean, np.zeros(family.extras)]
    return Regimes(model, family, rows.rows, origin, basis, (size + 1, size), rows.constant, 30.0 + size)


def _running(values: Floats) -> Floats:
    sums = np.zeros((len(values) + 1, values.shape[1]))
    np.cumsum(values, axis=0, out=sums[1:])
    return sums


def _whitened(rows: Likelihood, prior: NormalPrior) -> tuple[Floats, Floats, Floats]:
    """Orthogonal predictors, longest first, whose coefficients are standard normal; their offset; and the basis."""
    X, spread = rows.predictor.matrices[0], np.linalg.inv(prior.root)
    basis, size = np.eye(X.shape[1] + rows.family.extras), X.shape[1]
    basis[:size, :size] = spread @ np.linalg.svd(np.linalg.qr(X, mode="r") @ spread)[2].T
    return X @ basis[:size, :size], rows.predictor.offset[0] + X @ prior.mean, basis


def _ridge(orthogonal: Floats, y: Floats, variance: float) -> Floats:
    return y @ orthogonal / (np.einsum("ij,ij->j", orthogonal, orthogonal) + variance)
