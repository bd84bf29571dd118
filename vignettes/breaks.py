# %% [markdown]
# # Finding breaks in a series
#
# A changepoint model lets every parameter change at `m` unknown rows. [Changepoint models](../changepoints.md) defines
# it.
#
# ## When did the Nile change?
#
# Rows must be in time order. Index them by year, and the results are labelled by year.

# %% The break in the Nile
import matplotlib.pyplot as plt

import pymcmcpack as mp

nile = mp.load_dataset("nile").set_index("year")
fit = mp.mcmc_regress_change("flow ~ 1", nile, m=1, seed=1)
mp.plot_changepoints(fit)
plt.show()

# %% [markdown]
# A break is dated by the first row of the new regime. The fall in the flow is a derived quantity, which allows for the
# doubt about that date.

# %%
print(fit.changepoints["break_probability"].sel(change=1).to_series().nlargest(3).round(3))

level = fit.posterior["beta"].sel(coef="Intercept")
fall = level.sel(regime=1) - level.sel(regime=2)
print("Fall, with its 95% interval:", fall.quantile([0.025, 0.5, 0.975]).values.round())

# %% [markdown]
# ## How many breaks?
#
# Count the disasters in British coal mines each year. Fit none to three breaks, and compare the marginal likelihoods.
# These depend on the prior, so choose it: here each rate is Gamma(2, 1), with a mean of two disasters a year.

# %%
coal = mp.load_dataset("coal").set_index("year")
fits = {
    f"m={m}": mp.mcmc_poisson_change("disasters ~ 1", coal, m=m, c0=2, d0=1, marginal_likelihood="Chib95", seed=1)
    for m in range(4)
}
for name, probability in mp.post_prob_mod(fits).items():
    print(f"{name}: log marginal likelihood {fits[name].attrs['log_marginal_likelihood']:.1f}, P = {probability:.2f}")

# %% [markdown]
# There is surely a break, but the data leave the number open. With two, one is near 1890. The other could be close to
# it, in the 1940s or almost anywhere, so "regime 2" has no one meaning, and the plot says more than its mean rate.

# %% Two breaks in the coal disasters
mp.plot_changepoints(fits["m=2"])
plt.show()

# %% [markdown]
# With one break, disasters fell from about three a year to about one.

# %%
print(mp.summary(fits["m=1"]).to_frame()[["mean", "2.5%", "97.5%"]].round(2))
