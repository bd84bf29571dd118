"""The priors that a fit recorded, in words."""

from typing import Any

import numpy as np

from pymcmcpack.checks import listing
from pymcmcpack.results import Fit, record

_MOST_NUMBERS = 9


def recorded_priors(fit: Fit) -> dict[str, list[dict[str, Any]]]:
    """Each variable's priors: one, or one for each block of a covariance matrix."""
    found = record(fit, "priors") or {}
    return {name: prior if isinstance(prior, list) else [prior] for name, prior in found.items()}


def prior_statements(fit: Fit) -> list[tuple[str, str]]:
    """Each variable, and its prior in words."""
    return [(name, " and ".join(map(prior_text, priors))) for name, priors in recorded_priors(fit).items()]


def prior_text(prior: dict[str, Any]) -> str:
    settings = {key: value for key, value in prior.items() if key not in ("distribution", "labels")}
    name = prior["distribution"]
    if name == "normal":
        name = "Normal"
        settings = {key: _one_if_equal(value) for key, value in settings.items()}
    return f"{name}({', '.join(f'{key}={_value(value)}' for key, value in settings.items())})" if settings else name


def _one_if_equal(value: Any) -> Any:
    return value[0] if np.ndim(value) == 1 and len(set(value)) == 1 else value


def _value(value: Any) -> str:
    if not isinstance(value, list):
        return f"{value:.4g}" if isinstance(value, int | float) else str(value)
    if np.ndim(value) == 2 and np.size(value) > _MOST_NUMBERS:
        return f"a {len(value)} x {len(value[0])} matrix"
    return f"[{listing(map(_value, value), _MOST_NUMBERS)}]"
