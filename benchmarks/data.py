"""Where a workload's data come from: this package, an R package or a seeded simulation."""

import io
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

import pymcmcpack as mp

Change = Callable[[pd.DataFrame], pd.DataFrame]


class MissingData(Exception):
    """R, or the R package that holds the data, is not installed."""


@dataclass(frozen=True)
class Data:
    title: str
    read: Callable[[str], pd.DataFrame]  # Is given the Rscript command.

    def load(self, rscript: str) -> pd.DataFrame:
        frame = self.read(rscript)
        return frame.astype(dict.fromkeys(frame.select_dtypes(["object", "string"]), "category"))

    def then(self, change: Change) -> "Data":
        return Data(self.title, lambda rscript: change(self.read(rscript)))

    def with_factors(self, *columns: str, ordered: bool = False) -> "Data":
        return self.then(lambda d: d.assign(**{c: pd.Categorical(d[c], ordered=ordered) for c in columns}))


def packaged(name: str) -> Data:
    return Data(name, lambda _: mp.load_dataset(name))


def from_r(package: str, name: str) -> Data:
    def read(rscript: str) -> pd.DataFrame:
        code = f"data({name}, package='{package}'); write.csv({name}, row.names=FALSE)"
        try:
            export = subprocess.run([rscript, "-e", code], capture_output=True, check=True)
        except (OSError, subprocess.CalledProcessError) as error:
            raise MissingData(f"its data are in R's {package}, which was not found.") from error
        return pd.read_csv(io.BytesIO(export.stdout))

    return Data(f"{package}::{name}", read)


def simulated(size: str, simulate: Callable[..., pd.DataFrame], *arguments: Any, **options: Any) -> Data:
    return Data(f"simulated, {size}", lambda _: simulate(np.random.default_rng(1), *arguments, **options))
