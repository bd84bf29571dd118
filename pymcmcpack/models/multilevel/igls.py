"""The likelihood fit of a multilevel model, which MLwiN users compare with MCMC."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pymcmcpack.arrays import Floats
from pymcmcpack.checks import one_of
from pymcmcpack.exceptions import ConvergenceWarning, FormulaError, warn
from pymcmcpack.formula import Design, caller_scope
from pymcmcpack.layout import unpack
from pymcmcpack.models.call import Call
from pymcmcpack.models.multilevel.mcmc import design_and_family, extra_priors_of
from pymcmcpack.models.multilevel.model import first_estimate
from pymcmcpack.models.multilevel.terms import term_labels
from pymcmcpack.priors import normal_prior
from pymcmcpack.reports.table import Row, Table
from pymcmcpack.reports.text import count, rounded
from pymcmcpack.results.parameters import Entry
from pymcmcpack.samplers.blas import single_threaded_blas
from pymcmcpack.samplers.multilevel.maximum import maximise
from pymcmcpack.samplers.multilevel.profile import Maximum
from pymcmcpack.samplers.multilevel.standard_errors import covariance_errors, fixed_covariance


@dataclass(repr=False, kw_only=True)
class Estimates(Table):
    """A likelihood fit. It prints as a table, and `to_frame()` has each estimate with its standard error."""

    method: str
    approximate: bool
    beta: pd.Series
    sigma2: float | None
    Omega: dict[str, pd.DataFrame]  # by group
    effects: dict[str, pd.DataFrame]  # by group: the conditional modes, a row for each level
    deviance: float | None  # -2 log likelihood; an approximate fit has none


def igls(
    formula: str,
    data: Any = None,
    *,
    reml: bool = False,
    family: str = "normal",
    link: str | None = None,
    baseline: Any = None,
    freq_weights: Any = None,
) -> Estimates:
    """The maximum-likelihood fit of a normal multilevel model, as MLwiN's IGLS and lme4's lmer give it.

    For another family it is the penalised quasi-likelihood fit (MLwiN's first-order PQL). That is approximate, and
    understates variances where groups are small and the response is binary, so check it against `mcmc_multilevel`.

    Parameters
    ----------
    formula, data, family, link, baseline, freq_weights
        As in `mcmc_multilevel`, without `car()`, `me()` or a multivariate response.
    reml : bool
        Maximise the restricted likelihood, as MLwiN's RIGLS does.

    Returns
    -------
    Estimates
        With `beta`, `sigma2`, `Omega[group]`, `effects[group]`, `deviance`, `method`, `approximate` and `to_frame()`.

    Examples
    --------
    >>> import pymcmcpack as mp
    >>> estimates = mp.igls("normexam ~ standLRT + (1 + standLRT | school)", mp.load_dataset("exam"))
    >>> estimates.Omega["school"].round(4)
               Intercept  standLRT
    Intercept     0.0904    0.0180
    standLRT      0.0180    0.0145
    """
    call = Call("igls", {}, {}, caller_scope(1))
    design, chosen = design_and_family(call, formula, data, family, link, None, baseline, freq_weights)
    spatial, multivariate = any(g.kind == "car" for g in design.groups), not chosen.discrete and chosen.channels > 1
    if design.error_variances or spatial or multivariate:
        raise FormulaError("igls can't fit car(), me() or a multivariate response. Use mcmc_multilevel.")
    with single_threaded_blas():
        flat = normal_prior(0, 0, chosen.predictor(design).labels)
        problem, start = first_estimate(design, chosen, flat, extra_priors_of(chosen, {}), {}, chosen.least_squares)
        found = maximise(problem, start, problem.structure.in_place, 1e-5, one_of("reml", reml, (False, True)))
        if not found.converged:
            warn("The search for the estimates did not settle. Use mcmc_multilevel.", ConvergenceWarning)
        return _estimates(design, found)


def _estimates(design: Design, found: Maximum) -> Estimates:
    problem, estimate = found.profile.problem, found.estimate
    fixed, own = _fixed_part(found)
    covariances, errors, residual_error = covariance_errors(found)
    if problem.exact:
        own["sigma2"] = estimate.residual_variance, residual_error
    Omega, effects, between = {}, {}, {}
    modes = np.split(
        problem.structure.report @ estimate.x[: problem.effects],
        np.cumsum([placed.term.levels * placed.term.size for placed in problem.structure.terms], dtype=int),
    )
    for group, matrix, error, values in zip(design.groups, covariances, errors, modes, strict=False):
        labels = list(term_labels(group, problem.likelihood.family))
        Omega[group.name] = pd.DataFrame(matrix, labels, labels)
        effects[group.name] = pd.DataFrame(values.reshape(-1, len(labels)), group.levels, labels)
        blocks = group.blocks * problem.likelihood.family.group_channels
        for i, j in zip(*np.triu_indices(len(labels)), strict=True):
            if blocks[i] == blocks[j]:
                between[Entry(f"Omega_{group.name}", (labels[i], labels[j])).name] = matrix[i, j], error[i, j]
    kind = "restricted maximum likelihood" if found.profile.restricted else "maximum likelihood"
    method = kind if problem.exact else "penalised quasi-likelihood (approximate)"
    deviance = found.deviance if problem.exact else None
    groups = ", ".join(f"{group.name} ({count(len(group.levels))})" for group in design.groups)
    facts = {"Formula": design.formula, "Method": method, "Rows": count(len(design.index)), "Groups": groups}
    frame = pd.DataFrame.from_dict(fixed | own | between, orient="index", columns=["estimate", "se"])
    parts = {"Fixed part": fixed, "Random part": between | own}
    return Estimates(
        frame,
        ["Estimate", "SE"],
        {title: _rows(part) for title, part in parts.items() if part},
        [(name, value) for name, value in facts.items() if value],
        [
            "These estimates are approximate; check them against MCMC."
            if deviance is None
            else f"Deviance {deviance:.2f}"
        ],
        method=method,
        approximate=not problem.exact,
        beta=pd.Series([value for value, _ in fixed.values()], list(problem.likelihood.predictor.labels), float),
        sigma2=estimate.residual_variance if problem.exact else None,
        Omega=Omega,
        effects=effects,
        deviance=deviance,
    )


def _fixed_part(found: Maximum) -> tuple[dict[str, tuple[float, float]], dict[str, tuple[float, float]]]:
    """The coefficients, and the family's own parameters by the delta method, each with its standard error."""
    problem = found.profile.problem
    predictor, family = problem.likelihood.predictor, problem.likelihood.family
    values, covariance = problem.ellipse.point(found.estimate.x[problem.effects :]), fixed_covariance(found)
    coefficients = _named(predictor.blocks, values, np.sqrt(covariance.diagonal()))
    if problem.exact:
        return coefficients, {}
    phi, step = values[predictor.size :], 1e-6
    slopes = (family.reported(phi + step * np.eye(len(phi))) - family.reported(phi)) / step
    errors = np.sqrt((slopes.T @ covariance[predictor.size :, predictor.size :] @ slopes).diagonal())
    return coefficients, _named(family.extra_blocks, family.reported(phi), errors)


def _named(blocks: Any, values: Floats, errors: Floats) -> dict[str, tuple[float, float]]:
    named = {}
    for variable in unpack(blocks, np.array([[values, errors]])):
        block = variable.block
        for place in np.ndindex(block.shape):
            labels = tuple(str(axis[i]) for axis, i in zip(block.axes.values(), place, strict=True))
            named[Entry(block.name, labels).name] = variable.draws[0, 0][place], variable.draws[0, 1][place]
    return named


def _rows(part: dict[str, tuple[float, float]]) -> list[Row]:
    return [(name, [rounded(value, error), rounded(error)]) for name, (value, error) in part.items()]
