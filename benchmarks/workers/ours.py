"""Fits models with pymcmcpack: the public call with its default run lengths, on one core."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import pymcmcpack as mp

from . import densities
from .serve import Sample, serve


def prepare(model: dict[str, Any], frame: pd.DataFrame) -> Sample:
    arguments = model["arguments"]
    if "user_prior_density" in arguments:
        arguments["user_prior_density"] = getattr(densities, arguments["user_prior_density"])
    if "density" in arguments:
        given = getattr(densities, arguments.pop("density"))(frame)
    else:
        given = (model["formula"], frame) if model["formula"] else (frame.squeeze("columns"),)
    fit = partial(getattr(mp, model["function"]), *given, cores=1, **arguments)
    fit(mcmc=100, chains=1, seed=0)  # The whole burn-in, so that whichever kernel it picks is loaded.
    return lambda iterations, seed: fit(seed=seed, mcmc=iterations) if iterations else fit(seed=seed)


def parameters(fit: Any) -> list[np.ndarray]:
    return [variable.values for variable in fit.posterior.data_vars.values()]


if __name__ == "__main__":
    serve(prepare, parameters)
