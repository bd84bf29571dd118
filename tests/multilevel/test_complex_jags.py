"""Posteriors that JAGS found for the same models; see jags/generate.R."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pymcmcpack as mp
from tests.support.moments import STANDARD_ERRORS, assert_moments

PUPILS, JAGS = (pd.read_csv(Path(__file__).parent / "jags" / name) for name in ("pupils.csv", "posteriors.csv"))
VARIANCE = mp.InverseGamma(2, 1)
GROUPS = {"priors": {"g": VARIANCE}}
RING = [*range(1, 9), 16]
NEIGHBOURS = (
    {area: [RING[place - 1], RING[(place + 1) % 9]] for place, area in enumerate(RING)}
    | {area: [other for other in (area - 1, area + 1) if 9 <= other <= 14] for area in range(9, 15)}
    | {15: []}
)
CASES = {
    "multinomial": ("pick ~ x + (1 | g)", {"family": "multinomial", "priors": {"g": mp.InverseWishart(4, 2)}}),
    "ordinal_probit": ("grade ~ x + (1 | g)", {"family": "ordinal", "link": "probit", **GROUPS}),
    "two_errors": ("y ~ me(x, 0.2) + me(z, 0.1) + (1 | g)", {"c0": 4, "d0": 2, **GROUPS}),
    "binomial_error": ("passed ~ me(x, 0.2) + (1 | g)", {"family": "binomial", **GROUPS}),
    "poisson_error": ("count ~ me(x, 0.2)", {"family": "poisson"}),
    "spatial": (
        "count ~ x + (1 | g) + (1 | car(g))",
        {"family": "poisson", "neighbours": {"g": NEIGHBOURS}, "priors": {"g": VARIANCE, "car_g": VARIANCE}},
    ),
    "membership_variance": ("y ~ x + (1 | mm(g, h))", {"variance": "~ male + z", **GROUPS}),
}


def assert_as_jags(case, variables):
    for name, expected in JAGS[JAGS["case"] == case].groupby("variable"):
        draws = np.asarray(variables[name])
        draws, varies = draws.reshape(*draws.shape[:2], -1), (expected["sd"] > 1e-9).to_numpy()
        assert not draws[..., ~varies].any()  # an island's effect
        expected = expected[varies]
        assert_moments(draws[..., varies], expected["mean"], expected["sd"], STANDARD_ERRORS / expected["ess"] ** 0.5)


@pytest.mark.parametrize("case", CASES)
def test_simulated_pupils(case):
    formula, options = CASES[case]
    fit = mp.mcmc_multilevel(formula, PUPILS, chains=2, seed=1, **options)
    assert_as_jags(case, {**fit.posterior.data_vars, **fit.effects.data_vars})


def test_gcse_marks_and_their_imputations():
    fit = mp.mcmc_multilevel(
        "cbind(written, course) ~ gender + (1 | school)",
        mp.load_dataset("gcsemv"),
        d0=[[250, 146], [146, 360]],
        priors={"school": mp.InverseWishart(2, [[94, 50], [50, 151]])},
        mcmc=2000,
        chains=2,
        seed=1,
    )
    imputed, observed = mp.add_imputations(fit, seed=1).effects["imputed"], fit.observed_data["y"].to_pandas()
    first = [imputed.sel(row=observed[name].isna().idxmax(), outcome=name) for name in observed]
    assert_as_jags("gcsemv", {**fit.posterior.data_vars, "imputed": np.stack(first, axis=-1)})
