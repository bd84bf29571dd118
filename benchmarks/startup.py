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


def seconds(python: str, code: str, root: Path, cache: str) -> float:
    """Run the code in a new process, with the compile caches of that name."""
    settings = {
        "NUMBA_CACHE_DIR": f"{root}/{cache}/numba",
        "PYTENSOR_FLAGS": f"base_compiledir={root}/{cache}/pytensor",
        "PYTHONPYCACHEPREFIX": f"{root}/bytecode",
        "PYTHONDONTWRITEBYTECODE": "",
    }
    start = time.perf_counter()
    subprocess.run([python, "-c", code], cwd=root, env=os.environ | settings, capture_output=True, check=True)
    return time.perf_counter() - start


def first_and_later(python: str, code: str, root: Path, cache: str) -> list[str]:
    try:
        # Untimed, to write the bytecode that pip writes and some installers don't.
        seconds(python, code, root, f"{cache}-unused")
        first, *later = (seconds(python, code, root, cache) for _ in range(4))
    except subprocess.CalledProcessError as error:
        return [" ".join(["failed:", *error.stderr.decode().splitlines()[-1:]]), ""]
    except OSError as error:
        return [f"failed: {error.strerror}", ""]
    return [f"{first:.1f}", f"{statistics.median(later):.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.startup", description=__doc__)
    parser.add_argument("--bambi-python", default=os.getenv("BENCH_BAMBI_PYTHON"), help="(default: no Bambi)")
    programs = {
        "`import arviz`": (sys.executable, "import arviz"),
        "Main example": (sys.executable, MAIN_EXAMPLE),
        "Exam slopes": (sys.executable, SLOPES),
    }
    if bambi_python := parser.parse_args().bambi_python:
        programs["Exam slopes in Bambi with nutpie"] = bambi_python, BAMBI_SLOPES

    print(line("New process", "First time ever (s)", "Later (s)"), line("---", "---:", "---:"), sep="\n")
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        mp.load_dataset("exam").to_csv(root / "exam.csv")
        for number, (title, (python, code)) in enumerate(programs.items()):
            print(line(title, *first_and_later(python, code, root, str(number))), flush=True)


if __name__ == "__main__":
    main()
