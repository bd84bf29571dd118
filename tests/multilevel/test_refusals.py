"""Multilevel models that can't be fitted, and group names that might get in the way."""

import arviz as az
import numpy as np
import pytest

import pymcmcpack as mp
from tests.support.fits import RUN, multilevel, schools

DATA = schools().assign(
    copy=lambda frame: frame["school"] + "!", twice=lambda frame: 2 * frame["x"], sure=lambda frame: frame["region"] % 2
)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ x + (1 | school) + (1 | copy)", {}, "`school` and `copy` divide the rows into the same groups"),
        ("y ~ x + (x + twice | school)", {}, "collinear"),
        ("y ~ school + (1 | school)", {}, "no upper limit on the variance of `school`"),
        ("sure ~ x + (1 | region)", {"family": "binomial"}, "one extreme value"),
        ("y ~ x + (1 | sure)", {"priors": {"sure": mp.UniformVariance()}}, "no upper limit"),
        ("y ~ x + (1 | school)", {"priors": {"shool": mp.HalfT()}}, "school"),
        ("y ~ x + (x | school)", {"priors": {"school": mp.InverseGamma(1, 1)}}, "are correlated"),
        ("y ~ x + (x | school)", {"priors": {"school": mp.InverseWishart(1, 1)}}, "df above 1"),
        ("c ~ x + (1 | school)", {"family": "poisson", "c0": 1}, "`c0` sets the prior on sigma2"),
        ("c ~ x + (1 | school)", {"family": "poison"}, "poisson"),
    ],
)
def test_the_error_names_the_cause(formula, options, message):
    with pytest.raises(ValueError, match=message):
        mp.mcmc_multilevel(formula, DATA, **options, **RUN)


@pytest.mark.parametrize("name", ["chain", "draw", "sample", "row", "coef", "beta", "school / class", "école"])
def test_any_column_name_is_a_group(name, tmp_path):
    fit = mp.mcmc_multilevel(f"y ~ x + (1 | `{name}`)", schools().rename(columns={"school": name}), **RUN)
    fit.to_netcdf(str(tmp_path / "fit.nc"))
    loaded, plain = az.from_netcdf(tmp_path / "fit.nc"), multilevel("y ~ x + (1 | school)")
    np.testing.assert_allclose(mp.dic(loaded), mp.dic(plain))
    np.testing.assert_allclose(
        mp.group_effects(loaded, name.replace("/", "_"))["mean"], mp.group_effects(plain, "school")["mean"]
    )
    assert len(az.summary(loaded)) == 4
