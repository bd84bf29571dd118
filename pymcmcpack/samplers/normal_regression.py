"""Normal regression with independent normal and inverse gamma priors.

The coefficients are rotated until the data's precision and the prior's are both diagonal. Given sigma2 they are
then independent, so a draw costs O(coefficients), and the marginal density of sigma2 has a closed form.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, special

from pymcmcpack.arrays import Floats
from pymcmcpack.families.normal import LOG_ROOT_TWO_PI
from pymcmcpack.jit import inline, kernel
from pymcmcpack.priors import InverseGamma, NormalPrior
from pymcmcpack.priors.positive import log_scale_density
from pymcmcpack.samplers.evidence import Evidence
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
        left, values, right = _diagonalise_both(Q[:size], Q[size:])
        self.to_beta, self.from_beta = linalg.solve_triangular(R, right.T), right @ R
        self._log_volume = -float(np.log(abs(R.diagonal())).sum())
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

    @cached_property
    def marginal_cells(self) -> tuple[Floats, float, Floats]:
        """Narrow cells that hold all the mass of log sigma2: their centres, their width and `log_marginal` there.

        A prior at odds with the data gives a second mode, so a cell is dropped only if no peak could hide in it.
        """
        least = np.log((self.variance_prior.scale + self.diagonal.leftover / 2) / self.shape)
        centres, width = least + np.arange(-8.0, 250.0), 1.0
        while True:
            heights = self.log_marginal(centres)
            hidden = (self.shape + len(self.prior.mean)) * width**2 / 4
            kept = heights > heights.max() - _NEGLIGIBLE - hidden
            if kept.sum() > 1000 and hidden < 0.01:
                return centres[kept], width, heights[kept]
            centres, width = (centres[kept, None] + width * np.array([-3, -1, 1, 3]) / 8).ravel(), width / 4

    def evidence(self) -> Evidence:
        """The marginal likelihood under proper priors, by quadrature over log sigma2."""
        _, width, heights = self.marginal_cells
        return Evidence(special.logsumexp(heights) + np.log(width) + self._log_constant, 0.0, "exact")

    def laplace_evidence(self) -> Evidence:
        """Laplace's approximation in (beta, log sigma2)."""
        from scipy.optimize import minimize_scalar

        length, _, precision, _ = self.diagonal

        def depth(at: Any) -> Floats:
            """Minus the joint density at its highest over beta, but for a constant."""
            at = np.atleast_1d(at)
            return -self.log_marginal(at) - 0.5 * np.log(length**2 * np.exp(-at)[:, None] + precision).sum(axis=1)

        centres, step = self.marginal_cells[0], 1e-2
        near = centres[depth(centres).argmin()]
        mode = minimize_scalar(lambda at: depth(at)[0], (near - self.marginal_cells[1], near)).x
        curvature = depth(mode + np.array([-step, 0, step])) @ [1, -2, 1] / step**2
        height = self.log_marginal(np.array([mode]))[0] + self._log_constant
        return Evidence(height + LOG_ROOT_TWO_PI - 0.5 * np.log(curvature), 0.0, "Laplace")

    @property
    def _log_constant(self) -> float:
        return self.prior.log_constant + self.variance_prior.form().log_constant + self._log_volume


def _diagonalise_both(top: Floats, bottom: Floats) -> tuple[Floats, Floats, Floats]:
    """The SVD of the top of an orthonormal matrix, with right vectors that the bottom shares.

    Where the prior is weak the top's singular values all round to 1, and only the bottom tells the vectors apart.
    """
    left, values, right = np.linalg.svd(top)
    strong = np.count_nonzero(values > 0.99)
    if strong and len(bottom):
        right[:strong] = np.linalg.svd(bottom @ right[:strong].T)[2] @ right[:strong]
        columns = top @ right[:strong].T
        values[:strong] = np.linalg.norm(columns, axis=0)
        left[:, :strong] = columns / values[:strong]
    return left, values, right


@inline
def _draw_rotated(length: Any, fitted: Any, precision: Any, variance: Any, noise: Any) -> Any:
    spread = length * length + precision * variance
    return (length * fitted + np.sqrt(spread * variance) * noise) / spread


class _RegressionKernel(Kernel):
    def __init__(self, model: RotatedRegression) -> None:
        self.model, size = model, len(model.prior.mean)
        self.traces = {"beta": Trace((size,)), "sigma2": Trace(), "deviance": Trace()}
        self.cost = 100 + 20 * size + size**2 / 4

    def _finish(self, rotated: Floats, out: Arrays) -> None:
        model, iterations = self.model, len(rotated)
        variance, beta = out["sigma2"][:iterations], out["beta"][:iterations]
        np.matmul(rotated, model.to_beta.T, out=beta)
        beta += model.prior.mean
        misfit = rotated * model.diagonal.length - model.diagonal.fitted
        squares = np.einsum("ij,ij->i", misfit, misfit) + model.diagonal.leftover
        out["deviance"][:iterations] = squares / variance + model.observations * np.log(2 * np.pi * variance)


class Exact(_RegressionKernel):
    """Independent draws: sigma2 from its marginal density on a fine grid, then beta given sigma2."""

    name = "exact"

    def __init__(self, model: RotatedRegression) -> None:
        super().__init__(model)
        self._centres, self._width, heights = model.marginal_cells
        self._masses = special.softmax(heights)

    def start(self, rng: np.random.Generator) -> Arrays:
        return {}

    def advance(self, rng: np.random.Generator, state: Arrays, out: Arrays, iterations: int) -> None:
        variance = out["sigma2"][:iterations]
        centres = rng.permutation(self._centres.repeat(rng.multinomial(iterations, self._masses)))  # beats a search
        variance[:] = np.exp(centres + self._width * (rng.random(iterations) - 0.5))
        length, fitted, precision = (part[:, None] for part in self.model.diagonal[:3])
        noise = rng.standard_normal((len(length), iterations))
        self._finish(_draw_rotated(length, fitted, precision, variance, noise).T, out)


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
        self._finish(rotated, out)
        state["beta"] = out["beta"][iterations - 1].copy()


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
