"""Chooses how a model with me() terms is sampled."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from pymcmcpack.families import Family
from pymcmcpack.formula import Design
from pymcmcpack.models.multilevel.model import Multilevel, mismeasured_predictors
from pymcmcpack.results.fitted import group_matrix
from pymcmcpack.samplers.multilevel.attenuation import Attenuated


def with_measurement_error(design: Design, family: Family, *settings: Any) -> Multilevel:
    """The true values are integrated out where that is possible and efficient. `settings` are `Multilevel`'s."""
    varies = any(column in group.Z.columns for group in design.groups for column in design.error_variances)
    if family.least_squares and "Intercept" in design.X.columns and not varies:
        model = _Integrated(design, family, *settings)
        if model.attenuated and model.attenuated.is_efficient:
            return model
    return Multilevel(design, family, *settings)


class _Integrated(Multilevel):
    def __init__(self, design: Design, family: Family, *settings: Any) -> None:
        predictors = mismeasured_predictors(design, family)
        super().__init__(replace(design, error_variances={}), family, *settings)
        self.attenuated = None
        if self.problem.exact:
            rng = np.random.default_rng(0)  # so that the choice of kernel depends on the data alone
            matrices = [group_matrix(group, len(group.levels)) for group in design.groups]
            effects_design = sparse.hstack([sparse.csr_array((len(design.index), 0)), *matrices], "csr")
            intercept = design.X.columns.index("Intercept")
            self.attenuated = Attenuated(super().kernel(rng), predictors, intercept, effects_design, rng)
        self.design, self.mismeasured = design, predictors

    def kernel(self, rng: np.random.Generator) -> Any:
        return self.attenuated
