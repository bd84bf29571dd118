# %% [markdown]
# # From MCMCpack
#
# ## The same call, the same posterior
#
# The example of MCMCpack's Poisson regression uses Dobson's nine counts. In R 4.2.2 with MCMCpack 1.6-3:
#
# ```r
# library(MCMCpack)
# counts <- c(18, 17, 15, 20, 10, 20, 25, 13, 12)
# outcome <- gl(3, 1, 9)
# treatment <- gl(3, 3)
# fit <- MCMCpoisson(counts ~ outcome + treatment)
# round(cbind(summary(fit)$statistics[, 1:2], ESS = effectiveSize(fit)), 3)
# ```
#
# ```text
#               Mean    SD     ESS
# (Intercept)  3.026 0.177 568.724
# outcome2    -0.450 0.196 622.608
# outcome3    -0.284 0.191 608.297
# treatment2   0.002 0.201 612.517
# treatment3  -0.006 0.202 592.421
# ```

# %%
import matplotlib.pyplot as plt

import pymcmcpack as mp

dobson = mp.load_dataset("dobson")
fit = mp.mcmc_poisson("counts ~ outcome + treatment", dobson, seed=1)
print(mp.summary(fit))

# %% [markdown]
# The two agree as well as R's Monte Carlo error, about 0.008, allows. R ran one random-walk chain, whose 10,000 draws
# are worth about 600 independent ones. `tune=` asks for that sampler, and shows what it costs.

# %%
walk = mp.mcmc_poisson("counts ~ outcome + treatment", dobson, tune=1.1, chains=1, seed=1)
print(f"Accepted: {walk.sample_stats['accepted'].mean():.3f}")
print(mp.summary(walk).to_frame()[["mean", "sd", "ess"]].round(3))

# %% [markdown]
# ## Offsets
#
# MCMCpack drops an `offset()` in silence. For the model below it gives an intercept of 3.897, where `glm` gives -2.003.

# %%
claims = mp.mcmc_poisson("Claims ~ offset(log(Holders))", mp.load_dataset("insurance"), seed=1)
print(f"{claims.posterior['beta'].mean():.3f}")

# %% [markdown]
# ## Overdispersion
#
# A Poisson count has a variance equal to its mean. Real counts, such as these children's days absent from school, often
# vary far more. The negative binomial model multiplies each child's rate by a *frailty* from Gamma(alpha, alpha), so
# the variance is mu + mu² / alpha.

# %%
quine = mp.load_dataset("quine")
formula = "Days ~ Eth + Sex + Age + Lrn"
fits = {
    "Poisson": mp.mcmc_poisson(formula, quine, seed=1),
    "Negative binomial": mp.mcmc_negbin(formula, quine, store_frailty=True, seed=1),
}
print(mp.model_table(fits))

# %% [markdown]
# DIC prefers the negative binomial by over a thousand, and the Poisson model's sds are less than a third of what they
# should be. Data simulated from each fit show why: only one can produce the spread that was observed.

# %% Simulated and observed spread
figure, ax = plt.subplots(figsize=(7, 3), layout="constrained")
for name, each in fits.items():
    simulated = mp.predict(each, kind="response", draws=1000, seed=1)
    ax.hist(simulated.std("row").values.ravel(), bins=30, density=True, alpha=0.7, label=name)
ax.axvline(quine["Days"].std(ddof=0), color="black", label="Observed")
ax.set(xlabel="sd of the days absent", yticks=[])
ax.legend()
plt.show()

# %% [markdown]
# ## Frailty
#
# A frailty of 3 means that a child is absent three times as often as others with the same predictors. These five have
# the highest.

# %%
frailty = mp.group_effects(fits["Negative binomial"], "frailty")
print(quine.join(frailty[["mean", "lower", "upper"]]).nlargest(5, "mean").round(2))

# %% [markdown]
# [For R users](../for-r-users.md) translates every other call, and lists the defaults that differ.
