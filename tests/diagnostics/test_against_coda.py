import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pymcmcpack as mp
from pymcmcpack.diagnostics.series import mode, spectrum_at_zero

CHAINS = pd.read_csv(Path(__file__).with_name("chains.csv"))
CODA = json.loads(Path(__file__).with_name("coda.json").read_text())["chains"]

pytestmark = pytest.mark.parametrize("name", CODA)


@pytest.mark.parametrize(("q", "key"), [(0.025, "raftery_025"), (0.975, "raftery_975")])
def test_raftery_lewis(name, q, key):
    found, expected = mp.raftery_lewis(CHAINS, q=q).loc[name], CODA[name][key]
    assert found[["M", "N", "Nmin"]].tolist() == [expected["M"], expected["N"], expected["Nmin"]]
    assert found["I"] == pytest.approx(expected["I"], rel=0.005)


def test_geweke(name):
    assert mp.geweke(CHAINS[name]).loc[name, "z"] == pytest.approx(CODA[name]["geweke_z"])


def test_heidelberger_welch(name):
    expected = pd.Series(CODA[name]["heidel"], dtype=float)
    found = mp.heidelberger_welch(CHAINS).loc[name, expected.index]
    np.testing.assert_allclose(found, expected, rtol=1e-8, atol=1e-8)


@pytest.mark.parametrize("k", [2, 3])
def test_brooks_draper(name, k):
    assert mp.brooks_draper(CHAINS, k=k).loc[name, "Nhat"] == CODA[name]["brooks_draper"][f"k{k}"]


def test_pacf_spectrum_and_mode(name):
    chain, expected = CHAINS[name].to_numpy(), CODA[name]
    np.testing.assert_allclose(mp.pacf(chain).iloc[0], expected["pacf"], atol=1e-10)
    assert spectrum_at_zero(chain) == pytest.approx(expected["spectrum0"])
    assert mode(chain) == pytest.approx(expected["density"]["mode_exact"], abs=expected["density"]["grid_step"])
