"""Formula functions that learn from the data of the fit, and treat new rows in the same way."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import patsy

from pymcmcpack.arrays import Floats
from pymcmcpack.formula.columns import Column, as_numbers, check_size
from pymcmcpack.formula.operators import State, whole

MAX_DEGREE = 30
MAX_KNOTS = 500


def _vector(x: Any) -> Floats:
    if not isinstance(x, Column) or x.values.ndim != 1:
        raise ValueError("The first argument must be a single column.")
    return as_numbers(x)


def _finite(values: Floats) -> Floats:
    finite = values[np.isfinite(values)]
    if len(finite) == 0:
        raise ValueError("Every value is missing.")
    return finite


def _count(value: Any, name: str, lowest: int, highest: int) -> int:
    if not lowest <= whole(value, name) <= highest:
        raise ValueError(f"{name} must be from {lowest} to {highest} here, not {value}.")
    return int(value)


def _basis(values: Floats, width: int, expand: Callable[[Floats], Any]) -> Column:
    """Expand the finite values, and leave the others missing."""
    check_size(len(values), width)
    finite = np.isfinite(values).reshape(len(values), -1).all(axis=1)
    found = np.asarray(expand(values[finite]), dtype=float)
    basis = np.full((len(values), found.shape[1]), np.nan)
    basis[finite] = found
    return Column("number", basis[:, 0] if basis.shape[1] == 1 else basis)


def _rescale(state: State, x: Any, center: Any, scale: Any, ddof: int) -> Column:
    if not isinstance(x, Column):
        raise ValueError("The first argument must be a column.")
    values = as_numbers(x)
    if not state:
        columns = [_finite(column) for column in values.reshape(len(values), -1).T]
        centres = [column.mean() if center is True else float(center) for column in columns]
        squares = [np.sum((v - c) ** 2) / (len(v) - ddof) for v, c in zip(columns, centres, strict=True)]
        if scale is True and any(np.ptp(column) == 0 for column in columns):
            raise ValueError("A constant column can't be scaled.")
        spreads = np.sqrt(squares) if scale is True else np.full(len(columns), float(scale) or 1.0)
        state.update(centre=np.array(centres).tolist(), spread=spreads.tolist())
    return Column("number", (values - np.ravel(state["centre"])) / np.ravel(state["spread"]), names=x.names)


def scale(state: State, x: Any, center: Any = True, scale: Any = True) -> Column:
    return _rescale(state, x, center, scale, ddof=1)


def standardize(state: State, x: Any, center: Any = True, rescale: Any = True, ddof: Any = 0) -> Column:
    scaled = _rescale(state, x, True, bool(rescale), whole(ddof, "ddof"))
    return scaled if center else replace(scaled, values=as_numbers(x) / np.ravel(state["spread"]))


def center(state: State, x: Any) -> Column:
    return _rescale(state, x, True, False, ddof=0)


def poly(state: State, x: Any, degree: Any = 1, raw: Any = False) -> Column:
    """Orthonormal polynomials by the three-term recurrence, which also extends them to new values."""
    values, degree = _vector(x), _count(degree, "degree", 1, MAX_DEGREE)
    if raw:
        return _basis(values, degree, lambda v: v[:, None] ** np.arange(1, degree + 1))
    if not state:
        finite = _finite(values)
        if len(np.unique(finite)) <= degree:
            raise ValueError("The degree must be less than the number of distinct values.")
        state.update(centre=float(finite.mean()), start=len(finite) ** -0.5, shifts=[], norms=[])
    return _basis(values, degree, lambda v: _recurrence(state, v - state["centre"], degree))


def _recurrence(state: State, values: Floats, degree: int) -> Floats:
    shifts, norms = state["shifts"], state["norms"]
    columns = [np.zeros(len(values)), np.full(len(values), float(state["start"]))]
    for k in range(degree):
        if len(shifts) == k:
            shifts.append(float(values @ columns[-1] ** 2))
        following = (values - shifts[k]) * columns[-1] - (norms[k - 1] if k else 0) * columns[-2]
        if len(norms) == k:
            norms.append(float(np.linalg.norm(following)))
        columns.append(following / norms[k])
    return np.column_stack(columns[2:])


def _learnt(transform: Any, *args: Any, **options: Any) -> Any:
    """One of patsy's stateful transforms, after it has seen the data."""
    learner = transform.__patsy_stateful_transform__()
    learner.memorize_chunk(*args, **options)
    learner.memorize_finish()
    return learner


def _df(df: Any) -> int | None:
    return None if df is None else _count(df, "df", 1, MAX_KNOTS)


def _learn_knots(state: State, values: Floats, df: Any, knots: Any, degree: int, intercept: bool, ends: Any) -> None:
    """patsy's knots for B-splines, from the values between the ends as in R."""
    finite = _finite(values)
    low, high = (float(d if end is None else end) for end, d in zip(ends, (finite.min(), finite.max()), strict=True))
    if not low < high:
        raise ValueError(f"The knots must lie within a range of some width; it is {low:g} to {high:g}.")
    if knots is not None or df is None:
        df, knots = None, as_numbers([] if knots is None else knots).ravel()
    inside = finite[(finite >= low) & (finite <= high)]
    padded = _learnt(patsy.bs, inside, _df(df), knots, degree, intercept, low, high)._all_knots
    state["knots"] = padded[degree : len(padded) - degree].tolist()


def _b_splines(state: State, degree: int) -> Any:
    from scipy.interpolate import BSpline

    knots = np.pad(np.ravel(state["knots"]).astype(float), degree, mode="edge")
    _count(len(knots) - 2 * degree - 2, "The number of knots", 0, MAX_KNOTS)
    return BSpline(knots, np.eye(len(knots) - degree - 1), degree)


def bs(
    state: State,
    x: Any,
    df: Any = None,
    knots: Any = None,
    degree: Any = 3,
    include_intercept: Any = False,
    lower_bound: Any = None,
    upper_bound: Any = None,
    *,
    intercept: Any = False,
    Boundary_knots: Any = None,
) -> Column:
    """B-splines with patsy's arguments or R's. SciPy evaluates them, as patsy won't past the data."""
    values, degree = _vector(x), _count(degree, "degree", 0, MAX_DEGREE)
    intercept = bool(intercept or include_intercept)
    if not state:
        bounds = [lower_bound, upper_bound] if Boundary_knots is None else sorted(as_numbers(Boundary_knots))
        _learn_knots(state, values, df, knots, degree, intercept, bounds)
    splines = _b_splines(state, degree)
    return _basis(values, len(splines.c), lambda v: splines(v)[:, not intercept :])


def ns(
    state: State, x: Any, df: Any = None, knots: Any = None, intercept: Any = False, Boundary_knots: Any = None
) -> Column:
    """Cubic B-splines with no curvature at the boundary, and straight beyond it."""
    values, first = _vector(x), int(not intercept)
    if not state:
        bounds = [None, None] if Boundary_knots is None else sorted(as_numbers(Boundary_knots))
        _learn_knots(state, values, df, knots, 1, not first, bounds)  # as many as a linear spline has
    splines, ends = _b_splines(state, 3), [state["knots"][0], state["knots"][-1]]
    free = np.linalg.qr(splines(ends, nu=2)[:, first:].T, mode="complete").Q[:, 2:]

    def expand(v: Floats) -> Floats:
        inside = np.clip(v, *ends)
        return (splines(inside) + (v - inside)[:, None] * splines(inside, nu=1))[:, first:] @ free

    return _basis(values, len(splines.c), expand)


def _constraints(learner: Any) -> Any:
    return None if learner._constraints is None else learner._constraints.tolist()


def cubic_spline(transform: Any, state: State, x: Any, df: Any = None, *args: Any, **options: Any) -> Column:
    """patsy's `cr` or `cc`."""
    values = _vector(x)
    if not state:
        learner = _learnt(transform, _finite(values), _df(df), *args, **options)
        state.update(knots=learner._all_knots.tolist(), constraints=_constraints(learner))
    low, *inner, high = state["knots"]
    _count(len(inner), "The number of knots", 0, MAX_KNOTS)
    return _basis(values, len(inner) + 2, lambda v: transform(v, None, inner, low, high, state["constraints"]))


def te(state: State, *smooths: Any, constraints: Any = None) -> Column:
    """patsy's tensor product of spline bases."""
    if not smooths or not all(isinstance(smooth, Column) for smooth in smooths):
        raise ValueError("te() multiplies bases, as in te(cr(x, df=4), cr(z, df=4)).")
    widths = [math.prod(smooth.values.shape[1:]) for smooth in smooths]

    def expand(rows: Floats) -> Floats:
        bases = np.split(rows, np.cumsum(widths)[:-1], axis=1)
        if not state:
            state["constraints"] = _constraints(_learnt(patsy.te, *bases, constraints=constraints))
        return patsy.te(*bases, constraints=state["constraints"])

    return _basis(np.column_stack([as_numbers(smooth) for smooth in smooths]), math.prod(widths), expand)
