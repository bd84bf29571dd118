"""One file for each family of responses. Nothing outside this package asks which family it has."""

from typing import Any

from pymcmcpack.families.base import Family
from pymcmcpack.families.binomial import Logit, Probit
from pymcmcpack.families.censored import CensoredNormal
from pymcmcpack.families.choice import family_for
from pymcmcpack.families.laplace import AsymmetricLaplace
from pymcmcpack.families.multinomial import Multinomial
from pymcmcpack.families.multivariate import MultivariateNormal
from pymcmcpack.families.negative_binomial import NegativeBinomial
from pymcmcpack.families.normal import Normal
from pymcmcpack.families.ordinal import OrdinalLogit, OrdinalProbit
from pymcmcpack.families.overdispersed import OverdispersedLogit, OverdispersedPoisson
from pymcmcpack.families.poisson import Poisson
from pymcmcpack.families.predictor import Predictor
from pymcmcpack.families.varying_normal import VaryingNormal

_FAMILIES: tuple[type[Family], ...] = (
    AsymmetricLaplace,
    CensoredNormal,
    Logit,
    Multinomial,
    MultivariateNormal,
    NegativeBinomial,
    Normal,
    OrdinalLogit,
    OrdinalProbit,
    OverdispersedLogit,
    OverdispersedPoisson,
    Poisson,
    Probit,
    VaryingNormal,
)

__all__ = [
    "AsymmetricLaplace",
    "CensoredNormal",
    "Family",
    "Logit",
    "Multinomial",
    "MultivariateNormal",
    "NegativeBinomial",
    "Normal",
    "OrdinalLogit",
    "OrdinalProbit",
    "Poisson",
    "Predictor",
    "Probit",
    "VaryingNormal",
    "family_for",
    "restore_family",
]


def restore_family(description: dict[str, Any]) -> Family:
    """The family that `Family.describe` recorded."""
    settings: dict[str, Any] = {
        key: tuple(value) if isinstance(value, list) else value for key, value in description.items()
    }
    return {family.name: family for family in _FAMILIES}[settings.pop("name")](**settings)
