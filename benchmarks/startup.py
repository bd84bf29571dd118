"""Prints how long new processes take to reach their first result, with empty and warm compile caches."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pymcmcpack as mp

from .table import line
from .workloads.multilevel import EXAM_SLOPES

IMPORTS = "import arviz as az, pymcmcpack as mp; "
MAIN_EXAMPLE = IMPORTS + "az.summary(mp.mcmc_poisson('counts ~ outcome + treatment', mp.load_dataset('dobson')))"
SLOPES = IMPORTS + f"mp.mcmc_multilevel({EXAM_SLOPES!r}, mp.load_dataset('exam'))"
BAMBI_SLOPES = (
    f"import bambi, pandas; model = bambi.Model({EXAM_SLOPES!r}, pandas.read_csv('exam.csv')); "
    "model.fit(inference_method='nutpie', progressbar=False)"
)


def seconds(python: str, code: str, folder: Path) -> float:
    """Run the code in a new process whose compile caches are in `folder`."""
    caches = {
        "NUMBA_CACHE_DIR": str(folder / "numba"),
        "PYTENSOR_FLAGS": f"base_compiledir={folder}/pytensor",
    }
    start = time.perf_counter()
    subprocess.run([python, "-c", code], cwd=folder, env=os.environ | caches, capture_output=True, check=True)
    return time.perf_counter() - start


def report(title: str, python: str, code: str, folder: Path, repeats: int = 1) -> None:
    try:
        result = f"{statistics.median(seconds(python, code, folder) for _ in range(repeats)):.1f}"
    except subprocess.CalledProcessError as error:
        result = " ".join(["failed:", *error.stderr.decode().splitlines()[-1:]])
    except OSError as error:
        result = f"failed: {error.strerror}"
    print(line(title, result), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.startup", description=__doc__)
    parser.add_argument("--bambi-python", default=os.getenv("BENCH_BAMBI_PYTHON"), help="(default: skip Bambi)")
    bambi_python = parser.parse_args().bambi_python

    print(line("New process", "Seconds"), line("---", "---:"), sep="\n")
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        report("`import arviz`", sys.executable, "import arviz", root, repeats=3)
        for title, code in (("Main example", MAIN_EXAMPLE), ("Exam slopes", SLOPES)):
            folder = Path(tempfile.mkdtemp(dir=root))
            report(f"{title}, first time ever", sys.executable, code, folder)
            report(f"{title}, later", sys.executable, code, folder, repeats=3)
        if bambi_python:
            mp.load_dataset("exam").to_csv(root / "exam.csv")
            report("Exam slopes in Bambi with nutpie, first time ever", bambi_python, BAMBI_SLOPES, root)


if __name__ == "__main__":
    main()
