"""A call's arguments as plain data and back, so that a saved fit can be extended."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from pymcmcpack.priors import HalfT, InverseGamma, InverseWishart, PositivePrior, UniformVariance

_PRIORS: dict[str, Any] = {prior.__name__: prior for prior in (HalfT, InverseGamma, InverseWishart, UniformVariance)}


def to_plain(value: Any) -> Any:
    if isinstance(value, PositivePrior):
        return {"$prior": value.describe()}
    if isinstance(value, pd.DataFrame) and not isinstance(value.columns, pd.RangeIndex):
        return {"$frame": to_plain(value.to_dict("split"))}
    if isinstance(value, Mapping | pd.Series) and not isinstance(getattr(value, "index", None), pd.RangeIndex):
        return {str(key): {"$omitted": str(key)} if callable(item) else to_plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | range):
        return [to_plain(item) for item in value]
    if hasattr(value, "__array__"):
        return np.asarray(value).tolist()
    return value if value is None or isinstance(value, str | int | float) else str(value)


def from_plain(value: Any, functions: Mapping[str, Any]) -> Any:
    """The inverse of `to_plain`. A file holds no code, so `functions` supplies it by argument."""
    match value:
        case {"$prior": {"distribution": name, **settings}}:
            return _PRIORS[name](**{str(key): item for key, item in settings.items()})
        case {"$frame": parts}:
            return pd.DataFrame(parts["data"], parts["index"], parts["columns"])
        case {"$omitted": name} if name in functions:
            return functions[name]
        case {"$omitted": name}:
            raise ValueError(f"A fit doesn't hold its `{name}`. Pass that again: functions={{{name!r}: ...}}.")
        case dict():
            return {key: from_plain(item, functions) for key, item in value.items()}
        case list():
            return [from_plain(item, functions) for item in value]
    return value
