"""The effects that rows take from their groups: those fitted, ones drawn afresh, or none."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from pymcmcpack.arrays import Floats, Ints
from pymcmcpack.checks import listing, one_of
from pymcmcpack.formula import Design, GroupTerm
from pymcmcpack.prediction.blocks import Streams
from pymcmcpack.results.fitted import Evaluator, FittedRegression
from pymcmcpack.results.sample import Sample, take_sample
from pymcmcpack.samplers.storage import require_memory

_MODES = ("known", "new", "average")


def group_modes(fitted: FittedRegression, groups: Any) -> dict[str, str]:
    """How to treat each group term, from one word for all or a dict that names some."""
    names = [term.name for term in fitted.design.groups]
    if not isinstance(groups, Mapping):
        return dict.fromkeys(names, one_of("groups", groups, _MODES))
    for name in groups.keys() - names:
        raise ValueError(f"`groups` names {name!r}, but the model's groups are {listing(names) or 'none'}.")
    return {name: one_of("groups", groups.get(name, "known"), _MODES) for name in names}


def evaluator_with_groups(
    fitted: FittedRegression, design: Design, modes: Mapping[str, str], draws: int | None, streams: Streams
) -> tuple[Evaluator, Sample]:
    known = [term for term in design.groups if modes[term.name] == "known"]
    sample = take_sample(fitted.fit, fitted.effect_names(known, own_rows=design is fitted.design), draws)
    terms, values = [], dict(sample.values)
    for place, term in enumerate(design.groups):
        if modes[term.name] != "average":
            is_known = modes[term.name] == "known"
            compact, values[f"u_{term.name}"] = _effects_in_use(term, is_known, sample, streams.for_group(place))
            terms.append(compact)
    return fitted.evaluator(replace(sample, values=values), replace(design, groups=tuple(terms))), sample


def all_codes(term: GroupTerm) -> Ints:
    """The ids that the fit never saw are numbered on from those that it did."""
    if term.new_codes is None:
        return term.codes
    return np.where(term.codes < 0, len(term.levels) + term.new_codes, term.codes)


def _effects_in_use(
    term: GroupTerm, is_known: bool, sample: Sample, rng: np.random.Generator
) -> tuple[GroupTerm, Floats]:
    """The term recoded to the levels that its rows use, and their effects. Rows with one id share one."""
    codes = all_codes(term)
    used, places = np.unique(codes, return_inverse=True)
    fitted_levels = used[used < len(term.levels)] if is_known else used[:0]
    parts = []
    if len(fitted_levels):
        effects = sample.values[f"u_{term.name}"]
        parts.append(effects if len(fitted_levels) == effects.shape[1] else effects[:, fitted_levels])
    if fresh := len(used) - len(fitted_levels):
        parts.append(_new_effects(term, fresh, sample.values[f"Omega_{term.name}"], rng))
    return replace(term, codes=places.reshape(codes.shape)), parts[0] if len(parts) == 1 else np.hstack(parts)


def _new_effects(term: GroupTerm, levels: int, covariance: Floats, rng: np.random.Generator) -> Floats:
    if term.kind == "car":
        raise ValueError(
            f"An area that the fit never saw has no neighbours, so no effect of {term.name} can be drawn for it. "
            f"Use the fitted areas, or pass groups={{{term.name!r}: 'average'}}."
        )
    shape = len(covariance), levels, covariance.shape[-1]
    require_memory(24 * math.prod(shape), f"The effects of {levels:,} new groups", "Ask for fewer, as in draws=1000.")
    sd = np.sqrt(covariance.diagonal(axis1=1, axis2=2))[:, None]
    # The nudge keeps a correlation that rounding has made 1 from stopping the factorisation.
    correlation = covariance / (sd * sd.swapaxes(1, 2)) + 1e-12 * np.eye(shape[2])
    return rng.standard_normal(shape) @ (np.linalg.cholesky(correlation).swapaxes(1, 2) * sd)
