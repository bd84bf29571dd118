"""Whole fits against JAGS (see jags/make.R) and against what must hold exactly."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pymcmcpack as mp
from tests.support.moments import STANDARD_ERRORS, assert_moments, assert_same_posterior

FOLDER = Path(__file__).parent / "jags"
ITEMS = pd.read_csv(FOLDER / "items.csv").astype(dict.fromkeys(["o1", "o2", "o3"], "category"))
RUN = {"mcmc": 3000, "burnin": 100, "chains": 2, "seed": 1}
RATINGS = {"L0": 1, "lambda_constraints": {"o1": [2, "+"]}, **RUN}


def assert_as_jags(case, found):
    for name, expected in json.loads((FOLDER / "posteriors.json").read_text())[case].items():
        assert_moments(found[name], expected["mean"], expected["sd"], STANDARD_ERRORS / np.sqrt(expected["ess"]))


def test_ordinal_items():
    assert_as_jags("ordfactanal", mp.mcmc_ordfactanal("~ o1 + o2 + o3", ITEMS, **RATINGS).posterior)


def test_mixed_items():
    fit = mp.mcmc_mixfactanal("~ o1 + o2 + o3 + x1 + x2", ITEMS, a0=2, b0=1, std_mean=False, std_var=False, **RATINGS)
    assert_as_jags("mixfactanal", fit.posterior)


def test_two_levels():
    positive = {"g1": [1, "+"]}
    priors = {"L0": 1, "group_L0": 1, "a0": 4, "b0": 2, "std_var": False}
    constraints = {"lambda_constraints": positive, "group_lambda_constraints": positive}
    fit = mp.mcmc_factanal(ITEMS.filter(regex="^g|school"), group="school", **priors, **constraints, **RUN)
    assert_as_jags("two_level", fit.posterior)


def test_the_chosen_rotation_leaves_the_unconstrained_model_as_it_is():
    fit = mp.mcmc_irtkd(ITEMS.filter(like="b"), dimensions=2, b0=[0.5, 0, 0], B0=1, **RUN)
    assert fit.attrs["identification"].count("= 0") == 1
    assert_as_jags("irtkd", {"alpha": fit.posterior["alpha"], "length": np.linalg.norm(fit.posterior["beta"], axis=3)})


def test_one_factor_of_the_swiss_data():
    """The values are from importance sampling of the exact density."""
    constraints = {"Examination": [1, "+"]}
    fit = mp.mcmc_factanal(mp.load_dataset("swiss"), lambda_constraints=constraints, L0=1, a0=2, b0=0.6, **RUN)
    loadings = [-0.7177, -0.7386, 0.9350, 0.7880, -0.5448], [0.1377, 0.1358, 0.1217, 0.1341, 0.1497]
    assert_moments(fit.posterior["Lambda"], *loadings)
    assert_moments(fit.posterior["Psi"], [0.5117, 0.4829, 0.1769, 0.4115, 0.7191])
    assert 7 < mp.dic(fit)["pD"] < 10.5  # of ten parameters


def test_every_chain_takes_the_same_sign_and_says_so():
    fit = mp.mcmc_irt1d(mp.load_dataset("supreme_court"), mcmc=500, burnin=50, chains=6, seed=2)
    assert fit.attrs["identification"].startswith("theta[")
    assert fit.attrs["identification"] in mp.summary(fit, names="theta").to_text()
    assert abs(fit.posterior["theta"].sel(subject="Scalia").values.mean(axis=1).mean()) > 2


def test_a_sign_constraint_on_an_unrelated_item_leaves_both_directions_their_share():
    swiss = mp.load_dataset("swiss")
    noise, design = np.random.default_rng(0).standard_normal(47), np.c_[np.ones(47), swiss]
    swiss["noise"] = noise - design @ np.linalg.lstsq(design, noise)[0]
    fit = mp.mcmc_factanal(swiss, lambda_constraints={"noise": [1, "+"]}, a0=2, b0=0.6, **RUN)
    assert_moments(1.0 * (fit.posterior["Lambda"].sel(item="Examination").values > 0), 0.5)


def test_default_priors_give_the_same_answer_in_any_units():
    units = np.array([1e-6, 1, 1e5, 3, 10])
    data = ITEMS.filter(like="x")
    first, second = mp.mcmc_factanal(data, **RUN), mp.mcmc_factanal(data * units + 7, std_var=False, **RUN)
    assert_same_posterior(
        first.posterior["Lambda"].values[..., 0],
        second.posterior["Lambda"].values[..., 0] / (data * units).std().values,
    )
    shift = 2 * data.count().values @ np.log(units)
    assert mp.dic(second)["DIC"] - shift == pytest.approx(mp.dic(first)["DIC"], abs=7 * mp.dic(first)["mcse"])


def test_cells_missing_at_random_leave_the_loadings_unbiased():
    rng = np.random.default_rng(3)
    y = rng.normal(np.outer(rng.standard_normal(4000), [1.0, 1, 1, 1]), 0.6)
    y[y[:, 0] > 0, 1] = np.nan
    loadings = mp.mcmc_factanal(y, std_var=False, **RUN).posterior["Lambda"].values
    assert (abs(loadings.mean(axis=(0, 1)) - 1) < 4 * loadings.std(axis=(0, 1))).all()


def test_item_response_is_ordinal_factor_analysis_with_the_intercept_reversed():
    answers = ITEMS.filter(like="b")
    first = mp.mcmc_irtkd(answers, item_constraints={"b1": [2, "+"], "b2": [1, 0.5], "b3": [1, "-"]}, **RUN)
    second = mp.mcmc_ordfactanal(
        answers, lambda_constraints={"b1": [2, "+"], "b2": [1, -0.5], "b3": [1, "+"]}, L0=0.25, **RUN
    )
    assert (first.posterior["alpha"].sel(item="b2") == 0.5).all()
    assert_same_posterior(-first.posterior["alpha"].values[..., 2:], second.posterior["Lambda"].values[:, :, 2:, 0])


def clusters(loadings, seed):
    """Three items for each of some independent factors."""
    rng = np.random.default_rng(seed)
    return rng.normal(np.repeat(rng.standard_normal((300, len(loadings))) * loadings, 3, axis=1), 0.6)


def test_too_few_factors_take_the_likeliest_cluster_and_not_the_largest():
    rng = np.random.default_rng(0)
    broad = rng.normal(0.55 * rng.standard_normal((300, 1)), 0.6, (300, 7))
    fit = mp.mcmc_factanal(np.c_[broad, clusters([1.6], 1)], **RUN)
    np.testing.assert_array_equal(fit.posterior["Lambda"].values.mean(axis=(0, 1, 3)) > 0.5, np.arange(10) >= 7)


def loadings_of(fit):
    return fit.posterior["Lambda"].values.mean(axis=(0, 1))


def test_two_items_that_all_but_repeat_each_other_are_found_as_a_factor():
    rng = np.random.default_rng(0)
    broad, twins = (rng.normal(rng.standard_normal((300, 1)), sd, (300, count)) for sd, count in ((0.9, 12), (0.01, 2)))
    fit = mp.mcmc_factanal(np.c_[broad, twins], **RUN)
    np.testing.assert_array_equal(abs(loadings_of(fit)[:, 0]) > 0.5, np.arange(14) >= 12)
    firm = mp.mcmc_factanal(np.c_[broad, twins], a0=20, b0=10, **RUN)
    np.testing.assert_array_equal(abs(loadings_of(firm)[:, 0]) > 0.5, np.arange(14) < 12)


def test_gaps_do_not_hide_the_likeliest_cluster():
    y = clusters([0.7, 2.5], 3)
    y[:100, 3] = y[100:200, 4] = y[200:, 5] = np.nan
    np.testing.assert_array_equal(abs(loadings_of(mp.mcmc_factanal(y, **RUN))[:, 0]) > 0.5, np.arange(6) >= 3)


def test_a_fixed_loading_chooses_between_clusters():
    y = pd.DataFrame(clusters([1.3, 1.25], 4), columns=list("abcdef"))
    fit = mp.mcmc_factanal(y, lambda_constraints={"d": [1, 0.9]}, **RUN)
    np.testing.assert_array_equal(abs(loadings_of(fit)[:, 0]) > 0.5, np.arange(6) >= 3)


@pytest.mark.parametrize("odd", ["rare", "seldom asked"])
def test_the_anchor_is_an_item_whose_sign_is_sure(odd):
    """Otherwise the other items' slopes hold both mirror images, and their means are near 0."""
    rng = np.random.default_rng(0)
    ability = rng.standard_normal((300, 1))
    answers = (rng.normal(0.8 * ability, 1, (300, 8)) > 0).astype(float)
    order = answers[:, :6].sum(axis=1).argsort()
    answers[:, 6:] = 0 if odd == "rare" else np.nan
    answers[order[150], 6:] = 1
    answers[order[100], 6:] = 0
    slopes = mp.mcmc_irt1d(answers, **RUN).posterior["beta"].values[..., :6]
    assert (slopes.mean(axis=2) > 0).all()


def test_the_rows_factor_does_not_choose_the_anchor_of_small_groups():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(300), 3)
    between = rng.normal(rng.standard_normal((300, 1)) * [0, 0, 0, 0.4, 0.4, 0.4], 0.1)
    within = rng.normal(rng.standard_normal((900, 1)) * [1, 1, 1, 0.5, 0.5, 0.5], [0.3, 0.3, 0.3, 0.7, 0.7, 0.7])
    fit = mp.mcmc_factanal(pd.DataFrame(within + between[groups]).assign(g=groups), group="g", **RUN | {"mcmc": 500})
    assert (fit.posterior["Lambda_g"].values[:, :, 3:].mean(axis=2) > 0).all()


def test_two_equally_good_choices_of_factor_are_reported():
    y = clusters([0.8], 2)
    with pytest.warns(UserWarning, match="more factors than `Lambda` has"):
        mp.mcmc_factanal(np.c_[y, np.roll(y, 1, axis=0)], **RUN)


def test_by_default_the_number_of_categories_does_not_pull_a_loading():
    """Nobody answers both items, so the data say nothing about the loadings, which must keep their N(0, 4) prior."""
    answers = pd.DataFrame({"a": [0, 1] * 2 + [np.nan] * 8, "b": [np.nan] * 4 + [0, 1, 2, 3] * 2})
    with pytest.warns(UserWarning, match="too few to determine"):
        fit = mp.mcmc_ordfactanal(answers, lambda_constraints={"a": [2, "+"]}, **RUN)
    assert_moments(abs(fit.posterior["Lambda"].values[..., 1]), 2 * np.sqrt(2 / np.pi), 2 * np.sqrt(1 - 2 / np.pi))
