import re

import pytest

import pymcmcpack as mp
from tests.support.fits import RUN, multilevel, pooled, schools


def test_the_estimates_stand_in_the_linear_predictor():
    text = " ".join(mp.equations(multilevel()).to_text().split())
    mean, sd = map(float, re.search(r"\+ (\S+) \((\S+)\) \* x", text).groups())
    slope = pooled(multilevel(), "beta")[:, 1]
    assert [mean, sd] == pytest.approx([slope.mean(), slope.std()], abs=0.005)
    assert "+ u0[school] + u1[school] * x (u0[school], u1[school]) ~ N(0, Omega_school)" in text


@pytest.mark.parametrize(
    ("term", "prior", "expected"),
    [
        ("(1 | school)", mp.InverseGamma(2, 3), "InverseGamma(12, 3 + sum(u^2) / 2)"),
        ("(1 | school)", mp.UniformVariance(), "InverseGamma(9, sum(u^2) / 2)"),
        ("(x | school)", mp.InverseWishart(4, 1), "InverseWishart(24, scale + sum(u u'))"),
        ("(x | school)", mp.UniformVariance(), "InverseWishart(17, sum(u u'))"),
        ("(1 | school)", mp.HalfT(), "no standard distribution"),
    ],
)
def test_full_conditionals_count_the_groups_and_the_rows(term, prior, expected):
    fit = mp.mcmc_multilevel(f"y ~ x + {term}", schools(), priors={"school": prior}, c0=4, d0=6, **RUN)
    text = mp.equations(fit).to_text()
    assert f"Omega_school | rest ~ {expected}" in text
    assert "sigma2 | rest ~ InverseGamma(122, 3 + sum((y - eta)^2) / 2)" in text


def test_other_families_have_no_full_conditionals():
    text = mp.equations(mp.mcmc_poisson("c ~ x + offset(log(t))", schools(), **RUN)).to_text()
    assert "y ~ Poisson(mu)" in text
    assert "+ offset" in text
    assert "conditionals" not in text + mp.equations(mp.mcmc_tobit("c ~ x", schools(), **RUN)).to_text()


def test_labels_stay_text_in_latex():
    latex = mp.equations(multilevel()).to_latex()
    bare = re.sub(r"\\[^a-zA-Z]", "", latex)
    assert not set("$%#") & set(bare)
    assert bare.count("{") == bare.count("}")
    assert r"\x" not in latex
    assert "<i>" not in latex
