"""Fits a case's replicates, and tests where the true values fall among the draws."""

import warnings
import zlib
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special, stats

import pymcmcpack as mp

from .case import Case, Trial

RUN = {"chains": 1, "mcmc": 1500, "cores": 1, "verbose": False}
THIN = 15  # after the fit, so that its own check of convergence sees the whole chain
DEGREES = np.arange(1, 5)


@dataclass(frozen=True)
class Outcome:
    fitted: int
    refused: Counter[str]  # by message
    warned: int
    quantities: int
    worst: str
    p: float  # the worst quantity's, times the number of quantities
    coverage: float  # of 95% intervals
    narrowing: float  # the median of posterior sd over prior sd, since the prior itself would have uniform ranks


def calibrate(case: Case, replicates: int, seed: int) -> Outcome:
    rng = np.random.default_rng([seed, zlib.crc32(case.id.encode())])
    refused: Counter[str] = Counter()
    warned, found = 0, []
    while len(found) + refused.total() < replicates:
        if (trial := case.draw(rng)) is None:
            continue
        with warnings.catch_warnings(record=True) as seen:
            warnings.simplefilter("always")
            try:
                fit = getattr(mp, trial.function)(**trial.arguments, **RUN, seed=int(rng.integers(2**32)))
            except ValueError as error:
                refused[str(error)] += 1
                continue
        warned += any(issubclass(each.category, mp.ConvergenceWarning) for each in seen)
        labels, table = truth_and_draws(trial, fit, 1 if case.by_coverage else THIN)
        found.append((table[0], table.std(axis=0), uniform_ranks(rng, table, joint=not case.by_coverage)))
    if not found:
        raise ValueError(f"Every replicate of {case.id} was refused: {next(iter(refused))}")

    truths, spreads, ranks = map(np.array, zip(*found, strict=True))
    covered = abs(ranks - 0.5) < 0.475
    if case.by_coverage:
        p = np.array([stats.binomtest(count, len(ranks), 0.95).pvalue for count in covered.sum(axis=0)])
    else:
        p = uniformity(ranks)
    drawn = np.ptp(truths, axis=0) > 0
    narrowing = np.median(np.median(spreads, axis=0)[drawn] / truths.std(axis=0)[drawn]) if drawn.any() else np.nan
    worst = [*labels, "all together"][p.argmin()]
    return Outcome(len(found), refused, warned, len(p), worst, min(1, p.min() * len(p)), covered.mean(), narrowing)


def truth_and_draws(trial: Trial, fit: Any, thin: int) -> tuple[list[str], np.ndarray]:
    """A column for each parameter. The first row is the truth, and the rest are the draws within the boxes."""
    labels, columns, inside = [], [], True
    for name, truth in trial.truth.items():
        draws = (fit.posterior if name in fit.posterior else fit.effects)[name].values[0, ::thin]
        values = np.vstack([np.ravel(truth), draws.reshape(len(draws), -1)])
        low, high = trial.boxes.get(name, (-np.inf, np.inf))
        inside = inside & ((low <= values) & (values <= high)).all(axis=1)
        labels += [f"{name}{list(place) or ''}" for place in np.ndindex(draws.shape[1:])]
        columns.append(values)
    return labels, np.hstack(columns)[inside]


def uniform_ranks(rng: np.random.Generator, table: np.ndarray, joint: bool) -> np.ndarray:
    """The first row's rank in each column, from 0 to 1, with ties broken at random.

    With `joint`, its distance from the centre of all rows is ranked too, which shows wrong correlations.
    """
    if joint:
        scores = special.ndtri(stats.rankdata(table, axis=0) / (len(table) + 1))
        table = np.c_[table, (scores * np.linalg.pinv(scores, 1e-8).T).sum(axis=1).round(9)]
    ties = (table == table[0]).sum(axis=0)
    return ((table < table[0]).sum(axis=0) + rng.uniform(0, ties)) / len(table)


def uniformity(ranks: np.ndarray) -> np.ndarray:
    """Each column's p-value in Neyman's smooth test, which looks for a wrong centre, spread, skew or tails."""
    means = special.eval_sh_legendre(DEGREES, ranks[..., None]).mean(axis=0)
    return stats.chi2.sf(len(ranks) * means**2 @ (2 * DEGREES + 1), len(DEGREES))
