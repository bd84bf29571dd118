"""Example data. README.md beside this file gives each set's source and terms."""

import difflib
from importlib.resources import files

import pandas as pd

__all__ = ["list_datasets", "load_dataset"]

# Each data set's factors, with their levels in R's order.
_FACTORS: dict[str, dict[str, list[str] | list[int]]] = {
    "birthwt": {"race": ["white", "black", "other"]},
    "coal": {},
    "contraception": {"livch": ["0", "1", "2", "3+"], "urban": ["N", "Y"]},
    "dobson": {"outcome": [1, 2, 3], "treatment": [1, 2, 3]},
    "exam": {"sex": ["F", "M"], "schgend": ["mixed", "boys", "girls"]},
    "gcsemv": {"gender": ["F", "M"]},
    "insurance": {
        "District": [1, 2, 3, 4],
        "Group": ["<1l", "1-1.5l", "1.5-2l", ">2l"],
        "Age": ["<25", "25-29", "30-35", ">35"],
    },
    "mmmec": {
        "nation": [
            "Belgium",
            "W.Germany",
            "Denmark",
            "France",
            "UK",
            "Italy",
            "Ireland",
            "Luxembourg",
            "Netherlands",
        ]
    },
    "mtcars": {},
    "nethvote": {"vote": ["CDA", "D66", "PvdA", "VVD"]},
    "nile": {},
    "perisk": {"prsexp2": [0, 1, 2, 3, 4, 5], "courts": [0, 1]},
    "quine": {"Eth": ["A", "N"], "Sex": ["F", "M"], "Age": ["F0", "F1", "F2", "F3"], "Lrn": ["AL", "SL"]},
    "scotssec": {"sex": ["M", "F"]},
    "supreme_court": {},
    "swiss": {},
}
_ORDERED = {"insurance": ("Group", "Age"), "perisk": ("prsexp2", "courts")}
_INDEX = {"supreme_court": "name"}


def list_datasets() -> list[str]:
    """Return the names that `load_dataset` knows.

    Examples
    --------
    >>> import pymcmcpack as mp
    >>> mp.list_datasets()[:3]
    ['birthwt', 'coal', 'contraception']
    """
    return list(_FACTORS)


def load_dataset(name: str) -> pd.DataFrame:
    """Load an example data set.

    Parameters
    ----------
    name : str
        One of `list_datasets()`.

    Returns
    -------
    pandas.DataFrame
        A fresh copy. Factors are categorical, with their levels in R's order; group ids are integers.

    Examples
    --------
    >>> import pymcmcpack as mp
    >>> exam = mp.load_dataset("exam")
    >>> exam.shape, list(exam["schgend"].cat.categories)
    ((4059, 5), ['mixed', 'boys', 'girls'])
    """
    if name not in _FACTORS:
        nearest = difflib.get_close_matches(str(name).lower(), _FACTORS, n=1)
        hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
        raise ValueError(f"There is no data set called {name!r}.{hint} The names are: {', '.join(_FACTORS)}.")
    dtypes = {
        column: pd.CategoricalDtype(levels, ordered=column in _ORDERED.get(name, ()))
        for column, levels in _FACTORS[name].items()
    }
    with files(__name__).joinpath(f"{name}.csv").open("rb") as file:
        return pd.read_csv(file, dtype=dtypes, index_col=_INDEX.get(name))
