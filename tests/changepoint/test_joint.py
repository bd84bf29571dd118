import numpy as np
import pytest

from pymcmcpack.samplers.changepoint import grid
from pymcmcpack.samplers.changepoint.engine import Changepoints
from pymcmcpack.samplers.changepoint.lengths import LengthPrior
from tests.changepoint.simulators import BREAKS, ROWS, SIMULATORS, STAY
from tests.support.joint import Z_LIMIT, assert_invariant, drift


@pytest.fixture(autouse=True)
def few_knots(monkeypatch):
    """Wide cells make the proposal rough, so that every correction and every move matters."""
    monkeypatch.setattr(grid, "_FIT_BYTES", 0)


def trial_of(simulator, stay=STAY):
    lengths = LengthPrior(ROWS, BREAKS, **stay)

    def trial(rng):
        state = simulator.draw_parameters(rng)
        rows = simulator.likelihood(simulator.simulate(rng, state))
        regimes = simulator.regimes(rows)

        def statistics():
            bounds, parameters = state["bounds"], state["parameters"]
            by_row, size = np.repeat(parameters, np.diff(bounds), axis=0), rows.predictor.size
            eta = rows.predictor.offset + (rows.predictor.matrices[0] * by_row[:, :size]).sum(axis=1)
            fit = rows.family.log_density(rows.y, eta[..., None], by_row[:, size:].T[..., None]).sum()
            # The ranks of whole numbers need their ties broken.
            spans = np.r_[bounds[1:-1], np.diff(bounds)[1:-1]] + rng.random(2 * BREAKS - 1)
            return np.r_[spans, parameters.ravel(), fit]

        before = statistics()
        Changepoints(regimes, grid.Grid(regimes, lengths).table()).run(rng, state, 8)
        return before, statistics()

    return trial


@pytest.mark.parametrize("name", SIMULATORS)
def test_the_kernel_leaves_the_joint_distribution_unchanged(name):
    assert_invariant(trial_of(SIMULATORS[name]))


def test_a_wrong_prior_on_the_lengths_is_detected():
    assert abs(drift(trial_of(SIMULATORS["binary"], {"a": 40.0, "b": 0.7}), 400, 0)).max() > Z_LIMIT
