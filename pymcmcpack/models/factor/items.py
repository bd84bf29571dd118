"""The table of items that a factor or item response model is fitted to."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
import xarray as xr

from pymcmcpack.arrays import Floats, Ints
from pymcmcpack.checks import listing, suggestion
from pymcmcpack.exceptions import DataWarning, warn
from pymcmcpack.families.ordinal import OrdinalProbit
from pymcmcpack.families.responses import MOST_CATEGORIES
from pymcmcpack.formula import Response
from pymcmcpack.formula.columns import Column, as_factor, not_numbers, read_column
from pymcmcpack.formula.frames import Table
from pymcmcpack.formula.levels import level_key, natural_order
from pymcmcpack.formula.variables import read_listed, table_of
from pymcmcpack.models.call import Call
from pymcmcpack.results import Fit, group, record
from pymcmcpack.results.building import savable_labels

Kind = Literal["continuous", "ordinal", "mixed", "binary"]


@dataclass(frozen=True)
class Items:
    names: list[str]
    rows: pd.Index
    y: Floats  # (rows, items), with NaN where missing; an ordinal item holds positions in its `levels`
    levels: list[list[str]]  # empty for a continuous item
    given: list[str]  # the names before constant items were dropped
    formula: str | None = None
    group: str | None = None
    group_levels: list[Any] = field(default_factory=list)
    codes: Ints | None = None

    @property
    def categories(self) -> Ints:
        return np.array([len(levels) for levels in self.levels])

    def describe(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("names", "levels", "given", "formula", "group", "group_levels")}

    def datasets(self, centre: Floats, scale: Floats) -> dict[str, xr.Dataset]:
        """The model is of (y - centre) / scale."""
        labels = {"row": savable_labels(self.rows), "item": savable_labels(self.names)}
        constants: dict[str, Any] = {"centre": ("item", centre), "scale": ("item", scale)}
        constants |= {} if self.codes is None else {"group": ("row", self.codes)}
        return {
            "observed_data": xr.Dataset({"y": (("row", "item"), self.y)}, labels),
            "constant_data": xr.Dataset(constants, labels),
        }

    @classmethod
    def stored(cls, fit: Fit) -> "Items":
        y, constants = group(fit, "observed_data")["y"], group(fit, "constant_data")
        codes = constants["group"].values if "group" in constants else None
        return cls(rows=y.indexes["row"], y=y.values, codes=codes, **record(fit, "items"))


def read_items(call: Call, formula: Any, data: Any, kind: Kind, drop: bool = False, group: Any = None) -> Items:
    """`formula` may be the data themselves. `drop` leaves out ordinal items that never vary."""
    if call.earlier is not None:
        return Items.stored(call.earlier)
    if not isinstance(formula, str | None):
        if data is not None:
            raise TypeError(f"`formula` must be a string such as '~ a + b + c', not {type(formula).__name__}.")
        formula, data = None, call.arguments.pop("formula")
    if formula is None and data is None:
        raise TypeError(f"{call.name}() needs `data`, with a row for each subject and a column for each item.")
    table = table_of(data)
    columns = read_listed(formula, table, call.scope, but=group if isinstance(group, str) else None)
    if not columns or len(table.index) < 2:
        raise ValueError("The data need at least two rows, and a column for each item.")
    rows = _distinct_labels(table.index)
    read = {name: _read(name, column, kind, rows) for name, column in columns.items()}
    constant = [name for name, (values, _) in read.items() if not np.fmin.reduce(values) < np.fmax.reduce(values)]
    dropped = _dropped(constant, kind, drop, read)
    kept = {name: read[name] for name in read if name not in dropped}
    if not kept:
        raise ValueError("No item varies over the rows, so there is nothing to fit.")
    y = np.column_stack([values for values, _ in kept.values()])
    items = Items(list(kept), rows, y, [levels for _, levels in kept.values()], list(read), formula)
    return items if group is None else _grouped(items, table, group)


def _distinct_labels(index: pd.Index) -> pd.Index:
    """Repeated labels are numbered, as in "Smith (2)", since ArviZ needs them to differ."""
    if index.is_unique:
        return pd.Index(savable_labels(index))
    labels = pd.Series([str(label) for label in index])
    numbers = labels.groupby(labels).cumcount() + 1
    return pd.Index(labels.where(~labels.duplicated(keep=False), labels + " (" + numbers.astype(str) + ")"))


def _read(name: str, column: Column, kind: Kind, rows: pd.Index) -> tuple[Floats, list[str]]:
    if kind == "binary":
        return _binary(name, column, rows), ["0", "1"]
    if not column.is_factor and np.isinf(column.values).any():
        raise ValueError(
            f"`{name}` is infinite in row {rows[np.isinf(column.values).argmax()]}. Correct it, or make it NaN."
        )
    if kind == "ordinal" or (kind == "mixed" and (column.is_factor or column.kind == "boolean")):
        return _ordinal(name, column, rows)
    if column.is_factor:
        raise ValueError(f"`{name}`: {not_numbers(column)} Leave it out, or use mcmc_mixfactanal for ordered items.")
    return column.values.astype(float), []


def _binary(name: str, column: Column, rows: pd.Index) -> Floats:
    if column.is_factor:
        if not {level_key(level) for level in column.occurring()} <= {"0", "1", "False", "True"}:
            raise ValueError(
                f"`{name}` holds labels ({listing(column.levels, 4)}), but answers must be 0, 1 or missing. Recode it, "
                f"or if it names the subjects, pass data.set_index({name!r})."
            )
        return np.array([*(level_key(level) in ("1", "True") for level in column.levels), np.nan])[column.values]
    values = column.values.astype(float)
    if (wrong := (values != 0) & (values != 1) & ~np.isnan(values)).any():
        raise ValueError(
            f"`{name}` is {values[wrong][0]:g} in row {rows[wrong.argmax()]}, but answers must be 0, 1 or missing "
            "(NaN). Recode it, or use mcmc_ordfactanal for more categories."
        )
    return values


def _ordinal(name: str, column: Column, rows: pd.Index) -> tuple[Floats, list[str]]:
    factor, seen = as_factor(column), ~column.missing()
    used = factor.with_levels(factor.occurring())
    levels = tuple(level_key(level) for level in used.levels)
    if len(levels) > (MOST_CATEGORIES if column.is_factor else min(MOST_CATEGORIES, max(12, seen.sum() // 2))):
        raise ValueError(
            f"`{name}` has {len(levels)} distinct values, too many for an ordinal item. Merge some, leave it out, or "
            "treat it as continuous in mcmc_mixfactanal."
        )
    if len(levels) > 2 or (len(levels) == 2 and column.kind == "categorical"):
        # The checks and warnings of any ordinal response.
        values = (used if column.is_factor else column).values[seen, None].astype(float)
        unused = tuple(level_key(level) for level in factor.levels if level not in used.levels)
        kind: Any = column.kind if column.is_factor else "number"
        OrdinalProbit.for_response(Response(name, values, (name,), rows[seen], kind, levels, unused))
    return np.where(seen, used.values, np.nan), list(levels) or [""]


def _dropped(constant: list[str], kind: Kind, drop: bool, read: dict[str, Any]) -> set[str]:
    if kind == "binary" and not drop:
        constant = [name for name in constant if np.isnan(read[name][0]).all()]
    if constant and not drop:
        raise ValueError(f"{listing(constant)} never varies, so it says nothing about the factors. Leave it out.")
    if constant:
        warn(f"Dropped {len(constant):,} of {len(read):,} items that never vary: {listing(constant, 6)}.", DataWarning)
    return set(constant)


def _grouped(items: Items, table: Table, group: Any) -> Items:
    if not isinstance(group, str):
        raise TypeError(f"`group` must be the name of a column of `data`, not {type(group).__name__}.")
    if group not in table:
        raise ValueError(f"`group` names {group!r}, which is no column of the data.{suggestion(group, table.names)}")
    if group in items.names:
        raise ValueError(f"`{group}` is the group, so it can't also be an item. Take it out of the formula.")
    ids = as_factor(read_column(table[group]), natural_order)
    ids, known = ids.with_levels(ids.occurring()), ~ids.missing()
    if not known.all():
        warn(f"Dropped {(~known).sum():,} of {len(known):,} rows for missing values ({group}).", DataWarning)
    if not 2 < len(ids.levels) < known.sum():
        raise ValueError(
            f"`{group}` has {len(ids.levels):,} groups in {known.sum():,} rows, so the two levels can't be told apart. "
            "Leave out `group`."
        )
    y, codes = items.y[known], ids.values[known].astype(np.int64)
    spans = pd.DataFrame(y).groupby(codes).nunique().max().to_numpy()
    if flat := [name for name, span in zip(items.names, spans, strict=True) if span < 2]:
        raise ValueError(f"{listing(flat)} never varies within a `{group}`, as a two-level item must. Leave it out.")
    return replace(items, rows=items.rows[known], y=y, group=group, group_levels=list(ids.levels), codes=codes)
