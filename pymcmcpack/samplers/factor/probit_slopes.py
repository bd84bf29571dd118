"""Slopes of the probit likelihood to about five digits, in single precision, at a fifth of the exact ones' cost.

They only steer a Hamiltonian path. The exact likelihood decides on its end, so the draws lose no accuracy.
"""

import math
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from pymcmcpack.arrays import Floats
from pymcmcpack.elementary import polynomial, scaled_normal_tail, where
from pymcmcpack.families.links import NORMAL_PEAK
from pymcmcpack.jit import helper, inline, span

ROWS = 3  # of the working array: eta, which its slope replaces, and the lower and upper limits

_ZERO, _HALF, _ONE, _THREE, _STEEPEST, _FAR, _PEAK = np.array([0, 0.5, 1, 3, 30, 1e4, NORMAL_PEAK], np.float32)
_FALL_SERIES = tuple(np.float32((-1 / 32) ** power / math.factorial(power)) for power in range(5))
_TAIL = Chebyshev.interpolate(lambda t: scaled_normal_tail(3 / t - 3) / t, 6, (0, 1))
_TAIL_SERIES = tuple(_TAIL.convert(kind=Polynomial).coef.astype(np.float32))


@inline
def _fall(x: Any) -> Any:
    """exp(-x), as the 32nd power of a short series."""
    value = polynomial(_FALL_SERIES, x if x < _STEEPEST else _STEEPEST)
    for _ in range(5):
        value *= value
    return value


@inline
def _tail(x: Any) -> Any:
    shrunk = _THREE / (_THREE + x)
    return shrunk * polynomial(_TAIL_SERIES, shrunk)


@helper
def binary_slopes(y: Floats, work: Floats) -> None:
    for i in span(len(y)):
        sign = y[i] + y[i] - _ONE if y[i] >= _ZERO else _ZERO
        x = sign * work[0, i]
        tail, bell = _tail(abs(x)), _fall(_HALF * x * x)
        work[0, i] = sign * _PEAK * (bell if x > _ZERO else _ONE) / (_ONE - tail * bell if x > _ZERO else tail)


@helper
def ordinal_slopes(y: Floats, work: Floats, log_gaps: Floats, by_log_gaps: Floats) -> None:
    for i in span(len(y)):
        work[1, i], work[2, i] = -_FAR, _FAR
    height = 0.0
    for place in range(len(log_gaps) + 1):
        height += math.exp(log_gaps[place - 1]) if place else 0.0
        cutpoint, below = np.float32(height), np.float32(place)
        for i in span(len(y)):
            work[1, i], work[2, i] = (
                where(y[i] > below, cutpoint, work[1, i]),
                where(y[i] == below, cutpoint, work[2, i]),
            )
    for i in span(len(y)):
        lower, upper = work[1, i] - work[0, i], work[2, i] - work[0, i]
        flipped = lower + upper > _ZERO
        near, far = (-lower, -upper) if flipped else (upper, lower)
        bell, far_share = _fall(_HALF * near * near), _fall(_HALF * (far - near) * (far + near))
        near_tail, far_tail = _tail(abs(near)), _tail(-far) * far_share
        mass = _ONE - bell * (near_tail + far_tail) if near > _ZERO else near_tail - far_tail
        by_near = _PEAK * (bell if near > _ZERO else _ONE) / mass
        work[0, i] = by_near * (_ONE - far_share if flipped else far_share - _ONE)
        work[1, i] = by_near * far_share if flipped else by_near
    for gap in range(len(log_gaps)):
        total, category = _ZERO, np.float32(gap + 1)
        for i in span(len(y)):
            total += where(y[i] > category, -work[0, i], where(y[i] == category, work[1, i], _ZERO))
        by_log_gaps[gap] += total * math.exp(log_gaps[gap])
