# %% [markdown]
# # MLwiN's complex models
#
# Each of these is a term or an argument of `mcmc_multilevel`. [Complex models](../complex-models.md) defines them.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import pymcmcpack as mp

rng = np.random.default_rng(1)
exam = mp.load_dataset("exam")
run = {"mcmc": 1000, "seed": 1}  # short runs, which are enough for two figures


def estimates(fit):
    return mp.summary(fit).to_frame()[["mean", "sd", "2.5%", "97.5%"]].round(3).to_string()


# %% [markdown]
# ## Cross-classified
#
# Scottish pupils go to a primary and a secondary school, and neither nests in the other. The primary matters more.

# %%
scots = mp.load_dataset("scotssec")
crossed = mp.mcmc_multilevel("attain ~ verbal + (1 | primary) + (1 | second)", scots, **run)
print(mp.vpc(crossed).round(3))

# %% [markdown]
# ## Multiple membership
#
# In these simulated data each pupil splits their time between two schools, whose variance is 0.5. Crediting only the
# first school understates it.

# %%
school = rng.normal(0, 0.5**0.5, 100)
moves = pd.DataFrame({"first": rng.integers(100, size=2000), "second": rng.integers(100, size=2000)})
moves["share"] = rng.uniform(0.3, 1, 2000)
moves["y"] = rng.normal(moves["share"] * school[moves["first"]] + (1 - moves["share"]) * school[moves["second"]])
moves["rest"] = 1 - moves["share"]
fits = {
    "First school": mp.mcmc_multilevel("y ~ (1 | first)", moves, **run),
    "Both schools": mp.mcmc_multilevel("y ~ (1 | mm(first, second, weights=[share, rest]))", moves, **run),
}
print(mp.model_table(fits))

# %% [markdown]
# ## Complex level-1 variance
#
# `variance=` is a formula for the log of the pupils' variance. There is some evidence that boys vary more than girls,
# and good readers less than poor ones.

# %%
varying = mp.mcmc_multilevel("normexam ~ standLRT + sex + (1 | school)", exam, variance="~ standLRT + sex", **run)
print(estimates(varying))

# %% [markdown]
# ## Measurement error
#
# If the reading score has an error of variance 0.2, a plain regression flattens its slope and blames the pupils for the
# rest.

# %%
fits = {
    "No error": mp.mcmc_multilevel("normexam ~ standLRT + (1 | school)", exam, **run),
    "With error": mp.mcmc_multilevel("normexam ~ me(standLRT, variance=0.2) + (1 | school)", exam, **run),
}
print(pd.concat({name: mp.summary(fit).to_frame()[["mean", "sd"]] for name, fit in fits.items()}, axis=1).round(3))

# %% [markdown]
# ## Categories
#
# Cut the exam score into ordered grades, and predict them for a weak and a strong reader in an average school.

# %%
exam["grade"] = pd.qcut(exam["normexam"], 4, labels=["D", "C", "B", "A"])
graded = mp.mcmc_multilevel("grade ~ standLRT + (1 | school)", exam, family="ordinal", **run)
readers = pd.DataFrame({"standLRT": [-1, 1]}, index=["weak", "strong"])
print(mp.predict(graded, readers, groups="average").mean(["chain", "draw"]).to_pandas().round(2))

# %% [markdown]
# For unordered categories, each but the baseline has its own coefficients and its own school effect.

# %%
exam["band"] = pd.cut(exam["normexam"], [-np.inf, -0.5, 0.5, np.inf], labels=["low", "middle", "high"])
banded = mp.mcmc_multilevel("band ~ standLRT + (1 | school)", exam, family="multinomial", baseline="middle", **run)
print(estimates(banded))

# %% [markdown]
# ## Spatial effects
#
# Simulate disease counts on a 12 x 12 map whose risk changes smoothly. A `car()` term pulls each area towards its
# neighbours, and recovers the pattern from noisy counts.

# %% Maps of risk
side = 12
north, east = np.divmod(np.arange(side**2), side)
risk = np.exp(0.5 * np.sin(north / 2.5) + 0.5 * np.cos(east / 3))
areas = pd.DataFrame({"area": np.arange(side**2), "expected": 4.0, "cases": rng.poisson(4 * risk)})
touching = abs(north[:, None] - north) + abs(east[:, None] - east) == 1

formula = "cases ~ offset(log(expected)) + (1 | car(area))"
spatial = mp.mcmc_multilevel(formula, areas, family="poisson", neighbours={"area": touching}, **run)

maps = {"True risk": risk, "Observed": areas["cases"] / 4, "Fitted": mp.predict(spatial).mean(["chain", "draw"]) / 4}
figure, axes = plt.subplots(1, 3, figsize=(9, 2.9), layout="constrained")
for ax, (title, values) in zip(axes, maps.items(), strict=True):
    image = ax.imshow(np.asarray(values).reshape(side, side), vmin=0, vmax=3)
    ax.set(title=title, xticks=[], yticks=[])
figure.colorbar(image, ax=axes)
plt.show()

# %% [markdown]
# ## Several responses
#
# Pupils have a written and a coursework mark, and 382 lack one of them. No pupil is dropped, and each level has a full
# covariance matrix.

# %%
marks = mp.load_dataset("gcsemv")
joint = mp.mcmc_multilevel("cbind(written, course) ~ gender + (1 | school)", marks, **run)
print(estimates(joint))

# %% [markdown]
# `impute` draws the missing marks, for multiple imputation. Here are the first few incomplete rows.

# %%
imputed = mp.impute(joint, draws=1000, seed=1).isel(row=slice(4))
columns = {"mean": imputed.mean(["chain", "draw"]).to_pandas(), "sd": imputed.std(["chain", "draw"]).to_pandas()}
print(pd.concat(columns, axis=1).round(1))
