"""Changepoint models, from the simulators that test their kernels."""

from functools import partial

import numpy as np
from scipy import special

from tests.changepoint.simulators import BREAKS, SIMULATORS, STAY

from .case import Case, Trial

# From a simulator's (regime, parameter) table to the fit's variables.
TRUTHS = {
    "regress": lambda table: {"beta": table[:, :2], "sigma2": np.exp(table[:, 2])},
    "poisson": lambda table: {"beta": table},
    "rate": lambda table: {"rate": np.exp(table)},
    "binary": lambda table: {"phi": special.expit(table)},
    "probit": lambda table: {"beta": table},
    "negbin": lambda table: {"beta": table[:, :2], "alpha": np.exp(table[:, 2])},
}


def series(name: str, rng: np.random.Generator) -> Trial:
    simulator = SIMULATORS[name]
    state = simulator.draw_parameters(rng)
    frame = simulator.simulate(rng, state)
    data = {"data": frame["y"]} if name == "binary" else {"formula": simulator.formula, "data": frame}
    truth = TRUTHS[name](state["parameters"]) | {"break_position": state["bounds"][1:-1]}
    return Trial(simulator.function, {**data, "m": BREAKS, **STAY, **simulator.arguments}, truth)


CASES = [Case(f"change-{name}", partial(series, name)) for name in TRUTHS]
