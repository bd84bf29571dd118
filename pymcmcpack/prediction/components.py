"""The variance that each level of a model adds to a row, at each draw."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from pymcmcpack.arrays import Floats
from pymcmcpack.formula import Design, GroupTerm
from pymcmcpack.prediction import blocks
from pymcmcpack.prediction.groups import all_codes
from pymcmcpack.prediction.new_rows import Functions, design_of_rows, typical_rows
from pymcmcpack.results.fitted import FittedRegression, group_matrix
from pymcmcpack.results.sample import Sample, take_sample
from pymcmcpack.samplers.storage import require_memory

LEVEL_ONE = "level 1"


@dataclass(frozen=True)
class Components:
    """For each row of `design`, or with `weights` for their average, which then counts as the only row."""

    fitted: FittedRegression
    design: Design
    sample: Sample
    weights: Floats | None

    @classmethod
    def of(cls, fitted: FittedRegression, at: Any, functions: Functions) -> "Components":
        if not fitted.has_common_coefficients:
            raise ValueError("This model's variances are by regime, and mp.summary shows them.")
        spatial = [term for term in fitted.design.groups if term.kind == "car"]
        sample = take_sample(fitted.fit, fitted.effect_names(spatial, own_rows=False))
        if at is None:
            return cls(fitted, fitted.design, sample, fitted.weights)
        modes = {term.name: "new" for term in fitted.design.groups}
        design = design_of_rows(fitted, typical_rows(fitted, at), modes, functions)
        size = 32 * len(design.index) * sample.size * fitted.family.channels * (len(modes) + 1)
        require_memory(size, f"The variances of {len(design.index):,} rows", "Give `at` fewer rows.")
        return cls(fitted, design, sample, None)

    def by_group(self) -> dict[str, Floats]:
        """Each (channels, rows, draws), on the scale of eta. The group with the fewest levels is first."""
        terms = sorted(self.design.groups, key=lambda term: len(term.levels))
        return {term.name: self._of_group(term) for term in terms}

    def _of_group(self, term: GroupTerm) -> Floats:
        Z, channels = term.Z.values, self.fitted.family.group_channels
        reach = np.ones(len(Z)) if term.shares is None else _squared_shares(term)
        if self.weights is None:
            moments = reach[:, None, None] * Z[:, :, None] * Z[:, None, :]
        else:
            moments = ((Z.T * reach * self.weights) @ Z / self.weights.sum())[None]
        covariance = self._covariance(term).reshape(self.sample.size, channels, Z.shape[1], channels, Z.shape[1])
        return np.einsum("rij,dcicj->crd", moments, covariance, optimize=True)

    def _covariance(self, term: GroupTerm) -> Floats:
        if term.kind != "car":
            return self.sample.values[f"Omega_{term.name}"]
        # Omega is a variance given the neighbours, so the spread of the areas' own effects stands for it.
        effects = self.sample.values[f"u_{term.name}"]
        centred = effects - effects.mean(axis=1, keepdims=True)
        return centred.swapaxes(1, 2) @ centred / (effects.shape[1] - 1)

    @cached_property
    def fixed_part(self) -> tuple[Floats, Floats]:
        """eta (channels, rows, draws) without group effects, and phi."""
        predictor = self.fitted.family.predictor(self.design)
        if self.weights is not None:
            shares = self.weights / self.weights.sum()
            matrices = tuple(shares[None] @ matrix for matrix in predictor.matrices)
            predictor = replace(predictor, matrices=matrices, offset=predictor.offset @ shares[:, None])
        return predictor(self.sample.packed(predictor.blocks)), self.fitted.phi(self.sample)

    def level_one(self) -> Floats | None:
        """(channels, rows, draws) on the scale of eta, for a family that has such a variance."""
        family = self.fitted.family
        variance = family.latent_variance(*self.fixed_part)
        if variance is None:
            return None
        if self.weights is not None and self.design.variance is not None:
            evaluate = self.fitted.evaluator(self.sample, replace(self.design, groups=()))

            def by_rows(rows: slice) -> Any:
                return family.latent_variance(*evaluate(rows))

            variance = blocks.average(by_rows, self.weights, self.sample)[..., None, :]
        return np.broadcast_to(variance, (family.group_channels, *variance.shape[-2:]))


def _squared_shares(term: GroupTerm) -> Floats:
    """Each row's sum of squared membership weights, where a member that fills two slots counts as one."""
    ones = replace(term.Z, values=np.ones((len(term.codes), 1)), columns=("",))
    codes = all_codes(term)
    return group_matrix(replace(term, Z=ones, codes=codes), int(codes.max()) + 1).power(2).sum(axis=1)
