"""The models that Bambi lacks. A name that starts with `u_` marks effects, which are not measured."""

from typing import Any

import numpy as np
import pandas as pd
import pymc as pm


def fixed_part(frame: pd.DataFrame, predictors: list[str], name: str = "beta") -> Any:
    """An intercept and centred predictors, as Bambi gives them to the sampler."""
    X = pd.get_dummies(frame[predictors], drop_first=True).to_numpy(float)
    beta = pm.Normal(name, sigma=100, shape=1 + X.shape[1])
    return beta[0] + (X - X.mean(axis=0)) @ beta[1:]


def group_effects(levels: int) -> Any:
    return pm.HalfNormal("sd", 2.5) * pm.Normal("u_group", shape=levels)


def codes(column: pd.Series) -> np.ndarray:
    return column.cat.codes.to_numpy(int)


def quantreg(frame: pd.DataFrame, response: str, predictors: list[str], tau: float) -> pm.Model:
    with pm.Model() as model:
        rate = pm.HalfNormal("rate", 10)
        pm.AsymmetricLaplace("y", b=rate, q=tau, mu=fixed_part(frame, predictors), observed=frame[response])
    return model


def membership(frame: pd.DataFrame) -> pm.Model:
    with pm.Model() as model:
        u = group_effects(len(frame["g1"].cat.categories))
        shared = sum(u[codes(frame[f"g{slot}"])] * frame[f"w{slot}"].to_numpy() for slot in (1, 2))
        pm.Normal("y", fixed_part(frame, ["x1"]) + shared, pm.HalfNormal("sigma", 2.5), observed=frame["y"])
    return model


def car(frame: pd.DataFrame, neighbours: dict[str, list[str]]) -> pm.Model:
    row = {area: position for position, area in enumerate(frame["area"])}
    pairs = [(row[a], row[b]) for a, others in neighbours.items() for b in others if row[a] < row[b]]
    first, second = np.array(pairs).T
    with pm.Model() as model:
        # The zero-sum normal supplies the constraint; it is too wide to add to the prior.
        u = pm.ZeroSumNormal("u_area", sigma=1000, shape=len(frame), initval=np.zeros(len(frame)))
        pm.Potential("smooth", -0.5 * ((u[first] - u[second]) ** 2).sum())
        log_rate = fixed_part(frame, ["x1"]) + pm.HalfNormal("sd", 2.5) * u
        pm.Poisson("y", pm.math.exp(log_rate), observed=frame["y"])
    return model


def bivariate(frame: pd.DataFrame, responses: list[str], predictors: list[str], group: str) -> pm.Model:
    """Missing responses are integrated out: the first is marginal, the second conditional on it."""
    y = frame[responses].apply(lambda column: (column - column.mean()) / column.std()).to_numpy().T
    seen, y = ~np.isnan(y), np.nan_to_num(y)
    with pm.Model() as model:
        sd, sigma = pm.HalfNormal("sd", 2.5, shape=2), pm.HalfNormal("sigma", 2.5, shape=2)
        between, within = pm.Uniform("between", -1, 1), pm.Uniform("within", -1, 1)
        z = pm.Normal("u_group", shape=(2, frame[group].nunique()))
        u = sd[0] * z[0], sd[1] * (between * z[0] + pm.math.sqrt(1 - between**2) * z[1])
        mean = [fixed_part(frame, predictors, f"beta{k}") + u[k][codes(frame[group])] for k in (0, 1)]
        pm.Normal("first", mean[0][seen[0]], sigma[0], observed=y[0, seen[0]])
        shift = seen[0] * within * sigma[1] / sigma[0] * (y[0] - mean[0])
        spread = sigma[1] * pm.math.sqrt(1 - seen[0] * within**2)
        pm.Normal("second", (mean[1] + shift)[seen[1]], spread[seen[1]], observed=y[1, seen[1]])
    return model


def measurement_error(frame: pd.DataFrame, variance: float) -> pm.Model:
    with pm.Model() as model:
        mean, spread = pm.Normal("x_mean", sigma=100), pm.HalfNormal("x_sd", 2.5)
        true = pm.Normal("u_true", mean, spread, shape=len(frame))
        pm.Normal("x1", true, variance**0.5, observed=frame["x1"])
        beta = pm.Normal("beta", sigma=100, shape=2)
        u = group_effects(frame["g"].nunique())[codes(frame["g"])]
        pm.Normal("y", beta[0] + beta[1] * true + u, pm.HalfNormal("sigma", 2.5), observed=frame["y"])
    return model
