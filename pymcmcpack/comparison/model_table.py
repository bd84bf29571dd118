"""Several fits side by side, for a paper."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from pymcmcpack.checks import listing, number, suggestion, whole_number
from pymcmcpack.comparison.dic import dic
from pymcmcpack.comparison.fits import named_fits
from pymcmcpack.comparison.same_data import require_same_data
from pymcmcpack.reports.summary import by_part
from pymcmcpack.reports.table import Table
from pymcmcpack.reports.text import count, rounded
from pymcmcpack.results import Fit, record
from pymcmcpack.results.parameters import Entry, parameters_of

_CRITERIA = ("pD", "DIC", "Log marginal likelihood")


def model_table(
    *fits: Any, prob: float | None = None, digits: int | None = None, labels: Mapping[str, str] | None = None
) -> Table:
    """Put fits side by side: each parameter's posterior mean and sd, then the counts of rows and groups, and DIC.

    Parameters
    ----------
    fits : dict of fits by name, or the fits themselves
    prob : float, optional
        Show an equal-tailed interval with this probability in place of the sd.
    digits : int, optional
        Decimal places. By default each row has enough for two significant figures of its smallest sd.
    labels : dict, optional
        New names for rows, by the names that they have otherwise.

    Returns
    -------
    Table
        It has `to_text`, `to_markdown`, `to_html` and `to_latex`, each of which escapes the labels, and `to_frame`.

    Examples
    --------
    >>> import pymcmcpack as mp
    >>> cars = mp.load_dataset("mtcars")
    >>> fits = {right: mp.mcmc_regress(f"mpg ~ {right}", cars, seed=1) for right in ("1", "wt")}
    >>> print(mp.model_table(fits, digits=1, labels={"wt": "Weight"}).to_markdown().splitlines()[4])
    | Weight |  | -5.3 (0.6) |
    """
    named = named_fits(fits)
    tail = 0.025 if prob is None else (1 - number("prob", prob, above=0, below=1)) / 2
    digits = None if digits is None else whole_number("digits", digits, 0)
    entries: dict[str, Entry] = {}
    estimates = {}
    for name, fit in named.items():
        parameters = parameters_of(fit).free()
        entries |= dict(zip(parameters.names, parameters.entries, strict=True))
        estimates[name] = _estimates(parameters.draws.reshape(len(parameters.entries), -1), tail, parameters.names)
    variables = list(dict.fromkeys(entry.variable for entry in entries.values()))
    rows = sorted(entries.values(), key=lambda entry: variables.index(entry.variable))
    frame = pd.concat(estimates, axis=1, names=["model", None]).reindex([entry.name for entry in rows])
    cells = [_cells(row.reshape(-1, 4), prob is not None, digits) for row in frame.to_numpy()]
    table = Table(frame, list(named), by_part(rows, cells) | {"Fit": _fit_rows(named)})
    table.notes = [f"Posterior mean {'(sd)' if prob is None else f'[{100 * prob:g}% interval]'}."]
    try:
        if observed := {name: fit for name, fit in named.items() if "observed_data" in fit}:
            require_same_data(observed)
    except ValueError:
        table.notes.append("These models differ in their rows or responses, so their DICs can't be compared.")
    with_evidence = (fit.attrs for fit in named.values() if "log_marginal_likelihood" in fit.attrs)
    if len({attrs.get("marginal_likelihood_flat") for attrs in with_evidence}) > 1:
        table.notes.append("An ordinal model's marginal likelihood has an arbitrary constant that the others lack.")
    _relabel(table, labels or {})
    return table


def _estimates(draws: Any, tail: float, names: list[str]) -> pd.DataFrame:
    lower, upper = np.quantile(draws, [tail, 1 - tail], axis=1)
    return pd.DataFrame({"mean": draws.mean(1), "sd": draws.std(1, ddof=1), "lower": lower, "upper": upper}, names)


def _cells(estimates: Any, interval: bool, digits: int | None) -> list[str]:
    def text(value: float) -> str:
        return rounded(value, np.nanmin(estimates[:, 1]), 2) if digits is None else f"{value:z.{digits}f}"

    return [
        "" if np.isnan(mean) else f"{text(mean)} " + (f"[{text(low)}, {text(high)}]" if interval else f"({text(sd)})")
        for mean, sd, low, high in estimates
    ]


def _fit_rows(fits: Mapping[str, Fit]) -> list[tuple[str, list[str]]]:
    columns = [_fit_cells(fit) for fit in fits.values()]
    names = sorted(dict.fromkeys(name for column in columns for name in column), key=lambda name: name in _CRITERIA)
    return [(name, [column.get(name, "") for column in columns]) for name in names]


def _fit_cells(fit: Fit) -> dict[str, str]:
    cells = {"Observations": count(fit.attrs["observations"])} if "observations" in fit.attrs else {}
    cells |= {f"Groups: {term['name']}": count(term["levels"]) for term in record(fit, "groups") or ()}
    with suppress(ValueError):  # the model has no DIC
        cells |= {name: f"{value:.1f}" for name, value in dic(fit)[["pD", "DIC"]].items()}
    if "log_marginal_likelihood" in fit.attrs:
        cells["Log marginal likelihood"] = f"{fit.attrs['log_marginal_likelihood']:.2f}"
    return cells


def _relabel(table: Table, labels: Mapping[str, str]) -> None:
    known = [label for rows in table.sections.values() for label, _ in rows]
    for key in labels.keys() - known:
        raise ValueError(f"`labels` names {key!r}, which is none of {listing(known, 20)}.{suggestion(key, known)}")
    for rows in table.sections.values():
        rows[:] = [(str(labels.get(label, label)), cells) for label, cells in rows]
