"""Elementary functions that take whole arrays in NumPy and single numbers in compiled loops.

Numba's own `exp` and `log` stop a loop from using vector instructions. The polynomials here don't, and are
accurate to the last bit or two.
"""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numba.core import cgutils
from numba.extending import intrinsic, overload
from numpy.polynomial import Chebyshev, Polynomial
from scipy import special

from pymcmcpack.jit import EXACT_OPTIONS, inline

_LN2_HIGH, _LN2_LOW = 6.93147180369123816490e-01, 1.90821492927058770002e-10
_EXP_SERIES = tuple(1 / math.factorial(k) for k in range(13))
_ATANH_SERIES = tuple(2 / k for k in range(1, 20, 2))
_EXPONENT_BASE = 2.0**52 + 1023  # adding this leaves a whole number's biased exponent in the lowest bits
_SQRT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
_ONE_BITS = int(np.float64(1).view(np.int64))
_BASE_BITS = int(np.float64(2.0**52).view(np.int64))


def _compiled_as(scalar: Callable[..., Any]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        options = {**EXACT_OPTIONS, "forceinline": True, "no_cfunc_wrapper": True}
        overload(function, jit_options=options, strict=False)(lambda *types: scalar)
        return function

    return register


@intrinsic
def _polynomial(typing_context: Any, coefficients: Any, x: Any) -> Any:
    """Estrin's scheme, lowest power first, written out in full because LLVM won't unroll a long loop."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        terms, power = cgutils.unpack_tuple(builder, arguments[0]), arguments[1]
        fused = ("contract",)
        while len(terms) > 1:
            pairs = zip(terms[::2], terms[1::2], strict=False)
            joined = [builder.fadd(a, builder.fmul(b, power, flags=fused), flags=fused) for a, b in pairs]
            terms, power = joined + terms[2 * len(joined) :], builder.fmul(power, power)
        return terms[0]

    return x(coefficients, x), generate


def _exp(x: float) -> float:
    x = -708.0 if x < -708.0 else x
    x = 709.0 if x > 709.0 else x
    power = np.floor(x * (1 / math.log(2)) + 0.5)
    scale = np.int64(np.float64(power + _EXPONENT_BASE).view(np.int64) << 52).view(np.float64)
    return _polynomial(_EXP_SERIES, x - power * _LN2_HIGH - power * _LN2_LOW) * scale


def _log(x: float) -> float:
    bits = np.float64(x).view(np.int64) + (_ONE_BITS - _SQRT_HALF_BITS)
    power = np.int64((bits >> 52) | _BASE_BITS).view(np.float64) - _EXPONENT_BASE
    mantissa = np.int64((bits & (2**52 - 1)) + _SQRT_HALF_BITS).view(np.float64)
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    value = power * math.log(2) + ratio * _polynomial(_ATANH_SERIES, ratio * ratio)
    return value + (0.0 * x if x > 0.0 else -np.inf)  # NaN, not a finite number, for infinite x


def _series(function: Callable[[Any], Any], degree: int, domain: tuple[float, float]) -> tuple[float, ...]:
    coefficients: Any = Chebyshev.interpolate(function, degree, domain).convert(kind=Polynomial).coef
    return tuple(coefficients.tolist())


def _reference_stirling_error(x: Any) -> Any:
    asymptotic = Polynomial([1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188])(x**-2) / x
    return np.where(x > 15, asymptotic, special.gammaln(x) - (x - 0.5) * np.log(x) + x - 0.5 * np.log(2 * np.pi))


_TAIL_SERIES = _series(lambda t: special.erfcx((8 / (t + 1) - 4) / math.sqrt(2)) / (t + 1), 21, (-1, 1))
_LOG1P_SERIES = _series(lambda square: 2 * np.arctanh(square**0.5) / square**0.5, 9, (0, 1 / 9))
_STIRLING_SERIES = _series(lambda t: _reference_stirling_error(1 / t) / t, 15, (0, 1))
_STIRLING_SLOPE_SERIES = tuple(-power * c for power, c in enumerate(_STIRLING_SERIES, 1))


def _small_log1p(x: float) -> float:
    ratio = x / (2.0 + x)
    return ratio * _polynomial(_LOG1P_SERIES, ratio * ratio)


def _scaled_normal_tail(x: float) -> float:
    shrunk = 4.0 / (4.0 + x)
    return shrunk * _polynomial(_TAIL_SERIES, 2.0 * shrunk - 1.0)


@_compiled_as(_exp)
def exp(x: Any) -> Any:
    return np.exp(x)


@_compiled_as(_log)
def log(x: Any) -> Any:
    return np.log(x)


@_compiled_as(_small_log1p)
def small_log1p(x: Any) -> Any:
    """log(1 + x), for x between -1/2 and 1."""
    return np.log1p(x)


@_compiled_as(lambda coefficients, x: _polynomial(coefficients, x))
def polynomial(coefficients: Any, x: Any) -> Any:
    return np.polyval(coefficients[::-1], x)


@_compiled_as(_scaled_normal_tail)
def scaled_normal_tail(x: Any) -> Any:
    """P(Z > x) exp(x^2 / 2), for x >= 0."""
    return 0.5 * special.erfcx(x / math.sqrt(2))


@_compiled_as(lambda condition, yes, no: yes if condition else no)
def where(condition: Any, yes: Any, no: Any) -> Any:
    return np.where(condition, yes, no)


# Unsigned, because the test for a negative index turns vector loads into gathers, four times slower.
@_compiled_as(lambda array: range(np.uint64(array.shape[1])))
def rows(array: Any) -> Iterable[Any]:
    """Indices for an array's second axis: each in turn when compiled, and all at once in NumPy."""
    return [slice(None)]


@inline
def log1p(x: Any) -> Any:
    total = 1.0 + x
    return log(total) + (x - (total - 1.0)) / total


@inline
def softplus(x: Any) -> Any:
    """log(1 + exp(x))."""
    return where(x > 0.0, x, 0.0) + small_log1p(exp(-abs(x)))


@inline
def logistic(x: Any) -> Any:
    small = exp(-abs(x))
    return where(x > 0.0, 1.0, small) / (1.0 + small)


@inline
def log_normal_cdf(x: Any) -> Any:
    tail, exponent = scaled_normal_tail(abs(x)), -0.5 * x * x
    return log(where(x > 0.0, 1.0 - tail * exp(exponent), tail)) + where(x > 0.0, 0.0, exponent)


@inline
def inverse_mills_ratio(x: Any) -> Any:
    """The derivative of `log_normal_cdf`."""
    tail, bell = scaled_normal_tail(abs(x)), exp(-0.5 * x * x)
    return where(x > 0.0, bell, 1.0) / (where(x > 0.0, 1.0 - tail * bell, tail) * math.sqrt(2 * math.pi))


@inline
def log_ratio(top: Any, bottom: Any, difference: Any) -> Any:
    """log(top / bottom), which `difference`, an exact top - bottom, keeps accurate where it is near 0."""
    ratio, excess = top / bottom, difference / bottom
    return log(ratio) + where(abs(excess) < 0.5, (excess - (ratio - 1.0)) * (1.0 - excess), 0.0)


@inline
def stirling_error(x: Any) -> Any:
    """log Gamma(x) less Stirling's approximation, for x >= 1."""
    inverse = 1.0 / x
    return inverse * polynomial(_STIRLING_SERIES, inverse)


@inline
def stirling_error_slope(x: Any) -> Any:
    inverse = 1.0 / x
    return inverse * inverse * polynomial(_STIRLING_SLOPE_SERIES, inverse)
