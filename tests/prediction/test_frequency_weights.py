"""A row of weight w must count as w rows in all that follows a fit."""

import arviz as az
import numpy as np
import pytest

import pymcmcpack as mp
from tests.support.fits import RUN, deviance_of, schools

DATA = schools()[:40].assign(w=np.arange(40) % 3 + 1)


@pytest.fixture
def fits():
    repeated = DATA.loc[DATA.index.repeat(DATA["w"])].reset_index(drop=True)
    return mp.mcmc_poisson("c ~ x + t", DATA, freq_weights="w", **RUN), mp.mcmc_poisson("c ~ x + t", repeated, **RUN)


@pytest.fixture
def twins(fits):
    """The two spellings, holding the same draws."""
    weighted, repeated = fits
    repeated.posterior["beta"].values[:] = weighted.posterior["beta"].values
    return weighted, repeated


def test_log_likelihood_has_each_observation(twins):
    np.testing.assert_allclose(*deviance_of(twins[0]))
    np.testing.assert_allclose(*(mp.add_log_likelihood(fit).log_likelihood["y"] for fit in twins))
    assert az.loo(twins[0]).n_data_points == DATA["w"].sum()


def test_loo_and_average_differences(twins):
    columns = ["elpd_loo", "elpd_se", "p_loo"]
    np.testing.assert_allclose(*(mp.compare(fit, loo=True)[columns] for fit in twins))
    np.testing.assert_allclose(*(mp.first_differences(fit, {"x": 0}, {"x": 1}, average=True) for fit in twins))


def test_predictive_draws_stand_beside_the_observed(twins):
    weighted, repeated = (mp.add_posterior_predictive(mp.add_posterior_predictive(fit), seed=1) for fit in twins)
    np.testing.assert_array_equal(weighted.observed_data["y"], repeated.observed_data["y"])
    np.testing.assert_array_equal(weighted.posterior_predictive["y"], repeated.posterior_predictive["y"])
    assert mp.extend(weighted, mcmc=100).posterior.sizes["draw"] == 600
