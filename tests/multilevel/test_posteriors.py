"""Whole multilevel fits, against posteriors computed by other means."""

import arviz as az
import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import pymcmcpack as mp
from pymcmcpack.samplers import storage
from pymcmcpack.samplers.multilevel import general
from tests.support.fits import RUN, multilevel, pooled, schools
from tests.support.moments import assert_moments, assert_same_posterior

# Means and sds from long runs of a separately written sampler; then DIC.
REFERENCES = {
    "exam": (
        "normexam ~ standLRT + (1 + standLRT | school)",
        "normal",
        {
            "beta": ([-0.01166, 0.55676], [0.04084, 0.02030]),
            "sigma2": (0.55442, 0.01257),
            "Omega_school": ([0.09672, 0.01934, 0.01934, 0.01541], [0.02002, 0.00734, 0.00734, 0.00477]),
        },
        9214.6,
    ),
    "scotssec": (
        "attain ~ 1 + (1 | second) + (1 | primary)",
        "normal",
        {"beta": (5.5047, 0.1854), "Omega_second": (0.4127, 0.2158), "Omega_primary": (1.1478, 0.2137)},
        17048.0,
    ),
    "mmmec": (
        "deaths ~ uvb + offset(log(expected)) + (1 | region)",
        "negbin",
        {"beta": ([-0.1400, -0.03917], [0.04947, 0.01019]), "alpha": (63.39, None), "Omega_region": (0.1630, 0.03214)},
        2132.8,
    ),
}


@pytest.mark.parametrize("name", REFERENCES)
def test_default_fits_match_the_reference(name):
    formula, family, moments, dic = REFERENCES[name]
    fit = mp.mcmc_multilevel(formula, mp.load_dataset(name), family=family, seed=1)
    for variable, (mean, sd) in moments.items():
        assert_moments(fit.posterior[variable], mean, sd)
    assert mp.dic(fit)["DIC"] == pytest.approx(dic, abs=2)


def test_random_intercepts_give_mlwins_dic(exam):
    fit = mp.mcmc_multilevel("normexam ~ standLRT + (1 | school)", exam, seed=1)
    assert mp.dic(fit)["DIC"] == pytest.approx(9269.1, abs=1.5)


def grid_moments(log_density, *axes):
    weights = special.softmax(log_density)
    means = [(weights * axis).sum() for axis in axes]
    return [(mean, np.sqrt((weights * (axis - mean) ** 2).sum())) for axis, mean in zip(axes, means, strict=True)]


def test_a_zero_variance_among_very_unequal_groups_matches_quadrature():
    sizes = np.array([1, 1, 1, 2, 2, 3, 5, 8, 20, 60, 300, 2000])
    frame = pd.DataFrame({"g": np.repeat(np.arange(12), sizes), "y": np.random.default_rng(3).normal(size=sizes.sum())})
    prior = mp.InverseGamma(0.001, 1e-6)
    fit = mp.mcmc_multilevel("y ~ 1 + (1 | g)", frame, priors={"g": prior}, c0=2, d0=2, seed=1)

    between, within = np.meshgrid(np.linspace(-18, 4, 300), np.linspace(-0.3, 0.3, 100))  # log variances
    means, precision = frame.groupby("g")["y"].mean().to_numpy(), 1 / np.exp(between)[..., None]
    precision = 1 / (1 / precision + np.exp(within)[..., None] / sizes)
    squares = ((frame["y"] - np.repeat(means, sizes)) ** 2).sum()
    total = precision.sum(axis=-1)
    log_density = (np.log(precision).sum(axis=-1) - np.log(total) - precision @ means**2) / 2
    log_density += (precision @ means) ** 2 / total / 2 - (2 + squares) / 2 / np.exp(within)
    log_density -= (2 + len(frame) - 12) / 2 * within + 0.001 * between + 1e-6 / np.exp(between)
    for name, moments in zip(["Omega_g", "sigma2"], grid_moments(log_density, between, within), strict=True):
        assert_moments(np.log(fit.posterior[name]), *moments)
    assert az.ess(fit)["Omega_g"].item() > 3000


@pytest.mark.parametrize("seed", range(3))
def test_a_zero_slope_variance_among_many_groups_mixes(seed):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"g": rng.integers(4000, size=40_000), "x": rng.normal(size=40_000)})
    frame["y"] = rng.normal(0, 0.5, 4000)[frame["g"]] + rng.normal(size=40_000)
    fit = mp.mcmc_multilevel("y ~ x + (1 + x | g)", frame, chains=2, mcmc=2000, seed=seed)
    assert az.ess(fit)["Omega_g"].min() > 400


@pytest.mark.parametrize("seed", range(4))
def test_a_variance_with_a_low_plateau_towards_zero(seed):
    counts = [36, 34, 36]  # of pairs with no, one and two events
    frame = {"y": np.repeat([[0, 0], [0, 1], [1, 1]], counts, axis=0).ravel(), "g": np.arange(212) // 2}
    fit = mp.mcmc_multilevel("y ~ 1 + (1 | g)", frame, family="binomial", seed=seed)

    intercept, log_variance = np.meshgrid(np.linspace(-2, 2, 60), np.linspace(-10, 5, 300))
    nodes, weights = special.roots_hermitenorm(60)
    p = special.expit(intercept[..., None] + np.exp(log_variance[..., None] / 2) * nodes)
    log_density = sum(n * np.log(p**k * (1 - p) ** (2 - k) @ weights) for k, n in enumerate(counts))
    log_density -= 0.001 * (log_variance + np.exp(-log_variance))
    assert_moments(np.log(fit.posterior["Omega_g"]), *grid_moments(log_density, log_variance)[0])
    assert az.ess(fit, method="tail")["Omega_g"].item() > 2000


def test_binary_pairs_match_quadrature(monkeypatch):
    monkeypatch.setattr(general, "_HARMFUL_SKEW", -1)  # so that the effects are summed out
    counts = [30, 25, 45]  # of pairs with no, one and two events
    frame = pd.DataFrame({"y": np.repeat([[0, 0], [0, 1], [1, 1]], counts, axis=0).ravel(), "g": np.arange(200) // 2})
    fit = mp.mcmc_multilevel("y ~ 1 + (1 | g)", frame, family="binomial", priors={"g": mp.HalfT(4, 2)}, seed=1)

    intercept, sd = np.meshgrid(np.linspace(-2, 4, 120), np.linspace(0.02, 8, 120))
    nodes, weights = special.roots_hermitenorm(60)
    p = special.expit(intercept[..., None] + sd[..., None] * nodes)
    log_density = sum(n * np.log(p**k * (1 - p) ** (2 - k) @ weights) for k, n in enumerate(counts))
    beta, spread = grid_moments(log_density + stats.t.logpdf(sd, 4, scale=2), intercept, sd)
    assert_moments(fit.posterior["beta"], *beta)
    assert_moments(np.sqrt(fit.posterior["Omega_g"]), *spread)


def test_no_group_term_is_the_single_level_model():
    single = mp.mcmc_logit("b ~ x", schools(), burnin=500, **RUN)
    np.testing.assert_array_equal(multilevel("b ~ x", family="binomial").posterior["beta"], single.posterior["beta"])


def test_a_slash_nests_and_double_bars_separate():
    nested = multilevel("y ~ x + (1 | region/school)")
    plain = multilevel("y ~ x + (1 | region) + (1 | school)")
    assert_same_posterior(nested.posterior["sigma2"], plain.posterior["sigma2"])
    assert not pooled(multilevel("y ~ x + (1 + x || school)"), "Omega_school")[:, 0, 1].any()


def test_hregress_states_its_priors_as_mcmcpack_does():
    priors = {"mubeta": 1, "Vbeta": 4, "r": 3, "R": [1, 0.5], "nu": 2, "delta": 3}
    theirs = mp.mcmc_hregress("y ~ x", schools(), random="~ x", group="school", **priors, **RUN)
    same = {"b0": 1, "B0": 0.25, "priors": {"school": mp.InverseWishart(3, [3, 1.5])}, "c0": 4, "d0": 6}
    ours = mp.mcmc_multilevel("y ~ x + (x | school)", schools(), **same, **RUN)
    for name in ("beta", "sigma2", "Omega_school"):
        np.testing.assert_allclose(theirs.posterior[name], ours.posterior[name])


def test_hpoisson_has_an_effect_for_each_row_and_hlogit_none():
    theirs = mp.mcmc_hpoisson("c ~ x", schools(), group="school", nu=2, delta=0.2, seed=1, mcmc=1000)
    frame, priors = schools().assign(pupil=range(240)), {"pupil": mp.InverseGamma(2, 0.2)}
    ours = mp.mcmc_multilevel("c ~ x + (1 | school) + (1 | pupil)", frame, family="poisson", priors=priors, seed=2)
    assert_same_posterior(theirs.posterior["sigma2"], ours.posterior["Omega_pupil"][..., 0, 0])
    assert "sigma2" not in mp.mcmc_hlogit("b ~ x", schools(), group="school", **RUN).posterior


def test_thinned_effects_keep_exact_moments(monkeypatch):
    whole = multilevel()
    monkeypatch.setattr(storage, "BULKY_BYTES", 40_000)
    with pytest.warns(UserWarning, match="one draw in") as caught:
        thinned = mp.mcmc_multilevel("y ~ x + f + (1 + x | school)", schools(), **RUN)
    assert len(caught) == 1
    np.testing.assert_array_equal(thinned.effects["u_school"], whole.effects["u_school"][:, 7::8])
    np.testing.assert_allclose(
        *(mp.group_effects(fit, "school")[["mean", "sd"]] for fit in (thinned, whole)), rtol=1e-3
    )
    np.testing.assert_allclose(mp.dic(thinned), mp.dic(whole))
    assert mp.predict(thinned, schools()[:3]).shape == (2, 62, 3)
