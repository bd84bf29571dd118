"""Awkward input to multilevel, changepoint and factor models gives a right answer or an error that names the cause.

tests/models and tests/regress do the same for the single-level models.
"""

import numpy as np
import pandas as pd
import pytest

import pymcmcpack as mp
from tests.inputs.models import (
    BRIEF,
    CHANGEPOINT,
    DATA,
    GROUPED,
    HIERARCHICAL,
    MODELS,
    MULTILEVEL,
    any_length,
    coefficient,
    draws,
    each,
)
from tests.support.moments import assert_moments, assert_same_posterior, effective_size

pytestmark = any_length
OTHERS = GROUPED | CHANGEPOINT
ROW = DATA.index


def assert_near(values, truth, widest):
    """The truth is within the posterior, which is no wider than the data warrant."""
    assert (abs(values.mean(axis=(0, 1)) - truth) < 4 * values.std(axis=(0, 1))).all()
    assert (values.std(axis=(0, 1)) < widest).all()


def unbroken(model):
    return {"m": 0} if model in CHANGEPOINT.values() else {}


@each(GROUPED, "bom")
def test_separation_needs_a_prior(model):
    data = DATA.assign(k=np.digitize(DATA["x"], [0] if model.response == "b" else [-0.5, 0.5]))
    with pytest.raises(mp.ImproperPosteriorError, match=rf"by (Intercept\S*, )*x.*{model.prior}"):
        model.fit("x", data, "k")
    assert 3 < coefficient(model.fit("x", data, "k", B0=0.16)).mean(axis=(0, 1)).max() < 13


@each(GROUPED, "bcno")
def test_a_level_of_zeros_needs_a_prior(model):
    data = DATA.assign(k=DATA[model.response] * (DATA["f"] != "d"))
    with pytest.raises(mp.ImproperPosteriorError, match=rf"f\[T.d\].*{model.prior}"):
        model.fit("x + f", data, "k")
    assert_near(coefficient(model.fit("x + f", data, "k", B0=0.16), "f[T.d]"), -5, 1.5)


@each(GROUPED)
def test_collinear_columns_need_a_prior(model):
    data = DATA.assign(x2=2 * DATA["x"])
    with pytest.raises(mp.ImproperPosteriorError, match=rf"x.*x2.*collinear.*{model.prior}"):
        model.fit("x + x2", data)
    fit = model.fit("x + x2", data, B0=0.1)
    assert_moments(2 * coefficient(fit) - coefficient(fit, "x2"), 0, np.sqrt(50))


@each({name: model for name, model in OTHERS.items() if name != "variance"})
def test_more_predictors_than_rows_need_a_prior(model):
    wide = DATA[5:25].join(pd.DataFrame(np.random.default_rng(0).normal(size=(120, 30))).add_prefix("v"))
    terms, wide["g"] = " + ".join(f"v{k}" for k in range(30)), np.arange(20) // 4
    with pytest.raises(ValueError, match=rf"(?s)\d+ coefficients.*[24]0 rows.*{model.prior}"):
        model.fit(terms, wide)


@each(OTHERS, "cn")
def test_huge_counts_and_an_offset(model):
    rng, log_t = np.random.default_rng(0), np.arange(120) % 6
    noise = rng.gamma(5, 0.2, 120) if model.response == "n" else 1
    data = DATA.assign(k=rng.poisson(noise * np.exp(15 + 0.5 * DATA["x"] + log_t)), t=np.exp(log_t))
    fit = model.fit("x + offset(log(t))", data, "k", **unbroken(model))
    assert_near(coefficient(fit), 0.5, 0.06)
    assert_near(coefficient(fit, "Intercept"), 15, 0.12)
    once, twice = (mp.predict(fit, data[:3].assign(t=t)).values for t in (1, 2))
    np.testing.assert_allclose(twice, 2 * once)


@each(MODELS, "cn")
def test_years_and_incomes_need_no_centring(model):
    rng = np.random.default_rng(0)
    data = DATA.assign(year=2001 + ROW * 7 % 20, income=5e4 + 1e4 * DATA["x"])
    data["k"] = rng.poisson(np.exp(1 + 0.05 * (data["year"] - 2000) + DATA["x"] / 4) * rng.gamma(8, 1 / 8, 120))
    fit = model.fit("year + income", data, "k", **unbroken(model))
    assert_near(coefficient(fit, "year"), 0.05, 0.015)
    assert_near(coefficient(fit, "income"), 2.5e-5, 1e-5)


@each(OTHERS, "cn")
@pytest.mark.parametrize(("value", "message"), [(-1, "`k`.*negative.*row 7"), (0.5, "`k`.*row 7.*offset")])
def test_counts_must_be_counts(model, value, message):
    with pytest.raises(ValueError, match=message):
        model.fit("x", DATA.assign(k=DATA["c"].where(ROW != 7, value)), "k")


@each(OTHERS)
@pytest.mark.parametrize(
    ("terms", "arguments", "error", "message"),
    [
        ("x", {"weights": "w"}, TypeError, "`weights`.*precisions"),
        ("x", {"burn_in": 5}, TypeError, "`burn_in`.*burnin"),
        ("I(x / (g > 0))", {}, ValueError, "infinite in row 0"),
    ],
)
def test_mistakes_are_named(model, terms, arguments, error, message):
    with pytest.raises(error, match=message):
        model.fit(terms, **arguments)


@each(MULTILEVEL | CHANGEPOINT)
def test_a_bad_prior_is_named(model):
    with pytest.raises(ValueError, match=r"`b0` has 3.*Intercept.*x"):
        model.fit(b0=[0, 0, 0], B0=1)
    with pytest.raises(ValueError, match=r"`B0`.*precision"):
        model.fit(B0=-1)


@each(HIERARCHICAL)
def test_a_bad_prior_is_named_as_mcmcpack_names_it(model):
    with pytest.raises(ValueError, match=r"`mubeta` has 3.*Intercept, x"):
        model.fit(mubeta=[0, 0, 0], Vbeta=1)
    with pytest.raises(ValueError, match=r"`Vbeta`.*variance"):
        model.fit(Vbeta=[[1, 2], [2, 1]])
    with pytest.warns(UserWarning, match=r"`mubeta` does nothing.*Vbeta"):
        model.fit(mubeta=100, **BRIEF)


@each(MULTILEVEL)
def test_a_prior_mean_without_a_precision_warns(model):
    with pytest.warns(UserWarning, match="`b0` does nothing"):
        model.fit(b0=100, **BRIEF)


@each(OTHERS)
def test_missing_rows_and_unused_levels_are_as_if_dropped_by_hand(model):
    gaps = DATA.assign(x=DATA["x"].where(ROW >= 5), f=pd.Categorical(DATA["f"], list("abzcd")))
    gaps["g"] = DATA["g"].where(ROW != 5)
    first = 6 if model in GROUPED.values() else 5
    with pytest.warns(mp.DataWarning, match=f"Dropped {first} of 120 rows.*x: 5"):
        fit = model.fit("x + f", gaps, **BRIEF)
    np.testing.assert_array_equal(draws(fit), draws(model.fit("x + f", DATA[first:], **BRIEF)))
    assert list(fit.observed_data["row"].values) == list(ROW[first:])


@each(MODELS)
@pytest.mark.filterwarnings("error::pymcmcpack.DataWarning")
def test_a_constant_response_is_named(model):
    name = "y" if "y" in model.response else model.response
    with pytest.raises((ValueError, mp.DataWarning), match=f"`{name}`"):
        model.fit("x", DATA.assign(**{name: 1}))


@each(OTHERS, "b")
def test_spellings_of_a_binary_response_agree(model):
    data, plain = DATA.assign(said=np.where(DATA["b"], "yes", "no")), draws(model.fit(**BRIEF))
    for response in ("said", "b > 0", "cbind(b, 1 - b)"):
        np.testing.assert_allclose(draws(model.fit("x", data, response, **BRIEF)), plain)
    assert model.fit("x", data, "said", **BRIEF).attrs["event"] == "yes"
    with pytest.raises(ValueError, match=r"I\(k == 2\)"):
        model.fit("x", DATA.assign(k=DATA["b"] + 1), "k")


@each({name: MODELS[name] for name in ("regress", "logit", "normal", "hlogit", "poisson_change")})
def test_an_unseeded_thinned_run_records_its_seed(model):
    run = BRIEF | {"thin": 3}
    first, second = (model.fit(**run, seed=None) for _ in range(2))
    assert draws(first).shape[1] == 3
    assert not np.array_equal(draws(first), draws(second))
    np.testing.assert_array_equal(draws(model.fit(**run, seed=int(first.attrs["seed"]))), draws(first))


def test_ordinal_responses_with_a_gap_or_no_order():
    model = MULTILEVEL["ordinal"]
    with pytest.warns(mp.DataWarning, match="equal to 3"):
        fit = model.fit("x", DATA.assign(o=np.array([1, 2, 4, 5])[DATA["o"]]), **BRIEF)
    assert list(fit.posterior["cutpoint"].values) == ["2|4", "4|5"]
    with pytest.raises(ValueError, match="ordered categorical"):
        model.fit(response="m")


@each(MODELS, "o")
def test_the_alphabet_is_not_taken_for_an_order(model):
    words = pd.Series(["none", "mild", "bad", "severe"])[DATA["o"]].to_numpy()
    data = DATA.assign(text=words, sorted=pd.Categorical(words), meant=pd.Categorical(words, ordered=True))
    for response in ("sorted", "factor(text)"):
        with pytest.raises(ValueError, match=r"no order.*ordered=True"):
            model.fit("x", data, response)
    assert model.fit("x", data, "meant", **BRIEF).attrs["categories"] == "bad < mild < none < severe"
    listed = model.fit("x", data, "factor(text, levels=c('none', 'mild', 'bad', 'severe'))", **BRIEF)
    np.testing.assert_array_equal(draws(listed), draws(model.fit(**BRIEF)))


@each(GROUPED)
def test_one_group_is_refused(model):
    with pytest.raises(ValueError, match=r"`g` has only one level.*mcmc_regress"):
        model.fit("x", DATA.assign(g=1))


@each(GROUPED, ["y", "cbind(y, z)", "b", "o", "m"])
def test_a_group_for_each_row_is_refused_where_it_means_nothing(model):
    with pytest.raises(ValueError, match=r"`g`.* has a level for every row"):
        model.fit("x", DATA.assign(g=ROW), **({"priors": None} if "priors" in model.options else {}))


def test_a_group_for_each_count_is_overdispersion():
    fit = MULTILEVEL["counts"].fit("x", DATA.assign(g=ROW), "n")
    assert_near(fit.posterior["Omega_g"].values, 0.6, 0.2)


@each(GROUPED, "y")
@pytest.mark.parametrize("unit", [1e-6, 1e9])
def test_units_of_the_response_do_not_matter(model, unit):
    scaled, plain = model.fit("x", DATA.assign(y=unit * DATA["y"]), seed=2), model.fit()
    assert_same_posterior(scaled.posterior["beta"] / unit, plain.posterior["beta"])
    assert_same_posterior(np.log(scaled.posterior["Omega_g"] / unit**2), np.log(plain.posterior["Omega_g"]))


@each(GROUPED, "b")
def test_a_binary_slope_needs_no_prior(model):
    assert_near(coefficient(model.fit()), 1, 0.4)


@each(GROUPED, "y")
def test_a_group_variance_of_zero_mixes_near_it(model):
    noise = DATA["z"] - DATA.groupby("g")["z"].transform("mean")
    fit = model.fit("x", DATA.assign(y=1 + 2 * DATA["x"] + noise), mcmc=3000)
    assert np.median(fit.posterior["Omega_g"]) < 0.03
    assert effective_size(fit.posterior["Omega_g"]) > 200


ITEMS = DATA[["x", "y", "z", "c"]]
WORDS = pd.Categorical(np.array(["low", "middle", "high", "top"])[DATA["o"]])


@pytest.mark.filterwarnings("error::pymcmcpack.DataWarning")
@pytest.mark.parametrize(
    ("model", "column", "values", "message"),
    [
        ("mixfactanal", "view", WORDS, "`view`.*no order"),
        ("mixfactanal", "said", np.where(DATA["b"], "yes", "."), "said has the level '.'"),
        ("factanal", "Unnamed: 0", ROW, "index_col=0"),
        ("factanal", "g", DATA["g"].astype(str).replace("0", "."), "'.' would become a level of g"),
        ("factanal", "g", np.array(list("aAbcdefghijk"))[DATA["g"]], "g has levels that differ only in case"),
    ],
)
def test_doubtful_items_and_groups_are_shown(model, column, values, message):
    with pytest.raises((ValueError, mp.DataWarning), match=message):
        getattr(mp, f"mcmc_{model}")(ITEMS.assign(**{column: values}), **({"group": "g"} if column == "g" else {}))
