# %% [markdown]
# # A simulation study on Dask
#
# How far can the approximate fit of a binary multilevel model be trusted when the groups are small? Simulate many data
# sets whose truth is known, fit each by `igls` and by MCMC, and measure the bias and the coverage of 95% intervals.
# This needs the `dask` extra: `pip install ".[dask]"`. Its 500 replicates take a few CPU minutes.
#
# ## One replicate
#
# Each data set has 80 families of 4 children. A replicate depends only on its seed, so it gives the same answer on any
# worker. MCMC gives the posterior median and an equal-tailed interval, and `igls` its estimate ± 1.96 standard errors.

# %%
import os

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster

import pymcmcpack as mp

FAMILIES, CHILDREN = 80, 4
REPLICATES = int(os.environ.get("REPLICATES", 500))
TRUTH = pd.Series({"beta[Intercept]": -0.5, "beta[x]": 1.0, "Omega_family[Intercept, Intercept]": 2.0})


def replicate(seed):
    rng = np.random.default_rng(seed)
    intercept, slope, variance = TRUTH
    family = np.repeat(np.arange(FAMILIES), CHILDREN)
    x = rng.normal(size=len(family))
    eta = intercept + slope * x + rng.normal(0, variance**0.5, FAMILIES)[family]
    data = {"y": rng.logistic(eta) > 0, "x": x, "family": family}

    formula = "y ~ x + (1 | family)"
    estimate, se = mp.igls(formula, data, family="binomial").to_frame().loc[TRUTH.index].T.values
    fit = mp.mcmc_multilevel(formula, data, family="binomial", mcmc=2000, chains=1, cores=1, seed=seed)
    posterior = mp.summary(fit).to_frame().loc[TRUTH.index]
    found = {
        "IGLS": [estimate, estimate - 1.96 * se, estimate + 1.96 * se],
        "MCMC": posterior[["50%", "2.5%", "97.5%"]].T.values,
    }
    return [
        {"method": method, "parameter": name, "error": point - true, "covered": lower <= true <= upper}
        for method, columns in found.items()
        for name, true, point, lower, upper in zip(["intercept", "slope", "variance"], TRUTH, *columns, strict=True)
    ]


# %% [markdown]
# ## Many replicates
#
# Each task is a whole replicate on one core. The first runs here, so that the workers find the sampler compiled. For a
# real cluster, give `Client` its scheduler's address. A script needs the `__main__` guard, because workers import it.

# %%
if __name__ == "__main__":
    rows = replicate(0)
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster) as client:
        for more in client.gather(client.map(replicate, range(1, REPLICATES))):
            rows += more

    results = pd.DataFrame(rows)
    table = results.groupby(["parameter", "method"]).agg(
        bias=("error", "mean"), bias_se=("error", "sem"), coverage=("covered", "mean"), coverage_se=("covered", "sem")
    )
    print(table.round(3))

# %% [markdown]
# Quasi-likelihood shrinks the slope and about halves the variance, and its intervals for the variance often miss.
# MCMC has little bias, and its coverage is much nearer 95%. Its estimates vary more, since they aren't shrunk.

# %% Errors of IGLS and MCMC
if __name__ == "__main__":
    figure, axes = plt.subplots(1, 2, figsize=(9, 3), layout="constrained")
    for ax, parameter in zip(axes, ["slope", "variance"], strict=True):
        chosen = results[results["parameter"] == parameter]
        bins = np.histogram_bin_edges(chosen["error"], 30)
        for method, errors in chosen.groupby("method")["error"]:
            ax.hist(errors, bins, alpha=0.6, label=method)
        ax.axvline(0, color="black")
        ax.set(xlabel=f"error in the {parameter}", yticks=[])
    axes[1].legend()
    plt.show()

# %% [markdown]
# To spread the chains of one large fit over a cluster instead, see [Running chains](../running.md).
