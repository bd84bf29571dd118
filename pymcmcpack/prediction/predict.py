"""Predictions for the fitted rows or for new ones, and differences between scenarios."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from pymcmcpack.arrays import Floats, Ints
from pymcmcpack.checks import listing, one_of
from pymcmcpack.formula import Design, as_frame
from pymcmcpack.prediction import blocks
from pymcmcpack.prediction.groups import evaluator_with_groups, group_modes
from pymcmcpack.prediction.items import predict_items
from pymcmcpack.prediction.new_rows import Functions, design_of_rows, fitted_frame, with_columns
from pymcmcpack.results import Fit
from pymcmcpack.results.fitted import FittedRegression, fitted_regression, repeated
from pymcmcpack.results.sample import Sample

_KINDS = ("mean", "link", "response")


def predict(
    fit: Fit,
    newdata: Any = None,
    kind: str = "mean",
    *,
    groups: str | Mapping[str, str] = "known",
    draws: int | None = None,
    seed: int | None = None,
    functions: Functions = None,
) -> xr.DataArray:
    """Predict at each posterior draw, for the rows that were fitted or for new ones.

    Parameters
    ----------
    fit : InferenceData or DataTree
    newdata : DataFrame or mapping, optional
        New rows, with any offset's columns. They get the levels, centres and knots of the fitted data.
    kind : {"mean", "link", "response"}
        The expected response (a probability for binary and categorical responses), the linear predictor, or a
        simulated response. A simulated category is its position in the attribute `labels`.
    groups : {"known", "new", "average"}, or a dict of these by group
        "known" uses each fitted group's own effects, and draws those of an id that the fit never saw. "new" draws them
        for every id. "average" sets them to 0. The last two need no ids.
    draws : int, optional
        Use at most this many evenly spaced draws, over all chains. The result takes 8 bytes for each draw of each row.
    seed : int, optional
        Makes simulated responses and new groups repeatable.
    functions : dict, optional
        Your own functions that the formula calls, by name. A fit holds no code.

    Returns
    -------
    DataArray
        (chain, draw, row), and then `outcome` where a row has several values, or `item` for a factor or item
        response model.

    Examples
    --------
    >>> import pymcmcpack as mp
    >>> fit = mp.mcmc_regress("mpg ~ wt", mp.load_dataset("mtcars"), seed=1)
    >>> mp.predict(fit, {"wt": [2, 4]}).mean(["chain", "draw"]).round().values
    array([27., 16.])
    """
    if "items" in getattr(fit, "attrs", {}):
        return predict_items(fit, newdata, one_of("kind", kind, _KINDS), draws, seed)
    prediction = Prediction.of(fitted_regression(fit), newdata, kind, groups, draws, seed, functions)
    index = prediction.design.index
    values = blocks.collect(prediction.compute, len(index), prediction.sample, "Predicting", ", or pass fewer rows")
    return prediction.labelled(values, index)


def first_differences(
    fit: Fit,
    baseline: Any,
    scenario: Any,
    kind: str = "mean",
    *,
    average: bool = False,
    groups: str | Mapping[str, str] = "known",
    draws: int | None = None,
    seed: int | None = None,
    functions: Functions = None,
) -> xr.DataArray:
    """The prediction under `scenario` less that under `baseline`, at each draw.

    Parameters
    ----------
    fit : InferenceData or DataTree
    baseline, scenario : DataFrame, mapping of columns, or dict of single values
        Rows, which are paired in order; a single row is paired with all of the other's. A dict of single values
        stands for the fitted rows with those columns changed, so `{}` is the data as observed.
    kind : {"mean", "link", "response"}
    average : bool
        Average over the rows, in bounded memory. For the fitted rows this is the average marginal effect.
    groups, draws, seed, functions
        As in `predict`. A new group has the same effects under both scenarios.

    Returns
    -------
    DataArray
        (chain, draw, row), or (chain, draw) with `average`, and then any `outcome`.

    Examples
    --------
    >>> import pymcmcpack as mp
    >>> fit = mp.mcmc_regress("mpg ~ wt + hp", mp.load_dataset("mtcars"), seed=1)
    >>> round(mp.first_differences(fit, {"wt": 2}, {"wt": 3}, average=True).mean().item(), 1)
    -3.9
    """
    fitted = fitted_regression(fit)
    before, after = _paired(_scenario(fitted, baseline, "baseline"), _scenario(fitted, scenario, "scenario"))
    rows = len(after)
    both = pd.concat([before, after], join="inner")
    prediction = Prediction.of(fitted, both, kind, groups, draws, seed, functions)

    def difference(block: slice) -> Floats:
        return prediction.compute(slice(block.start + rows, block.stop + rows)) - prediction.compute(block)

    if not average:
        advice = ", or pass average=True"
        values = blocks.collect(difference, rows, prediction.sample, "The differences of", advice)
        return prediction.labelled(values, after.index).rename("difference")
    weights = fitted.weights if _is_change(baseline) or _is_change(scenario) else np.ones(rows)
    mean = blocks.average(difference, weights, prediction.sample)[..., None, :]
    return prediction.labelled(mean, after.index[:1]).isel(row=0, drop=True).rename("difference")


def _is_change(scenario: Any) -> bool:
    return isinstance(scenario, Mapping) and not any(map(pd.api.types.is_list_like, scenario.values()))


def _scenario(fitted: FittedRegression, scenario: Any, argument: str) -> pd.DataFrame:
    return with_columns(fitted_frame(fitted), scenario, argument) if _is_change(scenario) else as_frame(scenario)


def _paired(before: pd.DataFrame, after: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    if len(before) == len(after):
        return before, after
    if len(before) == 1:
        return before.iloc[[0] * len(after)], after
    if len(after) == 1:
        return before, after.iloc[[0] * len(before)].set_axis(before.index)
    raise ValueError(f"`baseline` has {len(before):,} rows and `scenario` {len(after):,}. Give them as many, or one.")


@dataclass(frozen=True)
class Prediction:
    fitted: FittedRegression
    kind: str
    design: Design
    sample: Sample
    compute: blocks.ByRows

    @classmethod
    def of(
        cls,
        fitted: FittedRegression,
        newdata: Any,
        kind: str,
        groups: Any,
        draws: int | None,
        seed: int | None,
        functions: Functions = None,
        cases: Ints | None = None,
    ) -> "Prediction":
        """With `cases`, `compute` counts those, each of which is the number of a row, in rising order."""
        one_of("kind", kind, _KINDS)
        family, modes, streams = fitted.family, group_modes(fitted, groups), blocks.Streams(seed)
        design = fitted.design if newdata is None else design_of_rows(fitted, newdata, modes, functions)
        fixed_parts = fitted.y if newdata is None else _trials(fitted, newdata, modes, functions, kind)
        evaluate, sample = evaluator_with_groups(fitted, design, modes, draws, streams)
        if cases is not None:
            evaluate, fixed_parts = repeated(evaluate, cases), fitted.y[:, cases]

        def compute(rows: slice) -> Floats:
            eta, phi = evaluate(rows)
            if kind == "link":
                return eta if family.channel_labels else eta[0]
            if kind == "mean":
                return family.mean(eta, phi)
            given = None if fixed_parts is None else fixed_parts[:, rows]
            return family.simulate(streams.for_rows(rows), eta, phi, given)

        return cls(fitted, kind, design, sample, compute)

    def labelled(self, values: Floats, index: pd.Index) -> xr.DataArray:
        family = self.fitted.family
        outcomes = family.channel_labels if self.kind == "link" else family.outcomes
        array = blocks.labelled(values, self.sample, index, outcomes, self.kind)
        if self.kind == "response" and values.ndim == 2 and family.outcomes:
            array.attrs["labels"] = list(family.outcomes)
        return array


def _trials(
    fitted: FittedRegression, newdata: Any, modes: Mapping[str, str], functions: Functions, kind: str
) -> Floats | None:
    """Counts of successes can be simulated for new rows only if those say how many trials there are."""
    response = fitted.design.response
    assert response is not None
    if kind != "response" or len(response.columns) == 1 or fitted.family.outcomes:
        return None
    try:
        given = design_of_rows(fitted, newdata, modes, functions, with_response=True).response
    except ValueError as error:
        raise ValueError(
            f"To simulate counts, the new rows need {listing(response.columns)}. Only their sum, the number of trials, "
            f"is used. {error}"
        ) from None
    assert given is not None
    return fitted.family.encode(given)
