"""What a formula and a frame become: plain arrays and their labels."""

from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd

from pymcmcpack.arrays import Floats, Ints


@dataclass(frozen=True)
class Response:
    """The left side of a formula, before a family has judged it."""

    name: str
    values: Floats  # (rows, columns); level numbers from 0 where there are `levels`
    columns: tuple[str, ...]  # one name, or those of cbind's arguments
    index: pd.Index
    kind: Literal["number", "boolean", "text", "categorical"] = "number"
    levels: tuple[str, ...] = ()  # those that occur, in order; always ("False", "True") for booleans
    unused_levels: tuple[str, ...] = ()  # declared by a categorical but never seen


@dataclass(frozen=True)
class Matrix:
    """Predictor columns in R's order, under patsy's labels."""

    values: Floats  # (rows, columns)
    columns: tuple[str, ...]
    terms: dict[str, slice]  # each term's label and its columns


@dataclass(frozen=True)
class GroupTerm:
    """Everything that varies by one classification: all of a formula's `(... | school)` terms."""

    name: str  # the <group> of Omega_<group>
    kind: Literal["exchangeable", "membership", "car"]
    Z: Matrix
    blocks: tuple[int, ...]  # columns of Z with the same number here are correlated
    levels: pd.Index  # the user's ids, in a type that netCDF can hold
    codes: Ints  # (rows, slots) positions in `levels`, or -1 for a new id; one slot but for membership
    shares: Floats | None = None  # (rows, slots) membership weights; an unused slot has code 0 and share 0
    new_levels: pd.Index | None = None  # for new rows: the ids that the fit never saw
    new_codes: Ints | None = None  # for new rows: positions in `new_levels` where `codes` is -1, else -1


@dataclass(frozen=True)
class Design:
    """A formula applied to the complete rows of a frame.

    `stored` may share memory with `X`, so change a copy of `X.values` and never the array itself.
    """

    formula: str
    index: pd.Index  # of the rows kept
    X: Matrix
    response: Response | None
    offset: Floats | None = None
    weights: Floats | None = None  # frequencies; rows of weight 0 are not kept
    groups: tuple[GroupTerm, ...] = ()
    variance: Matrix | None = None  # the predictors of the log level-1 variance
    choice_values: dict[str, dict[str, Floats]] = field(default_factory=dict)  # name, then choice
    error_variances: dict[str, float] = field(default_factory=dict)  # by the column of X that me() made
    stored: dict[str, Any] = field(default_factory=dict)  # 1-d arrays that, with `recipe`, rebuild this
    recipe: dict[str, Any] = field(default_factory=dict)  # JSON data: levels, centres, knots and the like
