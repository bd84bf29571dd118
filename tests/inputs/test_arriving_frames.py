"""A fit is the same however its data were saved and read, with gaps in a column of every role."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pandas.testing import assert_frame_equal

import pymcmcpack as mp
from tests.inputs.models import BRIEF, DATA, SINGLE, any_length, draws

pytestmark = [any_length, pytest.mark.filterwarnings("ignore:Dropped")]

FRAME = DATA.assign(t=1 + DATA["w"] / 4, school="s" + DATA["g"].astype(str), said=np.where(DATA["b"], "yes", "no"))
FRAME = FRAME.mask(np.arange(120)[:, None] == 7 * np.arange(FRAME.shape[1]))
RUN = BRIEF | {"seed": 1}


def fits(data):
    yield SINGLE["poisson"].fit("x + f + offset(log(t))", data, freq_weights="w", **RUN)
    yield SINGLE["logit"].fit("x", data, "said", **RUN)
    yield mp.mcmc_multilevel("y ~ x + (1 | g)", data, **RUN)
    yield mp.mcmc_hregress("y ~ factor(o)", data, group="school", **RUN)
    yield mp.mcmc_poisson_change("c ~ 1", data, **RUN)
    yield mp.mcmc_factanal("~ x + y + z + c", data, **RUN)


def saved(write, read, **options):
    def arrive():
        write(FRAME, file := io.BytesIO())
        return read(io.BytesIO(file.getvalue()), **options)

    return arrive


def csv(frame, file):
    frame.to_csv(file, index=False)


READERS = {
    "csv": saved(csv, pd.read_csv),
    "csv, nullable": saved(csv, pd.read_csv, dtype_backend="numpy_nullable"),
    "csv, Arrow": saved(csv, pd.read_csv, dtype_backend="pyarrow", engine="pyarrow"),
    "csv, Polars": saved(csv, pl.read_csv),
    "Excel": saved(pd.DataFrame.to_excel, pd.read_excel),
    "Stata": saved(pd.DataFrame.to_stata, pd.read_stata),
    "Stata, with its codes for missing": saved(pd.DataFrame.to_stata, pd.read_stata, convert_missing=True),
    "big-endian": lambda: FRAME.astype(dict.fromkeys("xygwc", ">f8")),
    "repeated index": lambda: FRAME.set_axis(["a", 1] * 60),
    "months": lambda: FRAME.set_axis(pd.period_range("2001", periods=120, freq="M")),
}


@pytest.fixture(scope="module")
def expected():
    return [draws(fit) for fit in fits(FRAME)]


@pytest.mark.parametrize("reader", READERS)
def test_the_draws_are_the_same_and_the_frame_unchanged(reader, expected):
    data = READERS[reader]()
    for fit, values in zip(fits(data), expected, strict=True):
        np.testing.assert_array_equal(draws(fit), values)
    if isinstance(data, pd.DataFrame):
        assert_frame_equal(data.astype(object), READERS[reader]().astype(object))


@pytest.mark.parametrize("column", ["c", "x", "t", "w", "g"])
def test_a_full_stop_for_missing_is_shown_in_every_role(column):
    data = FRAME.assign(**{column: pd.read_csv(io.StringIO(FRAME.to_csv(na_rep=".")))[column]})
    with pytest.raises(ValueError, match=rf"\b{column}\b.*na_values=\['\.'\]"):
        mp.mcmc_multilevel("c ~ x + offset(log(t)) + (1 | g)", data, family="poisson", freq_weights="w")
