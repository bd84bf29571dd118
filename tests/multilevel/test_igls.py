"""Likelihood fits, against lme4's lmer and MASS's glmmPQL."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import pymcmcpack as mp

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
