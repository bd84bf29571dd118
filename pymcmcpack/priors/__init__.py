"""Users' prior arguments as checked objects. Each has `describe`, whose plain data a fit records."""

from pymcmcpack.priors.normal import NormalPrior, by_label, normal_prior
from pymcmcpack.priors.positive import (
    UNIT_FREE,
    BetaPrime,
    HalfT,
    InverseGamma,
    InverseWishart,
    PositivePrior,
    UniformVariance,
    residual_variance_prior,
)

__all__ = [
    "UNIT_FREE",
    "BetaPrime",
    "HalfT",
    "InverseGamma",
    "InverseWishart",
    "NormalPrior",
    "PositivePrior",
    "UniformVariance",
    "by_label",
    "normal_prior",
    "residual_variance_prior",
]
