import numpy as np
import pytest
from matplotlib import pyplot
from scipy import stats

import pymcmcpack as mp
from tests.support.fits import AWKWARD, RUN, multilevel, pooled, schools


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def line(ax, label):
    return next(each for each in ax.lines if each.get_label() == label).get_data()


def test_sixway_shows_the_diagnostics():
    fit = mp.mcmc_regress("y ~ x", schools(), mcmc=4000, chains=2, seed=1)
    figure = mp.plot_sixway(fit, "x")
    assert [ax.get_title() for ax in figure.axes][:4] == ["Trace", "Kernel density", "ACF", "PACF"]
    assert f"Nhat = {mp.raftery_lewis(fit).loc['beta[x]', 'N']:,.0f}" in figure.axes[5].texts[0].get_text()
    assert "needs 3,746 draws" in mp.plot_sixway(multilevel(), "sigma2").axes[5].texts[0].get_text()


def test_smoothing_flattens_a_density_that_keeps_its_area():
    draws = multilevel().posterior["sigma2"] ** 0.5
    rough, smooth = (mp.plot_sixway(draws, smoothing=s).axes[1].lines[0].get_data() for s in (0.5, 4))
    assert smooth[1].max() < rough[1].max()
    assert np.trapezoid(smooth[1], smooth[0]) == pytest.approx(1, abs=0.01)


def test_priors_are_the_marginals_in_force():
    precision, scale = [[2.0, 1.0], [1.0, 4.0]], np.array([[2.0, 0.5], [0.5, 1.0]])
    priors = {"school": mp.InverseWishart(9, scale)}
    fit = mp.mcmc_multilevel("y ~ x + (x | school)", schools(), b0=[0, 1], B0=precision, priors=priors, **RUN)
    slope, variance = mp.plot_prior_posterior(fit, ["x", "Omega_school[x, x]"]).axes
    x, height = line(slope, "prior")
    np.testing.assert_allclose(height, stats.norm.pdf(x, 1, np.linalg.inv(precision)[1, 1] ** 0.5))
    x, height = line(variance, "prior")
    simulated = stats.invwishart(9, scale).rvs(20000, random_state=1)[:, 1, 1]
    assert np.trapezoid(height[x < 0.2], x[x < 0.2]) == pytest.approx(np.mean(simulated < 0.2), abs=0.02)


def test_a_conjugate_models_prior():
    x, height = line(mp.plot_prior_posterior(mp.mc_binomial_beta(3, 12, 2, 5, seed=1)).axes[0], "prior")
    np.testing.assert_allclose(height, stats.beta.pdf(x, 2, 5))


def test_caterpillar_is_sorted_and_has_a_zero_line():
    ax = mp.plot_caterpillar(multilevel(), "school", "x").axes[0]
    expected = mp.group_effects(multilevel()).xs("x", level="term")["mean"].sort_values()
    np.testing.assert_allclose(ax.lines[0].get_ydata(), expected)
    assert [label.get_text() for label in ax.get_xticklabels()] == expected.index.tolist()
    assert list(ax.lines[1].get_ydata()) == [0, 0]


def test_group_lines_are_each_groups_predictions():
    fit = multilevel("y ~ x + (1 + x | school)")
    average, chosen = mp.plot_group_lines(fit, highlight=["s03"]).axes[0].lines
    x, height = chosen.get_data()
    shown, own = ~np.isnan(height), schools().query("school == 's03'")["x"]
    expected = mp.predict(fit, {"x": x[shown], "school": "s03"}).mean(["chain", "draw"])
    np.testing.assert_allclose(height[shown], expected)
    assert x[shown][0] <= own.min() <= x[shown][1]
    np.testing.assert_allclose(average.get_ydata(), np.polyval(pooled(fit, "beta").mean(axis=0)[::-1], x))


def test_variance_function_draws_its_table():
    ax = mp.plot_variance_function(multilevel()).axes[0]
    np.testing.assert_allclose(ax.lines[0].get_ydata(), mp.variance_function(multilevel()).loc["school", "mean"])


def test_labels_that_look_like_mathematics_are_drawn_as_text():
    data = schools().assign(school=schools()["school"] + AWKWARD).rename(columns={"x": r"$\x$"})
    fit = mp.mcmc_multilevel(r"y ~ `$\x$` + f + (1 + `$\x$` | school)", data, **RUN)
    figures = [
        mp.plot_sixway(fit, f"f[T.{AWKWARD}]"),
        mp.plot_prior_posterior(fit, "beta"),
        mp.plot_caterpillar(fit),
        mp.plot_group_lines(fit, "f", highlight=["s01" + AWKWARD]),
        mp.plot_variance_function(fit),
    ]
    for figure in figures:
        figure.draw_without_rendering()  # raises on bad mathematics
    assert figures[-1].axes[0].get_xlabel() == r"\$\x\$"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: mp.plot_sixway(fit), "Name one parameter"),
        (lambda fit: mp.plot_sixway(fit, "sigma"), "Did you mean 'sigma2'"),
        (lambda fit: mp.plot_caterpillar(fit, term="z"), "`term`"),
        (lambda fit: mp.plot_caterpillar(fit, ax=pyplot.gca()), "2 panels"),
        (lambda fit: mp.plot_group_lines(fit, highlight=["s99"]), "s99"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call(multilevel())
