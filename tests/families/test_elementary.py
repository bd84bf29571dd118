"""The compiled elementary functions against NumPy's and SciPy's."""

import numba
import numpy as np
import pytest
from scipy import special

from pymcmcpack import elementary

WIDE = np.r_[np.linspace(-700, 700, 2001), np.linspace(-8, 8, 2001)]
POSITIVE = np.r_[np.geomspace(1e-300, 1e300, 2001), np.linspace(0.5, 2, 2001)]
SMALL = np.r_[np.geomspace(1e-300, 1, 2001), np.linspace(-0.5, 1, 2001)]
FROM_ONE = np.geomspace(1, 100, 2001)


def compiled(function, values):
    one = numba.njit(lambda x: function(x))
    return np.array([one(x) for x in values])


def stirling(x):
    return (x - 0.5) * np.log(x) - x + 0.5 * np.log(2 * np.pi)


@pytest.mark.parametrize(
    ("name", "exact", "values", "relative", "absolute"),
    [
        ("exp", np.exp, WIDE, 2e-15, 0),
        ("log", np.log, POSITIVE, 2e-15, 0),
        ("log1p", np.log1p, SMALL, 2e-15, 0),
        ("small_log1p", np.log1p, SMALL, 1e-14, 0),
        ("softplus", lambda x: np.logaddexp(0, x), WIDE, 1e-14, 0),
        ("logistic", special.expit, WIDE, 2e-15, 0),
        ("log_normal_cdf", special.log_ndtr, WIDE, 1e-12, 1e-13),
        ("inverse_mills_ratio", lambda x: np.sqrt(2 / np.pi) / special.erfcx(-x / np.sqrt(2)), WIDE, 1e-11, 1e-300),
        ("stirling_error", lambda x: special.gammaln(x) - stirling(x), FROM_ONE, 0, 1e-12),
        ("stirling_error_slope", lambda x: special.digamma(x) - np.log(x) + 0.5 / x, FROM_ONE, 0, 1e-10),
    ],
)
def test_accuracy(name, exact, values, relative, absolute):
    function = getattr(elementary, name)
    for found in (compiled(function, values), function(values)):
        np.testing.assert_allclose(found, exact(values), rtol=relative, atol=absolute)


def test_bad_arguments_never_give_a_plausible_number():
    assert not np.isfinite(compiled(elementary.log, [0.0, -1.0, np.inf, np.nan])).any()
    assert np.isnan(compiled(elementary.exp, [np.nan])).all()
    assert compiled(elementary.exp, [1e4])[0] > 1e307
