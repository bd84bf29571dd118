import math

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import pymcmcpack as mp
from pymcmcpack.samplers.black_box.adaptive import WithinBounds, tune_mixture
from pymcmcpack.samplers.black_box.bounds import Unbounded
from pymcmcpack.samplers.black_box.density import UserDensity
from pymcmcpack.samplers.black_box.engine import tune_adaptive
from pymcmcpack.samplers.black_box.patchwork import fit_patchwork
from pymcmcpack.samplers.black_box.survey import climb
from pymcmcpack.samplers.ellipse import Ellipse
from tests.support.joint import assert_invariant
from tests.support.moments import assert_moments

pytestmark = pytest.mark.filterwarnings("error::pymcmcpack.ConvergenceWarning")

YEARS = np.arange(2001.0, 2021.0)[:, None] ** [0, 1, 2]


def standard_normal(theta):
    return -0.5 * theta @ theta


# The log density, a start, and the first parameter's distribution.
DENSITIES = {
    "badly scaled": (lambda t: standard_normal((t - [1e9, 0]) / [1e6, 1e-7]), [0, 0], stats.norm(1e9, 1e6)),
    "distant start": (lambda t: standard_normal((t - 1e3) / 1e-3), [0], stats.norm(1e3, 1e-3)),
    "nearly collinear": (
        lambda t: standard_normal(YEARS @ t),
        [1, 1, 1],
        stats.norm(0, np.linalg.norm(np.linalg.pinv(YEARS)[0])),
    ),
    "a pole": (lambda t: -0.8 * np.log(t[0]) - t[0], [1], stats.gamma(0.2)),
    "two poles": (lambda t: -0.5 * np.log(t[0] * (1 - t[0])), [0.5], stats.beta(0.5, 0.5)),
    "mode on the edge": (lambda t: -t[0] if t[0] >= 0 else -np.inf, [0], stats.expon()),
    "no curvature": (lambda t: 0 if (abs(t - 3) < 1).all() else -np.inf, [3, 3.9], stats.uniform(2, 2)),
    "a kink": (lambda t: -abs(t).sum(), [50, -9], stats.laplace()),
    "skewed": (lambda t: -np.sum(np.log(t) + np.log(t) ** 2 / 8), [1, 1], stats.lognorm(2)),
    "heavy tails": (lambda t: -np.log1p(t[0] ** 2), [5], stats.cauchy()),
    "a simplex": (lambda t: 0.5 * np.log(t).sum() + np.log(1 - t.sum()), [0.2, 0.2], stats.beta(1.5, 3.5)),
    "a saddle": (lambda t: np.log(np.cosh(2 * t[1])) + standard_normal(t), [0, 0], stats.norm()),
    "curved": (lambda t: standard_normal(np.array([t[0], 2 * (t[1] - t[0] ** 2)])), [0, 0], stats.norm()),
}


@pytest.mark.parametrize("name", DENSITIES)
def test_awkward_densities(name):
    density, start, marginal = DENSITIES[name]
    draws = mp.mcmc_metrop(density, start, mcmc=3000, seed=1).posterior["theta"].values[..., 0]
    assert_moments(marginal.cdf(draws), 0.5, 12**-0.5, rounding=0)


def test_the_tuned_kernel_keeps_its_target():
    parts = stats.gamma(2), stats.beta(2, 3, loc=-1, scale=3), stats.weibull_max(1, loc=4), stats.norm()

    def density(t):
        inside = t[0] > 0 and -1 < t[1] < 2 and t[2] < 4
        return np.log(t[0] * (t[1] + 1) * (2 - t[1]) ** 2) - t[0] + t[2] - t[3] ** 2 / 2 if inside else -np.inf

    target = UserDensity(density, "fun")
    kernel = tune_mixture(target, climb(target, np.ones(4)), np.random.default_rng(1))
    scale = next(part.scale for part in kernel.kernels if isinstance(part, WithinBounds))
    np.testing.assert_allclose([scale.lower, scale.upper], [[0, -1, -np.inf, -np.inf], [np.inf, 2, 4, np.inf]])

    def trial(rng):
        point = np.array([part.rvs(random_state=rng) for part in parts])
        return point, kernel.run(rng, {"parameters": point}, 10)["parameters"][-1]

    assert_invariant(trial, 1000)


def test_jumps_alone_keep_a_bounded_target():
    target, marginal = UserDensity(lambda t: np.sum(2 * np.log(t) - t), "fun"), stats.gamma(3)
    kernel = tune_adaptive(target, climb(target, np.ones(2)), np.random.default_rng(1))
    assert isinstance(kernel.jumps, WithinBounds)

    def trial(rng):
        point = marginal.rvs(2, random_state=rng)
        return point, kernel.run(rng, {"parameters": point}, 2)["parameters"][-1]

    assert_invariant(trial, 1000)


@pytest.mark.parametrize("seed", range(4))
def test_the_far_tails_of_a_cauchy_density(seed):
    draws = mp.mcmc_metrop(DENSITIES["heavy tails"][0], [5], seed=seed).posterior["theta"].values[..., 0]
    assert_moments((abs(draws) > 100).astype(float), 2 * stats.cauchy.sf(100), rounding=0)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("logged", [False, True])
def test_a_density_that_is_all_rounding_error_far_out(logged, seed):
    y = np.random.default_rng(0).binomial(30, np.random.default_rng(1).beta(2, 8, 20))

    def by_logs(t):
        a, b = np.exp(t)
        terms = special.gammaln(a + y[:, None]) + special.gammaln(b + 30 - y[:, None]) - special.gammaln(a + b + 30)
        return terms.sum(axis=0) - 20 * special.betaln(a, b) - 2.5 * np.log(a + b) + t[0] + t[1]

    grid = np.reshape(np.meshgrid(*[np.linspace(-3, 12, 400)] * 2), (2, -1))
    fun = by_logs if logged else lambda t: by_logs(np.log(t)) - np.log(t).sum()
    draws = mp.mcmc_metrop(fun, [1, 2], mcmc=5000, seed=seed).posterior["theta"].values
    assert_moments(draws if logged else np.log(draws), grid @ special.softmax(by_logs(grid)))


def test_the_mixture_proposal_draws_from_its_own_density():
    target, rng = UserDensity(DENSITIES["curved"][0], "fun"), np.random.default_rng(1)
    patchwork, effective = fit_patchwork(target, Ellipse(np.zeros(2), np.eye(2)), rng)
    z = patchwork.draw(rng, 8000)
    weights = np.exp(target.evaluate(z)[0] - patchwork.log_density(z))
    assert effective > 0.5
    assert_moments(weights.reshape(4, -1), np.pi, rounding=0)


def test_a_bound_that_moves_is_no_bound():
    target = UserDensity(lambda t: 0.0 if 0 < t[0] < t[1] else -np.inf, "fun")
    scale = Unbounded.found_from(target, np.array([[1.0, 2], [1, 3], [2, 3]]), np.ones(2))
    np.testing.assert_array_equal([scale.lower, scale.upper], [[0, -np.inf], [np.inf, np.inf]])


def test_named_parameters_bounds_and_arguments():
    def density(theta, centre, *, rate):
        return math.log(theta["scale"]) - rate * theta["scale"] + standard_normal(theta["beta"] - centre)

    start, args = {"beta": [0, 0], "scale": 1}, {"centre": [1, 2], "rate": 4}
    fit = mp.mcmc_metrop(density, start, args=args, lower={"scale": 0}, mcmc=2000, seed=1)
    assert_moments(fit.posterior["beta"], [1, 2], [1, 1])
    assert_moments(fit.posterior["scale"], 0.5, 2**0.5 / 4)
    last = {name: fit.posterior[name].values[0, -1] for name in start}
    assert fit.sample_stats["lp"].values[0, -1] == pytest.approx(density(last, **args))


def test_a_plain_density_that_changes_its_argument():
    def density(theta, centre):
        theta -= centre
        return np.exp(-0.5 * theta**2)

    fit = mp.mcmc_metrop(density, 0, args=(3,), logfun=False, mcmc=1000, seed=1)
    assert_moments(fit.posterior["theta"], 3, 1)


@pytest.mark.parametrize(("options", "step"), [({"tune": 1.5}, 1.5), ({"V": 100}, 2), ({"V": [[25]], "tune": 3}, 3)])
def test_the_plain_walk_has_the_steps_asked_for(options, step):
    fit = mp.mcmc_metrop(lambda theta: standard_normal(theta / 5), [1], mcmc=3000, seed=1, **options)
    assert fit.attrs["sampler"] == "random_walk"
    assert_moments(fit.sample_stats["accepted"].astype(float), 2 / np.pi * np.arctan(2 / step))


@pytest.mark.parametrize(
    ("density", "start", "options", "message"),
    [
        (lambda t: np.log(t[0]), [-1], {}, "is nan at `theta_init`"),
        (lambda t: np.log(t[0]), [0], {}, "is -inf at `theta_init`"),
        (lambda t: -(t**2), [0, 0], {}, "2 values; sum"),
        (lambda t: None, [0], {}, "must return one number"),
        (lambda t: -1.0, [0], {"logfun": False}, "logfun=True"),
        (lambda t: -(t["a"] ** 2), {"a": 0, "b": 0}, {}, "doesn't fall off along b"),
        (lambda t: -((t[0] + t[1]) ** 2), [1, 0], {}, "doesn't fall off"),
        (lambda t: t @ t, [1], {}, "not minus it"),
        (standard_normal, [1], {"lower": 2}, "strictly between"),
        (standard_normal, [1], {"lower": [0, 0]}, "`lower` must be one number"),
        (standard_normal, [1], {"tune": 0}, "must be positive"),
        (standard_normal, [1, 1], {"V": [[1, 2], [2, 1]]}, "positive definite"),
        (standard_normal, np.zeros(101), {}, "from 1 to 100"),
        (standard_normal, pd.Series({"draw": 1.0}), {}, "Rename it"),
        ("x", [1], {}, "`fun` must be a function"),
    ],
)
def test_bad_input(density, start, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        mp.mcmc_metrop(density, start, mcmc=100, **options)


def test_a_fault_in_the_function_is_not_hidden():
    with pytest.raises(ValueError, match="`fun` raised this at"):
        mp.mcmc_metrop(lambda t: math.log(t[0]) - t[0], [1], seed=1)


@pytest.mark.parametrize("options", [{}, {"tune": 1.1}])
def test_a_users_normal_prior_is_the_built_in_one(base, options):
    def prior(beta):
        return np.exp(standard_normal(2 * (beta - 1))) * 2 / np.pi

    run = {"mcmc": 3000, "seed": 1, "marginal_likelihood": "Chib95"}
    with pytest.warns(UserWarning, match="integrates to 1"):
        fit = mp.mcmc_logit("b ~ x", base, user_prior_density=prior, logfun=False, **run, **options)
    usual = mp.mcmc_logit("b ~ x", base, b0=1, B0=4, **run | {"mcmc": 50_000})
    beta = usual.posterior["beta"].values
    assert_moments(fit.posterior["beta"], beta.mean(axis=(0, 1)), beta.std(axis=(0, 1)))
    table = mp.bayes_factor(fit, usual).table
    assert table["log_factor_for_best"].max() < 4.5 * np.hypot(*table["mcse"])
    assert abs(mp.dic(fit)["DIC"] - mp.dic(usual)["DIC"]) < 4.5 * mp.dic(fit)["mcse"]


def test_a_users_prior_makes_separated_data_proper(base):
    frame, slopes = base.assign(b=base["x"] > 0), np.linspace(0, 20, 2001)
    fit = mp.mcmc_logit(
        "b ~ 0 + x", frame, user_prior_density=lambda b: 0 if 0 < b[0] < 20 else -np.inf, mcmc=2000, seed=1
    )
    heights = np.exp(special.log_expit(np.outer(slopes, abs(base["x"]))).sum(axis=1))
    assert_moments(fit.posterior["beta"], np.average(slopes, weights=heights))
    with pytest.raises(mp.ImproperPosteriorError, match="along x"):
        mp.mcmc_logit("b ~ 0 + x", frame, user_prior_density=lambda beta: 0.0)
    with pytest.raises(ValueError, match="leave out `b0` and `B0`"):
        mp.mcmc_logit("b ~ x", frame, user_prior_density=standard_normal, B0=1)
