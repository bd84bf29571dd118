import numpy as np
import pandas as pd
import pytest

import pymcmcpack as mp

REFUSED = [
    ("regress", "y ~ x", {"m": -1}, "`m` must be a whole number"),
    ("regress", "y ~ x", {"m": 1.5}, "`m` must be a whole number"),
    ("regress", "y ~ x", {"m": 41}, "more than the 40 breaks"),
    ("regress", "y ~ x", {"a": 0}, "`a` must be"),
    ("regress", "y ~ x", {"b": np.inf}, "`b` must be"),
    ("regress", "y ~ x", {"B0": 0}, "`B0` is flat for Intercept, x"),
    ("regress", "y ~ x", {"B0": [1, 0]}, "`B0` is flat for x"),
    ("regress", "y ~ x", {"B0": 1e-30}, "`B0` is too near 0"),
    ("regress", "y ~ x", {"sigma_mu": 1}, "both `sigma_mu` and `sigma_var`"),
    ("regress", "y ~ x", {"marginal_likelihood": "Laplace"}, "'Chib95'"),
    ("regress", "y ~ x + I(2 * x)", {}, "collinear"),
    ("regress", "y ~ x + (1 | g)", {}, "no group terms"),
    ("regress", "I(y + 1e10 * (g > 4)) ~ 1", {}, "rounding would decide sigma2"),
    ("poisson", "y ~ x", {}, "must not be negative"),
    ("poisson", "c ~ x", {"c0": 1, "d0": 1}, "like 'y ~ 1'"),
    ("poisson", "c ~ 1", {"c0": 1}, "needs `c0` and `d0`"),
    ("poisson", "c ~ 1", {"c0": 1, "d0": 1, "lambda_mu": 2}, "got c0, d0, lambda_mu"),
    ("probit", "c ~ x", {}, "must be 0 or 1"),
    ("negbin", "c ~ x", {"g": -1}, "`g` must be"),
]


@pytest.mark.parametrize(("model", "formula", "arguments", "message"), REFUSED)
def test_the_error_names_the_cause(base, model, formula, arguments, message):
    with pytest.raises(ValueError, match=message):
        getattr(mp, f"mcmc_{model}_change")(formula, base, **arguments)


@pytest.mark.parametrize(
    ("data", "error", "message"),
    [
        ("y ~ 1", TypeError, "mcmc_probit_change"),
        (None, TypeError, "the binary series itself"),
        (np.zeros((5, 2)), ValueError, "has 2 columns"),
        ([0, 1, 2], ValueError, "must be 0 or 1"),
        ([1], ValueError, "at least 2 rows"),
    ],
)
def test_a_binary_series_that_is_not_one(data, error, message):
    with pytest.raises(error, match=message):
        mp.mcmc_binary_change(data)


def test_dates_out_of_order_get_a_warning(base):
    base.index = pd.date_range("2001-01-01", periods=len(base))[::-1]
    with pytest.warns(mp.DataWarning, match="sort_index"):
        mp.mcmc_binary_change(base["b"], mcmc=500, seed=1)


def test_the_plot_needs_a_changepoint_model(base):
    with pytest.raises(ValueError, match="needs a changepoint model"):
        mp.plot_changepoints(mp.mcmc_regress("y ~ x", base, mcmc=500, seed=1))
