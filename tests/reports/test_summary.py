import re
from xml.etree import ElementTree

import arviz as az
import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import pymcmcpack as mp
from pymcmcpack.reports.text import html_text, one_line, rounded
from tests.support.fits import AWKWARD, RUN, multilevel, schools


def test_the_numbers_are_arvizs():
    frame, expected = mp.summary(multilevel()).to_frame(), az.summary(multilevel(), round_to="none")
    columns = {"mean": "mean", "sd": "sd", "time_series_se": "mcse_mean", "ess": "ess_bulk", "r_hat": "r_hat"}
    np.testing.assert_allclose(frame[list(columns)], expected.loc[frame.index, list(columns.values())], rtol=1e-3)


def test_the_text_has_the_header_the_parts_and_dic():
    text = mp.summary(multilevel()).to_text(200)
    for expected in ("school (20)", "240", "burn-in of 500", "InverseWishart(df=2", "Fixed part", "Random part"):
        assert expected in text
    assert f"DIC {mp.dic(multilevel())['DIC']:.2f}" in text
    assert "u_school" not in text
    assert max(map(len, mp.summary(multilevel()).to_text(80).splitlines())) <= 80


def test_a_long_label_wraps_and_leaves_the_columns_together():
    name = "income after taxes and transfers " * 5
    text = mp.summary({name: np.random.default_rng(1).standard_normal(1000)}).to_text(120)
    assert max(map(len, text.splitlines())) <= 120
    assert re.search(r"mean +sd +mode +2.5% +50% +97.5%", text)


def test_a_covariance_appears_once_and_only_if_it_is_estimated():
    def entries(fit):
        return mp.summary(fit, names="Omega_school").to_frame().index.str.removeprefix("Omega_school").tolist()

    assert entries(multilevel()) == ["[Intercept, Intercept]", "[x, Intercept]", "[x, x]"]
    assert entries(multilevel("y ~ x + (1 + x || school)")) == ["[Intercept, Intercept]", "[x, x]"]


def test_a_fixed_entry_is_marked_and_a_stuck_chain_is_not():
    draws = np.random.default_rng(1).standard_normal((2, 1000, 2))
    draws[..., 0] = 1
    text = mp.summary(xr.DataArray(draws, dims=("chain", "draw", "item"), name="Lambda")).to_text()
    assert re.search(r"Lambda\[0\] +1 +fixed\n", text)
    assert "run longer" not in text
    assert "run longer" in mp.summary(np.ones((2, 1000))).to_text()


@pytest.mark.parametrize("unit", [1e-20, 1e-5, 1e15])
def test_any_scale_keeps_its_figures(unit):
    report = mp.summary(mp.mcmc_regress("y ~ x", schools().assign(y=unit * (schools()["y"] + 1000)), **RUN))
    row = report.to_frame().loc["beta[Intercept]"]
    mean, sd = re.search(r"Intercept +(\S+) +(\S+)", report.to_text()).groups()
    assert [float(mean), float(sd)] == pytest.approx([row["mean"], row["sd"]], abs=row["sd"] / 100)
    assert 500 < row["ess"] != 1000


def test_html_is_well_formed_and_labels_stay_text():
    root = ElementTree.fromstring(mp.summary(multilevel())._repr_html_())
    assert f"f[T.{AWKWARD}]" in ["".join(cell.itertext()) for cell in root.iter("td")]
    assert not list(root.iter("i"))


@given(st.floats(-1e6, 1e6), st.integers(-40, 40))
def test_rounding_loses_little_of_the_spread(sds, power):
    spread = 3.0**power
    assert float(rounded(sds * spread, spread)) == pytest.approx(sds * spread, abs=spread / 100)


@given(st.text(st.characters(max_codepoint=0x2100)))
def test_any_text_survives_html(text):
    assert "".join(ElementTree.fromstring(f"<p>{html_text(text)}</p>").itertext()) == one_line(text)
