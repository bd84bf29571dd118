"""Quantile regression."""

import math
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from pymcmcpack.arrays import Floats
from pymcmcpack.checks import number
from pymcmcpack.exceptions import DataWarning, warn
from pymcmcpack.families import (
    AsymmetricLaplace,
)
from pymcmcpack.models.call import Call, model_function
from pymcmcpack.models.designs import response_of
from pymcmcpack.models.regress import residual_variance
from pymcmcpack.models.single_level import Regression
from pymcmcpack.priors import UNIT_FREE, InverseGamma
from pymcmcpack.results import Contents, Fit
from pymcmcpack.results.reading import record
from pymcmcpack.samplers.driver import Draws
from pymcmcpack.samplers.propriety import warn_of_loose_scale
from pymcmcpack.samplers.run import RunOptions
from pymcmcpack.samplers.single_level.sandwich import Sandwich, sandwich
from pymcmcpack.samplers.single_level.target import TargetKernel

_FEWEST_BEYOND = 5


@model_function()
def mcmc_quantreg(
    call: Call,
    formula: str,
    data: Any = None,
    *,
    tau: float = 0.5,
    scale: float | None = None,
    b0: Any = 0,
    B0: Any = 0,
    freq_weights: Any = None,
    beta_start: Any = None,
    tune: Any = None,
    sampler: str = "auto",
    marginal_likelihood: str = "none",
    **run: Unpack[RunOptions],
) -> Fit:
    """Quantile regression, as MCMCpack's MCMCquantreg.

    The `tau` quantile of y is ``x'beta + offset``. The working likelihood of a residual u is the asymmetric Laplace,
    ``tau (1 - tau) / scale * exp(-u (tau - [u < 0]) / scale)``. The priors are ``beta ~ N(b0, inverse(B0))`` and
    ``scale ~ InverseGamma(0.001, 0.001 s)``, where s is the residual sd of least squares.

    Sampling is by independence Metropolis from a multivariate t fitted to the posterior, or by Hamiltonian Monte Carlo
    where a pilot run finds the posterior too far from that shape. Real errors are not Laplace, so the draws of `beta`
    are then stretched about their mean to the sandwich covariance of Yang, Wang and He (2016), whose intervals cover as
    they claim.

    Parameters
    ----------
    {formula}
    tau : float
        The quantile, between 0 and 1.
    scale : float, optional
        Fixes the scale and leaves the draws as they are. `scale=1` is MCMCpack's model, whose intervals depend on
        the units of y.
    {coefficient_prior}
    {freq_weights}
    {engine}
    {marginal_likelihood}
    {run}

    Returns
    -------
    InferenceData or DataTree
        The posterior holds `beta` and, unless it was fixed, `scale`.

    Examples
    --------
    >>> import pymcmcpack as mp
    >>> fit = mp.mcmc_quantreg("mpg ~ wt", mp.load_dataset("mtcars"), tau=0.75, seed=1)
    >>> fit.posterior["beta"].sel(coef="wt").mean().round().item()
    -5.0
    """
    design = call.design(formula, data, freq_weights=freq_weights)
    tau, scale = number("tau", tau, above=0, below=1), None if scale is None else number("scale", scale, above=0)
    family = AsymmetricLaplace.for_response(response_of(design), tau=tau, scale=scale)
    spread = math.sqrt(residual_variance(design, family.encode(response_of(design))[0]))
    priors = [InverseGamma(UNIT_FREE, UNIT_FREE * spread)] * family.extras
    model = Regression(
        design,
        family,
        extra_priors=priors,
        b0=b0,
        B0=B0,
        beta_start=beta_start,
        tune=tune,
        sampler=sampler,
        marginal_likelihood=marginal_likelihood,
    )
    warn_of_loose_scale(model.posterior.likelihood, model.posterior.forms, "give `scale`")
    _warn_of_thin_tail(tau, float(model.posterior.likelihood.weights.sum()))
    if scale is not None:
        return call.fit(model, **run)
    return call.fit(_Calibrated(model, tau, None if call.earlier is None else record(call.earlier, "sandwich")), **run)


def _warn_of_thin_tail(tau: float, rows: float) -> None:
    """The line then rests on the outermost rows, wherever the quantile lies. Milder quantiles cover with few rows."""
    beyond = rows * min(tau, 1 - tau)
    if beyond < _FEWEST_BEYOND and not 0.1 <= tau <= 0.9:
        warn(
            f"Only about {beyond:.2g} of the {rows:.0f} rows should lie beyond the {tau:g} quantile. That is too few "
            "to locate it, and the intervals will often miss it. Choose a `tau` nearer to 0.5.",
            DataWarning,
        )


@dataclass(frozen=True)
class _Calibrated:
    """The deviance stays that of the chain itself, whose mean the correction keeps, so DIC is unaffected."""

    model: Regression
    tau: float
    earlier: dict[str, Any] | None  # the correction of a fit that is being extended

    def kernel(self, rng: np.random.Generator) -> TargetKernel:
        return self.model.kernel(rng)

    def contents(self, kernel: TargetKernel, draws: Draws, rng: np.random.Generator) -> Contents:
        contents = self.model.contents(kernel, draws, rng)
        if self.earlier is None:
            correction = sandwich(self.model.posterior, self.tau, _enough_draws(kernel, draws, rng))
        else:
            correction = Sandwich(**{name: np.array(values) for name, values in self.earlier.items()})
        beta = contents.posterior[0]
        contents.posterior[0] = beta.block.holding(correction(beta.draws))
        contents.attrs["sandwich"] = {name: values.tolist() for name, values in correction._asdict().items()}
        return contents


def _enough_draws(kernel: TargetKernel, draws: Draws, rng: np.random.Generator) -> Floats:
    """A short run can't estimate its own covariance, so the first chain is carried on for that purpose alone."""
    points, wanted = draws["parameters"].reshape(-1, kernel.ellipse.size), max(4000, 200 * kernel.ellipse.size)
    return points if len(points) >= wanted else kernel.run(rng, dict(draws.states[0]), wanted)["parameters"]
