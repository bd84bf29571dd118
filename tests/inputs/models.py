"""Every model that takes a formula, called in one way, on data that suit them all."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pytest

import pymcmcpack as mp

RUN = {"mcmc": 1000, "burnin": 100, "chains": 2, "cores": 1, "seed": 1}
BRIEF = {"mcmc": 10, "burnin": 0, "chains": 1}  # enough where equal designs must give equal draws
any_length = pytest.mark.filterwarnings("ignore::pymcmcpack.ConvergenceWarning")


def _data():
    """Responses: normal (y, z), count (c), overdispersed (n), binary (b), ordinal (o) and unordered (m)."""
    rng, g = np.random.default_rng(3), np.arange(120) // 10
    x, e, other = rng.standard_normal((3, 120))
    eta = x + 0.6 * rng.standard_normal(12)[g]
    frame = pd.DataFrame({"x": x.round(3), "f": list("abcd") * 30, "g": g, "y": 1 + eta + e, "z": e + other})
    frame["c"], frame["n"] = rng.poisson(np.exp(1 + eta / 2) * [np.ones(120), rng.gamma(2, 0.5, 120)])
    frame["b"], frame["o"] = (eta + 1.6 * e > 0).astype(int), np.digitize(eta + 1.6 * e, [-1, 0, 1])
    return frame.assign(m=np.array(list("pqrq"))[frame["o"]], w=1 + np.arange(120) % 3).round(3)


DATA = _data()


@dataclass(frozen=True)
class Model:
    function: str
    response: str
    tail: str = ""  # of the formula
    options: dict = field(default_factory=dict)

    @property
    def prior(self):
        """The argument that makes the coefficients' prior proper."""
        return "Vbeta" if "group" in self.options else "B0"

    def fit(self, terms="x", data=DATA, response=None, **arguments):
        if self.prior == "Vbeta" and "B0" in arguments:
            arguments["Vbeta"] = 1 / arguments.pop("B0")
        formula = f"{response or self.response} ~ {terms}{self.tail}"
        return getattr(mp, f"mcmc_{self.function}")(formula, data, **(RUN | self.options | arguments))


def _multilevel(response, **options):
    return Model("multilevel", response, " + (1 | g)", options)


_RESPONSES = {"regress": "y", "poisson": "c", "negbin": "n", "probit": "b"}
SINGLE = {
    name: Model(name, response)
    for name, response in (
        _RESPONSES | {"logit": "b", "oprobit": "o", "mnl": "m", "tobit": "y", "quantreg": "y"}
    ).items()
}
MULTILEVEL = {
    "normal": _multilevel("y"),
    "variance": _multilevel("y", variance="~ I(w > 1)"),
    "multivariate": _multilevel("cbind(y, z)"),
    "binomial": _multilevel("b", family="binomial"),
    "counts": _multilevel("c", family="poisson"),
    "overdispersed": _multilevel("n", family="negbin"),
    "ordinal": _multilevel("o", family="ordinal"),
    "multinomial": _multilevel("m", family="multinomial", priors={"g": mp.InverseWishart(4, 1)}),
}
HIERARCHICAL = {
    name: Model(name, response, options={"group": "g"})
    for name, response in {"hregress": "y", "hlogit": "b", "hpoisson": "n"}.items()
}
CHANGEPOINT = {f"{name}_change": Model(f"{name}_change", response) for name, response in _RESPONSES.items()}
GROUPED = MULTILEVEL | HIERARCHICAL
MODELS = SINGLE | GROUPED | CHANGEPOINT


def each(models, responses=None):
    """Runs a test on each of the models, or on those whose response is one of these columns."""
    chosen = {name: model for name, model in models.items() if responses is None or model.response in list(responses)}
    return pytest.mark.parametrize("model", chosen.values(), ids=chosen)


def draws(fit):
    """(chain, draw, parameter)."""
    return np.concatenate([v.values.reshape(*v.shape[:2], -1) for v in fit.posterior.data_vars.values()], axis=-1)


def coefficient(fit, label="x"):
    return fit.posterior["beta"].sel(coef=label).values
