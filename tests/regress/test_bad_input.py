import numpy as np
import pandas as pd
import pytest

import pymcmcpack as mp
from tests.support.moments import assert_moments


def test_collinear_columns_need_a_proper_prior(base):
    frame = base.assign(x2=2 * base["x"])
    with pytest.raises(mp.ImproperPosteriorError, match=r"x, x2 are collinear.*B0"):
        mp.mcmc_regress("y ~ x + x2", frame)
    beta = mp.mcmc_regress("y ~ x + x2", frame, B0=0.1, seed=1).posterior["beta"].values
    assert_moments(beta[..., 1:] @ [2, -1], 0, 50**0.5)  # the data say nothing in this direction


def test_more_predictors_than_rows():
    frame = pd.DataFrame(np.random.default_rng(1).standard_normal((10, 21)), columns=list("abcdefghijklmnopqrsty"))
    with pytest.raises(mp.ImproperPosteriorError, match=r"21 coefficients .* 10 rows"):
        mp.mcmc_regress("y ~ .", frame)
    unseen = np.linalg.svd(mp.model_matrix("y ~ .", frame))[2][10:]
    assert_moments(mp.mcmc_regress("y ~ .", frame, B0=1, seed=1).posterior["beta"].values @ unseen.T, 0, 1)


def test_rows_count_as_often_as_their_weights():
    with pytest.raises(mp.ImproperPosteriorError, match="nothing from which to estimate sigma2"):
        mp.mcmc_regress("y ~ x", {"x": [0, 1], "y": [1, 3]})
    with pytest.warns(mp.DataWarning, match="give `y` exactly"):
        mp.mcmc_regress("y ~ x", {"x": [0, 1], "y": [1, 3]}, freq_weights=[5, 5])


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ x", {"weights": "g"}, "precisions.*freq_weights"),
        ("y ~ x", {"burn_in": 10}, "`burn_in`. Did you mean 'burnin'"),
        ("y ~ x", {"b_0": 1}, "`b_0`. Did you mean 'b0'"),
        ("y ~ x", {"b0": [1, 2, 3], "B0": 1}, "they are: Intercept, x"),
        ("y ~ x", {"B0": {"X": 1}}, "Did you mean 'x'"),
        ("y ~ x", {"B0": [[1, 2], [2, 1]]}, "`B0` is a prior precision"),
        ("y ~ x", {"B0": [[1, 0.5], [0, 1]]}, "`B0` is a prior precision"),
        ("y ~ x", {"B0": [[0, 1e-8], [1e-8, 1e-8]]}, "`B0` is a prior precision"),
        ("y ~ x", {"B0": [[0, 1e-12], [0, 1]]}, "`B0` is a prior precision"),
        ("y ~ x", {"B0": -1e-12}, "`B0` is a prior precision"),
        ("y ~ x", {"B0": np.nan}, "`B0` holds a missing"),
        ("y ~ x", {"sigma_mu": 1}, "both `sigma_mu` and `sigma_var`"),
        ("y ~ x", {"sampler": "exact", "beta_start": 0}, "no start"),
        ("y ~ x", {"mcmc": 5, "thin": 10}, "`thin=10` would keep none of `mcmc=5`"),
        ("y ~ x", {"chains": 0}, "`chains`"),
        ("y ~ x", {"seed": -1}, "`seed`"),
        ("y ~ x", {"executor": "dask"}, "get_executor"),
        ("y ~ x + (1 | g)", {}, "mcmc_multilevel"),
        ("I(0 * y) ~ x", {}, "in every row"),
        ("f ~ x", {}, "holds labels"),
    ],
)
def test_errors_name_the_cause(base, formula, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        mp.mcmc_regress(formula, base, **options)


def test_a_prior_mean_without_a_precision_warns(base):
    with pytest.warns(UserWarning, match="`b0` does nothing") as caught:
        mp.mcmc_regress("y ~ x", base, b0=100)
    assert caught[0].filename == __file__


def test_missing_and_infinite_values(base):
    with pytest.warns(mp.DataWarning, match="30"):
        fit = mp.mcmc_regress("y ~ x", base.assign(x=base["x"].where(base.index >= 30)), seed=1)
    np.testing.assert_array_equal(fit.posterior["beta"], mp.mcmc_regress("y ~ x", base[30:], seed=1).posterior["beta"])
    assert list(fit.observed_data["row"].values) == list(range(30, 100))
    with pytest.raises(ValueError, match=r"x.*17"):
        mp.mcmc_regress("y ~ x", base.assign(x=base["x"].mask(base.index == 17, np.inf)))


def test_an_unused_level_has_no_column(base):
    fit = mp.mcmc_regress("y ~ f", base.assign(f=pd.Categorical(base["f"], list("zabcd"))))
    assert list(fit.posterior["coef"].values) == ["Intercept", "f[T.b]", "f[T.c]", "f[T.d]"]


def test_a_prior_by_label_is_the_one_in_order(base):
    B0 = pd.DataFrame([[3, 1], [1, 2]], ["x", "Intercept"], ["x", "Intercept"])
    named = mp.mcmc_regress("y ~ x", base, b0=pd.Series({"x": 5}), B0=B0, seed=1)
    ordered = mp.mcmc_regress("y ~ x", base, b0=[0, 5], B0=[[2, 1], [1, 3]], seed=1)
    np.testing.assert_array_equal(named.posterior["beta"], ordered.posterior["beta"])
