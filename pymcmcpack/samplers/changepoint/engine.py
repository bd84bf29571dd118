"""The changepoint kernel, and the search that tunes it."""

import numpy as np

from pymcmcpack.arrays import Floats, Ints
from pymcmcpack.jit import kernel
from pymcmcpack.samplers.changepoint.grid import Grid, Table
from pymcmcpack.samplers.changepoint.lengths import LengthPrior
from pymcmcpack.samplers.changepoint.moves import Record, State, advance
from pymcmcpack.samplers.changepoint.regimes import Model, Regimes
from pymcmcpack.samplers.kernel import Arrays, Kernel, Trace

_STRETCHES = 5  # of each length, whose ends may become knots
_LEAST_GAIN = -1.0  # the log Bayes factor for a stretch to be a regime of its own


class Changepoints(Kernel):
    """A break is the position of the first row of a new regime."""

    name = "changepoint"

    def __init__(self, regimes: Regimes, table: Table) -> None:
        self.regimes, self.table, self.breaks = regimes, table, len(table.ahead) - 2
        self.traces = {
            "breaks": Trace((self.breaks,), np.int64),
            "parameters": Trace((self.breaks + 1, len(regimes.origin))),
            "deviance": Trace(),
            "accepted": Trace((), np.bool_),
            "log_weights": Trace((2,)),
        }
        self.cost = regimes.rows * regimes.row_cost + (self.breaks + 1) * (2000 + len(regimes.origin) ** 3)

    def start(self, rng: np.random.Generator) -> Arrays:
        """A draw from the proposal, which is all but sure to be accepted from a state of no weight."""
        now = self._state()
        now.theta[:] = np.nan
        for _ in range(1000):
            if np.isfinite(now.theta).all():
                return self._public(now)
            self._advance(rng, now, self.buffers(1))
        raise ValueError("No start was found at which the likelihood is finite. Check the priors against the data.")

    def advance(self, rng: np.random.Generator, state: Arrays, out: Arrays, iterations: int) -> None:
        regimes, now = self.regimes, self._state()
        now.bounds[:] = state["bounds"]
        now.theta[:] = regimes.theta(state["parameters"])
        out = {name: values[:iterations] for name, values in out.items()}
        self._advance(rng, now, out)
        by_regime = out["parameters"].reshape(-1, len(regimes.origin))
        by_regime[:] = regimes.parameters(by_regime)
        out["deviance"][:] = -2 * (out["deviance"] + regimes.constant)
        out["log_weights"] += self.table.ahead[0, 0] + regimes.constant  # so that their mean estimates p(y)
        state.update(self._public(now))

    def _advance(self, rng: np.random.Generator, now: State, out: Arrays) -> None:
        chances = np.empty(len(self.table.score))
        advance(self.regimes.compiled(), self.table, rng, now, self._state(), chances, Record(**out))

    def _state(self) -> State:
        count = self.breaks + 1
        bounds = np.arange(count + 1) * self.regimes.rows // count
        theta, fits = np.zeros((count, len(self.regimes.origin))), np.zeros((count, *self.regimes.fit_shape))
        return State(bounds, theta, fits, np.zeros(count), np.zeros(count))

    def _public(self, state: State) -> Arrays:
        return {"bounds": state.bounds, "parameters": self.regimes.parameters(state.theta)}


def tuned_kernel(regimes: Regimes, lengths: LengthPrior, rng: np.random.Generator) -> Changepoints:
    grid = Grid(regimes, lengths)
    tuned = Changepoints(regimes, grid.refine())
    if lengths.breaks < 2 or len(grid.knots) > lengths.rows:
        return tuned
    state = tuned.start(rng)
    tuned.run(rng, state, 5)
    ends = _short_regimes(grid, state)
    grid.budget += 3 * len(ends)
    grid.add(ends)
    return Changepoints(regimes, grid.refine())


def _short_regimes(grid: Grid, state: Arrays) -> Ints:
    """The ends of stretches too short for the knots to see, such as outliers, that the state's regimes fit badly."""
    rows, theta = grid.lengths.rows, grid.regimes.theta(state["parameters"])
    claimed, ends = np.full(rows, _LEAST_GAIN), []
    for length in (2**power for power in range(int(np.diff(grid.knots).max()).bit_length())):
        starts = np.arange(0, rows - length + 1, max(1, length // 2))
        parts = np.array_split(starts, 1 + len(starts) // 4096)  # so that the fits are never all held
        gains = np.concatenate([grid.fit(part, part + length)[1] for part in parts])
        homes = np.searchsorted(state["bounds"], starts + length // 2, side="right") - 1
        _subtract_likelihoods(grid.model, starts, length, theta, homes, gains)
        found: list[tuple[int, int]] = []
        for best in np.argsort(-gains)[: 10 * _STRETCHES]:
            stretch = claimed[starts[best] : starts[best] + length]
            if gains[best] > stretch.max() and len(found) < _STRETCHES:
                stretch[:] = gains[best]
                found.append((starts[best], starts[best] + length))
        ends += found
    return np.setdiff1d(np.array(ends, np.int64), grid.knots)


@kernel
def _subtract_likelihoods(model: Model, starts: Ints, length: int, theta: Floats, homes: Ints, gains: Floats) -> None:
    for k in range(len(starts)):
        gains[k] -= model.likelihood(model.arrays, starts[k], starts[k] + length, theta[homes[k]])
