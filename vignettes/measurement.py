# %% [markdown]
# # Measuring what can't be observed
#
# Item response and factor models explain many items by a few latent scores.
# [Measurement models](../measurement.md) defines them.
#
# ## Ideal points
#
# Nine justices of the US Supreme Court cast a 0/1 vote in each of 43 cases. The data can't say which end of the scale
# is which, so a constraint puts Scalia on the positive side.

# %% Ideal points of the justices
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import pymcmcpack as mp

votes = mp.load_dataset("supreme_court")
court = mp.mcmc_irt1d(votes, theta_constraints={"Scalia": "+"}, mcmc=2000, seed=1)
mp.plot_scores(court)
plt.show()

# %% [markdown]
# Who is the median justice? Rank the nine within each draw, and count.

# %%
theta = court.posterior["theta"].stack(sample=["chain", "draw"]).T.to_pandas()
print((theta.rank(axis=1) == 5).mean().nlargest(3).round(3))

# %% [markdown]
# ## Factor analysis
#
# Five social indicators describe 47 Swiss provinces. Without constraints the sign of a factor is arbitrary, so the fit
# chooses one for all chains, and says how.

# %%
swiss = mp.mcmc_factanal(mp.load_dataset("swiss"), factors=1, mcmc=2000, seed=1)
print(swiss.attrs["identification"])
print(mp.summary(swiss).to_frame()[["mean", "sd", "2.5%", "97.5%"]].round(2))

# %% [markdown]
# The items are standardised, so a loading in `Lambda` is roughly the item's correlation with the factor, and `Psi` the
# share of its variance that is left over. Nothing holds a loading below 1, and with so few rows one can pass it.
#
# ## Ordinal and continuous items together
#
# Political and economic risk in 62 countries is measured by two ordered ratings, of the courts' independence and of
# safety from expropriation, and by two numbers, the black-market premium and GDP per worker. Column 1 of `Lambda` is
# the intercept here, so the constraint names column 2.

# %% Loadings and scores of risk
risk = mp.mcmc_mixfactanal(
    mp.load_dataset("perisk"), lambda_constraints={"courts": [2, "+"]}, store_scores=True, mcmc=2000, seed=1
)
figure, (left, right) = plt.subplots(1, 2, figsize=(11, 3.6), width_ratios=[1, 3], layout="constrained")
mp.plot_loadings(risk, ax=left)
mp.plot_scores(risk, ax=right)
plt.show()

# %% [markdown]
# ## Two levels
#
# With `group=`, there are factors within groups and between them. These simulated pupils take four tests, with loadings
# from 0.9 down to 0.6 within schools and 0.5 between them.

# %%
rng = np.random.default_rng(1)
school = np.repeat(np.arange(60), 20)
within = rng.normal(size=(1200, 1)) * [0.9, 0.8, 0.7, 0.6] + rng.normal(0, 0.6, (1200, 4))
between = rng.normal(size=(60, 1)) * 0.5 + rng.normal(0, 0.2, (60, 4))
pupils = pd.DataFrame(within + between[school], columns=["maths", "physics", "biology", "english"])
pupils["school"] = school

tests = mp.mcmc_factanal(pupils, group="school", group_factors=1, std_var=False, mcmc=1000, seed=1)
print(mp.summary(tests, names=["Lambda", "Lambda_school"]).to_frame()[["mean", "2.5%", "97.5%"]].round(2))
