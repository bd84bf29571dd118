"""What is particular to each single-level model: its response, its arguments and its variables."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats

import pymcmcpack as mp
from pymcmcpack.samplers import storage
from tests.support.moments import assert_moments, assert_same_posterior

RUN = {"mcmc": 1500, "burnin": 50, "seed": 1}


@pytest.mark.parametrize("model", [mp.mcmc_logit, mp.mcmc_probit])
def test_spellings_of_a_binary_response_agree(model, base):
    expected = model("b ~ f", base, **RUN).posterior["beta"]
    for column, event in ((base["b"] == 1, "True"), (base["b"].map({0: "no", 1: "yes"}), "yes")):
        fit = model("b ~ f", base.assign(b=column), **RUN)
        assert fit.attrs["event"] == event
        np.testing.assert_array_equal(fit.posterior["beta"], expected)
    table = base.groupby("f")["b"].agg(["sum", "size"]).set_axis(["s", "n"], axis=1).reset_index()
    assert_same_posterior(model("cbind(s, n - s) ~ f", table, **RUN).posterior["beta"], expected)
    with pytest.raises(ValueError, match=r"I\(b == 2\)"):
        model("b ~ x", base.assign(b=base["b"] + 1))


def test_latent_residuals_agree_with_the_outcome(base):
    fit = mp.mcmc_probit("b ~ x", base, bayes_resid=True, **RUN)
    eta = fit.posterior["beta"].values @ np.array([np.ones(100), base["x"]])
    residual, side = fit.effects["epsilonstar"].values, 2 * base["b"].to_numpy() - 1
    assert (side * (eta + residual) > 0).all()
    assert stats.kstest((special.ndtr(-side * residual) / special.ndtr(side * eta)).ravel(), "uniform").pvalue > 1e-3
    with pytest.raises(ValueError, match="bayes_resid"):
        mp.mcmc_probit("cbind(b, c) ~ x", base, bayes_resid=True)


def test_frailties_have_their_gamma_conditional():
    quine = mp.load_dataset("quine")
    fit = mp.mcmc_negbin("Days ~ 1", quine, store_frailty=True, **RUN)
    assert "frailty" not in fit.posterior
    alpha, mean = fit.posterior["alpha"].values[..., None], np.exp(fit.posterior["beta"].values)
    uniform = special.gammainc(alpha + quine["Days"].to_numpy(), fit.effects["frailty"].values * (alpha + mean))
    assert stats.kstest(uniform.ravel(), "uniform").pvalue > 1e-3


def test_frailties_are_thinned_to_the_memory_limit(monkeypatch):
    monkeypatch.setattr(storage, "BULKY_BYTES", 2**20)
    with pytest.warns(UserWarning, match="keeps one draw in 7"):
        fit = mp.mcmc_negbin("Days ~ Eth", mp.load_dataset("quine"), store_frailty=True, **RUN)
    assert fit.effects["frailty"].nbytes <= 2**20
    assert fit.effect_moments["frailty"].sel(moment="mean").mean().item() == pytest.approx(1, abs=0.02)


def test_negbin_of_huge_counts_and_of_no_overdispersion(base):
    rng = np.random.default_rng(0)
    base["huge"] = rng.poisson(np.exp(15 + 0.5 * base["x"]) * rng.gamma(5, 0.2, 100))
    alpha = mp.mcmc_negbin("huge ~ x", base, **RUN).posterior["alpha"]
    assert abs(alpha.mean() - 5) < 3 * alpha.std() < 3
    with pytest.warns(mp.DataWarning, match="mcmc_poisson"):
        fit = mp.mcmc_negbin("k ~ x", base.assign(k=rng.binomial(6, 0.5, 100)), **RUN)
    assert fit.posterior["alpha"].median() > 20


def test_ordinal_responses(base):
    base["o"] = np.array([1, 2, 4, 5])[np.digitize(base["x"] + base["e"], [-1, 0, 1])]
    with pytest.warns(mp.DataWarning, match="`o` equal to 3"):
        numbered = mp.mcmc_oprobit("o ~ x", base, **RUN)
    assert list(numbered.posterior["cutpoint"].values) == ["2|4", "4|5"]
    base["word"] = base["o"].map({1: "never", 2: "seldom", 4: "often", 5: "always"})
    with pytest.raises(ValueError, match="ordered categorical"):
        mp.mcmc_oprobit("word ~ x", base)
    base["word"] = pd.Categorical(base["word"], ["never", "seldom", "sometimes", "often", "always"], ordered=True)
    with pytest.warns(mp.DataWarning, match="sometimes"):
        np.testing.assert_array_equal(
            mp.mcmc_oprobit("word ~ x", base, **RUN).posterior["gamma"], numbered.posterior["gamma"]
        )
    binary = mp.mcmc_oprobit("b ~ x", base, **RUN).posterior
    assert_same_posterior(binary["beta"], mp.mcmc_probit("b ~ x", base, **RUN).posterior["beta"])


@pytest.mark.parametrize(
    ("model", "formula", "arguments", "message"),
    [
        (mp.mcmc_oprobit, "b ~ 0 + x", {}, "intercept"),
        (mp.mcmc_oprobit, "b ~ x", {"A0": 1}, "flat prior"),
        (mp.mcmc_mnl, "f ~ x", {"baseline": "B"}, "Did you mean 'b'"),
        (mp.mcmc_mnl, "f ~ x + offset(e)", {}, "offset"),
        (mp.mcmc_mnl, "f ~ choicevar(x, 'cost', 'z')", {}, "'z', which is none of a, b, c, d"),
        (mp.mcmc_mnl, "cbind(b, I(b * 1)) ~ x", {}, "exactly 1 choice"),
        (mp.mcmc_logit, "b ~ choicevar(x, 'cost', '1')", {}, "mcmc_mnl"),
        (mp.mcmc_negbin, "c ~ x", {"g": 0}, "`g`"),
        (mp.mcmc_tobit, "y ~ x", {"below": 100}, "Every value of `y` is censored"),
        (mp.mcmc_tobit, "y ~ x", {"above": -1}, "`below=0` must be less"),
        (mp.mcmc_tobit, "y ~ x", {"below": np.nan}, "`below`"),
        (mp.mcmc_quantreg, "y ~ x", {"tau": 90}, "`tau`"),
        (mp.mcmc_quantreg, "y ~ x", {"scale": 0}, "`scale`"),
        (mp.mcmc_quantreg, "f ~ x", {}, "labels"),
    ],
)
def test_mistakes_are_named(model, formula, arguments, message, base):
    with pytest.raises(ValueError, match=message):
        model(formula, base, **arguments)


def test_tobit_without_limits_is_linear_regression(base):
    tobit, linear = mp.mcmc_tobit("y ~ x", base, below=-np.inf, **RUN), mp.mcmc_regress("y ~ x", base, **RUN)
    for name in ("beta", "sigma2"):
        assert_same_posterior(tobit.posterior[name], linear.posterior[name])


def test_choice_variables_and_unavailable_choices():
    rng = np.random.default_rng(0)
    cost, x = rng.normal(size=(1500, 3)), rng.normal(size=1500)
    barred = np.arange(3) == rng.integers(0, 6, 1500)[:, None]

    def utility(theta):
        return theta[0] * cost + np.insert(theta[1:3] + np.outer(x, theta[3:]), 1, 0, axis=1) - 1e9 * barred

    chosen = (utility(np.array([-1, 0.5, -0.5, 1, 0])) + rng.gumbel(size=(1500, 3))).argmax(axis=1)
    modes = ["walk", "bus", "car"]
    data = pd.DataFrame(np.where(barred, -999, np.eye(3)[chosen]), columns=modes).assign(x=x)
    data[[f"{mode}_cost" for mode in modes]] = cost
    terms = " + ".join(f"choicevar({mode}_cost, 'cost', '{mode}')" for mode in modes)
    fit = mp.mcmc_mnl(f"cbind(walk, bus, car) ~ x + {terms}", data, baseline="bus", **RUN).posterior
    assert fit["beta"].dims[2:] == ("coef", "choice")
    assert list(fit["choice"].values) == ["walk", "car"]
    best = optimize.minimize(lambda t: -special.log_softmax(utility(t), axis=1)[range(1500), chosen].sum(), np.zeros(5))
    found = np.concatenate([fit["beta_choice"], fit["beta"].values.reshape(4, -1, 4)], axis=-1)
    assert_moments(found, best.x, rounding=0.12)  # the mean is this near to the mode


def test_a_choice_never_available_to_a_level_is_refused(base):
    shut = base["f"] == "d"
    codes = np.where(shut, base.index // 4 % 2, base.index % 3)
    data = base.assign(p=(codes == 0) * 1, q=(codes == 1) * 1, r=np.where(shut, -999, codes == 2))
    with pytest.raises(mp.ImproperPosteriorError, match=r"f\[T.d\].r"):
        mp.mcmc_mnl("cbind(p, q, r) ~ f", data)


def test_mnl_prior_runs_over_choices_fastest(base):
    means = np.arange(6) / 10
    fit = mp.mcmc_mnl("f ~ x", base, b0=means, B0=1e10, **RUN)
    np.testing.assert_allclose(fit.posterior["beta"].mean(["chain", "draw"]), means.reshape(2, 3), atol=1e-4)


@pytest.mark.filterwarnings("ignore::pymcmcpack.ConvergenceWarning")
def test_a_short_quantile_fit_extends_to_the_long_one(base):
    short = mp.mcmc_quantreg("y ~ x", base, tau=0.9, mcmc=2, chains=2, seed=1)
    long = mp.mcmc_quantreg("y ~ x", base, tau=0.9, **RUN)
    assert_same_posterior(mp.extend(short, mcmc=1000).posterior["beta"], long.posterior["beta"])
