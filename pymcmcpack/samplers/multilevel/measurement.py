"""Predictors measured with a normal error of known variance, whose true values are normal in the population.

The design holds the observed values, so a row's linear predictor gains each slope times (true - observed). That
slope is the coefficient, plus the effects of any groups by which it varies.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pymcmcpack.arrays import Floats, Ints
from pymcmcpack.jit import helper, span
from pymcmcpack.priors import InverseGamma
from pymcmcpack.samplers.kernel import Arrays, Trace
from pymcmcpack.samplers.multilevel.passes import Rows, Scratch, evaluate, predict, set_inputs
from pymcmcpack.samplers.multilevel.problem import Problem
from pymcmcpack.samplers.multilevel.structure import Structure
from pymcmcpack.samplers.multilevel.vectors import add_multiple, dot
from pymcmcpack.samplers.tiles import tiled


@dataclass(frozen=True)
class Mismeasured:
    column: int  # of the predictors of the first channel
    variance: float
    prior: InverseGamma  # of the true values' variance; their mean's is flat
    varying: tuple[int | None, ...]  # its place among each term's columns


class Errors(NamedTuple):
    observed: Floats  # (tiles, predictors, rows)
    variance: Floats
    prior: Floats  # shape and scale
    origin: Floats  # a predictor's coefficient is origin + loading @ fixed
    loading: Floats
    entries: Ints  # those of `Rows` through which any slope varies
    reach: Floats  # (tiles, predictors, entries, rows): the derivatives of their values by the predictor
    information: Floats  # (tiles, rows): the approximate curvature of each row's log likelihood
    shifts: Floats  # true - observed, the state
    population: Floats  # the true values' mean and variance, also state
    scratch: Floats  # four tile-long rows
    true_values: Floats  # (iterations, predictors, rows), the record
    populations: Floats


def true_value_traces(predictors: int, rows: int) -> dict[str, Trace]:
    return {"true_values": Trace((predictors, rows), bulky=True), "populations": Trace((predictors, 2))}


def _reach(structure: Structure, predictor: Mismeasured) -> Floats:
    """The values of `structure.entries` are linear in the terms' columns."""
    place_in = {id(placed): place for placed, place in zip(structure.terms, predictor.varying, strict=True)}
    parts = [np.empty((0, structure.rows))]
    for placed in structure.in_place:
        term, place = placed.term, place_in[id(placed)]
        shares = np.ones((1, structure.rows)) if term.shares is None else term.shares.T
        parts += [mix * shares for mix in (np.zeros(term.size) if place is None else placed.to_columns[place])]
    return np.concatenate(parts)


class Measurement:
    def __init__(self, problem: Problem, predictors: Sequence[Mismeasured]) -> None:
        predictor = problem.likelihood.predictor
        columns = [each.column for each in predictors]
        observed, slots = predictor.matrices[0][:, columns].T, predictor.slots[0][columns]
        variance = np.array([each.variance for each in predictors])
        prior = np.array([(each.prior.shape, each.prior.scale) for each in predictors])
        reach = np.array([_reach(problem.structure, each) for each in predictors])
        entries = np.flatnonzero(reach.any(axis=(0, 2)))
        coefficients = problem.ellipse.centre[slots], problem.ellipse.root[slots]
        self._fixed = tiled(observed), variance, prior, *coefficients, entries, tiled(reach[:, entries])
        self.traces = true_value_traces(*observed.shape)
        self.information = tiled(np.zeros(observed.shape[1]))
        self.first_state = {
            "shifts": np.zeros_like(self._fixed[0]),
            "population": np.column_stack([observed.mean(axis=1), observed.var(axis=1) - variance]),
        }

    def errors(self, state: Arrays, out: Arrays | None) -> Errors:
        record = [np.empty((0, *trace.shape)) if out is None else out[name] for name, trace in self.traces.items()]
        scratch = np.empty((4, self.information.shape[1]))
        return Errors._make([*self._fixed, self.information, state["shifts"], state["population"], scratch, *record])


@helper
def _set_slopes(errors: Errors, rows: Rows, tile: int, predictor: int, effects: Floats, fixed: Floats) -> None:
    slopes = errors.scratch[3]
    coefficient = errors.origin[predictor] + dot(errors.loading[predictor], fixed, 0, len(fixed))
    for i in span(len(slopes)):
        slopes[i] = coefficient
    for k in range(len(errors.entries)):
        reach, index = errors.reach[tile, predictor, k], rows.places[tile, errors.entries[k]]
        for i in span(len(slopes)):
            slopes[i] += reach[i] * effects[index[i]]


@helper
def add_errors(errors: Errors, rows: Rows, tile: int, effects: Floats, fixed: Floats, eta: Floats) -> None:
    slopes = errors.scratch[3]
    for predictor in range(len(errors.variance)):
        _set_slopes(errors, rows, tile, predictor, effects, fixed)
        for i in span(len(slopes)):
            eta[0, i] += slopes[i] * errors.shifts[tile, predictor, i]


@helper
def gather_error_slopes(errors: Errors, rows: Rows, tile: int, out: Floats, gradient: Floats) -> None:
    by_slope, fixed = errors.scratch[0], errors.loading.shape[1]
    weights = rows.tiles.weights[rows.tiles.weights_source[tile]]
    for predictor in range(len(errors.variance)):
        total = 0.0
        for i in span(len(by_slope)):
            by_slope[i] = weights[i] * out[1, i] * errors.shifts[tile, predictor, i]
            total += by_slope[i]
        add_multiple(total, errors.loading[predictor], 0, fixed, gradient[len(gradient) - fixed :])
        for k in range(len(errors.entries)):
            reach, index = errors.reach[tile, predictor, k], rows.places[tile, errors.entries[k]]
            for i in span(len(by_slope)):
                gradient[index[i]] += reach[i] * by_slope[i]


@helper
def update_true_values(
    rng: np.random.Generator, family: Any, rows: Rows, errors: Errors, effects: Floats, fixed: Floats, scratch: Scratch
) -> None:
    """A Newton proposal for each row's true value, accepted row by row; then their mean and variance, by Gibbs."""
    eta, out, (moves, odds, forces, slopes) = scratch.eta, scratch.out, errors.scratch
    set_inputs(rows, fixed, scratch)
    for predictor in range(len(errors.variance)):
        mean, variance = errors.population[predictor]
        prior = 1 / errors.variance[predictor] + 1 / variance
        count = total = squares = 0.0
        for tile in range(len(errors.shifts)):
            shifts, observed = errors.shifts[tile, predictor], errors.observed[tile, predictor]
            weights = rows.tiles.weights[rows.tiles.weights_source[tile]]
            predict(rows, tile, effects, scratch)
            add_errors(errors, rows, tile, effects, fixed, eta)
            _set_slopes(errors, rows, tile, predictor, effects, fixed)
            evaluate(family, rows, tile, scratch)
            for i in span(len(shifts)):
                noise, precision = rng.standard_normal(), prior + slopes[i] ** 2 * errors.information[tile, i]
                forces[i] = (mean - observed[i]) / variance - prior * shifts[i]
                moves[i] = (forces[i] + slopes[i] * out[1, i] + noise * math.sqrt(precision)) / precision
                odds[i] = rng.standard_exponential() + 0.5 * noise * noise - out[0, i]
                eta[0, i] += slopes[i] * moves[i]
            evaluate(family, rows, tile, scratch)
            for i in span(len(shifts)):
                move, precision = moves[i], prior + slopes[i] ** 2 * errors.information[tile, i]
                back = forces[i] - prior * move + slopes[i] * out[1, i] + precision * move
                gain = out[0, i] + move * (forces[i] - 0.5 * prior * move) - 0.5 * back * back / precision
                shifts[i] += move if gain + odds[i] > 0.0 else 0.0
                deviation = observed[i] + shifts[i] - mean
                count, total, squares = (
                    count + weights[i],
                    total + weights[i] * deviation,
                    squares + weights[i] * deviation**2,
                )
        shape, scale = errors.prior[predictor]
        variance = (scale + (squares - total * total / count) / 2) / rng.standard_gamma(shape + (count - 1) / 2)
        errors.population[predictor, 0] = mean + total / count + math.sqrt(variance / count) * rng.standard_normal()
        errors.population[predictor, 1] = variance


@helper
def keep_true_values(errors: Errors, iteration: int) -> None:
    length, rows = errors.shifts.shape[2], errors.true_values.shape[2]
    for predictor in range(len(errors.variance) if len(errors.true_values) else 0):
        for moment in range(2):
            errors.populations[iteration, predictor, moment] = errors.population[predictor, moment]
        for tile in range(len(errors.shifts)):
            values = errors.true_values[iteration, predictor, tile * length :]
            for i in span(min(length, rows - tile * length)):
                values[i] = errors.observed[tile, predictor, i] + errors.shifts[tile, predictor, i]
