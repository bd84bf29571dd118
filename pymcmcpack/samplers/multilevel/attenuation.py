"""A normal response with predictors measured with error, whose true values are integrated out.

The regression on the observed predictors is then an ordinary one, with slopes shrunk by each predictor's reliability
and a larger residual variance, and the least-squares kernel samples it. The two models differ only by their priors.
Keeping each draw a random number of times, in proportion to the priors' ratio, corrects for that (an importance Markov
chain: Andral, Douc, Marival and Robert 2024).
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pymcmcpack.arrays import Floats, Ints
from pymcmcpack.samplers.kernel import Arrays, Kernel
from pymcmcpack.samplers.multilevel.base import MultilevelKernel
from pymcmcpack.samplers.multilevel.measurement import Mismeasured, true_value_traces

_PILOT = 500
_MOST_UNEVENNESS = 0.2  # the sd of the log weights
_BLOCK_NUMBERS = 2**15


class Attenuated(Kernel):
    """Its state is that of the ordinary regression. `effects_design` takes the user's effects to the rows."""

    name = "collapsed_gibbs"

    def __init__(
        self,
        ordinary: MultilevelKernel,
        predictors: Sequence[Mismeasured],
        intercept: int,
        effects_design: Any,
        rng: np.random.Generator,
    ) -> None:
        self.ordinary, self._intercept, self._effects_design = ordinary, intercept, effects_design
        likelihood = ordinary.problem.likelihood
        self._X, self._y = likelihood.predictor.matrices[0], likelihood.y[0] - likelihood.predictor.offset[0]
        self._columns = [each.column for each in predictors]
        self._observed = self._X[:, self._columns].T.copy()
        self._errors = np.array([each.variance for each in predictors])
        self._shape, self._scale = np.array([(each.prior.shape, each.prior.scale) for each in predictors]).T
        self.traces = ordinary.traces | true_value_traces(*self._observed.shape)
        self.cost = ordinary.cost + 15 * self._observed.size

        naive = ordinary.run(rng, ordinary.start(rng), _PILOT)["parameters"]
        log_weights = self._corrected(naive, self._draw_populations(rng, _PILOT))[1]
        # Otherwise a variance may be near 0, or a prior is strong, and the ordinary posterior is a poor guide.
        self.is_efficient = bool(np.isfinite(log_weights).all() and log_weights.std() < _MOST_UNEVENNESS)
        self._log_weight_of_one = log_weights.max()

    def start(self, rng: np.random.Generator) -> Arrays:
        return self.ordinary.start(rng)

    def advance(self, rng: np.random.Generator, state: Arrays, out: Arrays, iterations: int) -> None:
        done = 0
        while done < iterations:
            draws = self.ordinary.run(rng, state, iterations - done)
            draws["populations"] = self._draw_populations(rng, iterations - done)
            draws["parameters"], log_weights = self._corrected(draws["parameters"], draws["populations"])
            repeats = np.exp(np.minimum(log_weights - self._log_weight_of_one, 10)) + rng.random(len(log_weights))
            kept: Ints = np.repeat(np.arange(len(repeats)), repeats.astype(int))[: iterations - done]
            for name, values in draws.items():
                out[name][done : done + len(kept)] = values[kept]
            done += len(kept)
        step = max(1, _BLOCK_NUMBERS // len(self._y))
        for first in range(0, iterations, step):
            self._draw_true_values(rng, {name: out[name][first : min(first + step, iterations)] for name in out})

    def _draw_populations(self, rng: np.random.Generator, count: int) -> Floats:
        """The true values' mean and variance, from the observed ones alone and under a prior flat in their log sd."""
        predictors, rows = self._observed.shape
        variance = rows * self._observed.var(axis=1) / rng.chisquare(rows - 1, (count, predictors))
        mean = rng.normal(self._observed.mean(axis=1), np.sqrt(variance / rows))
        return np.stack([mean, variance - self._errors], axis=-1)

    def _corrected(self, naive: Floats, populations: Floats) -> tuple[Floats, Floats]:
        """The parameters of the regression on the true values, and the log of the priors' ratio."""
        mean, variance = np.moveaxis(populations, -1, 0)
        reliability, parameters = variance / (variance + self._errors), naive.copy()
        parameters[:, self._columns] = slopes = naive[:, self._columns] / reliability
        parameters[:, self._intercept] -= (slopes * (1 - reliability) * mean).sum(axis=1)
        log_prior = self.ordinary.problem.fixed_part.log_prior
        with np.errstate(all="ignore"):
            parameters[:, -1] = np.log(np.exp(naive[:, -1]) - slopes**2 * reliability @ self._errors)
            of_populations = -self._shape * np.log(variance) - self._scale / variance - 2 * np.log(reliability)
            jacobian = naive[:, -1] - parameters[:, -1]
            log_weights = of_populations.sum(axis=1) + jacobian + log_prior(parameters) - log_prior(naive)
        return parameters, np.where(np.isnan(log_weights), -np.inf, log_weights)

    def _draw_true_values(self, rng: np.random.Generator, out: Arrays) -> None:
        """One predictor at a time, with those still to come integrated out. The deviance is given them all."""
        beta, sigma2 = out["parameters"][:, :-1], np.exp(out["parameters"][:, -1:])
        mean, variance = np.moveaxis(out["populations"], -1, 0)
        reliability, slopes = variance / (variance + self._errors), beta[:, self._columns]
        doubt = reliability * self._errors  # a true value's variance, given the observed one
        expected = beta.copy()
        expected[:, self._columns] *= reliability
        expected[:, self._intercept] += (slopes * (1 - reliability) * mean).sum(axis=1)
        residuals = self._y - expected @ self._X.T
        residuals -= (self._effects_design @ out["effects"].T).T
        for k, observed in enumerate(self._observed):
            slope, own = slopes[:, k, None], doubt[:, k, None]
            gain = own * slope / (sigma2 + (slopes**2 * doubt)[:, k:].sum(axis=1, keepdims=True))
            surprise = rng.standard_normal(residuals.shape)
            surprise *= np.sqrt(own * (1 - gain * slope))
            surprise += gain * residuals
            residuals -= slope * surprise
            surprise += (
                np.column_stack([reliability[:, k], (1 - reliability[:, k]) * mean[:, k]]) @ np.vander(observed, 2).T
            )
            out["true_values"][:, k] = surprise
        squares = np.einsum("ij,ij->i", residuals, residuals)
        out["deviance"][:] = len(self._y) * np.log(2 * np.pi * sigma2[:, 0]) + squares / sigma2[:, 0]
