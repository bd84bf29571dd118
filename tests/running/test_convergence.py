import numpy as np
import pytest
from scipy import signal

import pymcmcpack as mp
from pymcmcpack.layout import Block
from pymcmcpack.results.convergence import check_convergence

pytestmark = pytest.mark.filterwarnings("error::pymcmcpack.ConvergenceWarning")

LAST = np.array([0, 0, 0, 1])[:, None]


def chains(correlation=0.5, shape=(4, 5000)):
    noise = np.random.default_rng(1).standard_normal(shape) * np.sqrt(1 - correlation**2)
    return signal.lfilter([1], [1, -correlation], noise, axis=1)


def check(draws):
    check_convergence([Block("x", {"entry": range(draws[0, 0].size)}).holding(draws)])


@pytest.mark.parametrize(
    "draws",
    [
        pytest.param(np.ones((4, 5000)), id="frozen"),
        pytest.param(chains() * (1 - LAST), id="one stuck at the centre"),
        pytest.param(np.ones((4, 5000)) * LAST, id="stuck apart"),
        pytest.param(chains() + 0.8 * LAST, id="one apart"),
        pytest.param(chains() * (1 + LAST), id="one wider"),
        pytest.param(chains() * (1 - LAST / 2), id="one narrower"),
        pytest.param(chains() + np.linspace(0, 1, 5000), id="drifting"),
        pytest.param(chains()[:1] + np.linspace(0, 3, 5000), id="one chain drifting"),
        pytest.param(chains(0.995), id="slow"),
        pytest.param(chains()[:, :20], id="short"),
        pytest.param(np.where(LAST, np.nan, chains()), id="missing"),
    ],
)
def test_poor_chains_warn(draws):
    with pytest.warns(mp.ConvergenceWarning):
        check(draws)


@pytest.mark.parametrize(
    "draws",
    [
        pytest.param(chains(0.9, (4, 5000, 50)), id="autocorrelated"),
        pytest.param(chains(0.3, (4, 300, 50)), id="brief"),
        pytest.param(chains(0.5, (1, 5000, 50)), id="one chain"),
        pytest.param(np.exp(20 * chains()), id="heavy tails"),
        pytest.param(np.round(chains() / 2), id="discrete"),
        pytest.param(np.stack([chains(), np.ones((4, 5000))], axis=-1), id="one entry fixed"),
    ],
)
def test_good_chains_are_silent(draws, recwarn):
    check(draws)
    assert not recwarn.list


def test_the_warning_names_the_parameter(dobson):
    with pytest.warns(mp.ConvergenceWarning, match=r"beta\[Intercept\]"):
        mp.mcmc_poisson("counts ~ 1", dobson, tune=0.001, seed=1, mcmc=500)
