"""Changepoint models, against MCMCpack. Both get the same proper priors."""

from typing import Any

from .. import simulate
from ..data import Data, packaged, simulated
from .workload import Models, Workload, mcmcpack, ours

# Arguments that MCMCpack stops without.
REQUIRED: dict[str, dict[str, Any]] = {
    "probit": {"marginal_likelihood": "none"},
    "negbin": {"rho_step": 0.75},
}


def change(name: str, formula: str | None, m: int, **priors: Any) -> Models:
    peer = mcmcpack(f"MCMC{name}Change", formula, m=m, **priors, **REQUIRED.get(name, {}))
    return ours(f"mcmc_{name}_change", formula, m=m, **priors) | peer


def series(response: str, rows: int, breaks: int) -> Data:
    return simulated(f"{rows:,} rows, {breaks + 1} regimes", simulate.series, response, rows, breaks)


def coin_tosses(rows: int, breaks: int) -> Data:
    return series("probit", rows, breaks).then(lambda d: d[["y"]])


ON_X = "y ~ x1"

WORKLOADS = [
    Workload(
        "change-regress-nile",
        packaged("nile"),
        change("regress", "flow ~ 1", 1, b0=1000, B0=2.5e-5, c0=10, d0=160_000),
    ),
    Workload("change-regress-large", series("normal", 2000, 2), change("regress", ON_X, 2, B0=0.1, c0=2, d0=2)),
    Workload("change-poisson-coal", packaged("coal"), change("poisson", "disasters ~ 1", 1, c0=2, d0=1)),
    Workload("change-poisson-large", series("poisson", 1000, 2), change("poisson", ON_X, 2, B0=1), seconds=8),
    Workload("change-binary-small", coin_tosses(150, 1), change("binary", None, 1, c0=1, d0=1)),
    Workload("change-binary-large", coin_tosses(2000, 2), change("binary", None, 2, c0=1, d0=1)),
    Workload("change-probit-small", series("probit", 150, 1), change("probit", ON_X, 1, b0=0, B0=1)),
    Workload("change-probit-large", series("probit", 1000, 2), change("probit", ON_X, 2, b0=0, B0=1), seconds=8),
    Workload("change-negbin-small", series("negbin", 150, 1), change("negbin", ON_X, 1, B0=1), seconds=8),
    Workload("change-negbin-large", series("negbin", 1000, 2), change("negbin", ON_X, 2, B0=1), seconds=15),
]
