"""Writing the same data down in another way leaves the posterior as it is, under the default priors."""

from dataclasses import replace

import numpy as np
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from tests.inputs.models import DATA, GROUPED, MULTILEVEL, SINGLE, draws, each
from tests.support.moments import assert_same_posterior

few = settings(max_examples=2, phases=[Phase.generate])
# Hypothesis starts from the simplest values, so none of those leaves the data as they were.
units = st.sampled_from([1e-9, 1e9, -1e-3, 7.0])
shifts = st.sampled_from([2000, -1e5, 0.5])
orders = st.integers(0, 1000).map(lambda seed: np.random.default_rng(seed).permutation(len(DATA)))
ids = st.sampled_from([lambda g: "é " + (g * 5 % 12).astype(str), lambda g: 2**62 - g, lambda g: g / 10])
dtypes = st.sampled_from(["Int8", "uint16[pyarrow]", "float32", object])

SLOPES = replace(MULTILEVEL["normal"], tail=" + (1 + x | g)")
WEIGHTED = SINGLE | MULTILEVEL | {"hregress": GROUPED["hregress"]}


def run(model):
    return {"mcmc": 8000 if model in (GROUPED["binomial"], GROUPED["hlogit"]) else 2000}


def comparable(fit):
    """With the long tails of variances drawn in, for a test of moments."""
    return np.arcsinh(draws(fit))


@each(SINGLE | GROUPED | {"slopes": SLOPES})
def test_row_order_units_centring_labels_and_dtypes(model):
    expected = comparable(model.fit(**run(model)))

    @few
    @given(orders, units, shifts, ids, dtypes)
    def check(order, unit, shift, relabel, dtype):
        data = DATA.assign(x=unit * (DATA["x"] + shift), g=relabel(DATA["g"])).astype(dict.fromkeys("cnbow", dtype))
        fit = model.fit("x", data.iloc[order], **run(model), seed=2)
        back = np.array([[1, unit * shift], [0, unit]])
        beta = fit.posterior["beta"].values
        beta[:] = np.einsum("ij,cdj...->cdi...", back, beta)
        if model is SLOPES:
            fit.posterior["Omega_g"].values[:] = back @ fit.posterior["Omega_g"].values @ back.T
        assert_same_posterior(comparable(fit), expected)

    check()


@each(SINGLE | MULTILEVEL, ["y", "c", "n", "b", "o"])
def test_a_constant_in_the_offset_moves_only_the_intercept(model):
    expected = comparable(model.fit("x + offset(z / 4)", **run(model)))

    @few
    @given(shifts)
    def check(shift):
        fit = model.fit(f"x + offset(z / 4 + {shift})", **run(model), seed=2)
        fit.posterior["beta"].values[..., 0] += shift
        assert_same_posterior(comparable(fit), expected)

    check()


@each(WEIGHTED)
@settings(few, max_examples=1)
@given(order=orders)
def test_frequency_weights_equal_repeated_rows(model, order):
    counts = order % 4
    weighted = model.fit(freq_weights=counts, **run(model))
    repeated = model.fit("x", DATA.loc[DATA.index.repeat(counts)], **run(model), seed=2)
    assert_same_posterior(comparable(weighted), comparable(repeated))
