"""Predictions of every item for the rows of a factor or item response fit."""

from typing import Any

import numpy as np
import xarray as xr
from scipy import special

from pymcmcpack.arrays import Floats
from pymcmcpack.prediction import blocks
from pymcmcpack.results import Fit, group
from pymcmcpack.results.factors import FittedFactors
from pymcmcpack.results.sample import take_sample


def predict_items(fit: Fit, newdata: Any, kind: str, draws: int | None, seed: int | None) -> xr.DataArray:
    """(chain, draw, row, item), in the data's own units. An ordinal item's value is the position of its category."""
    if newdata is not None:
        raise ValueError(
            "A new row has no scores to predict from. Add it to the data, with its unknown items missing, and refit."
        )
    stored = FittedFactors(fit)
    scores, streams = stored.scores(), blocks.Streams(seed)
    sample = take_sample(fit, [] if stored.is_item_response else [str(scores.name)], draws)
    fitted = FittedFactors(fit.sel(draw=sample.coords["draw"]))
    scores_at, loadings, intercepts = (
        _joined(part) for part in (fitted.scores(), fitted.loadings(), fitted.intercepts())
    )
    cutpoints = [values.reshape(sample.size, -1).T[:, None] for values in fitted.cutpoints()]
    centre, scale = (fitted.constants[name].values[:, None, None] for name in ("centre", "scale"))
    sd, shared = np.ones_like(intercepts), _group_effects(fitted) if fitted.group else None
    if fitted.continuous.any():
        sd[:, fitted.continuous] = np.sqrt(_joined(fitted.posterior["Psi"]))

    def compute(rows: slice) -> Floats:
        eta = scores_at[:, rows] @ loadings.swapaxes(1, 2) + intercepts[:, None]
        if shared is not None:
            eta += shared[:, fitted.constants["group"].values[rows]]
        if kind == "response":
            eta += sd[:, None] * streams.for_rows(rows).standard_normal(eta.shape)
        values = centre + scale * eta.T
        for item in np.flatnonzero(~fitted.continuous & (kind != "link")):
            above = values[item] - cutpoints[item]
            values[item] = (above > 0 if kind == "response" else special.ndtr(above)).sum(axis=0)
        return values

    values = blocks.collect(compute, len(fitted.y), sample, "Predicting every item in")
    rows, items = fitted.y.indexes["row"], fitted.y.indexes["item"]
    return blocks.labelled(values, sample, rows, items, kind).rename(outcome="item")


def _joined(draws: xr.DataArray) -> Floats:
    return draws.values.reshape(-1, *draws.shape[2:])


def _group_effects(fitted: FittedFactors) -> Floats:
    common = _joined(fitted.scores(fitted.group)) @ _joined(fitted.loadings(fitted.group)).swapaxes(1, 2)
    return common + _joined(group(fitted.fit, "effects")[f"u{fitted.suffix}"])
