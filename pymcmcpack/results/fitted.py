"""A regression fit as the model that it came from, for all that is computed after sampling."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from pymcmcpack.arrays import Floats, Ints
from pymcmcpack.families import restore_family
from pymcmcpack.formula import Design, GroupTerm
from pymcmcpack.results.generations import Fit, group
from pymcmcpack.results.reading import record, require_fit, stored_design
from pymcmcpack.results.sample import Sample, mean_sample, transposed

# From a slice of the rows to eta (channels, rows, draws) and phi (extras, draws), or (extras, rows, draws).
Evaluator = Callable[[slice], tuple[Floats, Floats]]

# A model whose eta is no plain linear predictor puts here, under its name, a subclass with its own `evaluator`.
READERS: dict[str, type["FittedRegression"]] = {}


def fitted_regression(fit: Fit) -> "FittedRegression":
    require_fit(fit)
    return READERS.get(fit.attrs["model"], FittedRegression)(fit)


class FittedRegression:
    def __init__(self, fit: Fit) -> None:
        if (description := record(fit, "family")) is None:
            raise ValueError(f"This needs a regression model, which {fit.attrs['model']} is not.")
        self.fit, self.family, self.posterior = fit, restore_family(description), group(fit, "posterior")

    @cached_property
    def design(self) -> Design:
        return stored_design(self.fit)

    @cached_property
    def y(self) -> Floats:
        assert self.design.response is not None
        return self.family.encode(self.design.response)

    @property
    def weights(self) -> Floats:
        return np.ones(len(self.design.index)) if self.design.weights is None else self.design.weights

    def effect_names(self, terms: Iterable[GroupTerm], own_rows: bool) -> list[str]:
        """The variables of `effects` that eta needs, for these group terms in the fitted rows or in new ones."""
        true_values = [f"true_{column}" for column in self.design.error_variances] if own_rows else []
        row_effects = [self.family.row_effects] if own_rows and self.family.row_effects else []
        return [f"u_{term.name}" for term in terms] + true_values + row_effects

    @property
    def all_effects(self) -> list[str]:
        return self.effect_names(self.design.groups, own_rows=True)

    @property
    def has_common_coefficients(self) -> bool:
        """Whether all rows share them, as they don't across a changepoint model's regimes."""
        return "regime" not in self.posterior.dims

    def phi(self, sample: Sample) -> Floats:
        return np.ascontiguousarray(self.family.unconstrained(sample.packed(self.family.extra_blocks)).T)

    def evaluator(self, sample: Sample, design: Design) -> Evaluator:
        """Evaluates any rows of `design` at each draw. True values of me() terms are used if the sample has them."""
        predictor, phi = self.family.predictor(design), self.phi(sample)
        coefficients = np.asfortranarray(sample.packed(predictor.blocks))
        channels = self.family.group_channels
        group_parts = [_group_part(term, sample.values[f"u_{term.name}"], channels) for term in design.groups]
        measured = {
            design.X.columns.index(column): sample.values[f"true_{column}"]
            for column in design.error_variances
            if f"true_{column}" in sample.values
        }
        slope_parts = {place: _slope_parts(design, design.X.columns[place], sample) for place in measured}

        def evaluate(rows: slice) -> tuple[Floats, Floats]:
            eta = predictor.take(rows)(coefficients)
            for matrix, effects in group_parts:
                for channel in range(channels):
                    eta[channel] += matrix[rows] @ effects[channel]
            for place, true in measured.items():
                error = true[:, rows].T - design.X.values[rows, place, None]
                slopes = (matrix[rows] @ effects[0] for matrix, effects in slope_parts[place])
                eta[0] += error * sum(slopes, coefficients[:, predictor.slots[0][place]])
            if self.family.row_effects in sample.values:  # known, so none of their variance is left
                return eta + sample.values[self.family.row_effects][:, rows].T, np.full_like(phi, -np.inf)
            return eta, phi

        return evaluate

    def at_posterior_mean(self) -> tuple[Floats, Floats]:
        """eta (channels, rows, 1) and phi (extras, 1) at the means of the parameters as they are reported."""
        return self.evaluator(mean_sample(self.fit, self.all_effects), self.design)(slice(None))

    def deviance_at_posterior_mean(self) -> float:
        by_row = self.family.log_density(self.y, *self.at_posterior_mean())[:, 0] + self.family.constant(self.y)
        return -2 * float(by_row @ self.weights)


def repeated(evaluate: Evaluator, cases: Ints) -> Evaluator:
    """Evaluates slices of `cases`, which lists every row in order, some perhaps several times."""

    def evaluate_cases(chosen: slice) -> tuple[Floats, Floats]:
        rows = cases[chosen]
        eta, phi = evaluate(slice(rows[0], rows[-1] + 1))
        return eta[:, rows - rows[0]], phi if phi.ndim == 2 else phi[:, rows - rows[0]]

    return evaluate if len(cases) == cases[-1] + 1 else evaluate_cases


def group_matrix(term: GroupTerm, levels: int) -> Any:
    """The sparse matrix that takes a term's effects, (levels x columns), to their part of each row's eta."""
    from scipy import sparse

    (rows, slots), columns = term.codes.shape, len(term.Z.columns)
    shares = np.ones((rows, slots)) if term.shares is None else term.shares
    values = shares[:, :, None] * term.Z.values[:, None, :]
    places = term.codes[:, :, None] * columns + np.arange(columns)
    starts = np.arange(rows + 1) * slots * columns
    matrix = sparse.csr_array((values.ravel(), places.ravel(), starts), shape=(rows, levels * columns))
    matrix.sum_duplicates()
    return matrix


def _group_part(term: GroupTerm, effects: Floats, channels: int) -> tuple[Any, Floats]:
    """The term's matrix, and its effects as (channels, levels x columns, draws)."""
    draws, levels = effects.shape[:2]
    turned = transposed(effects.reshape(draws, levels, channels, -1).swapaxes(1, 2))
    return group_matrix(term, levels), turned.reshape(channels, -1, draws).astype(float, copy=False)


def _slope_parts(design: Design, column: str, sample: Sample) -> list[tuple[Any, Floats]]:
    """`_group_part` for a unit of the column, from each term in which it has a slope."""
    parts = []
    for term in design.groups:
        if column in term.Z.columns:
            unit = np.broadcast_to(np.array(term.Z.columns) == column, term.Z.values.shape)
            parts.append(_group_part(replace(term, Z=replace(term.Z, values=unit)), sample.values[f"u_{term.name}"], 1))
    return parts
