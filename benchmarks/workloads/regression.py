"""Single-level regressions, against MCMCpack, nutpie and, for latent normal responses, MCMCglmm."""

import numpy as np

from .. import simulate
from ..data import Data, from_r, packaged, simulated
from .workload import Models, R, Workload, mcmcglmm, mcmcpack, mcmcpack_call, nutpie, ours


def regress(formula: str) -> Models:
    return ours("mcmc_regress", formula) | mcmcpack("MCMCregress", formula) | nutpie(formula=formula)


def random_walk(name: str, family: str, formula: str) -> Models:
    peer = mcmcpack(f"MCMC{name}", formula, tune=R(f"best_tune({formula})"))
    return ours(f"mcmc_{name}", formula) | peer | nutpie(formula=formula, family=family)


def poisson(formula: str) -> Models:
    return random_walk("poisson", "poisson", formula)


def logit(formula: str) -> Models:
    return random_walk("logit", "bernoulli", formula)


def negbin(formula: str) -> Models:
    peer = mcmcpack("MCMCnegbin", formula, B0=1e-4)
    return ours("mcmc_negbin", formula) | peer | nutpie(formula=formula, family="negativebinomial")


def threshold(formula: str) -> Models:
    return mcmcglmm(formula, "family='threshold', R=unit_variance")


def probit(formula: str) -> Models:
    peers = mcmcpack("MCMCprobit", formula) | nutpie(formula=formula, family="bernoulli", link="probit")
    return ours("mcmc_probit", formula) | peers | threshold(formula)


def oprobit(formula: str) -> Models:
    methods = [
        mcmcpack_call("MCMCoprobit", formula, tune=R("2.4 / sqrt(nrow(d))")),
        mcmcpack_call("MCMCoprobit", formula, tune=1, mcmc_method="AC"),
    ]
    peers = {"MCMCpack": methods} | nutpie(formula=formula, family="cumulative", link="probit")
    return ours("mcmc_oprobit", formula) | peers | threshold(formula)


def mnl(formula: str) -> Models:
    peer = mcmcpack("MCMCmnl", formula, mcmc_method="IndMH")
    return ours("mcmc_mnl", formula) | peer | nutpie(formula=formula, family="categorical")


def tobit(response: str, terms: str) -> Models:
    formula = f"{response} ~ {terms}"
    peers = mcmcpack("MCMCtobit", formula) | nutpie(formula=f"censored({response}, status) ~ {terms}")
    return ours("mcmc_tobit", formula) | peers


def censored(data: Data, response: str) -> Data:
    return data.then(lambda d: d.assign(status=np.where(d[response] > 0, "none", "left")))


def quantreg(response: str, predictors: list[str], tau: float) -> Models:
    formula = f"{response} ~ {' + '.join(predictors)}"
    peer = nutpie(pymc="quantreg", response=response, predictors=predictors, tau=tau)
    return ours("mcmc_quantreg", formula, tau=tau) | mcmcpack("MCMCquantreg", formula, tau=tau) | peer


def generated(response: str, rows: int, columns: int) -> Data:
    return simulated(f"{rows:,} x {columns}", simulate.regression, response, rows, columns)


def terms(columns: int) -> str:
    return " + ".join(simulate.names("x", columns))


def y_on(columns: int) -> str:
    return f"y ~ {terms(columns)}"


BIRTHWT = "low ~ age + lwt + race + smoke + ht + ui"
BOSTON = "medv ~ crim + zn + indus + chas + nox + rm + age + dis + rad + tax + ptratio + lstat"

WORKLOADS = [
    Workload("regress-exam", packaged("exam"), regress("normexam ~ standLRT + sex + schgend"), 20),
    Workload("regress-large", generated("normal", 100_000, 20), regress(y_on(20)), 1000),
    Workload("regress-boston", from_r("MASS", "Boston"), regress(BOSTON)),
    Workload("regress-chem97", from_r("mlmRev", "Chem97"), regress("score ~ gender * gcsescore + age")),
    Workload("poisson-dobson", packaged("dobson"), poisson("counts ~ outcome + treatment")),
    Workload("poisson-large", generated("poisson", 20_000, 10), poisson(y_on(10)), 50),
    Workload("poisson-epil", from_r("MASS", "epil"), poisson("y ~ lbase * trt + lage + V4")),
    Workload("poisson-quakes", from_r("datasets", "quakes"), poisson("stations ~ mag + depth + lat + long")),
    Workload("logit-birthwt", packaged("birthwt"), logit(BIRTHWT), 15),
    Workload("logit-large", generated("logit", 20_000, 20), logit(y_on(20)), 50),
    Workload("logit-wide", generated("logit", 1000, 100), logit(y_on(100))),
    Workload(
        "logit-pima",
        from_r("MASS", "Pima.te").then(lambda d: d.assign(diabetic=(d["type"] == "Yes").astype(int))),
        logit("diabetic ~ npreg + glu + bp + skin + bmi + ped + age"),
    ),
    Workload("negbin-quine", packaged("quine"), negbin("Days ~ Eth + Sex + Age + Lrn")),
    Workload(
        "negbin-grouseticks",
        from_r("lme4", "grouseticks").with_factors("YEAR"),
        negbin("TICKS ~ YEAR + cHEIGHT"),
    ),
    Workload("probit-birthwt", packaged("birthwt"), probit(BIRTHWT)),
    Workload("probit-large", generated("probit", 10_000, 10), probit(y_on(10))),
    Workload(
        "oprobit-perisk",
        packaged("perisk").with_factors("prsexp2", ordered=True).with_factors("courts"),
        oprobit("prsexp2 ~ courts + barb2 + gdpw2"),
    ),
    Workload("oprobit-large", generated("ordered", 5000, 10), oprobit(y_on(10))),
    Workload("mnl-nethvote", packaged("nethvote"), mnl("vote ~ relig + income + educ")),
    Workload("mnl-large", generated("multinomial", 5000, 8), mnl(y_on(8))),
    Workload("tobit-tobin", censored(from_r("survival", "tobin"), "durable"), tobit("durable", "age + quant")),
    Workload("tobit-large", censored(generated("censored", 10_000, 10), "y"), tobit("y", terms(10))),
    Workload("quantreg-mtcars", packaged("mtcars"), quantreg("mpg", ["wt", "hp"], 0.5)),
    Workload("quantreg-large", generated("normal", 10_000, 10), quantreg("y", simulate.names("x", 10), 0.9)),
]
