"""Fits models with pymcmcpack: the public call with its default run lengths, on one core."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import pymcmcpack as mp

from .serve import Sample, serve


def prepare(model: dict[str, Any], frame: pd.DataFrame) -> Sample:
    formula = [model["formula"]] if model["formula"] else []
    data = frame if formula else frame.squeeze("columns")
    fit = partial(getattr(mp, model["function"]), *formula, data=data, cores=1, **model["arguments"])
    fit(mcmc=100, chains=1, seed=0)  # The whole burn-in, so that whichever kernel it picks is loaded.
    return lambda iterations, seed: fit(seed=seed, mcmc=iterations) if iterations else fit(seed=seed)


def parameters(fit: Any) -> list[np.ndarray]:
    return [variable.values for variable in fit.posterior.data_vars.values()]


if __name__ == "__main__":
    serve(prepare, parameters)
