import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import pymcmcpack as mp
from pymcmcpack.samplers import storage
from tests.support.fits import RUN, deviance_of, multilevel, pooled, schools


def flat(prediction):
    return prediction.values.reshape(-1, *prediction.shape[2:])


def test_a_known_group_gets_its_own_line():
    fit, new = multilevel(), pd.DataFrame({"x": [2.0], "f": "_base", "school": "s03"}, index=["pupil"])
    beta, u = pooled(fit, "beta"), pooled(fit, "u_school", "effects")[:, 3]
    found = mp.predict(fit, new)
    assert found.dims == ("chain", "draw", "row")
    assert found["row"].values.tolist() == ["pupil"]
    np.testing.assert_allclose(flat(found)[:, 0], (beta[:, :2] + u) @ [1, 2])
    np.testing.assert_allclose(flat(mp.predict(fit, new[["x", "f"]], groups="average"))[:, 0], beta[:, :2] @ [1, 2])


def test_the_fitted_rows_as_new_rows_give_the_same():
    formula = "c ~ scale(x) + poly(t, 2) + f + offset(log(t)) + (1 | region / school)"
    fit, rows = multilevel(formula, family="poisson"), schools().iloc[[200, 5, 77]]
    np.testing.assert_allclose(mp.predict(fit, rows), mp.predict(fit).sel(row=rows.index.to_numpy()))


@pytest.mark.parametrize(("ids", "groups"), [(["zz", "zz", "yy"], "known"), (["s01", "s01", "s02"], "new")])
def test_a_new_group_is_drawn_from_omega_once_for_all_its_rows(ids, groups):
    fit, new = multilevel(), {"x": [0.0, 1.0, 0.0], "f": "_base", "school": ids}
    shift = flat(mp.predict(fit, new, groups=groups, seed=1) - mp.predict(fit, new, groups="average"))
    effects = np.c_[shift[:, 0], shift[:, 1] - shift[:, 0]]
    standard = np.linalg.solve(np.linalg.cholesky(pooled(fit, "Omega_school")), effects[..., None])
    assert stats.kstest(standard.ravel(), "norm").pvalue > 0.001
    assert abs(np.corrcoef(shift[:, 0], shift[:, 2])[0, 1]) < 4 / np.sqrt(len(shift))


def test_each_group_can_be_treated_in_its_own_way():
    fit = multilevel("y ~ 1 + (1 | school) + (1 | other)")
    found = mp.predict(fit, {"other": ["s04"]}, groups={"school": "average"})
    np.testing.assert_allclose(flat(found), pooled(fit, "beta") + pooled(fit, "u_other", "effects")[:, 4])


def test_a_seed_repeats_and_responses_have_the_familys_spread():
    fit = multilevel()
    first, again, other = (mp.predict(fit, kind="response", seed=seed) for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)
    standard = flat(first - mp.predict(fit)) / np.sqrt(pooled(fit, "sigma2"))[:, None]
    assert stats.kstest(standard.ravel(), "norm").pvalue > 0.001


def test_a_new_offset_scales_the_mean():
    fit = mp.mcmc_poisson("c ~ x + offset(log(t))", schools(), **RUN)
    mean, link = (flat(mp.predict(fit, {"x": 0.5, "t": [1, 10]}, kind)) for kind in ("mean", "link"))
    np.testing.assert_allclose(mean[:, 1], 10 * mean[:, 0])
    np.testing.assert_allclose(np.log(mean), link)


def test_counts_of_successes_need_the_trials():
    fit = mp.mcmc_logit("cbind(c, n - c) ~ x", schools().assign(n=30), **RUN)
    chance = mp.predict(fit, {"x": [0]}).mean().item()
    counts = mp.predict(fit, {"x": [0], "c": 0, "n": 1000}, "response", seed=1)
    assert counts.mean().item() == pytest.approx(1000 * chance, abs=4 * np.sqrt(1000 * chance / counts.size))
    with pytest.raises(ValueError, match="number of trials"):
        mp.predict(fit, {"x": [0]}, "response")


def test_categories_have_a_probability_each():
    fit = mp.mcmc_oprobit("grade ~ x", schools(), **RUN)
    chances = mp.predict(fit, {"x": [0]})
    assert chances["outcome"].values.tolist() == ["0", "1", "2", "3"]
    np.testing.assert_allclose(chances.sum("outcome"), 1)
    np.testing.assert_allclose(flat(chances)[:, 0, 0], special.ndtr(-pooled(fit, "beta")[:, 0]))
    assert mp.predict(fit, {"x": [0]}, "response").attrs["labels"] == ["0", "1", "2", "3"]


def test_fewer_draws_keep_their_labels():
    few = mp.predict(multilevel(), draws=20)
    assert few.shape == (2, 10, 240)
    np.testing.assert_allclose(few, mp.predict(multilevel()).sel(draw=few["draw"]))


def test_thinned_effects_use_the_draws_that_have_them(monkeypatch):
    whole = multilevel()
    monkeypatch.setattr(storage, "BULKY_BYTES", 50_000)
    with pytest.warns(UserWarning, match="keeps one draw in"):
        fit = multilevel.__wrapped__()
    found = mp.predict(fit)
    assert found.sizes["draw"] == fit.effects.sizes["draw"] < 500
    np.testing.assert_allclose(found, mp.predict(whole).sel(draw=found["draw"]))
    np.testing.assert_allclose(mp.dic(fit), mp.dic(whole))
    np.testing.assert_allclose(*deviance_of(fit))
    np.testing.assert_allclose(mp.group_effects(fit)["mean"], mp.group_effects(whole)["mean"], atol=1e-9)
    assert mp.predict(fit, groups="average").sizes["draw"] == 500


def test_first_differences_of_rows_and_of_changes():
    fit = mp.mcmc_logit("b ~ x + f", schools(), **RUN)
    low, high = schools().assign(x=0), schools().assign(x=1)
    expected = mp.predict(fit, high) - mp.predict(fit, low)
    np.testing.assert_allclose(mp.first_differences(fit, low, high), expected)
    np.testing.assert_allclose(mp.first_differences(fit, {"x": 0}, {"x": 1}, average=True), expected.mean("row"))
    one_baseline = mp.first_differences(fit, low[:1], high[:3], "link")
    np.testing.assert_allclose(flat(one_baseline)[:, 0], pooled(fit, "beta")[:, 1])
    assert one_baseline["row"].values.tolist() == [1000, 1001, 1002]


def test_a_new_group_is_the_same_in_both_scenarios():
    fit = multilevel("y ~ x + (1 | school)")
    found = mp.first_differences(fit, {"x": [0]}, {"x": [1]}, groups="new")
    np.testing.assert_allclose(flat(found)[:, 0], pooled(fit, "beta")[:, 1])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"newdata": {"x": [0], "f": "unheard", "school": "s01"}}, "never saw the level.*unheard"),
        ({"newdata": {"x": [0], "f": "_base"}}, 'lack school.*groups="average"'),
        ({"newdata": {"x": [np.nan], "f": "_base", "school": "s01"}}, "missing"),
        ({"newdata": schools()[:0]}, "no rows"),
        ({"kind": "means"}, "Did you mean 'mean'"),
        ({"groups": {"schol": "new"}}, "groups are school"),
        ({"draws": 1}, "at least 2"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        mp.predict(multilevel(), **arguments)


def test_an_output_too_large_for_memory_is_refused():
    fit = mp.mcmc_regress("y ~ x", schools(), mcmc=100_000, seed=1)
    with pytest.raises(ValueError, match=r"GiB.*draws=1000"):
        mp.predict(fit, {"x": np.zeros(2_000_000)})
