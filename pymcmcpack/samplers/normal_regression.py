"""Normal regression with independent normal and inverse gamma priors.

The coefficients are rotated until the data's precision and the prior's are both diagonal. Given sigma2 they are
then independent, so a draw costs O(coefficients), and the marginal density of sigma2 has a closed form.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import linalg

from pymcmcpack.arrays import Floats
from pymcmcpack.families.normal import LOG_ROOT_TWO_PI
from pymcmcpack.jit import inline, kernel
from pymcmcpack.priors import InverseGamma, NormalPrior
from pymcmcpack.priors.positive import log_scale_density
from pymcmcpack.samplers.kernel import Arrays, Kernel, Trace
from pymcmcpack.samplers.least_squares import LeastSquares

_NEGLIGIBLE = 36.0  # a fall in log density beyond which double precision sees no mass


class Diagonal(NamedTuple):
    """In rotated coefficients g, measured from the prior mean, the residual sum of squares is
    |length * g - fitted|^2 + leftover, and the prior has the given precision."""

    length: Floats
    fitted: Floats
    precision: Floats
    leftover: float


class RotatedRegression:
    def __init__(self, data: LeastSquares, prior: NormalPrior, variance_prior: InverseGamma, scale: float) -> None:
        """`scale` is a rough residual sd, which only balances the arithmetic."""
        self.prior, self.variance_prior, self.observations = prior, variance_prior, data.observations
        size = len(prior.mean)
        Q, R = np.linalg.qr(np.vstack([data.triangle / scale, prior.root]))
        left, values, right = np.linalg.svd(Q[:size])
        self.to_beta, self.from_beta = linalg.solve_triangular(R, right.T), right @ R
        fitted = (data.fitted - data.triangle @ prior.mean) @ left
        self.diagonal = Diagonal(values * scale, fitted, ((Q[size:] @ right.T) ** 2).sum(axis=0), data.leftover)
        self.shape = variance_prior.shape + data.observations / 2

    def log_marginal(self, log_variance: Floats) -> Floats:
        """log p(y, log sigma2), less the constants of the priors and the log determinant of `to_beta`."""
        length, fitted, precision, leftover = self.diagonal
        variance = np.exp(log_variance)[:, None]
        spread = length**2 + precision * variance
        by_coefficient = np.log(spread / variance) + fitted**2 * precision / spread
        return (
            log_scale_density(self.variance_prior.form(), log_variance)
            - 0.5 * (by_coefficient.sum(axis=1) + leftover / variance[:, 0] + self.observations * log_variance)
            - (self.observations - len(length)) * LOG_ROOT_TWO_PI
        )

    def marginal_grid(self) -> tuple[Floats, Floats]:
        """A fine grid of log sigma2 over all of its mass, and `log_marginal` there."""
        least = np.log((self.variance_prior.scale + self.diagonal.leftover / 2) / self.shape)
        low, high = least - 8, least + 250
        while True:
            grid = np.linspace(low, high, 512)
            heights = self.log_marginal(grid)
            first, last = np.flatnonzero(heights > heights.max() - _NEGLIGIBLE)[[0, -1]]
            low, high = grid[max(first - 1, 0)], grid[min(last + 1, len(grid) - 1)]
            if last - first > len(grid) // 16:
                grid = np.linspace(low, high, 4096)
                return grid, self.log_marginal(grid)


@inline
def _draw_rotated(length: Any, fitted: Any, precision: Any, variance: Any, noise: Any) -> Any:
    spread = length * length + precision * variance
    return (length * fitted + np.sqrt(spread * variance) * noise) / spread


class _RegressionKernel(Kernel):
    def __init__(self, model: RotatedRegression) -> None:
        self.model, size = model, len(model.prior.mean)
        self.traces = {"beta": Trace((size,)), "sigma2": Trace(), "deviance": Trace()}
        self.cost = 100 + 20 * size + size**2 / 4

    def _finish(self, rotated: Floats, state: Arrays, out: Arrays) -> None:
        model, iterations = self.model, len(rotated)
        variance, beta = out["sigma2"][:iterations], out["beta"][:iterations]
        np.matmul(rotated, model.to_beta.T, out=beta)
        beta += model.prior.mean
        misfit = rotated * model.diagonal.length - model.diagonal.fitted
        squares = np.einsum("ij,ij->i", misfit, misfit) + model.diagonal.leftover
        out["deviance"][:iterations] = squares / variance + model.observations * np.log(2 * np.pi * variance)
        state["beta"] = beta[-1].copy()


class Exact(_RegressionKernel):
    """Independent draws: sigma2 by inverting its marginal distribution function, then beta given sigma2."""

    name = "exact"

    def __init__(self, model: RotatedRegression) -> None:
        super().__init__(model)
        self._grid, heights = model.marginal_grid()
        density = np.exp(heights - heights.max())
        mass = np.r_[0, np.cumsum(density[1:] + density[:-1])]
        self._distribution = mass / mass[-1]

    def start(self, rng: np.random.Generator) -> Arrays:
        return {}

    def advance(self, rng: np.random.Generator, state: Arrays, out: Arrays, iterations: int) -> None:
        variance = out["sigma2"][:iterations]
        variance[:] = np.exp(np.interp(rng.random(iterations), self._distribution, self._grid))
        length, fitted, precision = (part[:, None] for part in self.model.diagonal[:3])
        noise = rng.standard_normal((len(length), iterations))
        self._finish(_draw_rotated(length, fitted, precision, variance, noise).T, state, out)


class Gibbs(_RegressionKernel):
    """The textbook sampler: sigma2 given beta, then beta given sigma2."""

    name = "gibbs"

    def __init__(self, model: RotatedRegression, start: Floats | None = None) -> None:
        super().__init__(model)
        self.chosen_start = start

    def start(self, rng: np.random.Generator) -> Arrays:
        draws = Exact(self.model).run(rng, {}, 2)["beta"]
        beta = 2 * draws[0] - draws[1]  # has five times the posterior's variance
        return {
            "beta": beta
            if self.chosen_start is None
            else np.where(np.isnan(self.chosen_start), beta, self.chosen_start)
        }

    def advance(self, rng: np.random.Generator, state: Arrays, out: Arrays, iterations: int) -> None:
        model = self.model
        current = model.from_beta @ (state["beta"] - model.prior.mean)
        rotated = rng.standard_normal((iterations, len(current)))
        variance = rng.standard_gamma(model.shape, out=out["sigma2"][:iterations])
        _gibbs(model.diagonal, model.variance_prior.scale, current, rotated, variance)
        self._finish(rotated, state, out)


@kernel
def _gibbs(diagonal: Diagonal, prior_scale: float, current: Floats, draws: Floats, variance: Floats) -> None:
    """`draws` and `variance` hold standard normal and gamma variates on entry."""
    length, fitted, precision, leftover = diagonal
    for i in range(len(variance)):
        squares = leftover
        for j in range(len(current)):
            squares += (length[j] * current[j] - fitted[j]) ** 2
        variance[i] = (prior_scale + squares / 2) / variance[i]
        for j in range(len(current)):
            draws[i, j] = current[j] = _draw_rotated(length[j], fitted[j], precision[j], variance[i], draws[i, j])
