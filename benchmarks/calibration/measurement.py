"""Factor and item response models."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from .case import Case, Trial, inverse_gamma

ROWS, ITEMS = 40, list("abcde")
MEAN, SD = 0.6, 0.7  # of each loading's and intercept's prior
LOADINGS = {"l0": MEAN, "L0": SD**-2}
UNIQUENESSES = {"a0": 8, "b0": 3, "std_var": False}


def entries(rng: np.random.Generator, shape: Any, positive: Any, mean: float = MEAN, sd: float = SD) -> np.ndarray:
    """Independent normals, given that those at `positive` are."""
    while np.min((values := rng.normal(mean, sd, shape))[positive]) < 0:
        pass
    return values


def continuous(rng: np.random.Generator, Lambda: np.ndarray, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Items with means of 0, and their uniquenesses."""
    Psi = inverse_gamma(rng, UNIQUENESSES["a0"] / 2, UNIQUENESSES["b0"] / 2, len(Lambda))
    return rng.normal(rng.standard_normal((rows, Lambda.shape[1])) @ Lambda.T, np.sqrt(Psi)), Psi


def centred(rng: np.random.Generator, y: np.ndarray) -> pd.DataFrame:
    """The model takes the means as known once it has centred the items, so they are made 0, with y'y unchanged."""
    basis = np.linalg.qr(np.c_[np.ones(len(y)), rng.standard_normal(y.shape)])[0][:, 1:]
    return pd.DataFrame(basis @ np.linalg.cholesky(y.T @ y).T, columns=ITEMS)


def factanal(rng: np.random.Generator) -> Trial:
    Lambda = entries(rng, (len(ITEMS), 1), (0, 0))
    y, Psi = continuous(rng, Lambda, ROWS)
    arguments = {"data": centred(rng, y), "lambda_constraints": {"a": [1, "+"]}, **LOADINGS, **UNIQUENESSES}
    return Trial("mcmc_factanal", arguments, {"Lambda": Lambda, "Psi": Psi})


def rotated(rng: np.random.Generator) -> Trial:
    """Two factors that the fit orients by itself, which must leave Psi as it is."""
    y, Psi = continuous(rng, rng.standard_normal((len(ITEMS), 2)), ROWS)
    return Trial("mcmc_factanal", {"data": centred(rng, y), "factors": 2, "L0": 1, **UNIQUENESSES}, {"Psi": Psi})


def two_level(rng: np.random.Generator) -> Trial:
    """The prior on `mu` is flat and `mu` only shifts the data, so the ranks are uniform at any fixed value."""
    group, mu = np.arange(ROWS) % 10, np.arange(len(ITEMS))
    lower, upper = (entries(rng, (len(ITEMS), 1), (0, 0)) for _ in range(2))
    (y, Psi), (shared, Psi_g) = continuous(rng, lower, ROWS), continuous(rng, upper, 10)
    data = pd.DataFrame(mu + y + shared[group], columns=ITEMS).assign(g=group)
    level = {"lambda_constraints": {"a": [1, "+"]}, **LOADINGS}
    arguments = {"data": data, "group": "g", **level, **{f"group_{key}": level[key] for key in level}, **UNIQUENESSES}
    return Trial("mcmc_factanal", arguments, {"mu": mu, "Lambda": lower, "Psi": Psi, "Lambda_g": upper, "Psi_g": Psi_g})


def ordinal(function: str, numeric: int, rng: np.random.Generator) -> Trial | None:
    """Two items of three categories, then binary items, then `numeric` continuous ones."""
    Lambda, cut = entries(rng, (len(ITEMS), 2), (0, 1)), len(ITEMS) - numeric
    trial = Trial(function, {"lambda_constraints": {"a": [2, "+"]}, **LOADINGS}, {"Lambda": Lambda})
    gamma = trial.uniform(rng, "gamma", (0, 2), 2)
    Psi = inverse_gamma(rng, UNIQUENESSES["a0"] / 2, UNIQUENESSES["b0"] / 2, numeric)
    latent = rng.normal(np.c_[np.ones(ROWS), rng.standard_normal(ROWS)] @ Lambda.T, np.r_[np.ones(cut), np.sqrt(Psi)])
    data = trial.arguments["data"] = pd.DataFrame(latent, columns=ITEMS)
    for place, item in enumerate(ITEMS[:cut]):
        cutpoints = [0, *gamma[place : place + 1]]
        data[item] = pd.Categorical(np.searchsorted(cutpoints, data[item]), ordered=True)
        if data[item].nunique() <= len(cutpoints):
            return None
    if numeric:
        trial.arguments |= UNIQUENESSES | {"std_mean": False}
        trial.truth["Psi"] = Psi
    return trial


def votes(rng: np.random.Generator, theta: np.ndarray, items: np.ndarray) -> dict[str, Any]:
    y = (rng.normal(theta @ items[:, 1:].T - items[:, 0]) > 0).astype(float)
    y[rng.random(y.shape) < 0.05] = np.nan
    return {"data": pd.DataFrame(y).add_prefix("item").rename("subject{}".format), "drop_constant_items": False}


def irt1d(rng: np.random.Generator) -> Trial:
    theta, items = entries(rng, (15, 1), (0, 0), 0, 1), rng.normal(MEAN, SD, (10, 2))
    arguments = {**votes(rng, theta, items), "theta_constraints": {"subject0": "+"}, "ab0": MEAN, "AB0": SD**-2}
    return Trial("mcmc_irt1d", arguments, {"theta": theta, "alpha": items[:, 0], "beta": items[:, 1]})


def irtkd(rng: np.random.Generator) -> Trial:
    theta, items = rng.standard_normal((20, 2)), entries(rng, (8, 3), ([0, 1], [1, 2]))
    items[0, 2] = 0
    constraints = {"item0": [[2, "+"], [3, 0]], "item1": [3, "+"]}
    arguments = {**votes(rng, theta, items), "dimensions": 2, "item_constraints": constraints, "b0": MEAN, "B0": SD**-2}
    return Trial("mcmc_irtkd", arguments, {"theta": theta, "alpha": items[:, 0], "beta": items[:, 1:]})


CASES = [
    Case("factanal", factanal),
    Case("factanal-rotated", rotated),
    Case("factanal-two-level", two_level),
    Case("ordfactanal", partial(ordinal, "mcmc_ordfactanal", 0)),
    Case("mixfactanal", partial(ordinal, "mcmc_mixfactanal", 2)),
    Case("irt1d", irt1d),
    Case("irtkd", irtkd),
]
