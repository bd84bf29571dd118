import numpy as np
import pytest
from scipy import special, stats

import pymcmcpack as mp
from tests.support.fits import RUN, multilevel, pooled, schools


def assert_summarises(row, draws, rtol=1e-7):
    expected = [draws.mean(), draws.std(ddof=1), *np.quantile(draws, [0.025, 0.5, 0.975])]
    np.testing.assert_allclose(row[["mean", "sd", "lower", "median", "upper"]].to_numpy(float), expected, rtol)


def variance(fit, group):
    return pooled(fit, f"Omega_{group}")[:, 0, 0]


def test_each_level_of_a_normal_model():
    fit = multilevel("y ~ 1 + (1 | school) + (1 | region)")
    table = mp.vpc(fit)
    total = variance(fit, "school") + variance(fit, "region") + pooled(fit, "sigma2")
    assert table.index.tolist() == ["region", "school", "level 1"]
    assert set(table["scale"]) == {"response"}
    assert_summarises(table.loc["school"], variance(fit, "school") / total)


def test_slopes_give_a_variance_function_and_an_average_vpc():
    fit = multilevel()
    omega, sigma2, x = pooled(fit, "Omega_school"), pooled(fit, "sigma2"), schools()["x"]
    at_two = omega[:, 0, 0] + 4 * omega[:, 0, 1] + 4 * omega[:, 1, 1]
    assert_summarises(mp.variance_function(fit, {"x": [0, 2]}).loc["school"].loc[2], at_two)
    assert_summarises(mp.vpc(fit, {"x": [2]}).loc["school"].loc[2], at_two / (at_two + sigma2))
    average = omega[:, 0, 0] + 2 * x.mean() * omega[:, 0, 1] + (x**2).mean() * omega[:, 1, 1]
    assert_summarises(mp.vpc(fit).loc["school"], average / (average + sigma2))
    assert mp.variance_function(fit).loc["school"].index[[0, -1]].tolist() == [x.min(), x.max()]


@pytest.mark.parametrize(("link", "level_one"), [("logit", np.pi**2 / 3), ("probit", 1)])
def test_the_latent_scale(link, level_one):
    fit = multilevel("b ~ x + (1 | school)", family="binomial", link=link)
    row = mp.vpc(fit).loc["school"]
    assert row["scale"] == "latent"
    assert_summarises(row, variance(fit, "school") / (variance(fit, "school") + level_one))


def test_the_probability_scale_matches_integration():
    fit = multilevel("b ~ x + (1 | school)", family="binomial", link="logit")
    normal = stats.norm.ppf((np.arange(5000) + 0.5) / 5000)[:, None]
    p = special.expit(pooled(fit, "beta") @ [1, 0.5] + normal * np.sqrt(variance(fit, "school")))
    expected = p.var(axis=0) / (p.var(axis=0) + (p * (1 - p)).mean(axis=0))
    assert_summarises(mp.vpc(fit, {"x": [0.5]}, scale="response").iloc[0], expected, rtol=1e-3)


def test_counts_match_the_closed_form():
    """Leckie, Browne, Goldstein, Merlo and Austin (2020), for three levels."""
    priors = {"region": mp.InverseGamma(5, 1)}
    fit = mp.mcmc_multilevel("c ~ x + (1 | school) + (1 | region)", schools(), family="poisson", priors=priors, **RUN)
    top, middle = variance(fit, "region"), variance(fit, "school")
    mean = np.exp(pooled(fit, "beta") @ [1, schools()["x"].mean()] + (top + middle) / 2)
    parts = [mean**2 * np.expm1(top), mean**2 * np.exp(top) * np.expm1(middle), mean]
    for (_, row), part in zip(mp.vpc(fit).iterrows(), parts, strict=True):
        assert_summarises(row, part / sum(parts), rtol=1e-5)
    with pytest.raises(ValueError, match="no latent"):
        mp.vpc(fit, scale="latent")


def test_membership_weights_shrink_a_rows_variance():
    fit = multilevel("y ~ 1 + (1 | mm(school, other))")
    reach = np.where(schools()["school"] == schools()["other"], 1, 0.5).mean()
    assert_summarises(mp.variance_function(fit).loc["school"], reach * variance(fit, "school"))


def test_a_level_one_variance_function():
    fit = multilevel("y ~ x + (1 | school)", variance="~ x")
    by_row = np.exp(pooled(fit, "log_sigma2") @ np.c_[np.ones(240), schools()["x"]].T)
    assert_summarises(mp.variance_function(fit, schools()[["x"]][:1]).loc["level 1"].iloc[0], by_row[:, 0])
    assert_summarises(mp.vpc(fit).loc["level 1"], 1 / (1 + variance(fit, "school") / by_row.mean(axis=1)))


def test_each_response_has_its_own_partition():
    fit = multilevel("cbind(y, t) ~ 1 + (1 | school)")
    between, within = (pooled(fit, name)[:, 1, 1] for name in ("Omega_school", "sigma2"))
    assert_summarises(mp.vpc(fit).loc[("school", "t")], between / (between + within))


def test_group_effects_and_ranks():
    table, draws = mp.group_effects(multilevel()), pooled(multilevel(), "u_school", "effects")[:, :, 1]
    assert table.index.names == ["school", "term"]
    row, ranks = table.loc[("s05", "x")], stats.rankdata(draws, axis=1)[:, 5]
    assert_summarises(row, draws[:, 5])
    expected = np.quantile(ranks, [0.025, 0.5, 0.975], method="inverted_cdf")
    assert row[["rank_lower", "rank", "rank_upper"]].tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mp.vpc(mp.mcmc_regress("y ~ x", schools(), **RUN)), "group terms"),
        (lambda: mp.group_effects(multilevel(), "schol"), "Did you mean 'school'"),
        (lambda: mp.group_effects(multilevel("y ~ 1 + (1 | school) + (1 | other)")), "Say which"),
        (lambda: mp.variance_function(multilevel(), {"X": [1]}), "Did you mean 'x'"),
        (lambda: mp.vpc(multilevel(), prob=95), "`prob`"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
