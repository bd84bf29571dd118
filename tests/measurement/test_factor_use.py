"""What the measurement models accept and refuse, and what follows a fit."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

import pymcmcpack as mp
from tests.measurement.test_factor_posteriors import ITEMS

pytestmark = pytest.mark.filterwarnings("ignore::pymcmcpack.ConvergenceWarning")

RUN = {"mcmc": 400, "burnin": 50, "chains": 2, "seed": 1}
X, B = ITEMS.filter(like="x"), ITEMS.filter(like="b")
G = ITEMS.filter(regex="^g|school")


@cache
def fitted(kind):
    if kind == "two-level":
        return mp.mcmc_factanal(G, group="school", store_scores=True, **RUN)
    if kind == "mixed":
        return mp.mcmc_mixfactanal("~ o1 + x1 + o3 + x2", ITEMS, std_mean=False, store_scores=True, **RUN)
    return mp.mcmc_irt1d(B, **RUN)


@pytest.mark.parametrize(
    ("model", "data", "options", "message"),
    [
        ("factanal", X, {"lambda_constraints": {"X1": [1, "+"]}}, "Did you mean 'x1'"),
        ("factanal", X, {"lambda_constraints": {"x1": [0, "+"]}}, "counted from 1"),
        ("factanal", X, {"lambda_constraints": {"x1": "+"}}, r"\[column, value\]"),
        ("factanal", X, {"lambda_constraints": {"x1": [1, "up"]}}, "x1.*or a number"),
        ("factanal", X, {"lambda_constraints": {"x1": [[1, "+"], [1, 0]]}}, "twice"),
        ("factanal", X, {"factors": 5}, "factors=5"),
        ("factanal", X, {"L0": np.ones((2, 2))}, "`L0` must be .* 5 x 1"),
        ("factanal", X, {"L0": -1}, "`L0`.*negative"),
        ("factanal", X, {"b0": 0}, "`b0` must be positive"),
        ("factanal", X[:6], {}, "6 rows are too few.*L0=1"),
        ("factanal", X.assign(x2=3.0), {}, "x2 never varies"),
        ("factanal", X.assign(x2=np.nan), {}, "x2 never varies"),
        ("factanal", X.assign(x2=np.inf), {}, "`x2` is infinite in row 0"),
        ("factanal", X.assign(name="a"), {}, "`name`.*Numbers"),
        ("factanal", X, {"formula": "x1 ~ x2 + x3"}, "only list variables"),
        ("factanal", X, {"group_factors": 1}, "need `group`"),
        ("factanal", G, {"group": "School"}, "Did you mean 'school'"),
        ("factanal", G.assign(school=G["school"] % 4), {"group": "school"}, "4 groups are too few.*group_L0"),
        ("factanal", G.assign(size=G["school"] * 0.1), {"group": "school"}, "size never varies within"),
        ("ordfactanal", B, {"L0": 0}, "no posterior.*`L0`"),
        ("ordfactanal", B.assign(x1=X["x1"]), {}, "`x1` has .* mcmc_mixfactanal"),
        ("ordfactanal", B.assign(b2=list("abcd") * 20), {}, "`b2` is text"),
        ("irt1d", B.replace(0, 9), {}, "`b1` is 9 in row"),
        ("irt1d", B.assign(name="a"), {}, r"set_index\('name'\)"),
        ("irt1d", B, {"theta_constraints": {"Scalia": "+"}}, "names 'Scalia'"),
        ("irt1d", B, {"AB0": 0}, "no posterior.*`AB0`"),
        ("irt1d", B, {"T0": 0}, "`T0`"),
        ("irt1d", B, {"store_item": False, "store_ability": False}, "nothing"),
    ],
)
def test_bad_input_is_named(model, data, options, message):
    with pytest.raises(ValueError, match=message):
        getattr(mp, f"mcmc_{model}")(data=data, **options)


def test_unanimous_items_are_dropped_with_a_warning_or_kept():
    data = B.assign(b4=1)
    with pytest.warns(mp.DataWarning, match="1 of 8 .* b4") as caught:
        assert "b4" not in mp.mcmc_irt1d(data, **RUN).posterior["item"]
    assert [warning.category for warning in caught].count(mp.DataWarning) == 1
    assert mp.mcmc_irt1d(data, drop_constant_items=False, **RUN).posterior["alpha"].sel(item="b4").mean() < -2


def test_repeated_row_labels_are_numbered():
    fit = mp.mcmc_irt1d(B.rename({0: "Smith", 1: "Smith"}), theta_constraints={"Smith (2)": 1.5}, **RUN)
    assert (fit.posterior["theta"].values[..., 1] == 1.5).all()


def test_signs_alone_leave_a_rotation_open():
    with pytest.warns(UserWarning, match="factors 1, 2 from rotating"):
        mp.mcmc_factanal(X, factors=2, lambda_constraints={"x1": [1, "+"]}, **RUN)


def test_the_cores_make_no_difference():
    np.testing.assert_array_equal(*(mp.mcmc_irt1d(B, cores=cores, **RUN).posterior["theta"] for cores in (1, 2)))


@pytest.mark.parametrize("kind", ["two-level", "mixed", "binary"])
def test_predictions_follow_the_data_and_simulations_average_to_them(kind):
    fit = fitted(kind)
    y, mean, simulated = fit.observed_data["y"], mp.predict(fit), mp.predict(fit, kind="response", seed=1)
    assert mean.dims == ("chain", "draw", "row", "item")
    residuals = y - mean.mean(["chain", "draw"])
    assert (abs(residuals.mean("row")) < 0.1 * y.std("row")).all()
    assert (residuals.std("row") < y.std("row")).all()
    noise = (simulated - mean).values.reshape(-1, y.shape[1])
    assert (abs(noise.mean(axis=0)) < 4.5 * noise.std(axis=0) / np.sqrt(len(noise))).all()
    assert mp.predict(fit, draws=20).sizes["draw"] == 10


@pytest.mark.parametrize("kind", ["two-level", "mixed", "binary"])
def test_the_deviance_at_the_mean_of_one_draw_is_that_draws_own(kind):
    assert mp.dic(fitted(kind).sel(chain=[1], draw=[7]))["pD"] == pytest.approx(0, abs=1e-7)


def test_what_needs_scores_says_how_to_keep_them():
    fit = mp.mcmc_ordfactanal(B, **RUN)
    for use in (mp.dic, mp.predict, mp.plot_scores):
        with pytest.raises(ValueError, match="store_scores=True"):
            use(fit)


def test_plots_show_the_posterior_means_in_order():
    fit = fitted("two-level")
    for plot, home, name in (
        (mp.plot_scores, "effects", "phi_school"),
        (mp.plot_loadings, "posterior", "Lambda_school"),
    ):
        (ax,) = plot(fit, group="school").axes
        means = pd.Series(
            fit[home][name].values.mean(axis=(0, 1))[:, 0], fit[home][name][fit[home][name].dims[2]].values
        )
        np.testing.assert_allclose(ax.lines[0].get_ydata(), means.sort_values())
        assert [label.get_text() for label in ax.get_xticklabels()] == list(map(str, means.sort_values().index))
    with pytest.raises(ValueError, match="`factor`"):
        mp.plot_loadings(fit, 2)
    pyplot.close("all")
