"""Single-level and multilevel regressions, each put together from a response and some group terms."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import special, stats

import pymcmcpack as mp

from .case import Case, Trial, inverse_gamma

ROWS, GROUPS = 60, 8
MEAN, SD = 0.3, 0.8  # of each coefficient's prior
_FIXED = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "x": _FIXED.normal(0.5, 1, ROWS),
        "g": (GROUPS * np.linspace(0, 0.99, ROWS) ** 1.5).astype(int),  # from 15 rows a group down to 5
        "h": np.arange(ROWS) % 5,
        "other": _FIXED.integers(GROUPS, size=ROWS),
        "share": _FIXED.uniform(0.5, 1, ROWS),
    }
).assign(rest=lambda frame: 1 - frame["share"])
X = np.c_[np.ones(ROWS), FRAME["x"]]
NEIGHBOURS = np.isin(abs(np.subtract.outer(range(GROUPS), range(GROUPS))), [1, 3]).astype(float)


@dataclass(frozen=True)
class Response:
    """`simulate(rng, trial, eta)` draws its own parameters into the trial, and gives y. eta is (rows, channels)."""

    simulate: Callable[..., Any]
    arguments: dict[str, Any] = field(default_factory=dict)
    channels: int = 1
    left: str = "y"


def normal(rng: np.random.Generator, trial: Trial, eta: np.ndarray) -> np.ndarray:
    trial.truth["sigma2"] = inverse_gamma(rng, 3, 2)
    return rng.normal(eta, np.sqrt(trial.truth["sigma2"]))


def varying_normal(rng: np.random.Generator, trial: Trial, eta: np.ndarray) -> np.ndarray:
    return rng.normal(eta, np.exp(X @ trial.uniform(rng, "log_sigma2", (-1.5, 1.5), (2, 1)) / 2))


def bivariate_normal(rng: np.random.Generator, trial: Trial, eta: np.ndarray) -> np.ndarray:
    trial.truth["sigma2"] = stats.invwishart.rvs(6, 3 * np.eye(2), random_state=rng)
    y = eta + rng.multivariate_normal([0, 0], trial.truth["sigma2"], ROWS)
    return np.where(np.arange(ROWS)[:, None] % 7 == [0, 1], np.nan, y)


def negative_binomial(rng: np.random.Generator, trial: Trial, eta: np.ndarray) -> np.ndarray:
    alpha = trial.truth["alpha"] = 2 * rng.gamma(3) / rng.gamma(2)
    return rng.poisson(np.exp(eta) * rng.gamma(alpha, 1 / alpha, eta.shape))


def ordinal(noise: Any, rng: np.random.Generator, trial: Trial, eta: np.ndarray) -> np.ndarray | None:
    gamma = trial.uniform(rng, "gamma", (0, 3), 2)
    gamma.sort()
    y = np.searchsorted([0, *gamma], eta + noise.rvs(size=eta.shape, random_state=rng))
    return y if len(np.unique(y)) == 4 else None


def choice(rng: np.random.Generator, trial: Trial, eta: np.ndarray) -> np.ndarray | None:
    y = (np.c_[np.zeros(ROWS), eta] + rng.gumbel(size=(ROWS, 3))).argmax(axis=1)
    return y if len(np.unique(y)) == 3 else None


def overdispersed(response: Response) -> Response:
    return Response(lambda rng, trial, eta: response.simulate(rng, trial, normal(rng, trial, eta)))


NORMAL = Response(normal, {"c0": 6, "d0": 4})
POISSON = Response(lambda rng, _, eta: rng.poisson(np.exp(eta)))
NEGBIN = Response(negative_binomial, {"e": 3, "f": 2, "g": 2})
LOGIT = Response(lambda rng, _, eta: rng.binomial(1, special.expit(eta)))
PROBIT = Response(lambda rng, _, eta: rng.binomial(1, special.ndtr(eta)))
CHOICE = Response(choice, channels=2)
TOBIT = Response(lambda *given: normal(*given).clip(0, 2.5), NORMAL.arguments | {"above": 2.5})
LAPLACE = Response(
    lambda rng, _, eta: eta + rng.exponential(1 / 0.8, eta.shape) - rng.exponential(1 / 0.2, eta.shape),
    {"tau": 0.8, "scale": 1},
)


@dataclass(frozen=True)
class Term:
    """A group term. `members` is (rows, levels), and `root` turns independent effects into the term's own."""

    text: str
    name: str
    members: np.ndarray
    columns: int = 1
    root: np.ndarray | None = None

    def add(self, rng: np.random.Generator, trial: Trial, channels: int) -> np.ndarray:
        size, levels = self.columns * channels, self.members.shape[1]
        prior = mp.InverseWishart(size + 5, 2 * np.eye(size))
        Omega = np.atleast_2d(stats.invwishart.rvs(prior.df, prior.scale, random_state=rng))
        u = rng.multivariate_normal(np.zeros(size), Omega, levels)
        u = u if self.root is None else self.root @ u
        trial.arguments.setdefault("priors", {})[self.name] = prior
        trial.arguments["formula"] += f" + ({self.text})"
        trial.truth |= {f"Omega_{self.name}": Omega, f"u_{self.name}": u}
        return np.einsum("rcj,rj->rc", (self.members @ u).reshape(ROWS, channels, -1), X[:, : self.columns])


def indicators(column: str) -> np.ndarray:
    return np.eye(FRAME[column].max() + 1)[FRAME[column]]


def _spatial_root() -> np.ndarray:
    values, vectors = np.linalg.eigh(np.diag(NEIGHBOURS.sum(axis=1)) - NEIGHBOURS)
    return vectors * np.r_[0, values[1:] ** -0.5]


INTERCEPTS = Term("1 | g", "g", indicators("g"))
SLOPES = Term("1 + x | g", "g", indicators("g"), columns=2)
CROSSED = Term("1 | h", "h", indicators("h"))
SPATIAL = Term("1 | car(g)", "car_g", indicators("g"), root=_spatial_root())
MEMBERSHIP = Term(
    "1 | mm(g, other, weights=[share, rest])",
    "g",
    FRAME[["share"]].to_numpy() * indicators("g") + FRAME[["rest"]].to_numpy() * indicators("other"),
)


def regression(
    function: str, response: Response, terms: Sequence[Term], options: dict[str, Any], rng: np.random.Generator
) -> Trial | None:
    beta = rng.normal(MEAN, SD, (2, response.channels))
    arguments = {"formula": f"{response.left} ~ x", "b0": MEAN, "B0": SD**-2, **response.arguments, **options}
    trial = Trial(function, arguments, {"beta": beta})
    eta = X @ beta + sum(term.add(rng, trial, response.channels) for term in terms)
    if (y := response.simulate(rng, trial, eta)) is None:
        return None
    arguments["data"] = FRAME.assign(**dict(zip("yz", y.reshape(ROWS, -1).T, strict=False)))
    return trial


def single(name: str, response: Response, **options: Any) -> Case:
    return Case(name, partial(regression, f"mcmc_{name}", response, (), options))


def multilevel(name: str, response: Response, *terms: Term, **options: Any) -> Case:
    return Case(f"multilevel-{name}", partial(regression, "mcmc_multilevel", response, terms, options))


def hierarchical(name: str, response: Response, term: Term) -> Case:
    """The same priors, under MCMCpack's names."""

    def draw(rng: np.random.Generator) -> Trial | None:
        trial = regression(f"mcmc_{name}", response, [term], {}, rng)
        prior, random = trial.arguments["priors"]["g"], "~ " + term.text.removesuffix("| g")
        arguments = {"fixed": "y ~ x", "data": trial.arguments["data"], "random": random, "group": "g"}
        priors = {"mubeta": MEAN, "Vbeta": SD**2, "r": prior.df, "R": np.array(prior.scale) / prior.df}
        return replace(trial, arguments=arguments | priors | {"nu": 3, "delta": 2})

    return Case(name, draw)


def mismeasured(rng: np.random.Generator) -> Trial:
    """The default prior on the true values' variance is flat in its log, to within 1% over this box."""
    trial = regression("mcmc_multilevel", NORMAL, [INTERCEPTS], {}, rng)
    trial.boxes["me_variance"] = 0.5, 4
    variance = trial.truth["me_variance"] = np.exp(rng.uniform(*np.log(trial.boxes["me_variance"])))
    true = rng.normal(trial.uniform(rng, "me_mean", (-2, 2)), np.sqrt(variance), ROWS)
    data, slope = trial.arguments["data"], trial.truth["beta"][1, 0]
    trial.arguments["data"] = data.assign(y=data["y"] + slope * (true - data["x"]), x=rng.normal(true, np.sqrt(0.3)))
    trial.arguments["formula"] = "y ~ me(x, variance=0.3) + (1 | g)"
    return trial


def quantile(tau: float, rng: np.random.Generator) -> Trial:
    """Normal errors whose spread grows with x, which the working likelihood doesn't describe."""
    x, beta = rng.uniform(0, 2, 200), np.array([1, 2]) + special.ndtri(tau) * np.array([1, 0.5])
    data = {"x": x, "y": rng.normal(1 + 2 * x, 1 + 0.5 * x)}
    return Trial("mcmc_quantreg", {"formula": "y ~ x", "data": data, "tau": tau}, {"beta": beta})


def own_density(rng: np.random.Generator) -> Trial:
    """Eight Weibull lifetimes, whose shape and scale have Gamma(3, 2) priors."""
    theta = rng.gamma(3, 0.5, 2)
    log_y = np.log(theta[1] * rng.weibull(theta[0], 8))

    def log_posterior(point: np.ndarray) -> float:
        shape, scale = point
        z = shape * (log_y - np.log(scale))
        return (z - np.exp(z)).sum() + 8 * np.log(shape) + 2 * (np.log(shape * scale) - shape - scale)

    return Trial("mcmc_metrop", {"fun": log_posterior, "theta_init": [1, 1], "lower": 0}, {"theta": theta})


CASES = [
    single("regress", NORMAL),
    single("poisson", POISSON),
    single("negbin", NEGBIN),
    single("logit", LOGIT),
    replace(single("logit", LOGIT, sampler="hmc"), id="logit-hmc"),
    single("probit", PROBIT),
    single("oprobit", Response(partial(ordinal, stats.norm))),
    single("mnl", CHOICE),
    single("tobit", TOBIT),
    replace(single("quantreg", LAPLACE), id="quantreg-fixed-scale"),
    *(Case(f"quantreg-{tau}", partial(quantile, tau), by_coverage=True) for tau in (0.5, 0.9)),
    Case("metrop", own_density),
    multilevel("intercepts", NORMAL, INTERCEPTS),
    multilevel("slopes", NORMAL, SLOPES),
    multilevel("crossed", NORMAL, INTERCEPTS, CROSSED),
    multilevel("binomial", LOGIT, SLOPES, family="binomial"),
    multilevel("probit", PROBIT, INTERCEPTS, family="binomial", link="probit"),
    multilevel("poisson", POISSON, INTERCEPTS, CROSSED, family="poisson"),
    multilevel("negbin", NEGBIN, INTERCEPTS, family="negbin"),
    multilevel("ordinal", Response(partial(ordinal, stats.logistic)), INTERCEPTS, family="ordinal"),
    multilevel("multinomial", CHOICE, INTERCEPTS, family="multinomial"),
    multilevel("membership", NORMAL, MEMBERSHIP),
    multilevel("car", POISSON, SPATIAL, family="poisson", neighbours={"g": NEIGHBOURS}),
    multilevel("variance", Response(varying_normal), INTERCEPTS, variance="~ x"),
    multilevel("multivariate", Response(bivariate_normal, {"c0": 6, "d0": 3}, 2, "cbind(y, z)"), INTERCEPTS),
    Case("multilevel-me", mismeasured),
    hierarchical("hregress", NORMAL, SLOPES),
    hierarchical("hlogit", overdispersed(LOGIT), INTERCEPTS),
    hierarchical("hpoisson", overdispersed(POISSON), INTERCEPTS),
    replace(multilevel("intercepts", NORMAL, INTERCEPTS, B0=10 * SD**-2), id="planted-prior", planted=True),
]
