"""Prints the time and peak memory of default fits, with their DIC, at two sizes; then the gain from a second core."""

import argparse
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from fnmatch import fnmatch
from functools import partial
from typing import Any

import numpy as np

import pymcmcpack as mp

from . import simulate
from .table import line

COLUMNS, GROUP_SIZE, CORES_ROWS, PAIRS = 20, 10, 20_000, 7


def regression(response: str, function: Callable[..., Any], rows: int) -> Callable[..., Any]:
    return partial(function, "y ~ .", simulate.regression(np.random.default_rng(0), response, rows, COLUMNS))


def multilevel(response: str, family: str, term: str, rows: int) -> Callable[..., Any]:
    data = simulate.grouped(np.random.default_rng(0), response, rows, rows // GROUP_SIZE)
    return partial(mp.mcmc_multilevel, f"y ~ x1 + {term}", data, family=family)


MODELS = {
    "regress": partial(regression, "normal", mp.mcmc_regress),
    "logit": partial(regression, "logit", mp.mcmc_logit),
    "poisson": partial(regression, "poisson", mp.mcmc_poisson),
    "ml-intercepts": partial(multilevel, "normal", "normal", "(1 | g)"),
    "ml-slopes": partial(multilevel, "normal", "normal", "(1 + x1 | g)"),
    "ml-binomial": partial(multilevel, "logit", "binomial", "(1 | g)"),
}


def warmed(name: str, rows: int) -> Callable[..., Any]:
    mp.dic(MODELS[name](2000)(mcmc=1000, seed=0))  # compiles and imports
    return MODELS[name](rows)


def seconds(fit: Callable[..., Any], cores: int | None = None) -> float:
    start = time.perf_counter()
    mp.dic(fit(seed=1, cores=cores))
    return time.perf_counter() - start


def measure(name: str, rows: int) -> tuple[float, float]:
    """Seconds, and the GiB at the peak of this process, the data frame and the libraries included."""
    taken = seconds(warmed(name, rows))
    return taken, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 2**30


def second_core(name: str) -> float:
    """The median gain over pairs of fits, which take turns so that both meet the same noise."""
    fit = warmed(name, CORES_ROWS)
    return float(np.median([seconds(fit, 1) / seconds(fit, 2) for _ in range(PAIRS)]))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.size", description=__doc__)
    parser.add_argument("pattern", nargs="?", default="*", help=f"with wildcards, among {', '.join(MODELS)}")
    parser.add_argument("--rows", type=int, default=1_000_000, help="the larger size (default: %(default)s)")
    options = parser.parse_args()
    sizes = options.rows // 10, options.rows
    titles = "Model", *(f"{rows:,} rows" for rows in sizes), "Ratio of times", f"Two cores, {CORES_ROWS:,} rows"
    print(line(*titles), line("---", *["---:"] * 4), sep="\n")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh:
        for name in (name for name in MODELS if fnmatch(name, options.pattern)):
            small, large = (fresh.submit(measure, name, rows).result() for rows in sizes)
            gain = fresh.submit(second_core, name).result()
            costs = (f"{taken:.1f} s, {peak:.2f} GiB" for taken, peak in (small, large))
            print(line(name, *costs, f"{large[0] / small[0]:.1f}", f"{gain:.2f}x"), flush=True)


if __name__ == "__main__":
    main()
