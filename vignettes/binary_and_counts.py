# %% [markdown]
# # Binary and count multilevel models
#
# For these responses `igls` gives a quasi-likelihood fit, which is quick but approximate. MCMC gives the posterior
# itself.
#
# ## Contraceptive use in Bangladesh
#
# Each of 1,934 women in 60 districts does or doesn't use contraception.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import pymcmcpack as mp


def both_fits(formula, data, family):
    """Print the approximate fit beside the posterior, and return the latter."""
    approximate = mp.igls(formula, data, family=family)
    fit = mp.mcmc_multilevel(formula, data, family=family, mcmc=2500, seed=1)
    columns = {"PQL": approximate.to_frame(), "MCMC": mp.summary(fit).to_frame()[["mean", "sd"]]}
    print(pd.concat(columns, axis=1).round(3).to_string())
    return fit


women = mp.load_dataset("contraception")
use = both_fits("use ~ age + urban + livch + (1 | district)", women, "binomial")

# %% [markdown]
# With about 30 women in a district the two are close, though the approximation understates the variance. The
# [simulation study](simulation_study.md) shows how much worse that gets in small groups.
#
# Coefficients are log odds. For a difference in probability, move every woman from the country to the town and average.

# %%
urban = mp.first_differences(use, {"urban": "N"}, {"urban": "Y"}, average=True, draws=2000)
print("Urban less rural, with its 95% interval:", urban.quantile([0.025, 0.5, 0.975]).values.round(3))

# %% [markdown]
# The districts' share of the variance depends on the scale: that of a latent logistic variable, or of the 0/1 response.

# %%
print(pd.concat([mp.vpc(use, scale=scale).loc[["district"]] for scale in ("latent", "response")]).round(3))

# %% [markdown]
# ## Melanoma deaths in Europe
#
# Deaths are counted in 354 counties, within regions, within nine nations. The offset turns each count into a ratio to
# the number expected, and `uvb` is the dose of ultraviolet light.

# %%
counties = mp.load_dataset("mmmec")
deaths = both_fits("deaths ~ uvb + offset(log(expected)) + (1 | nation) + (1 | region)", counties, "poisson")

# %% [markdown]
# Nine nations say little about the variance between nations. Its posterior has a long right tail, which an estimate and
# a standard error can't express.

# %% Variance and effects of the nations
figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
variance = deaths.posterior["Omega_nation"].values.ravel()
left.hist(variance, bins=np.linspace(0, 0.8, 60), density=True)
left.set(xlabel="Omega_nation", yticks=[])
mp.plot_caterpillar(deaths, "nation", ax=right)
plt.show()
