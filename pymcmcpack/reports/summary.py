"""The report of one fit, with what coda's summary and MLwiN's diagnostics window show."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from pymcmcpack.checks import listing, number
from pymcmcpack.comparison.dic import dic
from pymcmcpack.diagnostics.series import mode
from pymcmcpack.families import restore_family
from pymcmcpack.reports.priors import prior_statements
from pymcmcpack.reports.table import Row, Table
from pymcmcpack.reports.text import count, rounded
from pymcmcpack.results import Fit, group, record, statistics
from pymcmcpack.results.changepoints import break_statements
from pymcmcpack.results.parameters import Entry, Parameters, is_fit, parameters_of

_HEADINGS = {
    "p_positive": "P(>0)",
    "naive_se": "naive SE",
    "time_series_se": "time-series SE",
    "ess": "ESS",
    "r_hat": "R-hat",
}
_PARTS = ("Fixed part", "Random part", "Other parameters", "Parameters")
_MOST_RHAT, _FEWEST_EFFECTIVE = 1.01, 400  # Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021)


def summary(fit: Fit, *, quantiles: Iterable[float] = (0.025, 0.5, 0.975), names: Any = None) -> Table:
    """Summarise a fit: its model and run, each parameter's posterior and Monte Carlo accuracy, and DIC.

    Group effects are left to `group_effects`. A covariance matrix appears as its lower triangle.

    Parameters
    ----------
    fit : fit, DataArray or array
        A fit, or the draws of a derived quantity.
    quantiles : sequence of float
        By default the median and a 95% interval.
    names : str or sequence of str, optional
        The parameters or variables to show.

    Returns
    -------
    Table
        It prints as text or HTML, and has `to_text`, `to_markdown`, `to_html`, `to_latex` and `to_frame`. The frame's
        columns are `mean`, `sd`, `mode`, the quantiles, `p_positive`, `naive_se`, `time_series_se`, `ess` and `r_hat`.

    Examples
    --------
    >>> import pymcmcpack as mp
    >>> fit = mp.mcmc_regress("normexam ~ standLRT", mp.load_dataset("exam"), seed=1)
    >>> mp.summary(fit).to_frame()["mean"].round(2).abs().to_dict()
    {'beta[Intercept]': 0.0, 'beta[standLRT]': 0.6, 'sigma2': 0.65}
    """
    everything = parameters_of(fit)
    parameters = everything if names is None else everything.named(names)
    fixed = set(everything.take(everything.fixed).entries)
    frame = posterior_table(parameters, quantiles)
    cells = [_cells(row, entry in fixed) for entry, (_, row) in zip(parameters.entries, frame.iterrows(), strict=True)]
    table = Table(frame, [_HEADINGS.get(name, name) for name in frame], by_part(parameters.entries, cells))
    table.fold = list(frame).index("naive_se")
    if is_fit(fit) and "format_version" in fit.attrs:
        table.facts = _model_facts(fit) + _run_facts(fit)
        table.notes = break_statements(fit) + _criteria(fit)
    table.notes += _doubts(frame[[entry not in fixed for entry in parameters.entries]])
    return table


def posterior_table(parameters: Parameters, quantiles: Iterable[float]) -> pd.DataFrame:
    levels = [number("quantiles", q, above=0, below=1) for q in np.atleast_1d(np.array(quantiles, dtype=object))]
    draws = parameters.draws
    pooled = draws.reshape(len(draws), -1)
    moving = np.ptp(pooled, axis=1) > 0
    sd = np.where(moving, pooled.std(axis=1, ddof=min(1, pooled.shape[1] - 1)), 0.0)
    columns = {
        "mean": pooled.mean(axis=1),
        "sd": sd,
        "mode": [mode(values) for values in pooled],
        **{f"{100 * q:g}%": row for q, row in zip(levels, np.quantile(pooled, levels, axis=1), strict=True)},
        "p_positive": (pooled > 0).mean(axis=1),
        "naive_se": sd / np.sqrt(pooled.shape[1]),
        "time_series_se": statistics.mcse(draws),
        "ess": statistics.ess(draws),
        "r_hat": statistics.rhat(draws),
    }
    return pd.DataFrame(columns, pd.Index(parameters.names, name="parameter"))


def by_part(entries: list[Entry], cells: list[list[str]]) -> dict[str, list[Row]]:
    """Rows under MLwiN's headings, for a model that has coefficients."""
    regression = any(entry.is_coefficient for entry in entries)
    sections: dict[str, list[Row]] = {part: [] for part in _PARTS}
    level_one_last = sorted(zip(entries, cells, strict=True), key=lambda pair: "sigma2" in pair[0].variable)
    for entry, row in level_one_last:
        is_variance = entry.variable.startswith(("Omega", "sigma2", "log_sigma2"))
        part = 3 if not regression else 0 if entry.is_coefficient else 1 if is_variance else 2
        sections[_PARTS[part]].append((entry.short_name, row))
    return {part: rows for part, rows in sections.items() if rows}


def _cells(row: pd.Series, fixed: bool) -> list[str]:
    if fixed:
        return [f"{row['mean']:g}", "fixed", *[""] * (len(row) - 2)]
    # A heavy tail can make the sd far larger than the differences between the quantiles.
    located = row.drop(["mean", "sd", *_HEADINGS])
    spread = min(row["sd"], np.ptp(located.to_numpy()) / 2 if len(located) > 2 else np.inf) or row["sd"]
    return [
        *(rounded(value, spread) for value in row.drop(list(_HEADINGS))),
        f"{row['p_positive']:.3f}",
        *(rounded(row[error], figures=2) for error in ("naive_se", "time_series_se")),
        count(row["ess"]),
        "-" if np.isnan(row["r_hat"]) else f"{row['r_hat']:.3f}",
    ]


def _model_facts(fit: Fit) -> list[tuple[str, str]]:
    attrs, description = fit.attrs, record(fit, "family")
    facts = [("Model", attrs["model"] + (f" ({description['name']})" if description else ""))]
    if "formula" in attrs:
        facts.append(("Formula", attrs["formula"]))
    if variance := (record(fit, "recipe") or {}).get("variance"):
        facts.append(("Variance", variance))
    if description:
        facts += [(name.capitalize(), str(value)) for name, value in restore_family(description).facts().items()]
    if "observations" in attrs:
        facts.append(("Observations", count(attrs["observations"])))
    if groups := record(fit, "groups"):
        facts.append(("Groups", ", ".join(f"{term['name']} ({term['levels']:,})" for term in groups)))
    if "identification" in attrs:
        facts.append(("Identified by", attrs["identification"]))
    priors = [f"{name} ~ {text}" for name, text in prior_statements(fit)]
    return facts + [("" if place else "Priors", text) for place, text in enumerate(priors)]


def _run_facts(fit: Fit) -> list[tuple[str, str]]:
    attrs, sizes = fit.attrs, group(fit, "posterior").sizes
    facts = []
    if "burnin" in attrs:
        run = f"{attrs['mcmc']:,} a chain after a burn-in of {attrs['burnin']:,}, thinning {attrs['thin']:,}"
        facts.append(("Iterations", run))
    facts.append(("Chains", f"{sizes['chain']:,}, with {sizes['chain'] * sizes['draw']:,} draws in all"))
    sampler = [attrs["sampler"]] if "sampler" in attrs else []
    if "sample_stats" in fit and "accepted" in fit["sample_stats"]:
        sampler.append(f"acceptance {float(group(fit, 'sample_stats')['accepted'].values.mean()):.1%}")
    if "seed" in attrs:
        sampler.append(f"seed {attrs['seed']}")
    return [*facts, ("Sampler", ", ".join(sampler))]


def _criteria(fit: Fit) -> list[str]:
    notes = []
    with suppress(ValueError):  # the model has no DIC
        found = dic(fit)
        notes.append(
            f"Dbar {found['Dbar']:.2f}, D(thetabar) {found['Dthetabar']:.2f}, pD {found['pD']:.2f}, "
            f"DIC {found['DIC']:.2f} (Monte Carlo error {found['mcse']:.2f})"
        )
    if "log_marginal_likelihood" in fit.attrs:
        caveat = ", up to the constant of a flat prior" if "marginal_likelihood_flat" in fit.attrs else ""
        notes.append(f"Log marginal likelihood {fit.attrs['log_marginal_likelihood']:.3f}{caveat}")
    return notes


def _doubts(frame: pd.DataFrame) -> list[str]:
    checks = {
        f"R-hat is above {_MOST_RHAT}": frame["r_hat"] > _MOST_RHAT,
        f"ESS is below {_FEWEST_EFFECTIVE}": ~(frame["ess"] >= _FEWEST_EFFECTIVE),
    }
    return [
        f"{doubt} for {listing(frame.index[chosen], 6)}: run longer before reporting."
        for doubt, chosen in checks.items()
        if chosen.any()
    ]
