"""Densities that the user writes, in Python for pymcmcpack and in R for MCMCpack."""

from .. import simulate
from ..data import from_r, packaged, simulated
from .regression import BIRTHWT
from .workload import Models, R, Workload, mcmcpack, ours


def metrop(density: str) -> Models:
    return ours("mcmc_metrop", None, density=density) | {"MCMCpack": [f"metrop({density}_density())"]}


CAUCHY = R("function(beta) -sum(log1p((beta / 2.5)^2))")

WORKLOADS = [
    Workload(
        "metrop-gamma", from_r("boot", "aircondit").then(lambda d: d.set_axis(["y"], axis=1) / 100), metrop("gamma")
    ),
    Workload(
        "metrop-logit-small",
        packaged("birthwt").then(lambda d: d[["age", "lwt", "smoke", "ht", "ui"]].assign(y=d["low"])),
        metrop("logit"),
    ),
    Workload("metrop-logit-large", simulated("5,000 x 20", simulate.regression, "logit", 5000, 20), metrop("logit")),
    Workload(
        "logit-user-prior",
        packaged("birthwt"),
        ours("mcmc_logit", BIRTHWT, user_prior_density="cauchy")
        | mcmcpack("MCMClogit", BIRTHWT, user_prior_density=CAUCHY, tune=R(f"best_tune({BIRTHWT})")),
    ),
]
