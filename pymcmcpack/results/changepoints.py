"""What a changepoint fit holds about its breaks, and how it is read as a regression."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from scipy import special

from pymcmcpack.arrays import Floats, Ints
from pymcmcpack.formula import Design, GroupTerm
from pymcmcpack.results.building import savable_labels
from pymcmcpack.results.fitted import READERS, Evaluator, FittedRegression
from pymcmcpack.results.generations import Fit, group
from pymcmcpack.results.sample import Sample, take_sample

POSITIONS = "break_position"  # in `effects`: each new regime's first row, counted from 0 among the rows fitted


class Scalar(NamedTuple):
    """A regime's one parameter, where that is reported on the scale of the response."""

    reported: Callable[[Floats], Floats]
    coefficient: Callable[[Floats], Floats]


_TINY = np.finfo(float).tiny
SCALARS = {
    "rate": Scalar(np.exp, lambda rate: np.log(np.maximum(rate, _TINY))),
    "phi": Scalar(special.expit, lambda chance: special.logit(np.clip(chance, _TINY, np.nextafter(1, 0)))),
}


def changepoint_dataset(positions: Ints, index: pd.Index) -> xr.Dataset:
    """The group `changepoints`, from the draws (chain, draw, change) of the breaks."""
    chains, draws, breaks = positions.shape
    labels, numbers = savable_labels(index), np.arange(1, breaks + 2)
    counts = np.zeros((len(index), breaks), int)
    for change in range(breaks):
        counts[:, change] = np.bincount(positions[..., change].ravel(), minlength=len(index))
    begun = np.c_[np.full(len(index), chains * draws), counts.cumsum(axis=0), np.zeros(len(index), int)]
    in_regime = (begun[:, :-1] - begun[:, 1:]) / (chains * draws)
    variables: dict[str, Any] = {"regime_probability": (("row", "regime"), in_regime)}
    coords = {"row": labels, "regime": numbers}
    if breaks:
        variables["break_probability"] = (("row", "change"), counts / (chains * draws))
        variables["break_at"] = (("chain", "draw", "change"), labels[positions])
        coords |= {"chain": np.arange(chains), "draw": np.arange(draws), "change": numbers[:-1]}
    return xr.Dataset(variables, coords)


def break_statements(fit: Fit) -> list[str]:
    """Where each break is, in words. A fit of another kind has none."""
    if "changepoints" not in fit or "change" not in (found := group(fit, "changepoints")).dims:
        return []
    labels, statements = found.indexes["row"].astype(str), []
    for place, chances in enumerate(found["break_probability"].values.T):
        low, high = labels[np.searchsorted(chances.cumsum(), [0.025, 0.975])]
        by_label = pd.Series(chances).groupby(labels, sort=False).sum()  # rows may share a label
        statements.append(
            f"Regime {place + 2} most probably starts at row {by_label.idxmax()} "
            f"(probability {by_label.max():.2f}; 95% interval {low} to {high})"
        )
    return statements


class FittedChangepoints(FittedRegression):
    """A fitted row is in the regime that each draw gives it. New rows are taken to follow on, in the last regime."""

    def effect_names(self, terms: Iterable[GroupTerm], own_rows: bool) -> list[str]:
        return [POSITIONS] if own_rows and self.posterior.sizes["regime"] > 1 else []

    def evaluator(self, sample: Sample, design: Design) -> Evaluator:
        predictor, (coefficients, extras) = self.family.predictor(design), self._by_regime(sample)
        phi, positions = self.family.unconstrained(extras).T, sample.values.get(POSITIONS, np.empty((0, 0)))

        def evaluate(rows: slice) -> tuple[Floats, Floats]:
            part, places = predictor.take(rows), np.arange(len(design.index))[rows, None]
            eta = part(coefficients[:, -1])
            by_row = np.repeat(phi[:, None, -1], len(places), axis=1)
            for regime in reversed(range(positions.shape[1])):
                earlier = places < positions[:, regime]
                if earlier.any():
                    np.copyto(eta, part(coefficients[:, regime]), where=earlier)
                    np.copyto(by_row, phi[:, None, regime], where=earlier)
            return eta, by_row

        return evaluate

    def at_posterior_mean(self) -> tuple[Floats, Floats]:
        """At each row's own mean parameters. A regime's mean would mix those from either side of a doubtful break."""
        sample = take_sample(self.fit, self.all_effects)
        coefficients, extras = self._by_regime(sample)
        if scalar := self._scalar:
            coefficients = SCALARS[scalar].coefficient(self._row_means(sample, sample.values[scalar][..., None]))
        else:
            coefficients = self._row_means(sample, coefficients)
        eta = self.family.predictor(self.design).offset + (self.design.X.values * coefficients).sum(axis=1)
        return eta[..., None], self.family.unconstrained(self._row_means(sample, extras)).T[..., None]

    def _row_means(self, sample: Sample, values: Floats) -> Floats:
        """(rows, entries) from (draws, regimes, entries), without an array of draws by rows."""
        # Extended precision, since a one-row regime's variance can be vast and must cancel again.
        steps = np.zeros((len(self.design.index), values.shape[2]), np.longdouble)
        steps[0] = values[:, 0].sum(axis=0, dtype=np.longdouble)
        if POSITIONS in sample.values:
            np.add.at(steps, sample.values[POSITIONS].astype(int), np.diff(values.astype(np.longdouble), axis=1))
        return (steps.cumsum(axis=0) / sample.size).astype(float)

    @property
    def _scalar(self) -> str | None:
        return next((name for name in SCALARS if name in self.posterior), None)

    def _by_regime(self, sample: Sample) -> tuple[Floats, Floats]:
        """The coefficients and the extras as reported, each (draws, regimes, entries)."""
        name = self._scalar
        coefficients = SCALARS[name].coefficient(sample.values[name])[..., None] if name else sample.values["beta"]
        extras = [sample.values[block.name][..., None] for block in self.family.extra_blocks]
        return coefficients, np.concatenate([coefficients[..., :0], *extras], axis=-1)


READERS.update(
    {f"mcmc_{name}_change": FittedChangepoints for name in ("regress", "poisson", "binary", "probit", "negbin")}
)
