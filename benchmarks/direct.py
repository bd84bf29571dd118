"""Times the fits that run no chain: `igls` beside lme4, and the conjugate models beside MCMCpack."""

import argparse
import os
import tempfile
import timeit
from collections.abc import Callable
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import pymcmcpack as mp

from . import simulate
from .data import Data, from_r, packaged, simulated
from .table import line, rounded
from .worker import Worker, save_frame


class Case(NamedTuple):
    id: str
    data: Data
    ours: Callable[[pd.DataFrame], Any]
    peer: str  # R code, with the data as `d`


def igls(name: str, data: Data, formula: str, family: str = "normal") -> Case:
    """With nAGQ = 0, glmer is at its fastest and is closest to quasi-likelihood."""
    peer = f"lmer({formula}, d, REML=FALSE" if family == "normal" else f"glmer({formula}, d, {family}, nAGQ=0"
    control = f"{peer.partition('(')[0]}Control(calc.derivs=FALSE)"
    return Case(f"igls-{name}", data, partial(mp.igls, formula, family=family), f"{peer}, control={control})")


def conjugate(name: str, function: Callable[..., Any], peer: str, response: str, *prior: float) -> list[Case]:
    """Few rows and few draws, and then many of each."""
    return [
        Case(
            f"{name}-{size}",
            simulated(f"{rows:,} rows, {draws:,} draws", simulate.regression, response, rows, 1),
            lambda d, draws=draws: function(d["y"], *prior, mc=draws // 4),
            f"{peer}(d$y, {', '.join(map(str, prior))}, mc={draws})",
        )
        for size, rows, draws in (("small", 100, 4000), ("large", 1_000_000, 1_000_000))
    ]


CASES = [
    igls("slopes", packaged("gcsemv").then(pd.DataFrame.dropna), "written ~ course + (1 + course | school)"),
    igls("slopes-large", simulated("200,000 rows", simulate.grouped, "normal", 200_000, 20_000), "y ~ x1 + (x1 | g)"),
    igls("crossed", from_r("lme4", "Penicillin"), "diameter ~ (1 | plate) + (1 | sample)"),
    igls("crossed-large", from_r("lme4", "InstEval"), "y ~ service + (1 | s) + (1 | d)"),
    igls("poisson", from_r("lme4", "grouseticks"), "TICKS ~ cHEIGHT + (1 | BROOD) + (1 | LOCATION)", "poisson"),
    igls(
        "binomial-large",
        simulated("200,000 rows", simulate.grouped, "logit", 200_000, 20_000),
        "y ~ x1 + (x1 | g)",
        "binomial",
    ),
    *conjugate("normal-normal", mp.mc_normal_normal, "MCnormalnormal", "normal", 1, 0, 10),
    *conjugate("poisson-gamma", mp.mc_poisson_gamma, "MCpoissongamma", "poisson", 1, 1),
]


def seconds(call: Callable[[], Any]) -> float:
    call()
    count, first = timeit.Timer(call).autorange()
    return float(np.median([first, *timeit.repeat(call, number=count, repeat=2)])) / count


def peer_seconds(worker: Worker, case: Case, data: dict[str, Any]) -> float:
    """R's clock is coarse, so a quick call is repeated."""
    worker.ask(model=f"{{ library(lme4); for (i in seq_len(mcmc)) {case.peer}; 0 }}", **data)
    first = worker.fit(1)["wall"]
    count = 1
    while first < 5 and (first := worker.fit(count)["wall"]) < 0.5:
        count *= 4
    return first / count


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.direct", description=__doc__)
    parser.add_argument("pattern", nargs="?", default="*", help="with wildcards")
    parser.add_argument("--rscript", default=os.getenv("BENCH_RSCRIPT", "Rscript"), help="has MCMCpack and lme4")
    options = parser.parse_args()
    print(line("Fit", "Data", "pymcmcpack (ms)", "R (ms)", "Ratio"), line("---", "---", *["---:"] * 3), sep="\n")
    with tempfile.TemporaryDirectory() as folder:
        worker = Worker([options.rscript, "benchmarks/workers/r_peers.R", "MCMCpack"], Path(folder), 600, False)
        for case in (case for case in CASES if fnmatch(case.id, options.pattern)):
            frame = case.data.load(options.rscript)
            ours = seconds(partial(case.ours, frame))
            peer = peer_seconds(worker, case, save_frame(frame, Path(folder, "data.csv")))
            print(line(case.id, case.data.title, *map(rounded, (1e3 * ours, 1e3 * peer, peer / ours))), flush=True)
        worker.stop()


if __name__ == "__main__":
    main()
