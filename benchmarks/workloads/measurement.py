"""Factor and item response models, against MCMCpack or, for two levels, JAGS, with the same priors."""

from typing import Any

import pandas as pd

from .. import simulate
from ..data import Data, from_r, packaged, simulated
from .workload import Models, R, Workload, mcmcpack, ours


def factor_model(name: str, columns: list[str], tune: float | None = None, **arguments: Any) -> Models:
    formula, tuning = f"~ {' + '.join(columns)}", {"tune": tune} if tune else {}
    return ours(f"mcmc_{name}", formula, **arguments) | mcmcpack(f"MCMC{name}", formula, **arguments, **tuning)


def item_model(name: str, **arguments: Any) -> Models:
    peer = mcmcpack(f"MCMC{name}", None, **arguments, store_item=R("TRUE"))
    return ours(f"mcmc_{name.lower()}", None, **arguments) | peer


def triangular(columns: list[str], first: int) -> dict[str, list[list[Any]]]:
    """Column j loads positively on factor j and not on later ones. `first` numbers the first factor."""
    last = first + len(columns)
    return {
        column: [[own, "+"], *([later, 0] for later in range(own + 1, last))]
        for own, column in enumerate(columns, first)
    }


def generated(rows: int, factors: int, responses: list[str]) -> Data:
    return simulated(f"{rows:,} x {len(responses)}, {factors} factors", simulate.items, rows, factors, responses)


def roll_calls(senate: pd.DataFrame) -> pd.DataFrame:
    return senate.iloc[:, 5:].set_axis(senate["member"].str.strip())


def v(count: int) -> list[str]:
    return simulate.names("v", count)


def two_level(name: str, rows: int, groups: int, count: int) -> Workload:
    positive = {"v1": [1, "+"]}
    options = {"lambda_constraints": positive, "group_lambda_constraints": positive, "std_var": False, **NORMAL}
    data = simulated(f"{rows:,} x {count} in {groups} groups", simulate.grouped_items, rows, groups, count)
    models = ours("mcmc_factanal", f"~ {' + '.join(v(count))}", group="g", **options, group_L0=1)
    return Workload(name, data, models | {"JAGS": [JAGS_TWO_LEVEL]}, seconds=10)


JAGS_TWO_LEVEL = """jags("model {
  for (j in 1:p) {
    mu[j] ~ dnorm(0, 1e-6)
    for (level in 1:2) { precision[j, level] ~ dgamma(1, 0.3) }
    for (k in 1:max(g)) { effect[k, j] ~ dnorm(mu[j] + Lambda[j, 2] * group_score[k], precision[j, 2]) }
    for (i in 1:length(g)) { y[i, j] ~ dnorm(effect[g[i], j] + Lambda[j, 1] * score[i], precision[j, 1]) }
  }
  for (level in 1:2) {
    Lambda[1, level] ~ dnorm(0, 1) T(0, )
    for (j in 2:p) { Lambda[j, level] ~ dnorm(0, 1) }
  }
  for (i in 1:length(g)) { score[i] ~ dnorm(0, 1) }
  for (k in 1:max(g)) { group_score[k] ~ dnorm(0, 1) }
}", list(y=as.matrix(d[-ncol(d)]), p=ncol(d) - 1, g=as.integer(d$g)), c("mu", "Lambda", "precision"))"""
SWISS = ["Fertility", "Agriculture", "Examination", "Education", "Catholic"]
RATINGS = ["courts", "prsexp2", "prscorr2"]
PERISK = from_r("MCMCpack", "PErisk").with_factors(*RATINGS, ordered=True)
COURT = packaged("supreme_court")
SMALL_DATA_STEP, LARGE_DATA_STEP = 1.8, 0.24  # About the best `tune` for MCMCpack's cutpoints.
NORMAL: dict[str, Any] = {"L0": 1, "a0": 2, "b0": 0.6}
ON_RATINGS: dict[str, Any] = {"factors": 1, "lambda_constraints": {"prsexp2": [2, "+"]}}
ON_ITEMS: dict[str, Any] = {"factors": 2, "lambda_constraints": triangular(v(2), 2)}

WORKLOADS = [
    Workload(
        "factanal-swiss",
        packaged("swiss"),
        factor_model("factanal", SWISS, factors=1, lambda_constraints={"Examination": [1, "+"]}, **NORMAL),
    ),
    Workload(
        "factanal-large",
        generated(2000, 3, ["normal"] * 12),
        factor_model("factanal", v(12), factors=3, lambda_constraints=triangular(v(3), 1), **NORMAL),
        seconds=10,
    ),
    two_level("factanal-two-level-small", 200, 20, 5),
    two_level("factanal-two-level-large", 3000, 100, 8),
    Workload(
        "ordfactanal-perisk",
        PERISK,
        factor_model("ordfactanal", RATINGS, SMALL_DATA_STEP, L0=1, **ON_RATINGS),
        seconds=8,
    ),
    Workload(
        "ordfactanal-large",
        generated(1000, 2, ["ordered"] * 8),
        factor_model("ordfactanal", v(8), LARGE_DATA_STEP, L0=1, **ON_ITEMS),
        seconds=15,
    ),
    Workload(
        "mixfactanal-perisk",
        PERISK,
        factor_model("mixfactanal", [*RATINGS, "barb2", "gdpw2"], SMALL_DATA_STEP, **NORMAL, **ON_RATINGS),
        seconds=8,
    ),
    Workload(
        "mixfactanal-large",
        generated(1000, 2, ["normal"] * 4 + ["ordered"] * 4),
        factor_model("mixfactanal", v(8), LARGE_DATA_STEP, **NORMAL, **ON_ITEMS),
        seconds=15,
    ),
    Workload("irt1d-court", COURT, item_model("irt1d", theta_constraints={"Scalia": "+", "Ginsburg": "-"})),
    Workload(
        "irt1d-senate",
        from_r("MCMCpack", "Senate").then(roll_calls),
        item_model("irt1d", theta_constraints={"HELMS": "+", "KENNEDY": "-"}),
        seconds=30,
    ),
    Workload(
        "irtkd-court",
        COURT,
        item_model("irtKd", dimensions=2, B0=0.25, item_constraints=triangular(["case2", "case5"], 2)),
        seconds=15,
    ),
    Workload(
        "irtkd-large",
        generated(300, 2, ["probit"] * 30),
        item_model("irtKd", dimensions=2, B0=0.25, item_constraints=triangular(v(2), 2)),
        seconds=15,
    ),
]
