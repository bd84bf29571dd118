"""Prints a Markdown table that tells whether each model's fits are calibrated."""

import argparse
import sys
import time
from fnmatch import fnmatch

import numpy as np

from .. import table
from ..worker import ROOT
from . import changepoints, measurement, regressions
from .case import Case
from .ranks import Outcome, calibrate

CASES = [*regressions.CASES, *measurement.CASES, *changepoints.CASES]
PAGE = ROOT / "docs" / "calibration.md"
LEVEL = 0.05 / len(CASES)
MOST_REFUSED = 0.1
TITLES = "Model", "Fits", "Refused", "Warned", "Tests", "Worst", "p", "Coverage", "Narrowing", "Verdict"


def parse_options(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.calibration", description=__doc__)
    add = parser.add_argument
    add("patterns", nargs="*", default=["*"], help="model ids, with wildcards (default: all)")
    add("--list", action="store_true", help="list the models and run nothing")
    add("--replicates", type=int, default=200, help="for each model (default: %(default)s)")
    add("--seed", type=int, default=0, help="(default: %(default)s)")
    add("--write", action="store_true", help="replace the table in docs/calibration.md")
    options = parser.parse_args(arguments)
    for pattern in options.patterns:
        if not any(fnmatch(case.id, pattern) for case in CASES):
            parser.error(f"no model matches {pattern!r}; --list shows them")
    if options.replicates < 1:
        parser.error("--replicates must be at least 1")
    if options.write and options.patterns != ["*"]:
        parser.error("--write replaces the whole table, so give no patterns")
    return options


def verdict(case: Case, outcome: Outcome) -> str:
    if case.planted:
        return "rejected, as it should be" if outcome.p < LEVEL else "FAILED"
    return "passed" if outcome.p >= LEVEL and outcome.refused.total() <= MOST_REFUSED * outcome.fitted else "FAILED"


def row(case: Case, outcome: Outcome) -> str:
    counts = outcome.fitted, outcome.refused.total(), outcome.warned, outcome.quantities
    narrowing = "" if np.isnan(outcome.narrowing) else f"{outcome.narrowing:.2f}"
    figures = f"{outcome.p:.2g}", f"{outcome.coverage:.1%}", narrowing
    return table.line(case.id, *map(str, counts), outcome.worst, *figures, verdict(case, outcome))


def main(arguments: list[str] | None = None) -> int:
    options = parse_options(arguments)
    chosen = [case for case in CASES if any(fnmatch(case.id, pattern) for pattern in options.patterns)]
    if options.list:
        print("\n".join(case.id for case in chosen))
        return 0
    lines, failed = [table.line(*TITLES), table.line(*["---"] * len(TITLES))], False
    print(*lines, sep="\n")
    for case in chosen:
        start = time.process_time()
        outcome = calibrate(case, options.replicates, options.seed)
        lines.append(row(case, outcome))
        failed |= verdict(case, outcome) == "FAILED"
        print(lines[-1], flush=True)
        refusals = "".join(f" {count} refused: {message}" for message, count in outcome.refused.most_common(2))
        print(f"{case.id} took {time.process_time() - start:.1f} s.{refusals}", file=sys.stderr)
    if options.write:
        table.write(PAGE, lines, "calibration")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
