"""Awkward input to the single-level models gives a right answer or a clear error."""

import numpy as np
import pandas as pd
import pytest

import pymcmcpack as mp
from tests.support.moments import assert_moments, assert_same_posterior

RUN = {"mcmc": 1500, "burnin": 50, "seed": 1}
RESPONSES = {
    "poisson": "c",
    "negbin": "n",
    "logit": "b",
    "probit": "b",
    "oprobit": "o",
    "mnl": "m",
    "tobit": "y",
    "quantreg": "y",
}
each_model = pytest.mark.parametrize("model", RESPONSES)
count_models = pytest.mark.parametrize("model", ["poisson", "negbin"])
binary_models = pytest.mark.parametrize("model", ["logit", "probit"])


@pytest.fixture
def data(base):
    rng = np.random.default_rng(1)
    ordinal = np.digitize(base["x"] + base["e"], [-1, 0, 1])
    overdispersed = rng.poisson(np.exp(1 + 0.5 * base["x"]) * rng.gamma(2, 0.5, 100))
    return base.assign(o=ordinal, m=np.array(list("pqrq"))[ordinal], n=overdispersed)


def fit(model, terms, data, response=None, **arguments):
    return getattr(mp, f"mcmc_{model}")(f"{response or RESPONSES[model]} ~ {terms}", data, **{**RUN, **arguments})


def draws(result):
    return np.concatenate([v.values.reshape(*v.shape[:2], -1) for v in result.posterior.data_vars.values()], axis=-1)


def slope(result):
    return result.posterior["beta"].values[:, :, 1]


@each_model
def test_units_and_centring_of_a_predictor_do_not_matter(model, data):
    plain = slope(fit(model, "x", data))
    for shift, unit in ((2000, 1), (5e10, 1e9), (0, 1e-9)):
        assert_same_posterior(unit * slope(fit(model, "x", data.assign(x=shift + unit * data["x"]), seed=2)), plain)


@each_model
def test_a_year_and_its_square(model, data):
    curved = [fit(model, "x + I(x**2)", data.assign(x=data["x"] + shift), seed=shift) for shift in (0, 2000)]
    assert_same_posterior(*(result.posterior["beta"].values[:, :, 2] for result in curved))


@pytest.mark.parametrize("model", ["tobit", "quantreg"])
@pytest.mark.parametrize(("shift", "unit"), [(0, 1e-9), (0, 1e9), (1e7, 1)])
def test_units_of_the_response_do_not_matter(model, shift, unit, data):
    limit = {"below": shift} if model == "tobit" else {}
    changed = fit(model, "x", data.assign(y=shift + unit * data["y"]), **limit)
    assert_same_posterior(slope(changed) / unit, slope(fit(model, "x", data)))


@each_model
def test_frequency_weights_equal_repeated_rows(model, data):
    data["times"] = np.arange(100) % 4
    weighted = fit(model, "x", data, freq_weights="times")
    repeated = fit(model, "x", data.loc[data.index.repeat(data["times"])].reset_index(drop=True), seed=2)
    assert_same_posterior(draws(weighted), draws(repeated))
    assert mp.dic(weighted)["DIC"] == pytest.approx(mp.dic(repeated)["DIC"], abs=1)


@pytest.mark.parametrize("model", [model for model in RESPONSES if model != "mnl"])
def test_an_offset_shifts_its_coefficient(model, data):
    assert_same_posterior(slope(fit(model, "x + offset(3 * x)", data)) + 3, slope(fit(model, "x", data)))


@each_model
def test_dic_counts_the_parameters(model, data):
    result = fit(model, "x", data)
    assert mp.dic(result)["pD"] == pytest.approx(draws(result).shape[-1], rel=0.2)


@each_model
def test_collinear_columns_need_a_prior(model, data):
    data["x2"] = 2 * data["x"]
    with pytest.raises(mp.ImproperPosteriorError, match=r"x.*x2.*collinear.*B0"):
        fit(model, "x + x2", data)
    beta = fit(model, "x + x2", data, B0=0.1).posterior["beta"].values
    unseen = (2 * beta[:, :, 1] - beta[:, :, 2]) / np.sqrt(5)
    assert_moments(unseen, 0, np.sqrt(10))


@pytest.mark.filterwarnings("ignore::pymcmcpack.DataWarning")
@each_model
def test_more_predictors_than_rows_need_a_prior(model, data):
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(10, 20))).add_prefix("x").join(data[RESPONSES[model]])
    with pytest.raises(mp.ImproperPosteriorError, match=r"\d+ coefficients.*10 rows"):
        fit(model, ".", wide)
    spread = {"tobit": {"c0": 10, "d0": 10}, "quantreg": {"scale": 0.5}}.get(model, {})  # the data can't tell it
    assert (fit(model, ".", wide, B0=1, **spread).posterior["beta"].std(["chain", "draw"]) < 1.15).all()


@each_model
@pytest.mark.parametrize(
    ("terms", "arguments", "error", "message"),
    [
        ("x", {"weights": "c"}, TypeError, "freq_weights"),
        ("x", {"burn_in": 5}, TypeError, "burnin"),
        ("x", {"mcmc_method": "AC"}, TypeError, "sampler"),
        ("x", {"b0": [0, 0, 0], "B0": 1}, ValueError, "Intercept.*x"),
        ("x", {"B0": -1}, ValueError, "B0.*precision"),
        ("x", {"sampler": "nuts"}, ValueError, "sampler.*hmc"),
        ("x", {"tune": -1}, ValueError, "tune"),
        ("x + (1 | g)", {}, ValueError, "mcmc_multilevel"),
        ("I(x / g)", {}, ValueError, "x / g.*row"),
    ],
)
def test_mistakes_are_named(model, terms, arguments, error, message, data):
    with pytest.raises(error, match=message):
        fit(model, terms, data, **arguments)


@each_model
def test_missing_rows_are_dropped_with_a_warning(model, data):
    with pytest.warns(mp.DataWarning, match="x"):
        result = fit(model, "x", data.assign(x=data["x"].where(data.index >= 30)))
    np.testing.assert_array_equal(draws(result), draws(fit(model, "x", data[30:])))


@each_model
@pytest.mark.parametrize("sampler", ["independence", "hmc"])
def test_a_distant_start_is_forgotten(model, sampler, data):
    distant = fit(model, "x", data, beta_start=20, sampler=sampler, burnin=1000)
    assert distant.attrs["sampler"] == sampler
    assert_same_posterior(draws(distant), draws(fit(model, "x", data, seed=2)))


@each_model
def test_a_constant_response_of_zeros_is_refused(model, data):
    with pytest.raises(ValueError, match=r"zero|Intercept"):
        fit(model, "x", data.assign(zero=0), "zero")


@count_models
@pytest.mark.parametrize(("value", "message"), [(-1, "`k`.*negative.*row 7"), (0.5, "`k`.*row 7.*offset")])
def test_counts_must_be_counts(model, value, message, data):
    with pytest.raises(ValueError, match=message):
        fit(model, "x", data.assign(k=data["c"].where(data.index != 7, value)), "k")


@binary_models
@pytest.mark.parametrize(("shift", "unit"), [(0, 1), (2000, 1), (1e12, 1e9), (0, 1e-9)])
@pytest.mark.parametrize(
    ("outcome", "terms", "named"),
    [
        (lambda d: d.x > 0, "z + e", "z"),
        (lambda d: d.x + d.e > 0.2, "z + e + f", "z, e"),
        (lambda d: d.b * (d.f != "d"), "z + f", r"f\[T.d\]"),
        (lambda d: np.where(d.x.round() == 0, d.b, d.x > 0), "whole + e", "whole"),
    ],
    ids=["complete", "jointly", "level", "tied"],
)
def test_separation_is_refused(model, outcome, terms, named, shift, unit, data):
    data = data.assign(b=outcome, z=shift + unit * data["x"], whole=shift + unit * data["x"].round())
    with pytest.raises(mp.ImproperPosteriorError, match=f"{named}.*B0"):
        fit(model, terms, data)


@pytest.mark.parametrize(
    ("model", "value"),
    [("poisson", 0), ("negbin", 0), ("oprobit", 0), ("oprobit", 3), ("mnl", "p"), ("mnl", "r"), ("tobit", 0)],
)
def test_a_level_at_an_extreme_is_refused(model, value, data):
    data.loc[data["f"] == "d", RESPONSES[model]] = value
    with pytest.raises(mp.ImproperPosteriorError, match=r"f\[T.d\].*B0"):
        fit(model, "x + f", data)
    assert np.isfinite(draws(fit(model, "x + f", data, B0=0.16))).all()


def test_a_level_of_zeros_is_found_beside_huge_counts(data):
    data["c"] = np.random.default_rng(0).poisson(np.exp(27 + data["x"])) * (data["f"] != "d")
    with pytest.raises(mp.ImproperPosteriorError, match=r"f\[T.d\]"):
        fit("poisson", "x + f", data)


@pytest.mark.parametrize("model", ["oprobit", "mnl"])
def test_categories_that_a_predictor_orders_are_refused(model, data):
    with pytest.raises(mp.ImproperPosteriorError, match=r"x.*B0"):
        fit(model, "x", data.assign(k=np.digitize(data["x"], [-1, 0, 1])), "k")


def test_an_ordinal_level_in_one_middle_category_is_proper(data):
    data.loc[data["f"] == "d", "o"] = 1
    assert fit("oprobit", "x + f", data).posterior["beta"].std(["chain", "draw"]).max() < 1


@binary_models
def test_near_separation_and_rare_events_are_no_false_alarm(model):
    x = np.r_[np.linspace(-3, 3, 40), -1e-4, 1e-4]
    assert (slope(fit(model, "x", {"x": x, "b": np.r_[x[:40] > 0, 1, 0]})) > 0).all()
    rare = {"x": np.linspace(-1, 1, 3000), "b": np.isin(np.arange(3000), [100, 2000])}
    assert fit(model, "x", rare).posterior["beta"][..., 0].mean() < -3


def test_separation_under_a_prior_has_the_known_answer(data):
    result = fit("logit", "x", data.assign(b=data["x"] > 0), B0=0.16)
    assert 6 < slope(result).mean() < 9


@pytest.mark.parametrize("model", ["tobit", "negbin"])
def test_too_few_informative_rows_are_refused(model, data):
    data["k"] = (data["x"].abs() + data["e"].abs()).rank().eq(1) * 3
    with pytest.raises(mp.ImproperPosteriorError, match=r"Too few rows.*B0"):
        fit(model, "x + e + I(x * e)", data, "k")
