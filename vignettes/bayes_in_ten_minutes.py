# %% [markdown]
# # Bayes in ten minutes
#
# A Bayesian analysis starts from a *prior*, which says what you believe before you see the data, and ends in a
# *posterior*, which says what you should believe afterwards. A fit is a large sample of draws from the posterior.
#
# ## A prior meets the data
#
# Here are the heights of ten people, in cm. Suppose that heights are normal with a known variance of 50, and that an
# earlier survey put their mean at 167, give or take 2.

# %% Prior and posterior of the mean height
import matplotlib.pyplot as plt
import numpy as np

import pymcmcpack as mp

heights = [169.6, 166.8, 157.1, 181.1, 158.4, 165.6, 166.7, 156.5, 168.1, 165.3]
fit = mp.mc_normal_normal(heights, sigma2=50, mu0=167, tau20=4, mc=10_000, seed=1)
print(f"Sample mean {np.mean(heights):.2f}")
print(f"Posterior mean {fit.attrs['posterior_mean']:.2f}, sd {fit.attrs['posterior_variance'] ** 0.5:.2f}")
mp.plot_prior_posterior(fit)
plt.show()

# %% [markdown]
# The posterior lies between the prior and the sample mean, and is narrower than the prior. Each counts by its
# precision, which is 1 / variance: 1/4 for the prior and 10/50 for the data. A vaguer prior leaves more to the data.

# %%
for tau20 in (1, 4, 100, 10_000):
    mean = mp.mc_normal_normal(heights, sigma2=50, mu0=167, tau20=tau20, seed=1).attrs["posterior_mean"]
    print(f"Prior variance {tau20:>6}: posterior mean {mean:.2f}")

# %% [markdown]
# ## Regression by Gibbs sampling
#
# With several unknowns the posterior seldom has a formula. The Gibbs sampler draws each unknown in turn, given the
# others: here the coefficients given the residual variance, then the variance given the coefficients. To watch it find
# the posterior, start it far away and keep the *burn-in*, which is normally thrown out.

# %% Chains forgetting their start
cars = mp.load_dataset("mtcars")
formula = "mpg ~ scale(wt) + scale(hp)"
watched = mp.mcmc_regress(formula, cars, sampler="gibbs", beta_start=1000, burnin=0, mcmc=2000, seed=1)

figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3), layout="constrained")
first = watched.posterior.isel(draw=slice(25))
left.plot(first["beta"].sel(coef="Intercept").T)
left.set(xlabel="iteration", ylabel="Intercept")
right.semilogy(first["sigma2"].T)
right.set(xlabel="iteration", ylabel="sigma2")
plt.show()

# %% [markdown]
# The four chains forget their start within a few iterations, and from then on they sample the posterior. The default
# call has a burn-in, and a sampler whose draws are independent.

# %%
fit = mp.mcmc_regress(formula, cars, seed=1)
print(mp.summary(fit))

# %% [markdown]
# The 2.5% and 97.5% columns bound an interval that holds the parameter with probability 0.95, given the model. An R-hat
# near 1 says that the chains agree. ESS is the number of independent draws that they are worth.
#
# ## Derived quantities
#
# Any function of the draws is a draw of that function. Does a standard deviation of weight cost more miles per gallon
# than one of horsepower, and how many times more?

# %%
weight, power = (-fit.posterior["beta"].sel(coef=name) for name in ("scale(wt)", "scale(hp)"))
print(f"P(weight costs more) = {(weight > power).mean():.3f}")
print("Ratio, with its 95% interval:", (weight / power).quantile([0.025, 0.5, 0.975]).values.round(2))

# %% [markdown]
# A prediction is such a function too. This one is for a new car of 3,000 lb and 150 hp.

# %%
mpg = mp.predict(fit, {"wt": [3.0], "hp": [150]}, "response", seed=1)
print(f"P(over 25 mpg) = {(mpg > 25).mean():.3f}")

# %% [markdown]
# Next, read about [priors](../priors.md) or [the other regression models](../regression.md).
