"""Likelihood fits, against lme4's lmer and MASS's glmmPQL."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import pymcmcpack as mp
from pymcmcpack.samplers.multilevel import shrinkage

SLOPES = "normexam ~ standLRT + (1 + standLRT | school)"


@pytest.mark.parametrize(
    ("reml", "errors", "Omega", "deviance"),
    [
        (False, [0.0397827, 0.0199375], [0.0904434, 0.0180403, 0.0145375], 9316.871),
        (True, [0.0401112, 0.0201139], [0.0921180, 0.0183415, 0.0149670], 9327.600),
    ],
)
def test_random_slopes(exam, reml, errors, Omega, deviance):
    found = mp.igls(SLOPES, exam, reml=reml)
    assert_allclose(found.Omega["school"].to_numpy()[np.triu_indices(2)], Omega, rtol=2e-4)
    assert_allclose(found.to_frame()["se"][:2], errors, rtol=2e-4)
    assert found.deviance == pytest.approx(deviance, abs=1e-3)
    assert not found.approximate


def test_crossed_factors():
    found = mp.igls("attain ~ verbal + (1 | primary) + (1 | second)", mp.load_dataset("scotssec"))
    assert_allclose(found.beta, [5.979713, 0.1601087], rtol=1e-5)
    variances = [found.Omega["primary"].iloc[0, 0], found.Omega["second"].iloc[0, 0], found.sigma2]
    assert_allclose(variances, [0.271899, 0.010952, 4.254197], atol=2e-5)


def test_units_and_centring_change_nothing(exam):
    found = mp.igls(SLOPES, exam.assign(normexam=exam["normexam"] * 1e6, standLRT=exam["standLRT"] * 1e-3 + 20))
    assert found.Omega["school"].iloc[1, 1] == pytest.approx(0.0145375e18, rel=1e-3)


def test_a_binary_fit_is_labelled_approximate():
    found = mp.igls("use ~ age + urban + (1 | district)", mp.load_dataset("contraception"), family="binomial")
    assert_allclose(found.beta, [-0.68875, 0.008854, 0.64277], rtol=1e-3)
    assert found.Omega["district"].iloc[0, 0] == pytest.approx(0.18369, rel=2e-3)
    assert found.approximate
    assert "approximate" in str(found)


def test_a_singular_estimate_still_gives_a_sound_prior(base):
    flat = base.assign(y=base["y"] - base.groupby("g")["e"].transform("mean"))
    assert np.linalg.eigvalsh(mp.igls("y ~ x + (1 + x | g)", flat).Omega["g"]).min() < 1e-6
    Omega = mp.mcmc_multilevel("y ~ x + (1 + x | g)", flat, seed=1).posterior["Omega_g"].mean(["chain", "draw"])
    assert 0.01 < np.linalg.eigvalsh(Omega).min() < 0.5


@pytest.mark.parametrize("seed", range(6))
def test_a_large_variance_above_a_small_one(seed):
    rng, shape = np.random.default_rng(seed), (75, 4, 10)
    y = 30 * rng.normal(size=(75, 1, 1)) + 0.15 * rng.normal(size=(75, 4, 1)) + rng.normal(size=shape)
    outer, inner, _ = np.indices(shape)
    found = mp.igls("y ~ (1 | a) + (1 | b)", {"y": y.ravel(), "a": outer.ravel(), "b": (4 * outer + inner).ravel()})
    within, between = y.var(axis=2, ddof=1).mean(), y.mean(axis=2).var(axis=1, ddof=1).mean()  # balanced, so exact
    variances = [found.sigma2, found.Omega["b"].iloc[0, 0], found.Omega["a"].iloc[0, 0]]
    assert_allclose(variances, [within, between - within / 10, y.mean(axis=(1, 2)).var() - between / 4], rtol=1e-3)


def surprising_rows(family, seed):
    """Small groups, with some rows of high leverage, and no variation in the slope."""
    rng = np.random.default_rng(seed)
    g, x = rng.permutation(1500) % 300, rng.standard_t(3, 1500) / 2
    eta = 0.5 * x + rng.normal(0, 0.5, 300)[g]
    responses = {
        "binomial": (rng.logistic(eta) > 0).astype(int),
        "poisson": rng.poisson(np.exp(eta)),
        "negbin": rng.poisson(np.exp(eta) * rng.gamma(2, 0.5, 1500)),
    }
    return {"y": responses[family], "x": x, "g": g}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("family", ["binomial", "poisson", "negbin"])
def test_quasi_likelihood_with_slopes_solves_its_equations(family, seed):
    data = surprising_rows(family, seed)
    found = mp.igls("y ~ x + (1 + x | g)", data, family=family)
    Z, Omega, u = np.c_[np.ones(1500), data["x"]], found.Omega["g"].to_numpy(), found.effects["g"].to_numpy()
    y, mean = data["y"], np.exp((Z * (found.beta.to_numpy() + u[data["g"]])).sum(axis=1))
    if family == "binomial":
        slope, weight = y - mean / (1 + mean), mean / (1 + mean) ** 2
    else:
        spread = 1 / found.to_frame()["estimate"]["alpha"] if family == "negbin" else 0
        slope, weight = (y - mean) / (1 + spread * mean), mean * (1 + spread * y) / (1 + spread * mean) ** 2
    member = np.eye(300)[data["g"]]
    scores, information = member.T @ (slope[:, None] * Z), np.einsum("ig,i,ia,ib->gab", member, weight, Z, Z)
    assert_allclose(u, scores @ Omega, atol=5e-3)
    # The gradient by Omega, which may point only out of the positive definite matrices.
    gradient = scores.T @ scores - np.linalg.solve(np.eye(2) + information @ Omega, information).sum(axis=0)
    assert abs(gradient @ Omega).max() < 0.1
    assert np.linalg.eigvalsh(gradient).max() < 1


def test_crossed_slopes_agree_however_the_equations_are_solved(monkeypatch):
    data, formula = mp.load_dataset("scotssec"), "attain ~ verbal + (1 + verbal | primary) + (1 | second)"
    dense = mp.igls(formula, data).to_frame()
    monkeypatch.setattr(shrinkage, "_MOST_DENSE_WORK", 0)
    for share in (0, 2):
        monkeypatch.setattr(shrinkage, "_DENSE_SHARE", share)
        assert_allclose(mp.igls(formula, data).to_frame(), dense, rtol=1e-3, atol=1e-6)


def test_options_may_come_from_an_array(exam):
    family, reml = np.array(["normal"])[0], np.array([True])[0]
    assert mp.igls(SLOPES, exam, family=family, reml=reml).method == "restricted maximum likelihood"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", [5, 7])  # where unbounded steps circle, and where they diverge
def test_thousands_of_binary_groups_with_one_slope(seed):
    rng = np.random.default_rng(seed)
    g, x = rng.integers(3000, size=30_000), rng.normal(size=30_000)
    y = rng.logistic(0.5 + 0.7 * x + rng.normal(0, 0.5, 3000)[g]) > 0
    found = mp.igls("y ~ x + (1 + x | g)", {"y": y, "x": x, "g": g}, family="binomial")
    errors = found.to_frame()["se"]
    assert abs(found.Omega["g"].iloc[0, 0] - 0.25) < 0.05 + 3 * errors["Omega_g[Intercept, Intercept]"]  # PQL's bias
    assert found.Omega["g"].iloc[1, 1] < 0.01 + 3 * errors["Omega_g[x, x]"] < 0.1
