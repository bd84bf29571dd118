# %% [markdown]
# # From MLwiN
#
# MLwiN's tutorial data have the exam scores of 4,059 pupils in 65 London schools. `standLRT` is each pupil's reading
# score on entering the school.
#
# ## A ladder of models
#
# Schools can have *fixed* effects, each with a flat prior, or *random* ones, which share a normal distribution.

# %%
import matplotlib.pyplot as plt
import pandas as pd

import pymcmcpack as mp

exam = mp.load_dataset("exam")
ladder = {
    "Null": "normexam ~ 1",
    "Regression": "normexam ~ standLRT",
    "Fixed intercepts": "normexam ~ standLRT + factor(school)",
    "Random intercepts": "normexam ~ standLRT + (1 | school)",
    "Fixed slopes": "normexam ~ standLRT * factor(school)",
    "Random slopes": "normexam ~ standLRT + (1 + standLRT | school)",
}
fits = {name: mp.mcmc_multilevel(formula, exam, seed=1) for name, formula in ladder.items()}

table = mp.compare(fits).loc[list(ladder), ["Dbar", "pD", "DIC", "delta"]]
table.insert(1, "nominal", [2, 3, 67, 67, 131, 131])  # the schools' lines, and sigma2
print(table.round(1))

# %% [markdown]
# With fixed effects, the effective number of parameters pD is the nominal number. Random effects are shrunk towards
# each other, so 131 nominal parameters count as about 92, and the random slopes model has the lowest DIC.
#
# ## Beside MLwiN's published figures
#
# MLwiN's come from one chain of 5,000 draws, so they carry a Monte Carlo error of their own. The first DIC is from the
# Bristol workshop slides, the second from runmlwin's log of MLwiN 3.05, and the random slopes model from reffadjust's
# log of MLwiN 3.17.

# %%
published = pd.DataFrame(
    [[9763.54, 3.02, 9766.56], [9208.82, 59.85, 9268.66], [9122.42, 91.34, 9213.76]],
    index=["Regression", "Random intercepts", "Random slopes"],
    columns=["Dbar", "pD", "DIC"],
)
print(pd.concat({"pymcmcpack": table.loc[published.index, published.columns], "MLwiN": published}, axis=1).round(1))

# %% [markdown]
# `igls` gives the maximum-likelihood fit from which MLwiN starts. Its school variances are a little smaller than the
# posterior means, because their posteriors are skewed to the right and it ignores the uncertainty in the coefficients.

# %%
slopes = fits["Random slopes"]
mlwin = pd.DataFrame.from_dict(
    {
        "beta[Intercept]": (-0.0106, 0.0402),
        "beta[standLRT]": (0.5568, 0.0200),
        "Omega_school[Intercept, Intercept]": (0.0961, 0.0200),
        "Omega_school[standLRT, Intercept]": (0.0191, 0.0072),
        "Omega_school[standLRT, standLRT]": (0.0153, 0.0047),
        "sigma2": (0.5542, 0.0123),
    },
    orient="index",
    columns=["mean", "sd"],
)
covariance = {"Omega_school[Intercept, standLRT]": "Omega_school[standLRT, Intercept]"}
columns = {
    "IGLS": mp.igls(ladder["Random slopes"], exam).to_frame().rename(covariance),
    "MCMC": mp.summary(slopes).to_frame()[["mean", "sd"]],
    "MLwiN's MCMC": mlwin,
}
print(pd.concat(columns, axis=1).round(4).to_string())

# %% [markdown]
# ## The Equations window

# %%
print(mp.equations(slopes, conditionals=False))

# %% [markdown]
# ## The six-way plot

# %% Six-way plot
mp.plot_sixway(slopes, "Omega_school[Intercept, Intercept]")
plt.show()

# %% [markdown]
# ## Residuals and ranks
#
# The caterpillar plot sorts the schools' residuals. Many intervals overlap, so a league table of them is uncertain:
# several of the top five schools could be the best.

# %% Caterpillar plot of the schools
mp.plot_caterpillar(slopes, "school", "Intercept")
plt.show()

# %%
schools = mp.group_effects(slopes, "school").xs("Intercept", level=1)
print(schools.nlargest(5, "mean")[["mean", "sd", "rank", "rank_lower", "rank_upper"]].round(2))

# %% [markdown]
# ## Where the variance lies
#
# The schools' lines fan out, so the school matters more for pupils who read well.

# %% School lines and variance functions
figure, axes = plt.subplots(1, 3, figsize=(11, 3.6), layout="constrained")
mp.plot_group_lines(slopes, "standLRT", "school", ax=axes[0])
mp.plot_variance_function(slopes, "standLRT", ax=axes[1:])
plt.show()

# %% [markdown]
# The variance partition coefficient is each level's share. With a random slope it depends on the reading score.

# %%
print(mp.vpc(slopes, at={"standLRT": [-2, 0, 2]}).round(3))

# %% [markdown]
# [For MLwiN users](../for-mlwin-users.md) translates the other models, and lists the defaults that differ.
