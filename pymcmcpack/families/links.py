"""The latent distributions behind binary and ordinal responses."""

import math
from collections.abc import Callable
from typing import NamedTuple

from scipy import special

from pymcmcpack.arrays import Floats

NORMAL_PEAK = 1 / math.sqrt(2 * math.pi)


class Link(NamedTuple):
    name: str
    cdf: Callable[[Floats], Floats]
    quantile: Callable[[Floats], Floats]
    variance: float


LOGIT = Link("logit", special.expit, special.logit, math.pi**2 / 3)
PROBIT = Link("probit", special.ndtr, special.ndtri, 1.0)
