"""The Python side of the exchange with a worker. `r_peers.R` is the R side.

A worker reads one JSON request a line. `{"data", "factors", "model"}` prepares a model, untimed.
`{"iterations", "seed", "draws"}` fits it, and writes the draws to the file named, as doubles in (chain,
draw, parameter) order. Samplers print as they please, so each reply is a line that starts with `REPLY`.
"""

import json
import sys
import time
import traceback
import warnings
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

REPLY = "@reply "

Sample = Callable[[int | None, int], Any]  # Is given the run length and the seed.
Prepare = Callable[[Any, pd.DataFrame], Sample]
Parameters = Callable[[Any], Iterable[np.ndarray]]


def read_frame(path: str, factors: dict[str, Any]) -> pd.DataFrame:
    dtypes = {name: pd.CategoricalDtype(**factor) for name, factor in factors.items()}
    return pd.read_csv(path, index_col=0, dtype=dtypes, keep_default_na=False, na_values=[""])


def time_fit(sample: Sample, parameters: Parameters, iterations: int | None, seed: int, draws: str) -> dict[str, Any]:
    wall, cpu = time.perf_counter(), time.process_time()
    fit = sample(iterations, seed)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    values = np.concatenate([v.reshape(*v.shape[:2], -1) for v in parameters(fit)], axis=2, dtype=float)
    values.tofile(draws)
    return {"wall": wall, "cpu": cpu, "shape": values.shape}


def serve(prepare: Prepare, parameters: Parameters) -> None:
    """Answer requests until the input ends."""
    warnings.simplefilter("ignore")
    reply: dict[str, Any]
    print(f"{REPLY}{{}}", flush=True)
    for request in map(json.loads, sys.stdin):
        try:
            if "model" in request:
                sample = prepare(request["model"], read_frame(request["data"], request["factors"]))
                reply = {}
            else:
                reply = time_fit(sample, parameters, **request)
        except Exception as error:
            traceback.print_exc()
            reply = {"error": f"{type(error).__name__}: {error}"}
        print(f"\n{REPLY}{json.dumps(reply)}", flush=True)
