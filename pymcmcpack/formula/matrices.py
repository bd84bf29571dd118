"""Terms and variables to a matrix, coded and ordered as R's model.matrix would."""

import math
from collections import Counter
from collections.abc import Callable, Mapping
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from pymcmcpack.arrays import Floats
from pymcmcpack.formula.columns import Column
from pymcmcpack.formula.design import Matrix
from pymcmcpack.formula.evaluate import located
from pymcmcpack.formula.limits import check_size
from pymcmcpack.formula.syntax import Node
from pymcmcpack.formula.terms import Side

_CHUNK_CELLS = 2**17  # rows are written in pieces that stay in the cache


class _Part(NamedTuple):
    """One variable's share of a term."""

    labels: list[str]
    read: Callable[[slice], Any]  # these rows, as a matrix with a column for each label


def _label(node: Node) -> str:
    return 'Q("Intercept")' if node.label == "Intercept" else node.label


def _numeric_part(name: str, column: Column) -> _Part:
    values = column.values
    if values.ndim == 1:
        return _Part([name], values[:, None].__getitem__)
    return _Part([f"{name}[{suffix}]" for suffix in column.names or range(values.shape[1])], values.__getitem__)


def _factor_part(name: str, column: Column, reduced: bool) -> _Part:
    levels, codes = ((False, True) if column.kind == "boolean" else column.levels), column.values
    contrast = column.contrast or {"reference": 0}
    if reduced and "matrix" in contrast:
        matrix = np.array(contrast["matrix"], dtype=float)
        return _Part([name + suffix for suffix in contrast["suffixes"]], lambda rows: matrix[codes[rows]])
    shown = [place for place in range(len(levels)) if not (reduced and place == contrast["reference"])]
    places = np.array(shown)
    labels = [f"{name}[{'T.' * reduced}{levels[place]}]" for place in shown]
    return _Part(labels, lambda rows: codes[rows, None] == places)


def _term_parts(side: Side, frame: Mapping[str, Column]) -> list[list[_Part]]:
    """A factor has contrasts if the rest of its term is empty or lies within an earlier term.

    Without an intercept, the first factor keeps all its levels.
    """
    found, spanned = [], side.intercept
    earlier: dict[str, set[int]] = {}  # the terms that each variable is in
    for place, term in enumerate(side.terms):
        parts = []
        for node in term:
            column = frame[node.text]
            if column.kind in ("number", "date"):
                parts.append(_numeric_part(_label(node), column))
                continue
            rest = [earlier.get(other.text, set()) for other in term if other is not node]
            reduced = spanned and (not rest or bool(set.intersection(*rest)))
            parts.append(_factor_part(_label(node), column, reduced))
            spanned = True
        found.append(parts)
        for node in term:
            earlier.setdefault(node.text, set()).add(place)
    return found


def _products(parts: list[_Part], rows: slice) -> Floats:
    """Every product of the parts' columns, with the first part varying fastest."""
    block = parts[0].read(rows)
    for part in parts[1:]:
        block = np.multiply(part.read(rows)[:, :, None], block[:, None, :], dtype=float).reshape(len(block), -1)
    return block


def build_matrix(side: Side, frame: Mapping[str, Column], rows: int) -> Matrix:
    terms = _term_parts(side, frame)
    widths = [math.prod(len(part.labels) for part in parts) for parts in terms]
    _check_width(side, rows, widths)
    labels = ["Intercept"] * side.intercept
    slices = {"Intercept": slice(0, 1)} if side.intercept else {}
    places = []
    for term, parts in zip(side.terms, terms, strict=True):
        start = len(labels)
        labels += [":".join(names[::-1]) for names in product(*(part.labels for part in parts[::-1]))]
        places.append(slice(start, len(labels)))
        slices[":".join(map(_label, term))] = places[-1]
    check_labels(labels, side.node, "Rename the column.")

    values = np.empty((rows, len(labels)))
    step = max(_CHUNK_CELLS // max(len(labels), 1), 512)
    for start in range(0, rows, step):
        chunk = slice(start, start + step)
        values[chunk, : int(side.intercept)] = 1
        for parts, place in zip(terms, places, strict=True):
            values[chunk, place] = _products(parts, chunk)
    for term, place in zip(side.terms, places, strict=True):
        if len(term) > 1 and _may_overflow(term, frame) and not np.isfinite(values[:, place]).all():
            raise term[0].error(f"{':'.join(map(_label, term))} is too large to hold. Rescale its columns.")
    return Matrix(values, tuple(labels), slices)


def _may_overflow(term: tuple[Node, ...], frame: Mapping[str, Column]) -> bool:
    return sum(frame[node.text].kind == "number" for node in term) > 1


def _check_width(side: Side, rows: int, widths: list[int]) -> None:
    widest = side.terms[widths.index(max(widths))] if widths else (side.node,)
    with located(widest[0], ":".join(map(_label, widest))):
        check_size(rows, side.intercept + sum(widths))


def check_labels(labels: list[str], node: Node, way_out: str) -> None:
    if len(set(labels)) < len(labels):
        raise node.error(f"There would be two columns called {Counter(labels).most_common(1)[0][0]}. {way_out}")
