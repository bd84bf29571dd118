"""Small fits that several tests read and none changes."""

from functools import cache

import numpy as np
import pandas as pd

import pymcmcpack as mp

AWKWARD = r"a$b_c$ <i>&|%#{\x}"  # means something in each of LaTeX, Markdown, HTML and Matplotlib
RUN = {"mcmc": 500, "chains": 2, "seed": 1}


@cache
def schools():
    """240 pupils in 20 schools in 5 regions."""
    rng = np.random.default_rng(7)
    school, (x, e) = np.arange(240) // 12, rng.standard_normal((2, 240))
    effect = rng.standard_normal(20)[school] + 0.5 * rng.standard_normal(20)[school] * x
    frame = pd.DataFrame({"x": x, "school": [f"s{n:02}" for n in school], "region": school // 4})
    frame["f"], frame["t"] = rng.choice(["_base", AWKWARD], 240), rng.uniform(1, 3, 240)
    frame["y"] = 1 + x + effect + e
    frame["b"] = (frame["y"] > 1).astype(int)
    frame["c"] = rng.poisson(frame["t"] * np.exp(0.3 * (x + effect)))
    frame["grade"] = np.digitize(frame["y"], [0, 1, 2])
    frame["other"] = rng.permutation(frame["school"].to_numpy())
    return frame.set_axis(np.arange(1000, 1240))


@cache
def multilevel(formula="y ~ x + f + (1 + x | school)", **options):
    return mp.mcmc_multilevel(formula, schools(), **RUN, **options)


def pooled(fit, name, group="posterior"):
    values = fit[group][name].values
    return values.reshape(-1, *values.shape[2:])


def deviance_of(fit):
    """-2 log likelihood from the pointwise values, to set against the sampler's own record."""
    values = mp.add_log_likelihood(fit.copy()).log_likelihood["y"]
    return -2 * values.values.sum(axis=2), fit.sample_stats["deviance"].sel(draw=values["draw"].values).values
