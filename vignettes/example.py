"""The main example: Poisson regression of Dobson's counts, summarised by ArviZ."""

import arviz as az

import pymcmcpack as mp

fit = mp.mcmc_poisson("counts ~ outcome + treatment", mp.load_dataset("dobson"), seed=1)
print(az.summary(fit))
