# %% [markdown]
# # Reporting with ArviZ
#
# A fit is ArviZ's own type, so ArviZ's functions take it as it is. This page runs under ArviZ 0.23 and 1.x, whose
# tables and figures differ in style.

# %%
import tempfile
from pathlib import Path

import arviz as az
import matplotlib.pyplot as plt
import numpy as np

import pymcmcpack as mp

births = mp.load_dataset("birthwt")
fits = {
    "Smoking": mp.mcmc_logit("low ~ smoke", births, mcmc=2000, seed=1),
    "Adjusted": mp.mcmc_logit("low ~ smoke + scale(lwt) + race + ht + ui", births, mcmc=2000, seed=1),
}
fit = fits["Adjusted"]

# %% [markdown]
# ## Check the chains
#
# Look for an R-hat of at most 1.01, an ESS of at least 400, and chains that overlap.

# %% Trace plot
print(az.summary(fit, kind="diagnostics"))
az.plot_trace(fit, coords={"coef": ["smoke", "ht"]})
plt.show()

# %% [markdown]
# ## Show the estimates

# %% Forest plot
az.plot_forest(fit, combined=True)
plt.show()

# %% [markdown]
# The draws are labelled xarray arrays. Transform the draws and then summarise them: the mean of an odds ratio is not
# the exponential of the mean.

# %%
odds_ratios = np.exp(fit.posterior["beta"].sel(coef=["smoke", "ht", "ui"]))
print(odds_ratios.quantile([0.025, 0.5, 0.975], ["chain", "draw"]).T.to_pandas().round(2))

# %% [markdown]
# ## Compare the models
#
# Leave-one-out cross-validation needs each row's log likelihood at each draw. That is large, so a fit has it only once
# you ask.

# %%
print(az.loo(mp.add_log_likelihood(fit)))

# %% [markdown]
# `compare` gives the same figure beside DIC, and works in bounded memory.

# %%
print(mp.compare(fits, loo=True)[["pD", "DIC", "elpd_loo", "elpd_diff", "diff_se"]].round(1))

# %% [markdown]
# ## Make the table
#
# It also has `to_latex`, `to_html` and `to_markdown`.

# %%
labels = {"smoke": "Smoked", "scale(lwt)": "Mother's weight (sd)", "ht": "Hypertension", "ui": "Uterine irritability"}
print(mp.model_table(fits, prob=0.95, digits=2, labels=labels))

# %% [markdown]
# ## Save the fit
#
# The file holds the draws, the rows used, the priors and the seed. A fit read from it can predict, or run on.

# %%
with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "births.nc")
    fit.to_netcdf(path)
    longer = mp.extend(az.from_netcdf(path), ess=10_000)
print(f"{fit.attrs['mcmc']:,} iterations a chain, extended to {longer.attrs['mcmc']:,}")
