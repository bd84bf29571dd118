"""Every model function, through all that follows a fit. A new one needs an entry in CASES."""

import json
from collections.abc import Callable
from dataclasses import dataclass

import arviz as az
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

import pymcmcpack as mp
from tests.support.fits import RUN, deviance_of, schools

pytestmark = pytest.mark.filterwarnings("ignore::pymcmcpack.ConvergenceWarning", "ignore:LOO is too hopeful")

DATA = schools()[:96].assign(pick=lambda frame: frame["grade"].map({0: "a", 1: "b", 2: "c", 3: "c"}))
DATA["gappy"] = DATA["t"].where(np.arange(96) % 7 > 0)
RING = {"school": {f"s{n:02}": [f"s{(n + step) % 8:02}" for step in (-1, 1)] for n in range(8)}}
ANSWERS = (DATA[["x", "y", "c", "t"]] > [0, 1, 1, 2]).astype(int)


@dataclass(frozen=True)
class Case:
    """What has a meaning for a model."""

    make: Callable
    regression: bool = True  # prediction, LOO and equations
    items: bool = False  # prediction of each item in the fitted rows
    dic: bool = True
    extends: bool = True
    replays: bool = True  # the fitted rows, given as new rows, are predicted alike
    exact_deviance: bool = True  # `deviance` is that of the draws as reported


def regression(name, formula, **options):
    traits = {key: options.pop(key) for key in ("replays", "exact_deviance", "dic") if key in options}
    return Case(lambda: getattr(mp, name)(formula, DATA, **RUN, **options), **traits)


def measurement(name, *arguments, **options):
    return Case(lambda: getattr(mp, name)(*arguments, **RUN, **options), regression=False, items=True)


def conjugate(name, *arguments):
    return Case(lambda: getattr(mp, name)(*arguments, seed=1), regression=False, extends=False)


def standard_normal(theta):
    return -0.5 * theta @ theta


FUNCTIONS = {"fun": standard_normal, "standard_normal": standard_normal}

# Each key is a function's name, then after a space any variant of it.
CASES = {
    "mc_binomial_beta": conjugate("mc_binomial_beta", 3, 12),
    "mc_multinom_dirichlet": conjugate("mc_multinom_dirichlet", {"yes": 7, "no": 5, "unsure": 2}, 1),
    "mc_normal_gamma": conjugate("mc_normal_gamma", [1.0, 3.0, 6.0], 3, 1, 2),
    "mc_normal_normal": conjugate("mc_normal_normal", [1.0, 3.0, 6.0], 2, 0, 10),
    "mc_poisson_gamma": conjugate("mc_poisson_gamma", [2, 0, 3], 2, 1),
    "mcmc_binary_change": Case(lambda: mp.mcmc_binary_change(DATA["b"], **RUN), replays=False),
    "mcmc_hlogit": regression("mcmc_hlogit", "b ~ x", group="school"),
    "mcmc_hpoisson": regression("mcmc_hpoisson", "c ~ x", group="school", nu=3, delta=1, replays=False),
    "mcmc_hregress": regression("mcmc_hregress", "y ~ x", group="school", random="~ x"),
    "mcmc_factanal": measurement("mcmc_factanal", "~ x + y + log(c + 1)", DATA, store_scores=True),
    "mcmc_factanal two-level": measurement("mcmc_factanal", "~ x + y + c", DATA, group="school", store_scores=True),
    "mcmc_irt1d": measurement("mcmc_irt1d", ANSWERS, theta_constraints={1000: "+"}),
    "mcmc_irtkd": measurement("mcmc_irtkd", ANSWERS, dimensions=2),
    "mcmc_mixfactanal": measurement(
        "mcmc_mixfactanal", "~ x + c + factor(grade)", DATA, std_mean=False, store_scores=True
    ),
    "mcmc_ordfactanal": measurement("mcmc_ordfactanal", ANSWERS.assign(grade=DATA["grade"]), store_scores=True),
    "mcmc_logit": regression("mcmc_logit", "b ~ x + f"),
    "mcmc_logit trials": regression("mcmc_logit", "cbind(c, 20 - c) ~ x"),
    "mcmc_metrop": Case(lambda: mp.mcmc_metrop(standard_normal, [0.0, 1.0], **RUN), regression=False, dic=False),
    "mcmc_mnl": regression("mcmc_mnl", "pick ~ x + choicevar(t, 'cost', 'b')"),
    "mcmc_multilevel": regression("mcmc_multilevel", "y ~ x + (1 + x | school)"),
    "mcmc_multilevel binomial": regression("mcmc_multilevel", "b ~ x + (1 | school) + (1 | other)", family="binomial"),
    "mcmc_multilevel car": regression(
        "mcmc_multilevel", "c ~ x + (1 | car(school))", family="poisson", neighbours=RING
    ),
    "mcmc_multilevel error": regression("mcmc_multilevel", "y ~ me(x, 0.1) + (1 | school)", replays=False),
    "mcmc_multilevel multinomial": regression("mcmc_multilevel", "pick ~ x + (1 | school)", family="multinomial"),
    "mcmc_multilevel multivariate": regression("mcmc_multilevel", "cbind(y, gappy) ~ x + (1 | school)"),
    "mcmc_multilevel variance": regression("mcmc_multilevel", "y ~ x + (1 | school)", variance="~ x"),
    "mcmc_multilevel membership": regression("mcmc_multilevel", "y ~ x + (1 | mm(school, other))"),
    "mcmc_multilevel negbin": regression("mcmc_multilevel", "c ~ x + offset(log(t)) + (1 | school)", family="negbin"),
    "mcmc_multilevel ordinal": regression("mcmc_multilevel", "grade ~ x + (1 | school)", family="ordinal"),
    "mcmc_negbin": regression("mcmc_negbin", "c ~ x + offset(log(t))"),
    "mcmc_negbin_change": regression("mcmc_negbin_change", "c ~ x", replays=False),
    "mcmc_oprobit": regression("mcmc_oprobit", "grade ~ x"),
    "mcmc_poisson": regression("mcmc_poisson", "c ~ x + offset(log(t))"),
    "mcmc_poisson_change": regression("mcmc_poisson_change", "c ~ 1", c0=1, d0=1, replays=False),
    "mcmc_probit": regression("mcmc_probit", "b ~ x"),
    "mcmc_probit_change": regression("mcmc_probit_change", "b ~ x", replays=False),
    "mcmc_quantreg": regression("mcmc_quantreg", "y ~ x", tau=0.7, exact_deviance=False),
    "mcmc_regress": regression("mcmc_regress", "y ~ scale(x) * f"),
    "mcmc_regress_change": regression("mcmc_regress_change", "y ~ x", replays=False),
    "mcmc_tobit": regression("mcmc_tobit", "pmax(y, 0) ~ x"),
}


def test_every_model_function_has_a_case():
    assert {name for name in mp.__all__ if name.startswith(("mc_", "mcmc_"))} == {key.split()[0] for key in CASES}


@pytest.fixture(scope="module", params=CASES)
def fits(request, tmp_path_factory):
    """A case, its fit, and the fit as read from a file."""
    case, path = CASES[request.param], tmp_path_factory.mktemp("contract") / "fit.nc"
    fit = case.make()
    fit.to_netcdf(path)
    return case, fit, az.from_netcdf(path)


def test_summary_and_diagnostics(fits):
    _, fit, loaded = fits
    report = mp.summary(loaded)
    assert report.to_text() == mp.summary(fit).to_text()
    frame = report.to_frame()
    expected = az.summary(loaded, kind="stats", round_to="none").loc[frame.index, "mean"]
    np.testing.assert_allclose(frame["mean"], expected, atol=1e-12)
    assert set(mp.geweke(loaded).dropna().index) == set(frame.index[frame["sd"] > 0])
    assert r"\end{tabular}" in mp.model_table(loaded).to_latex()
    chosen = frame.index[frame["sd"] > 0][[0, -1]]
    assert len(mp.plot_prior_posterior(loaded, chosen).axes) == 2
    pyplot.close("all")


def test_dic(fits):
    case, fit, loaded = fits
    if not case.dic:
        with pytest.raises(ValueError, match="DIC"):
            mp.dic(loaded)
        return
    assert np.isfinite(mp.dic(loaded)).all()
    assert mp.dic(loaded)["pD"] > 0
    assert mp.compare(fit, loaded)["delta"].tolist() == pytest.approx([0, 0], abs=1e-9)


def test_log_likelihood_and_loo(fits):
    case, _, loaded = fits
    if not case.regression:
        with pytest.raises(ValueError, match="needs a regression model"):
            mp.add_log_likelihood(loaded)
        return
    pointwise, recorded = deviance_of(loaded)
    if case.exact_deviance:
        np.testing.assert_allclose(pointwise, recorded, rtol=1e-6)
    found = mp.compare(loaded, loo=True).iloc[0]
    assert found["p_loo"] > 0
    assert found["elpd_loo"] < -pointwise.mean() / 2


def test_prediction(fits, tmp_path):
    case, fit, loaded = fits
    if case.items:
        assert mp.predict(loaded).shape[2:] == loaded.observed_data["y"].shape
        np.testing.assert_allclose(*(mp.predict(each, kind="response", seed=1) for each in (fit, loaded)))
        return
    if not case.regression:
        with pytest.raises(ValueError, match="needs a regression model"):
            mp.predict(loaded)
        return
    for kind in ("link", "mean", "response"):
        own, new = (mp.predict(loaded, rows, kind, seed=1) for rows in (None, DATA))
        assert own.dims[:3] == ("chain", "draw", "row")
        assert np.isfinite(own).all()
        assert new.shape == own.shape
        np.testing.assert_allclose(own, mp.predict(fit, kind=kind, seed=1))
        if case.replays:
            np.testing.assert_allclose(new, own, atol=1e-12)
    checked = mp.add_posterior_predictive(fit.copy(), draws=20, seed=1)
    assert checked.posterior_predictive["y"].dims[2:] == checked.observed_data["y"].dims
    checked.to_netcdf(tmp_path / "checked.nc")
    assert mp.equations(loaded).to_latex() == mp.equations(fit).to_latex()


def test_variances_and_group_effects(fits):
    _, _, loaded = fits
    for term in json.loads(loaded.attrs.get("groups", "[]")):
        shares = mp.vpc(loaded)["mean"]
        assert shares.sum() == pytest.approx((shares.index.get_level_values("level") == "level 1").sum())
        assert (mp.variance_function(loaded, "x")["lower"] > 0).all()
        assert len(mp.group_effects(loaded, term["name"])) == term["levels"] * len(term["columns"])
        assert len(mp.plot_caterpillar(loaded, term["name"]).axes) == len(term["columns"])
        assert mp.plot_group_lines(loaded, "x", term["name"]).axes[0].get_xlabel() == "x"
    pyplot.close("all")


def test_extend(fits):
    case, fit, loaded = fits
    if not case.extends:
        with pytest.raises(ValueError, match="no chain"):
            mp.extend(loaded, mcmc=100)
        return
    longer, from_file = (mp.extend(each, mcmc=100, functions=FUNCTIONS) for each in (fit, loaded))
    assert longer.posterior.sizes["draw"] == fit.posterior.sizes["draw"] + 100
    pd.testing.assert_frame_equal(mp.summary(longer).to_frame(), mp.summary(from_file).to_frame())


@pytest.mark.parametrize(
    "code",
    [
        "open(PATH, 'w')",
        "__import__('pathlib').Path(PATH).touch()",
        "np.save(PATH, x)",
        "x.to_csv(PATH)",
        "x.values.tofile(PATH)",
        "I(eval('open(PATH, \"w\")'))",
    ],
)
def test_a_formula_changed_in_a_file_runs_no_code(code, tmp_path):
    fit, written = mp.mcmc_multilevel("y ~ x + (1 + x | school)", DATA, **RUN), tmp_path / "written"
    written.mkdir()
    formula = "y ~ x + (1 + x | school) + " + code.replace("PATH", json.dumps(str(written / "mark")))
    for name in ("recipe", "arguments"):
        fit.attrs[name] = json.dumps(json.loads(fit.attrs[name]) | {"formula": formula})
    fit.attrs["formula"] = formula
    fit.to_netcdf(tmp_path / "fit.nc")
    loaded = az.from_netcdf(tmp_path / "fit.nc")
    for use in (lambda fit: mp.predict(fit, DATA), mp.dic, mp.variance_function, mp.equations, mp.extend):
        with pytest.raises(ValueError, match=r"."):
            use(loaded)
    assert not list(written.iterdir())
