import numpy as np
import pytest
from scipy import integrate, special, stats

import pymcmcpack as mp
from pymcmcpack.samplers.evidence import log_mean

BIRTHWT = {"b0": [2700, 0, -300, -300], "B0": [1e-6, 0.01, 1.6e-5, 1.6e-5], "c0": 10, "d0": 4.5e6}


def evidence(fit):
    return fit.attrs["log_marginal_likelihood"], fit.attrs["log_marginal_likelihood_mcse"]


def normal_evidence(X, y, b0, B0, c0, d0):
    """By the textbook formula, on a grid of log sigma2."""
    log_variance = np.linspace(-6, 14, 40001)
    variance = np.exp(log_variance)
    left, values, _ = np.linalg.svd(X / np.sqrt(B0), full_matrices=True)
    spread = np.r_[values**2, np.zeros(len(y) - len(values))] + variance[:, None]
    heights = stats.norm.logpdf((y - X @ b0) @ left, 0, np.sqrt(spread)).sum(axis=1)
    heights += stats.invgamma.logpdf(variance, c0 / 2, scale=d0 / 2) + log_variance
    return special.logsumexp(heights) + np.log(log_variance[1] - log_variance[0])


@pytest.mark.parametrize(
    ("b0", "B0"),
    [([0, 0], [1, 1]), ([0, 0], [1e-8, 1e-8]), ([3e9, -1e9], [1e-19, 1e-17]), ([30, 2], [4, 1]), ([1, 2], [1e9, 1e-3])],
)
def test_linear_regression_is_exact(base, b0, B0):
    frame = base[:30].assign(x=base["x"] + 3)
    X = mp.model_matrix("y ~ x", frame).to_numpy()
    expected = normal_evidence(X, frame["y"].to_numpy(), np.array(b0), np.array(B0), 4, 3)
    fit = mp.mcmc_regress("y ~ x", frame, b0=b0, B0=B0, c0=4, d0=3, mcmc=500, seed=1, marginal_likelihood="Chib95")
    assert evidence(fit) == (pytest.approx(expected, abs=1e-4), 0)


def test_laplace_for_linear_regression_converges():
    births = mp.load_dataset("birthwt")
    laplace, exact = (
        evidence(mp.mcmc_regress("bwt ~ age + smoke + ht", births, **BIRTHWT, mcmc=500, marginal_likelihood=method))[0]
        for method in ("Laplace", "Chib95")
    )
    assert 1e-3 < abs(laplace - exact) < 0.05


@pytest.mark.parametrize("B0", [1.0, 1e-8])
@pytest.mark.parametrize("method", ["Laplace", "Chib95", "importance"])
@pytest.mark.parametrize("options", [{}, {"sampler": "hmc"}, {"tune": 2.0}], ids=["auto", "hmc", "walk"])
def test_poisson_agrees_with_quadrature(dobson, B0, method, options):
    def joint(beta):
        return stats.poisson.logpmf(dobson["counts"], np.exp(beta)).sum() + stats.norm.logpdf(beta, 0, B0**-0.5)

    expected = np.log(integrate.quad(lambda beta: np.exp(joint(beta) - joint(2.8)), 2, 4)[0]) + joint(2.8)
    fit = mp.mcmc_poisson("counts ~ 1", dobson, B0=B0, mcmc=2000, seed=1, marginal_likelihood=method, **options)
    found, error = evidence(fit)
    assert fit.attrs["marginal_likelihood_method"] == method
    assert error < 0.01
    assert abs(found - expected) < 4.5 * error + 0.002 * (method == "Laplace")


@pytest.mark.parametrize("method", ["Chib95", "importance"])
def test_negative_binomial_includes_the_constant_of_its_prior(base, method):
    y = base["c"].to_numpy()[:25]
    beta, log_alpha = np.meshgrid(np.linspace(-0.5, 2.5, 200), np.linspace(-3, 11, 200))
    alpha = np.exp(log_alpha)
    heights = stats.nbinom.logpmf(y[:, None, None], alpha, alpha / (alpha + np.exp(beta))).sum(axis=0)
    heights += stats.norm.logpdf(beta) + stats.betaprime.logpdf(alpha, 2, 2, scale=10) + log_alpha
    expected = special.logsumexp(heights) + np.log(3 / 199 * 14 / 199)
    found, error = evidence(mp.mcmc_negbin("c ~ 1", base[:25], B0=1, mcmc=2000, seed=1, marginal_likelihood=method))
    assert abs(found - expected) < 4.5 * error < 0.05


def test_negative_binomial_on_quine():
    options = {"B0": 1, "mcmc": 2000, "seed": 1, "marginal_likelihood": "Chib95"}
    found, error = evidence(mp.mcmc_negbin("Days ~ Eth + Sex + Age", mp.load_dataset("quine"), **options))
    assert abs(found + 567.6) < 0.05 + 4.5 * error


def test_uncensored_tobit_is_linear_regression(base):
    prior = {"B0": 0.1, "c0": 3, "d0": 2, "mcmc": 2000, "seed": 1, "marginal_likelihood": "importance"}
    fits = mp.mcmc_tobit("y ~ x", base, below=-np.inf, **prior), mp.mcmc_regress("y ~ x", base, **prior)
    assert abs(mp.bayes_factor(*fits).log_matrix.iloc[0, 1]) < 4.5 * evidence(fits[0])[1]


@pytest.mark.parametrize("method", ["Chib95", "importance"])
def test_the_stated_error_is_the_real_one(dobson, method):
    options = {"B0": 0.1, "mcmc": 500, "burnin": 50, "marginal_likelihood": method}
    fits = [mp.mcmc_poisson("counts ~ outcome + treatment", dobson, seed=seed, **options) for seed in range(30)]
    found, errors = np.array([evidence(fit) for fit in fits]).T
    assert abs(np.log(found.std(ddof=1) / errors.mean())) < 4.5 / np.sqrt(2 * 29)


@pytest.mark.parametrize("model", [mp.mcmc_regress, mp.mcmc_poisson, mp.mcmc_negbin])
def test_an_improper_prior_is_refused_before_sampling(base, model):
    with pytest.raises(ValueError, match="proper prior, but `B0` is flat for x"):
        model("c ~ x", base, B0=[1, 0], marginal_likelihood="Chib95", mcmc=10**12)


def test_a_weighty_c0_needs_its_own_d0(base):
    for model in (mp.mcmc_regress, mp.mcmc_tobit):
        with pytest.raises(ValueError, match="needs `d0` too"):
            model("y ~ x", base, B0=1, c0=5, marginal_likelihood="Laplace")


def test_the_default_d0_does_not_sway_a_bayes_factor(base):
    def log_factor(**prior):
        fits = [mp.mcmc_regress(f, base, B0=1, marginal_likelihood="Chib95", **prior) for f in ("y ~ x", "y ~ 1")]
        return mp.bayes_factor(fits).log_matrix.iloc[0, 1]

    assert log_factor() == pytest.approx(log_factor(d0=0.001), abs=0.005)


def test_a_misspelt_method(base):
    with pytest.raises(ValueError, match="Did you mean 'Laplace'"):
        mp.mcmc_poisson("c ~ x", base, B0=1, marginal_likelihood="laplace")


def test_log_mean_allows_for_autocorrelation():
    values = np.random.default_rng(1).normal(-1e4, 0.1, (4, 100))
    assert log_mean(np.repeat(values, 20, axis=1)) == pytest.approx(log_mean(values))
