"""A series of any family on the changepoint engine."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pymcmcpack.arrays import Floats
from pymcmcpack.exceptions import DataWarning, FormulaError, warn
from pymcmcpack.families import Family
from pymcmcpack.formula import Design
from pymcmcpack.layout import Block
from pymcmcpack.models.changepoint.priors import length_prior
from pymcmcpack.models.designs import design_attrs, design_datasets, likelihood_of, require_single_level
from pymcmcpack.models.evidence import evidence_method, warn_if_rough
from pymcmcpack.results import Contents, Fit
from pymcmcpack.results.changepoints import POSITIONS, SCALARS, changepoint_dataset
from pymcmcpack.samplers.changepoint.engine import Changepoints, tuned_kernel
from pymcmcpack.samplers.changepoint.regimes import Regimes
from pymcmcpack.samplers.driver import Draws
from pymcmcpack.samplers.evidence import from_log_weights


class Series:
    """The rows and the prior on their breaks. `with_regimes` adds the prior within a regime, and makes it a model."""

    def __init__(self, design: Design, family: Family, m: Any, a: Any, b: Any, marginal_likelihood: Any) -> None:
        if design.groups:
            raise FormulaError("A changepoint model takes no group terms. Fit each group's series separately.")
        require_single_level(design)
        self.design, self.family, self.rows = design, family, likelihood_of(design, family)
        if isinstance(design.index, pd.DatetimeIndex):  # netCDF has no time zones, and text would make a poor axis
            self.design = replace(design, index=design.index.tz_localize(None))
        self.lengths = length_prior(self.rows.rows, m, a, b)
        self.wants_evidence = evidence_method(marginal_likelihood, {}, ("Chib95",)) is not None
        if isinstance(design.index, pd.DatetimeIndex | pd.PeriodIndex) and not design.index.is_monotonic_increasing:
            warn("Rows are taken in the order given, but their dates are not. Use data.sort_index().", DataWarning)

    def with_regimes(self, regimes: Regimes, **priors: Any) -> "Series":
        """`priors` are by variable of the posterior, in order."""
        self.regimes, self.priors = regimes, priors
        return self

    def kernel(self, rng: np.random.Generator) -> Changepoints:
        return tuned_kernel(self.regimes, self.lengths, rng)

    def contents(self, kernel: Changepoints, draws: Draws, rng: np.random.Generator) -> Contents:
        numbers = np.arange(1, self.lengths.breaks + 2)
        regime, first = {"regime": numbers}, next(iter(self.priors))
        coefficients, phi = np.split(draws["parameters"], [self.rows.predictor.size], axis=-1)
        if first in SCALARS:
            posterior = [Block(first, regime).holding(SCALARS[first].reported(coefficients))]
        else:
            posterior = [Block("beta", regime | {"coef": self.design.X.columns}).holding(coefficients.copy())]
        posterior += [
            Block(block.name, regime).holding(self.family.reported(phi)) for block in self.family.extra_blocks
        ]
        attrs = design_attrs(self.design, self.family, self.priors) | {"breaks": self.lengths.describe()}
        return Contents(
            posterior=posterior,
            attrs=attrs | (self._evidence(draws["log_weights"]) if self.wants_evidence else {}),
            effects=[Block(POSITIONS, {"change": numbers[:-1]}).holding(draws["breaks"])] if kernel.breaks else [],
            sample_stats={name: draws[name] for name in ("deviance", "accepted")},
            datasets=design_datasets(self.design, self.family)
            | {"changepoints": changepoint_dataset(draws["breaks"], self.design.index)},
        )

    def pool(self, whole: Fit, earlier: Fit, later: Fit) -> None:
        """After `extend`, the probabilities are those of all the draws."""
        if self.lengths.breaks:
            whole["changepoints"] = changepoint_dataset(whole["effects"][POSITIONS].values, self.design.index)

    def _evidence(self, log_weights: Floats) -> dict[str, Any]:
        found = warn_if_rough(from_log_weights(log_weights[..., 0], log_weights[..., 1].ravel()))
        return found.shifted(-self.lengths.log_total).attrs() | {"log_marginal_likelihood_unnormalised": found.log}
