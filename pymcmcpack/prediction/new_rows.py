"""The rows to predict for, from what the user gave and what the fit holds."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from pymcmcpack.checks import listing, suggestion
from pymcmcpack.formula import Design, apply_recipe, as_frame, stored_frame
from pymcmcpack.formula.frames import Table
from pymcmcpack.formula.roles import column_roles
from pymcmcpack.results.fitted import FittedRegression

Functions = Mapping[str, Any] | None


def fitted_frame(fitted: FittedRegression) -> pd.DataFrame:
    return stored_frame(fitted.design.recipe, fitted.design.stored, fitted.design.index)


def design_of_rows(
    fitted: FittedRegression, newdata: Any, modes: Mapping[str, str], functions: Functions, with_response: bool = False
) -> Design:
    """`modes` says how each group is treated. One that isn't "known" needs no ids, and then all rows share one."""
    recipe, table = fitted.design.recipe, Table(newdata)
    if table.names and not len(table.index):
        raise ValueError("`newdata` has no rows.")
    with_groups = any(mode != "average" for mode in modes.values())
    roles = column_roles(recipe)
    absent = {group: [name for name in ids if name not in table] for group, ids in roles.ids.items()}
    for group, names in absent.items():
        if names and modes[group] == "known":
            raise ValueError(
                f"The new rows lack {listing(names)}, so their {group} is unknown. Add the column, or pass "
                'groups="average" for a group whose effects are 0, or groups="new" for one drawn at random.'
            )
    if with_groups and (fill := {name for names in absent.values() for name in names} - set(roles.predictors)):
        first = fitted_frame(fitted).iloc[0]
        newdata = as_frame(newdata).assign(**{name: first[name] for name in fill})
    return apply_recipe(recipe, newdata, functions=functions, with_response=with_response, with_groups=with_groups)


def with_columns(frame: pd.DataFrame, values: Mapping[str, Any], argument: str) -> pd.DataFrame:
    require_columns(values, frame, argument)
    return frame.assign(**values)


def typical_rows(fitted: FittedRegression, at: Any) -> pd.DataFrame:
    """The rows of `at`, with every other column at its median or its commonest level, and the first row's ids."""
    given, data = as_frame(at), fitted_frame(fitted)
    roles = column_roles(fitted.design.recipe)
    require_columns(given, data, "at")
    places = {
        name: _typical_place(data[name], fitted.weights) if name.partition("[")[0] in roles.predictors else 0
        for name in data
    }
    rows = pd.DataFrame({name: data[name].array.take([place] * len(given)) for name, place in places.items()})
    return rows.assign(**{name: given[name].array for name in given})


def grid_of(column: pd.Series, points: int = 50) -> Any:
    """Values across a column's range: all of them where it has few."""
    values = column.drop_duplicates().sort_values()
    if len(values) <= points or isinstance(column.dtype, pd.CategoricalDtype) or column.dtype.kind not in "fiu":
        return values.array
    return np.linspace(values.iloc[0], values.iloc[-1], points)


def _typical_place(column: pd.Series, weights: Any) -> int:
    if column.dtype.kind in "fiuM":
        order = np.argsort(column.to_numpy(), kind="stable")
        return int(order[np.searchsorted(weights[order].cumsum(), weights.sum() / 2)])
    codes = pd.factorize(column, use_na_sentinel=False)[0]
    return int(np.argmax(codes == np.bincount(codes, weights).argmax()))


def require_columns(names: Any, frame: pd.DataFrame, argument: str) -> None:
    for name in names:
        if name not in frame:
            raise ValueError(
                f"`{argument}` names {name!r}, but the model's columns are {listing(frame)}.{suggestion(name, frame)}"
            )
