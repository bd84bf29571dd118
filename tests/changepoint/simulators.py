"""Each changepoint model as draws from its prior and data given them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd

from pymcmcpack import families
from pymcmcpack.formula import build_design
from pymcmcpack.models.designs import likelihood_of
from pymcmcpack.priors import BetaPrime, InverseGamma, normal_prior
from pymcmcpack.samplers.changepoint import regimes

ROWS, BREAKS, STAY = 30, 3, {"a": 4.0, "b": 0.7}
COEFFICIENTS = {"b0": [0.4, -0.2], "B0": [[1.5, 0.5], [0.5, 2.0]]}
FRAME = pd.DataFrame({"x": np.cos(np.arange(ROWS) * 2.0) + 0.5, "o": np.sin(np.arange(ROWS)) / 3})


@dataclass(frozen=True)
class Simulator:
    function: str  # with `formula` and `arguments`, the public call that has this prior
    formula: str
    arguments: dict
    family: families.Family
    draw_regime: Callable  # one regime's coefficients, and then the logs of its extras
    regimes: Callable  # the engine's model, from a Likelihood

    def draw_parameters(self, rng):
        return {"bounds": draw_bounds(rng), "parameters": np.array([self.draw_regime(rng) for _ in range(BREAKS + 1)])}

    def simulate(self, rng, state):
        by_row = np.repeat(state["parameters"], np.diff(state["bounds"]), axis=0)
        eta = by_row[:, 0] + (by_row[:, 1] * FRAME["x"].to_numpy() if "x" in self.formula else 0)
        eta = eta + FRAME["o"].to_numpy() * ("offset" in self.formula)
        y = self.family.simulate(rng, eta[None, :, None], by_row[:, 2:].T[:, :, None])
        return FRAME.assign(y=y[:, 0])

    def likelihood(self, frame):
        design = _design(self.formula)
        response = replace(design.response, values=frame[["y"]].to_numpy())
        return likelihood_of(replace(design, response=response), self.family)


@cache
def _design(formula):
    return build_design(formula, FRAME.assign(y=0.0))


def draw_bounds(rng):
    """Chib's chain, given that it reaches the last regime."""
    while True:
        ends = np.cumsum(rng.geometric(1 - rng.beta(STAY["a"], STAY["b"], BREAKS) * (1 - 1e-9)))
        if ends[-1] < ROWS:
            return np.r_[0, ends, ROWS]


def draw_coefficients(rng):
    return rng.multivariate_normal(COEFFICIENTS["b0"], np.linalg.inv(COEFFICIENTS["B0"]))


_PRIOR = normal_prior(**COEFFICIENTS, labels=("Intercept", "x"))
_ON_X = "y ~ x + offset(o)"

SIMULATORS = {
    "regress": Simulator(
        "mcmc_regress_change",
        _ON_X,
        {**COEFFICIENTS, "c0": 5, "d0": 2},
        families.Normal(),
        lambda rng: np.r_[draw_coefficients(rng), -np.log(rng.gamma(2.5))],
        lambda rows: regimes.linear_regimes(rows, _PRIOR, InverseGamma(2.5, 1.0), 0.3),
    ),
    "poisson": Simulator(
        "mcmc_poisson_change",
        _ON_X,
        COEFFICIENTS,
        families.Poisson(),
        draw_coefficients,
        lambda rows: regimes.laplace_regimes(rows, _PRIOR),
    ),
    "rate": Simulator(
        "mcmc_poisson_change",
        "y ~ 1 + offset(o)",
        {"c0": 1.5, "d0": 3},
        families.Poisson(),
        lambda rng: np.log([rng.gamma(1.5, 3)]),
        lambda rows: regimes.rate_regimes(rows, 1.5, 3.0),
    ),
    "binary": Simulator(
        "mcmc_binary_change",
        "y ~ 1",
        {"c0": 0.8, "d0": 1.5},
        families.Logit(),
        lambda rng: np.log([rng.gamma(0.8) / rng.gamma(1.5)]),
        lambda rows: regimes.chance_regimes(rows, 0.8, 1.5),
    ),
    "probit": Simulator(
        "mcmc_probit_change",
        _ON_X,
        COEFFICIENTS,
        families.Probit(),
        draw_coefficients,
        lambda rows: regimes.laplace_regimes(rows, _PRIOR),
    ),
    "negbin": Simulator(
        "mcmc_negbin_change",
        _ON_X,
        {**COEFFICIENTS, "e": 3, "f": 2, "g": 2},
        families.NegativeBinomial(),
        lambda rng: np.r_[draw_coefficients(rng), np.log(2 * rng.gamma(3) / rng.gamma(2))],
        lambda rows: regimes.laplace_regimes(rows, _PRIOR, [BetaPrime(3.0, 2.0, 2.0)]),
    ),
}
