"""The neighbours of the areas of a spatial term."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from pymcmcpack.checks import listing
from pymcmcpack.formula import Design, GroupTerm
from pymcmcpack.formula.levels import level_key

Lists = dict[str, list[str]]


def neighbour_lists(design: Design, neighbours: Any) -> dict[str, Lists]:
    """By the name of each car() term's column, each area's neighbours, with ids as text."""
    spatial = {group.name.removeprefix("car_"): group for group in design.groups if group.kind == "car"}
    given = {} if neighbours is None else neighbours
    if not isinstance(given, Mapping) or set(given) != set(spatial):
        if not spatial:
            raise ValueError("`neighbours` goes with a spatial term such as (1 | car(area)), and the formula has none.")
        example = ", ".join(f"{name!r}: {{id: [its neighbours' ids], ...}}" for name in spatial)
        raise ValueError(f"`neighbours` must have an entry for each car() term and no other: neighbours={{{example}}}.")
    return {name: _checked(name, _as_lists(name, given[name], group), group) for name, group in spatial.items()}


def with_unobserved_areas(design: Design, lists: Mapping[str, Lists]) -> Design:
    """An area without rows still links its neighbours, so it has an effect too. Such areas come last."""
    groups = []
    for group in design.groups:
        areas = lists[group.name.removeprefix("car_")] if group.kind == "car" else {}
        if absent := list(areas)[len(group.levels) :]:
            whole_numbers = group.levels.dtype.kind == "i" and all(area.lstrip("-").isdigit() for area in absent)
            group = replace(group, levels=pd.Index([int(area) if whole_numbers else area for area in areas]))
        groups.append(group)
    return replace(design, groups=tuple(groups))


def adjacency(areas: Lists) -> sparse.csr_array:
    place = {area: number for number, area in enumerate(areas)}
    columns = [place[other] for others in areas.values() for other in others]
    starts = np.cumsum([0, *map(len, areas.values())])
    return sparse.csr_array((np.ones(len(columns)), columns, starts), shape=(len(areas), len(areas)))


def _as_lists(name: str, given: Any, group: GroupTerm) -> Lists:
    if isinstance(given, Mapping | pd.Series):
        for area, others in given.items():
            if isinstance(others, str) or not isinstance(others, Iterable):
                raise TypeError(f"neighbours[{name!r}][{area!r}] must be a list of ids, not {others!r}.")
        return {level_key(area): list(dict.fromkeys(map(level_key, others))) for area, others in given.items()}
    if not (sparse.issparse(given) or isinstance(given, np.ndarray | pd.DataFrame)):
        raise TypeError(f"neighbours[{name!r}] must be a mapping from each id to its neighbours, or a matrix.")
    rows, columns = (given.index, given.columns) if isinstance(given, pd.DataFrame) else (group.levels, group.levels)
    matrix = sparse.csr_array(given, dtype=float, copy=True)
    matrix.eliminate_zeros()
    if matrix.shape != (len(rows), len(columns)) or (matrix.data != 1).any():
        raise ValueError(
            f"neighbours[{name!r}] must be a {len(rows)} x {len(rows)} matrix of 0 and 1, with a row for each id in "
            f"sorted order ({listing(rows, 4)}). To name the ids, give a mapping or a DataFrame."
        )
    ids = np.array([level_key(area) for area in columns], dtype=object)
    by_row = np.split(ids[matrix.indices], matrix.indptr[1:-1])
    return {level_key(area): others.tolist() for area, others in zip(rows, by_row, strict=True)}


def _checked(name: str, areas: Lists, group: GroupTerm) -> Lists:
    """The lists, with the observed areas first and in the term's order."""
    observed = [level_key(level) for level in group.levels]
    if unlisted := [area for area in observed if area not in areas]:
        raise ValueError(f"neighbours[{name!r}] has no entry for {listing(unlisted)}. Give an island an empty list.")
    for area, others in areas.items():
        for other in others:
            if other == area:
                raise ValueError(f"neighbours[{name!r}] makes {area} its own neighbour. Remove it from its list.")
            if area not in areas.get(other, ()):
                raise ValueError(
                    f"neighbours[{name!r}] is not symmetric: {area} lists {other}, but {other} doesn't list {area}. "
                    "Add the one or remove the other."
                )
    if not any(areas.values()):
        raise ValueError(f"neighbours[{name!r}] gives no area a neighbour. Use (1 | {name}) for unrelated areas.")
    return {area: areas[area] for area in dict.fromkeys([*observed, *areas])}
