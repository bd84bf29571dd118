"""Linear regression."""

from typing import Any, Unpack

import numpy as np

from pymcmcpack.arrays import Floats
from pymcmcpack.checks import one_of
from pymcmcpack.exceptions import DataWarning, ImproperPosteriorError, warn
from pymcmcpack.families import Normal
from pymcmcpack.formula import Design
from pymcmcpack.models.call import Call, model_function
from pymcmcpack.models.designs import (
    design_attrs,
    design_datasets,
    likelihood_of,
    require_single_level,
    response_of,
)
from pymcmcpack.models.evidence import evidence_method, require_fixed_variance_prior
from pymcmcpack.priors import UNIT_FREE, by_label, normal_prior, residual_variance_prior
from pymcmcpack.results import Contents, Fit
from pymcmcpack.samplers.driver import Draws
from pymcmcpack.samplers.kernel import Kernel
from pymcmcpack.samplers.least_squares import LeastSquares
from pymcmcpack.samplers.normal_regression import Exact, Gibbs, RotatedRegression
from pymcmcpack.samplers.propriety import require_full_rank
from pymcmcpack.samplers.run import RunOptions


@model_function()
def mcmc_regress(
    call: Call,
    formula: str,
    data: Any = None,
    *,
    b0: Any = 0,
    B0: Any = 0,
    c0: float = UNIT_FREE,
    d0: float | None = None,
    sigma_mu: float | None = None,
    sigma_var: float | None = None,
    freq_weights: Any = None,
    beta_start: Any = None,
    sampler: str = "auto",
    marginal_likelihood: str = "none",
    **run: Unpack[RunOptions],
) -> Fit:
    """Linear regression, as MCMCpack's MCMCregress.

    The model is ``y ~ N(x'beta + offset, sigma2)``, with independent priors ``beta ~ N(b0, inverse(B0))`` and
    ``sigma2 ~ InverseGamma(c0 / 2, d0 / 2)``. By default the draws are independent: sigma2 comes from its marginal
    posterior and beta from its normal conditional.

    Parameters
    ----------
    {formula}
    {coefficient_prior}
    {variance_prior}
    sigma_mu, sigma_var : float, optional
        The prior mean and variance of sigma2, which together replace `c0` and `d0`.
    {freq_weights}
    beta_start : float, sequence or dict, optional
        Where the Gibbs sampler's chains start. By default they are dispersed.
    sampler : {"auto", "exact", "gibbs"}
        "gibbs" is the textbook two-block sampler, whose burn-in shows with `burnin=0` and a distant `beta_start`.
        "auto" is "gibbs" if `beta_start` is given, and otherwise "exact".
    marginal_likelihood : {"none", "Laplace", "Chib95", "importance"}
        Puts the log of p(y) in the attrs, for `bayes_factor`; it needs a proper `B0`. The last two both give the
        exact value, by quadrature.
    {run}

    Returns
    -------
    InferenceData or DataTree
        The posterior holds `beta` and `sigma2`.

    Examples
    --------
    >>> import pymcmcpack as mp
    >>> fit = mp.mcmc_regress("normexam ~ standLRT", mp.load_dataset("exam"), seed=1)
    >>> round(fit.posterior["sigma2"].mean().item(), 2)
    0.65
    """
    design = call.design(formula, data, freq_weights=freq_weights)
    variance = {"c0": c0, "d0": d0, "sigma_mu": sigma_mu, "sigma_var": sigma_var}
    return call.fit(LinearRegression(design, b0, B0, variance, beta_start, sampler, marginal_likelihood), **run)


class LinearRegression:
    def __init__(
        self,
        design: Design,
        b0: Any,
        B0: Any,
        variance: dict[str, Any],
        beta_start: Any = None,
        sampler: str = "auto",
        marginal_likelihood: str = "none",
    ) -> None:
        """`variance` holds the arguments of `residual_variance_prior`."""
        require_single_level(design)
        self.design, self.family = design, Normal.for_response(response_of(design))
        self.sampler = one_of("sampler", sampler, ("auto", Exact.name, Gibbs.name))
        likelihood = likelihood_of(design, self.family)
        self.predictor, y = likelihood.predictor, likelihood.y[0] - likelihood.predictor.offset[0]
        self.start = None if beta_start is None else by_label("beta_start", beta_start, design.X.columns, np.nan)
        if self.start is not None and sampler == Exact.name:
            raise ValueError("Exact draws have no start. Leave out `beta_start`, or choose sampler='gibbs'.")
        prior = normal_prior(b0, B0, design.X.columns)
        data = LeastSquares.of(design.X.values, y, design.weights)
        require_full_rank(data.triangle, prior, len(y))
        typical = typical_variance(design, data, y)
        variance_prior = residual_variance_prior(typical, **variance)
        if data.observations - prior.flat.shape[1] + 2 * variance_prior.shape < 0.5:
            raise ImproperPosteriorError(
                f"{len(y)} rows leave nothing from which to estimate sigma2 beside {prior.flat.shape[1]} coefficients. "
                "Drop predictors, or give a proper prior with `B0`, or an informative one with `c0` and `d0`."
            )
        self.priors = {"beta": prior, "sigma2": variance_prior}
        self.evidence_method = evidence_method(marginal_likelihood, self.priors)
        require_fixed_variance_prior(self.evidence_method, **variance)
        self.rotated = RotatedRegression(data, prior, variance_prior, np.sqrt(typical))

    def kernel(self, rng: np.random.Generator) -> Kernel:
        if self.sampler == Gibbs.name or (self.sampler == "auto" and self.start is not None):
            return Gibbs(self.rotated, self.start)
        return Exact(self.rotated)

    def contents(self, kernel: Kernel, draws: Draws, rng: np.random.Generator) -> Contents:
        blocks = (*self.predictor.blocks, *self.family.extra_blocks)
        return Contents(
            posterior=[block.holding(draws[block.name]) for block in blocks],
            attrs=design_attrs(self.design, self.family, self.priors) | self._evidence(),
            sample_stats={"deviance": draws["deviance"]},
            datasets=design_datasets(self.design, self.family),
        )

    def _evidence(self) -> dict[str, Any]:
        if self.evidence_method is None:
            return {}
        model = self.rotated
        return (model.laplace_evidence() if self.evidence_method == "Laplace" else model.evidence()).attrs()


def typical_variance(design: Design, data: LeastSquares, y: Floats) -> float:
    """The s2 that makes default priors unit-free: the residual variance, or that of y where the fit is exact."""
    if (variance := data.residual_variance()) is not None:
        return variance
    if data.observations > len(data.fitted):
        warn(
            f"The predictors give `{response_of(design).name}` exactly, so sigma2 comes from its prior alone. "
            "Check that none of them is computed from the response.",
            DataWarning,
        )
    return float(y.var() or y[0] ** 2 or 1.0)


def residual_variance(design: Design, y: Floats) -> float:
    """`typical_variance` for a model that has no other use for least squares."""
    y = y if design.offset is None else y - design.offset
    return typical_variance(design, LeastSquares.of(design.X.values, y, design.weights), y)
