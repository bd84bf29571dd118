"""Models whose posterior has a closed form, so that the draws are exact and independent.

Each fit's attrs hold the posterior's parameters, such as `posterior_mean` or `posterior_shape`, and the exact
`log_marginal_likelihood`.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from pymcmcpack.arrays import Floats
from pymcmcpack.checks import finite_array, number, whole_number
from pymcmcpack.layout import Block
from pymcmcpack.priors import by_label, normal_prior
from pymcmcpack.priors.densities import frozen
from pymcmcpack.results import Contents, Fit, build_fit
from pymcmcpack.results.building import row_dataset
from pymcmcpack.samplers.evidence import Evidence
from pymcmcpack.samplers.run import Run
from pymcmcpack.samplers.storage import require_memory

Distribution = dict[str, Any]


def mc_normal_normal(
    y: Any, sigma2: float, mu0: float, tau20: float, *, mc: int = 1000, chains: int = 4, seed: int | None = None
) -> Fit:
    """The mean of normal data with a known variance, as MCMCpack's MCnormalnormal.

    With ``y ~ N(mu, sigma2)`` and ``mu ~ N(mu0, tau20)``, the posterior is normal with precision
    ``1 / tau20 + n / sigma2``, about the precision-weighted mean of `mu0` and the data's mean.

    Parameters
    ----------
    y : sequence of float
    sigma2 : float
        The variance of one observation.
    mu0, tau20 : float
        The prior mean and variance of `mu`.
    mc, chains, seed : int
        Independent draws a chain, chains, and the seed. By default a fresh seed is drawn and recorded.

    Examples
    --------
    >>> import pymcmcpack as mp
    >>> heights = [169.6, 166.8, 157.1, 181.1, 158.4, 165.6, 166.7, 156.5, 168.1, 165.3]
    >>> fit = mp.mc_normal_normal(heights, sigma2=50, mu0=165, tau20=4, seed=1)
    >>> round(fit.attrs["posterior_mean"], 2), round(fit.attrs["posterior_variance"], 3)
    (165.23, 2.222)
    """
    values, variance = _vector("y", y), number("sigma2", sigma2, above=0)
    prior = {"distribution": "Normal", "mean": number("mu0", mu0), "variance": number("tau20", tau20, above=0)}
    spread = 1 / (1 / tau20 + len(values) / variance)
    posterior = prior | {"mean": mu0 + spread * (values - mu0).sum() / variance, "variance": spread}

    def log_likelihood(mu: Floats) -> Floats:
        squares = len(values) * (values.var() + (mu - values.mean()) ** 2)
        return -0.5 * (squares / variance + len(values) * np.log(2 * np.pi * variance))

    model = {"model": "mc_normal_normal", "arguments": {"sigma2": variance, "mu0": float(mu0), "tau20": float(tau20)}}
    return _fit(model, Block("mu"), prior, posterior, log_likelihood, _observed(y, y=values), mc, chains, seed)


def mc_normal_gamma(
    y: Any, mu: float, alpha: float, beta: float, *, mc: int = 1000, chains: int = 4, seed: int | None = None
) -> Fit:
    """The precision of normal data with a known mean.

    With ``y ~ N(mu, 1 / precision)`` and ``precision ~ Gamma(alpha, rate=beta)``, the posterior is
    ``Gamma(alpha + n / 2, rate=beta + sum((y - mu)**2) / 2)``. `mc`, `chains` and `seed` are as in `mc_normal_normal`.

    Examples
    --------
    >>> import pymcmcpack as mp
    >>> fit = mp.mc_normal_gamma([1.0, 3.0, 6.0, 2.0], mu=3, alpha=1, beta=2, seed=1)
    >>> fit.attrs["posterior_shape"], fit.attrs["posterior_rate"]
    (3.0, 9.0)
    """
    values, prior = _vector("y", y), _gamma(alpha, beta)
    squares = ((values - number("mu", mu)) ** 2).sum()
    posterior = _gamma(alpha + len(values) / 2, beta + squares / 2)

    def log_likelihood(precision: Floats) -> Floats:
        return 0.5 * (len(values) * np.log(precision / (2 * np.pi)) - precision * squares)

    model = {"model": "mc_normal_gamma", "arguments": {"mu": float(mu), "alpha": float(alpha), "beta": float(beta)}}
    return _fit(model, Block("precision"), prior, posterior, log_likelihood, _observed(y, y=values), mc, chains, seed)


def mc_poisson_gamma(
    y: Any, alpha: float, beta: float, *, mc: int = 1000, chains: int = 4, seed: int | None = None
) -> Fit:
    """The rate of Poisson counts, as MCMCpack's MCpoissongamma.

    With ``y ~ Poisson(lambda)`` and ``lambda ~ Gamma(alpha, rate=beta)``, the posterior is
    ``Gamma(alpha + sum(y), rate=beta + n)``. `mc`, `chains` and `seed` are as in `mc_normal_normal`.

    Examples
    --------
    >>> import pymcmcpack as mp
    >>> fit = mp.mc_poisson_gamma([2, 0, 3, 1], alpha=2, beta=1, seed=1)
    >>> round(fit.posterior["lambda"].mean().item(), 1)
    1.6
    """
    counts, prior = _counts("y", y), _gamma(alpha, beta)
    posterior = _gamma(alpha + counts.sum(), beta + len(counts))
    constant = special.gammaln(counts[counts > 1] + 1).sum()

    def log_likelihood(rate: Floats) -> Floats:
        return special.xlogy(counts.sum(), rate) - len(counts) * rate - constant

    model = {"model": "mc_poisson_gamma", "arguments": {"alpha": float(alpha), "beta": float(beta)}}
    return _fit(model, Block("lambda"), prior, posterior, log_likelihood, _observed(y, y=counts), mc, chains, seed)


def mc_binomial_beta(
    y: Any, n: Any, alpha: float = 1, beta: float = 1, *, mc: int = 1000, chains: int = 4, seed: int | None = None
) -> Fit:
    """A binomial probability, as MCMCpack's MCbinomialbeta.

    With ``y ~ Binomial(n, pi)`` and ``pi ~ Beta(alpha, beta)``, the posterior is ``Beta(alpha + y, beta + n - y)``.
    Several counts `y`, each out of `n` or of its own entry of `n`, are pooled. `mc`, `chains` and `seed` are as in
    `mc_normal_normal`.

    Examples
    --------
    >>> import pymcmcpack as mp
    >>> fit = mp.mc_binomial_beta(3, 12, seed=1)
    >>> fit.attrs["posterior_a"], fit.attrs["posterior_b"]
    (4.0, 10.0)
    """
    successes, trials = _counts("y", y), _counts("n", n)
    if len(trials) not in (1, len(successes)):
        raise ValueError(f"`n` has {len(trials)} entries and `y` has {len(successes)}. Give one `n`, or one for each.")
    if ((failures := trials - successes) < 0).any():
        raise ValueError("`y` counts successes, so it can't exceed the number of trials `n`.")
    prior = {"distribution": "Beta", "a": number("alpha", alpha, above=0), "b": number("beta", beta, above=0)}
    posterior = prior | {"a": alpha + successes.sum(), "b": beta + failures.sum()}
    orders = -(np.log1p(trials) + special.betaln(successes + 1, failures + 1)).sum()

    def log_likelihood(pi: Floats) -> Floats:
        return special.xlogy(successes.sum(), pi) + special.xlog1py(failures.sum(), -pi) + orders

    model = {"model": "mc_binomial_beta", "arguments": {"alpha": float(alpha), "beta": float(beta)}}
    observed = _observed(y, y=successes, n=successes + failures)
    return _fit(model, Block("pi"), prior, posterior, log_likelihood, observed, mc, chains, seed)


def mc_multinom_dirichlet(y: Any, alpha0: Any, *, mc: int = 1000, chains: int = 4, seed: int | None = None) -> Fit:
    """The probabilities of several categories, as MCMCpack's MCmultinomdirichlet.

    With counts ``y ~ Multinomial(pi)`` and ``pi ~ Dirichlet(alpha0)``, the posterior is ``Dirichlet(alpha0 + y)``.
    A dict or Series of counts labels the dimension `category`, which otherwise runs from 1. `alpha0` is one number,
    or one for each category. `mc`, `chains` and `seed` are as in `mc_normal_normal`.

    Examples
    --------
    >>> import pymcmcpack as mp
    >>> pi = mp.mc_multinom_dirichlet({"yes": 727, "no": 583, "unsure": 137}, 1, seed=1).posterior["pi"]
    >>> round((pi.sel(category="yes") - pi.sel(category="no")).mean().item(), 2)
    0.1
    """
    y = pd.Series(y) if isinstance(y, Mapping) else y
    counts = _counts("y", y)
    named = isinstance(y, pd.Series) and not isinstance(y.index, pd.RangeIndex)
    labels = y.index if named else pd.RangeIndex(1, len(counts) + 1)
    if len(counts) < 2 or not labels.is_unique:
        raise ValueError("`y` must hold one count for each of two or more categories.")
    weights = by_label("alpha0", alpha0, list(labels), what="categories")
    if (weights <= 0).any():
        raise ValueError("`alpha0` must be positive for every category.")
    prior = {"distribution": "Dirichlet", "alpha": weights.tolist()}
    posterior = prior | {"alpha": (weights + counts).tolist()}
    orders = special.gammaln(counts.sum() + 1) - special.gammaln(counts + 1).sum()

    def log_likelihood(pi: Floats) -> Floats:
        return special.xlogy(counts, pi).sum(axis=-1) + orders

    model = {"model": "mc_multinom_dirichlet", "arguments": {"alpha0": weights.tolist()}}
    observed = row_dataset({"y": counts}, labels)
    return _fit(model, Block("pi", {"category": labels}), prior, posterior, log_likelihood, observed, mc, chains, seed)


def _fit(
    attrs: dict[str, Any],
    block: Block,
    prior: Distribution,
    posterior: Distribution,
    log_likelihood: Callable[[Floats], Floats],
    observed: Any,
    mc: int,
    chains: int,
    seed: int | None,
) -> Fit:
    run = Run(0, whole_number("mc", mc, 1), chains=chains, seed=seed)
    require_memory(24 * run.chains * run.draws * block.size, "These draws", "Lower `mc` or `chains`.")
    before, after = frozen(prior), frozen(posterior)
    draws = np.array([after.rvs(size=run.draws, random_state=run.chain_rng(chain)) for chain in range(run.chains)])
    mean = after.mean()
    at_mean = float(log_likelihood(mean))
    evidence = Evidence(at_mean + before.logpdf(mean) - after.logpdf(mean), 0.0, "exact")  # Bayes' rule, at any point
    attrs = {
        **attrs,
        **run.attrs(),
        "sampler": "exact",
        "response": "y",
        "observations": observed.sizes["row"],
        "priors": {block.name: _recorded(block, prior)},
        **{f"posterior_{name}": value for name, value in posterior.items()},
        "deviance_at_mean": -2 * at_mean,
        **evidence.attrs(),
    }
    with np.errstate(divide="ignore"):
        stats = {"deviance": -2 * log_likelihood(draws)}
    return build_fit(
        Contents([block.holding(draws)], attrs, sample_stats=stats, datasets={"observed_data": observed}), ()
    )


def _recorded(block: Block, prior: Distribution) -> Distribution:
    """A normal prior is described as a regression's is."""
    if prior["distribution"] != "Normal":
        return prior
    return normal_prior(prior["mean"], 1 / prior["variance"], [block.name]).describe()


def _gamma(alpha: Any, beta: Any) -> Distribution:
    return {"distribution": "Gamma", "shape": number("alpha", alpha, above=0), "rate": number("beta", beta, above=0)}


def _vector(name: str, value: Any) -> Floats:
    values = np.atleast_1d(finite_array(name, value))
    if values.ndim > 1 or len(values) == 0:
        raise ValueError(f"`{name}` must be one number or a sequence of them, not an array of shape {values.shape}.")
    return values


def _counts(name: str, value: Any) -> Floats:
    values = _vector(name, value)
    if (bad := (values < 0) | (values != np.floor(values))).any():
        raise ValueError(f"`{name}` must hold whole counts of 0 or more, not {values[bad][0]:g}.")
    return values


def _observed(given: Any, **columns: Floats) -> Any:
    return row_dataset(columns, given.index if isinstance(given, pd.Series) else pd.RangeIndex(len(columns["y"])))
