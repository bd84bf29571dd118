"""The `marginal_likelihood` argument: what it asks of the priors, and which estimate it chooses."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from pymcmcpack.arrays import Floats
from pymcmcpack.checks import listing, one_of
from pymcmcpack.exceptions import ConvergenceWarning, warn
from pymcmcpack.priors import NormalPrior
from pymcmcpack.samplers.ellipse import Ellipse
from pymcmcpack.samplers.evidence import Evidence, chib_jeliazkov, importance, laplace
from pymcmcpack.samplers.single_level.target import TargetKernel

METHODS = ("Laplace", "Chib95", "importance")

_LARGEST_IDLE_C0 = 0.01  # up to here, doubling d0 moves the log marginal likelihood by under 0.004
_LARGEST_ERROR = 0.2
_CUTPOINTS = "gamma"  # every ordinal model of a response has the same flat prior on these, so its constant cancels


def evidence_method(value: Any, priors: Mapping[str, Any], methods: tuple[str, ...] = METHODS) -> str | None:
    """The method asked for, if any. `priors` are by variable, and must then all be proper."""
    if value is None or one_of("marginal_likelihood", value, ("none", *methods)) == "none":
        return None
    for name, prior in priors.items():
        if isinstance(prior, NormalPrior):
            if not prior.is_proper:
                raise ValueError(
                    f"`marginal_likelihood` needs a proper prior, but `B0` is flat for {listing(prior.flat_labels)}. "
                    "Give each coefficient a precision, 1 / sd**2, that you believe: a Bayes factor depends on it."
                )
        elif name != _CUTPOINTS and math.isnan(prior.form().log_constant):
            raise ValueError(f"`marginal_likelihood` needs a proper prior, but that of `{name}` is flat. Give it one.")
    return str(value)


def require_fixed_variance_prior(method: Any, c0: Any, d0: Any = None, sigma_mu: Any = None, **_: Any) -> None:
    """The default `d0` follows each model's own residuals, which is harmless only while `c0` gives it no weight."""
    if method not in (None, "none") and d0 is None and sigma_mu is None and c0 > _LARGEST_IDLE_C0:
        raise ValueError(
            f"With `c0={c0}`, `marginal_likelihood` needs `d0` too. Its default is taken from the residuals, so each "
            "model would get a prior fitted to the data. Give d0 = c0 times a guess at sigma2."
        )


def log_prior_constant(prior: NormalPrior, forms: Floats) -> float:
    """What the engine's log prior leaves out."""
    return prior.log_constant + float(np.nansum(forms[:, -1]))


def flat_attrs(priors: Mapping[str, Any]) -> dict[str, str]:
    """Marks a marginal likelihood that holds an arbitrary constant, for `bayes_factor` to check that it cancels."""
    return {"marginal_likelihood_flat": _CUTPOINTS} if _CUTPOINTS in priors else {}


def estimate_evidence(
    method: str, kernel: TargetKernel, mode: Ellipse, draws: Floats, rng: np.random.Generator
) -> Evidence:
    """The integral of the kernel's target, from its draws (chain, draw, parameter)."""
    if method == "Laplace":
        return laplace(kernel.target, mode)
    found = (importance if method == "importance" else chib_jeliazkov)(kernel.target, kernel.ellipse, draws, rng)
    return warn_if_rough(found)


def warn_if_rough(found: Evidence) -> Evidence:
    if not found.mcse < _LARGEST_ERROR:
        advice = "Use marginal_likelihood='Chib95'" if found.method == "importance" else "Raise `mcmc`"
        warn(f"The log marginal likelihood has a Monte Carlo error of {found.mcse:.2g}. {advice}.", ConvergenceWarning)
    return found
