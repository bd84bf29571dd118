"""MLwiN's further multilevel models, each on a small and a large data set."""

from typing import Any

from .. import simulate
from ..data import Data, packaged, simulated
from .workload import Models, Workload, mcmcglmm, nutpie, ours

INTERCEPTS = "y ~ x1 + (1 | g)"
ERROR_VARIANCE = 0.2
JAGS_MEASUREMENT_ERROR = f"""jags("model {{
  for (i in 1:length(y)) {{
    x[i] ~ dnorm(x_mean, precision[1])
    x1[i] ~ dnorm(x[i], 1 / {ERROR_VARIANCE})
    y[i] ~ dnorm(beta[1] + beta[2] * x[i] + u[g[i]], precision[2])
  }}
  for (j in 1:max(g)) {{ u[j] ~ dnorm(0, precision[3]) }}
  for (k in 1:3) {{ precision[k] ~ dgamma(0.001, 0.001) }}
  for (k in 1:2) {{ beta[k] ~ dnorm(0, 1e-4) }}
  x_mean ~ dnorm(0, 1e-4)
}}", list(y=d$y, x1=d$x1, g=as.integer(d$g)), c("beta", "precision", "x_mean"))"""

ORDINAL = (
    ours("mcmc_multilevel", INTERCEPTS, family="ordinal", link="probit")
    | mcmcglmm("y ~ x1", "~g, family='threshold', G=list(vague()), R=unit_variance")
    | nutpie(formula=INTERCEPTS, family="cumulative", link="probit")
)
MULTINOMIAL = ours("mcmc_multilevel", INTERCEPTS, family="multinomial") | nutpie(
    formula=INTERCEPTS, family="categorical"
)
LEVEL_1_VARIANCE = (
    ours("mcmc_multilevel", INTERCEPTS, variance="~ sex")
    | mcmcglmm("y ~ x1", "~g, rcov=~idh(sex):units, G=list(vague()), R=list(V=diag(2), nu=0.002)")
    | nutpie(formula=INTERCEPTS, scale_formula="sigma ~ sex")
)
MEMBERSHIP = (
    ours("mcmc_multilevel", "y ~ x1 + (1 | mm(g1, g2, weights=[w1, w2]))")
    | mcmcglmm("y ~ x1", "~idv(mult.memb(~g1:w1 + g2:w2)), G=list(vague())")
    | nutpie(pymc="membership")
)
MEASUREMENT_ERROR = (
    ours("mcmc_multilevel", f"y ~ me(x1, variance={ERROR_VARIANCE}) + (1 | g)")
    | {"JAGS": [JAGS_MEASUREMENT_ERROR]}
    | nutpie(pymc="measurement_error", variance=ERROR_VARIANCE)
)


def car(name: str, side: int) -> Workload:
    neighbours = simulate.grid_neighbours(side)
    call = ours("mcmc_multilevel", "y ~ x1 + (1 | car(area))", family="poisson", neighbours={"area": neighbours})
    data = simulated(f"{side**2:,} areas", simulate.grid_counts, side)
    return Workload(name, data, call | nutpie(pymc="car", neighbours=neighbours))


def bivariate(responses: list[str], predictor: str, group: str) -> Models:
    response = f"cbind({', '.join(responses)})"
    structure = f"~us(trait):{group}, rcov=~us(trait):units, G=list(vague(2)), R=vague(2)"
    return (
        ours("mcmc_multilevel", f"{response} ~ {predictor} + (1 | {group})")
        | mcmcglmm(f"{response} ~ 0 + trait + trait:{predictor}", f"{structure}, family=rep('gaussian', 2)")
        | nutpie(pymc="bivariate", responses=responses, predictors=[predictor], group=group)
    )


def in_groups(generate: Any, rows: int, groups: int, **options: Any) -> Data:
    return simulated(f"{rows:,} rows in {groups} groups", generate, rows=rows, groups=groups, **options)


def small_and_large(name: str, models: Models, generate: Any, **options: Any) -> list[Workload]:
    sizes = {"small": (500, 25), "large": (5000, 250)}
    return [Workload(f"{name}-{size}", in_groups(generate, *sizes[size], **options), models) for size in sizes]


WORKLOADS = [
    *small_and_large("mlx-ordinal", ORDINAL, simulate.grouped, response="ordered"),
    *small_and_large("mlx-multinomial", MULTINOMIAL, simulate.grouped, response="multinomial"),
    *small_and_large("mlx-variance", LEVEL_1_VARIANCE, simulate.unequal_variances),
    *small_and_large("mlx-membership", MEMBERSHIP, simulate.membership),
    *small_and_large("mlx-error", MEASUREMENT_ERROR, simulate.mismeasured, variance=ERROR_VARIANCE),
    car("mlx-car-small", 8),
    car("mlx-car-large", 32),
    Workload(
        "mlx-bivariate-gcsemv",
        packaged("gcsemv").with_factors("school"),
        bivariate(["written", "course"], "gender", "school"),
    ),
    Workload("mlx-bivariate-large", in_groups(simulate.bivariate, 10_000, 250), bivariate(["y", "z"], "x1", "g")),
]
