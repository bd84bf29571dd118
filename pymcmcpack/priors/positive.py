"""Priors on variances, covariance matrices and other positive parameters."""

import math
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from pymcmcpack.checks import finite_array, number
from pymcmcpack.elementary import exp, logistic, softplus
from pymcmcpack.jit import inline

UNIT_FREE = 0.001  # MCMCpack's and MLwiN's diffuse constant, which we apply to a standardised response


class LogScaleForm(NamedTuple):
    """The density of log x as x^power exp(-rate / x) (1 + x / knee)^-tail, which covers every scalar prior."""

    power: float = 0.0
    rate: float = 0.0
    tail: float = 0.0
    log_knee: float = 0.0
    log_constant: float = math.nan  # for an improper prior


@inline
def log_scale_density(form: Any, log_x: Any) -> Any:
    return form[0] * log_x - form[1] * exp(-log_x) - form[2] * softplus(log_x - form[3])


@inline
def log_scale_slope(form: Any, log_x: Any) -> Any:
    return form[0] + form[1] * exp(-log_x) - form[2] * logistic(log_x - form[3])


@dataclass(frozen=True)
class PositivePrior:
    def form(self) -> LogScaleForm:
        raise NotImplementedError

    def describe(self) -> dict[str, Any]:
        return {"distribution": type(self).__name__, **asdict(self)}

    def _check_positive(self, *fields: str) -> None:
        for name in fields:
            checked = number(f"{type(self).__name__}({name})", getattr(self, name), above=0)
            object.__setattr__(self, name, checked)


@dataclass(frozen=True)
class InverseGamma(PositivePrior):
    """A variance whose inverse is Gamma(shape, rate=scale), as `scipy.stats.invgamma(shape, scale=scale)`.

    `InverseGamma(0.001, 0.001)` is MLwiN's default. Given to a group with slopes, it applies to each variance
    that has no covariances.
    """

    shape: float
    scale: float

    def __post_init__(self) -> None:
        self._check_positive("shape", "scale")

    def form(self) -> LogScaleForm:
        constant = self.shape * math.log(self.scale) - math.lgamma(self.shape)
        return LogScaleForm(power=-self.shape, rate=self.scale, log_constant=constant)


@dataclass(frozen=True)
class InverseWishart(PositivePrior):
    """A covariance matrix, as `scipy.stats.invwishart(df, scale)`.

    MLwiN's "guess with sample size n" is `InverseWishart(n, n * guess)`. The scale is a matrix, its diagonal, or
    a multiple of the identity.
    """

    df: float
    scale: Any

    def __post_init__(self) -> None:
        self._check_positive("df")
        object.__setattr__(self, "scale", finite_array("InverseWishart(scale)", self.scale).tolist())


@dataclass(frozen=True)
class UniformVariance(PositivePrior):
    """A flat prior on a variance, or on the elements of a covariance matrix. It is improper."""

    def form(self) -> LogScaleForm:
        return LogScaleForm(power=1.0)


@dataclass(frozen=True)
class HalfT(PositivePrior):
    """A half-t prior on each standard deviation; `df=1` is the half-Cauchy.

    For a covariance matrix this is the prior of Huang and Wand (2013), under which `df=2` makes each correlation
    uniform. The scale is one number, or one for each column of the group term.
    """

    df: float = 3.0
    scale: Any = 1.0

    def __post_init__(self) -> None:
        self._check_positive("df")
        scale = finite_array("HalfT(scale)", self.scale)
        if (scale <= 0).any():
            raise ValueError(f"`HalfT(scale)` must be positive, not {self.scale}.")
        object.__setattr__(self, "scale", scale.tolist())

    def form(self) -> LogScaleForm:
        return BetaPrime(0.5, self.df / 2, self.df * self.scale**2).form()


@dataclass(frozen=True)
class BetaPrime(PositivePrior):
    """A positive x for which x / (x + scale) is Beta(a, b)."""

    a: float
    b: float
    scale: float

    def form(self) -> LogScaleForm:
        knee = math.log(self.scale)
        constant = -self.a * knee - float(special.betaln(self.a, self.b))
        return LogScaleForm(power=self.a, tail=self.a + self.b, log_knee=knee, log_constant=constant)


def residual_variance_prior(
    typical_variance: float, c0: Any = UNIT_FREE, d0: Any = None, sigma_mu: Any = None, sigma_var: Any = None
) -> InverseGamma:
    """sigma2 ~ InverseGamma(c0 / 2, d0 / 2), or the inverse gamma with the given mean and variance."""
    if (sigma_mu is None) != (sigma_var is None):
        raise ValueError("Give both `sigma_mu` and `sigma_var`, the prior mean and variance of sigma2, or neither.")
    if sigma_mu is not None:
        mean, variance = number("sigma_mu", sigma_mu, above=0), number("sigma_var", sigma_var, above=0)
        shape = 2 + mean**2 / variance
        return InverseGamma(shape, mean * (shape - 1))
    d0 = UNIT_FREE * typical_variance if d0 is None else number("d0", d0, above=0)
    return InverseGamma(number("c0", c0, above=0) / 2, d0 / 2)


def forms(priors: Any) -> Any:
    """Several priors' forms as the rows of an array, for compiled code."""
    return np.array([prior.form() for prior in priors], dtype=float).reshape(-1, len(LogScaleForm._fields))
