"""One file for each family of responses. Nothing outside this package asks which family it has."""

from typing import Any

from pymcmcpack.families.base import Family
from pymcmcpack.families.binomial import Logit, Probit
from pymcmcpack.families.normal import Normal
from pymcmcpack.families.poisson import Poisson
from pymcmcpack.families.predictor import Predictor

_FAMILIES: tuple[type[Family], ...] = (
    Logit,
    Normal,
    Poisson,
    Probit,
)

__all__ = ["Family", "Logit", "Normal", "Poisson", "Predictor", "Probit", "restore_family"]


def restore_family(description: dict[str, Any]) -> Family:
    """The family that `Family.describe` recorded."""
    settings: dict[str, Any] = {
        key: tuple(value) if isinstance(value, list) else value for key, value in description.items()
    }
    return {family.name: family for family in _FAMILIES}[settings.pop("name")](**settings)
