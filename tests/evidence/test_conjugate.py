import arviz as az
import numpy as np
import pytest
from scipy import integrate, stats

import pymcmcpack as mp
from tests.support.moments import assert_moments

HEIGHTS = [169.6, 166.8, 157.1, 181.1, 158.4, 165.6, 166.7, 156.5, 168.1, 165.3]


@pytest.mark.parametrize(("prior", "posterior"), [((165, 4), (165.23, 2.222)), ((170, 9), (167.12, 3.214))])
def test_heights(prior, posterior):
    attrs = mp.mc_normal_normal(HEIGHTS, 50, *prior).attrs
    assert (round(attrs["posterior_mean"], 2), round(attrs["posterior_variance"], 3)) == posterior


@pytest.mark.parametrize(
    ("model", "arguments", "name", "prior", "likelihood"),
    [
        (
            mp.mc_normal_normal,
            (HEIGHTS, 50, 170, 9),
            "mu",
            stats.norm(170, 3),
            lambda m: stats.norm.pdf(HEIGHTS, m, 50**0.5),
        ),
        (
            mp.mc_normal_gamma,
            ([1, 3, 6], 2, 3, 4),
            "precision",
            stats.gamma(3, scale=1 / 4),
            lambda p: stats.norm.pdf([1, 3, 6], 2, p**-0.5),
        ),
        (
            mp.mc_poisson_gamma,
            ([2, 0, 5], 2, 3),
            "lambda",
            stats.gamma(2, scale=1 / 3),
            lambda r: stats.poisson.pmf([2, 0, 5], r),
        ),
        (mp.mc_binomial_beta, ([1, 9], 10, 2, 3), "pi", stats.beta(2, 3), lambda p: stats.binom.pmf([1, 9], 10, p)),
    ],
)
def test_against_quadrature(model, arguments, name, prior, likelihood):
    def moment(power):
        return integrate.quad(
            lambda x: x**power * prior.pdf(x) * likelihood(x).prod(), *prior.interval(1 - 1e-12), epsabs=0
        )[0]

    mass, mean, square = moment(0), moment(1), moment(2)
    fit = model(*arguments, seed=1)
    assert_moments(fit.posterior[name], mean / mass, np.sqrt(square / mass - (mean / mass) ** 2))
    assert fit.attrs["log_marginal_likelihood"] == pytest.approx(np.log(mass), abs=1e-6)
    assert mp.dic(fit)["Dthetabar"] == pytest.approx(-2 * np.log(likelihood(mean / mass).prod()))


def test_multinomial(tmp_path):
    fit = mp.mc_multinom_dirichlet({"a": 7, "b": 0, "c": 3}, [1, 2, 3], seed=1)
    exact = stats.dirichlet([8, 2, 6])
    assert_moments(fit.posterior["pi"], exact.mean(), np.sqrt(exact.var()))
    expected = stats.dirichlet_multinomial.logpmf([7, 0, 3], [1, 2, 3], 10)
    fit.to_netcdf(tmp_path / "fit.nc")
    back = az.from_netcdf(tmp_path / "fit.nc")
    assert back.attrs["log_marginal_likelihood"] == pytest.approx(expected)
    assert list(back.posterior["category"].values) == ["a", "b", "c"]


def test_run_arguments():
    first, again = (mp.mc_poisson_gamma([1, 2], 1, 1, mc=50, chains=3, seed=4).posterior["lambda"].values for _ in "12")
    assert first.shape == (3, 50)
    np.testing.assert_array_equal(first, again)
    assert len(np.unique(first)) == 150


@pytest.mark.parametrize(
    ("model", "arguments", "message"),
    [
        (mp.mc_binomial_beta, (11, 10), "can't exceed"),
        (mp.mc_binomial_beta, ([1, 2, 3], [5, 5]), "`n` has 2 entries"),
        (mp.mc_poisson_gamma, ([1.5], 1, 1), "`y` must hold whole counts"),
        (mp.mc_poisson_gamma, ([1], 1, 0), "`beta`"),
        (mp.mc_normal_normal, ([1, np.nan], 1, 0, 1), "`y` holds a missing"),
        (mp.mc_normal_normal, ([], 1, 0, 1), "`y` must be one number or a sequence"),
        (mp.mc_multinom_dirichlet, ([1, 2, 3], [1, 1]), "3 categories"),
        (mp.mc_multinom_dirichlet, ([1, 2], 0), "`alpha0` must be positive"),
    ],
)
def test_bad_input(model, arguments, message):
    with pytest.raises(ValueError, match=message):
        model(*arguments)
