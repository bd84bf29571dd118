"""Fits models with nutpie. Building and compiling a model are not timed."""

from typing import Any

import bambi
import numpy as np
import nutpie
import pandas as pd

from . import pymc_models
from .serve import Sample, serve


def build(frame: pd.DataFrame, formula: str, scale_formula: str | None = None, **options: Any) -> Any:
    model = bambi.Model(bambi.Formula(formula, *filter(None, [scale_formula])), frame, **options)
    model.build()
    return model.backend.model


def is_parameter(name: str) -> bool:
    is_group_effect = name.startswith("u_") or ("|" in name and not name.endswith("_sigma"))
    return not is_group_effect


def prepare(options: dict[str, Any], frame: pd.DataFrame) -> Sample:
    builder = getattr(pymc_models, options.pop("pymc")) if "pymc" in options else build
    model = builder(frame, **options)
    names = [variable.name for variable in model.free_RVs if is_parameter(variable.name)]
    compiled = nutpie.compile_pymc_model(model, var_names=names)

    def sample(draws: int | None, seed: int) -> tuple[Any, list[str]]:
        run = {"draws": draws, "tune": draws} if draws else {"draws": 2000}
        fit = nutpie.sample(compiled, chains=1, cores=1, seed=seed, progress_bar=False, save_warmup=False, **run)
        return fit, names

    sample(10, 1)
    return sample


def parameters(result: tuple[Any, list[str]]) -> list[np.ndarray]:
    fit, names = result
    return [fit.posterior[name].values for name in names]


if __name__ == "__main__":
    serve(prepare, parameters)
