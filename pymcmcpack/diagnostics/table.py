"""Applies a diagnostic to each chain of each parameter."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pymcmcpack.arrays import Floats
from pymcmcpack.checks import listing
from pymcmcpack.exceptions import ConvergenceWarning, warn
from pymcmcpack.results.parameters import Parameters, is_fit, parameters_of


def parameters_to_judge(x: Any) -> Parameters:
    return parameters_of(x).free() if is_fit(x) else parameters_of(x)


@dataclass(frozen=True)
class Diagnostic:
    name: str
    columns: Sequence[Any]
    fewest_draws: int
    of_chain: Callable[[Floats], Any]  # a number for each column, the first of them NaN where it can't judge
    badness: Callable[[Floats], Floats]  # from (..., column)

    def by_chain(self, draws: Floats) -> Floats:
        """(parameter, chain, column) from (parameter, chain, draw)."""
        found = np.full((*draws.shape[:2], len(self.columns)), np.nan)
        if draws.shape[2] >= self.fewest_draws:
            for parameter, chain in np.argwhere(np.ptp(draws, axis=2) > 0):
                with np.errstate(all="ignore"):
                    found[parameter, chain] = self.of_chain(draws[parameter, chain])
        return found

    def worst(self, found: Floats) -> Floats:
        """Each parameter's worst chain. One that can't be judged is worst of all."""
        badness = np.where(np.isnan(found[..., 0]), np.inf, self.badness(found))
        return found[np.arange(len(found)), badness.argmax(axis=1)]

    def table(self, parameters: Parameters, by_chain: bool) -> pd.DataFrame:
        found = self.by_chain(parameters.draws)
        if (length := parameters.draws.shape[2]) < self.fewest_draws:
            warn(
                f"These chains are too short to judge: {self.name} needs {self.fewest_draws:,} draws in each, and "
                f"they have {length:,}. Raise `mcmc`, or call mp.extend(fit).",
                ConvergenceWarning,
            )
        elif (unjudged := np.isnan(found[..., 0]).any(axis=1)).any():
            names = listing(parameters.take(unjudged).names, 6)
            warn(f"{self.name} can't judge {names}: a chain moves too seldom, or never.", ConvergenceWarning)
        if by_chain:
            index = pd.MultiIndex.from_product([parameters.names, range(found.shape[1])], names=["parameter", "chain"])
            return pd.DataFrame(found.reshape(len(index), -1), index, list(self.columns))
        return pd.DataFrame(self.worst(found), pd.Index(parameters.names, name="parameter"), list(self.columns))
