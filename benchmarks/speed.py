"""Prints the effective draws per second of pymcmcpack and of its peers, as a Markdown table."""

import argparse
import json
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import asdict
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from . import measure, table
from .data import MissingData
from .worker import ROOT, FitError, Worker, save_frame
from .workloads import OURS, WORKLOADS, Workload

PEERS = ["MCMCpack", "MCMCglmm", "JAGS", "nutpie"]
PAGE = ROOT / "docs" / "performance.md"


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    add = parser.add_argument
    add("patterns", nargs="*", default=["*"], help="workload ids, with wildcards (default: all)")
    add("--list", action="store_true", help="list the workloads and run nothing")
    add("--peers", default=",".join(PEERS), help="comma-separated, or 'none' (default: %(default)s)")
    add("--clock", choices=["wall", "cpu"], default="wall", help="'cpu' is steadier on a busy machine")
    add("--quick", action="store_true", help="tiny runs, only to see that each fit works")
    add("--write", action="store_true", help="replace these workloads' rows in docs/performance.md")
    add("--json", type=Path, metavar="FILE", help="save the ESS, seconds and draws of each fit")
    add("--timeout", type=float, default=600, metavar="SECONDS", help="for one fit (default: %(default)s)")
    add("--verbose", action="store_true", help="show the samplers' warnings and tracebacks")
    add("--rscript", default=os.getenv("BENCH_RSCRIPT", "Rscript"), help="has MCMCpack, rjags and the data")
    add("--mcmcglmm-rscript", default=os.getenv("BENCH_MCMCGLMM_RSCRIPT"), help="(default: as --rscript)")
    add("--bambi-python", default=os.getenv("BENCH_BAMBI_PYTHON", sys.executable), help="has Bambi, nutpie")
    options = parser.parse_args()

    options.peers = [] if options.peers == "none" else options.peers.split(",")
    if unknown := set(options.peers) - set(PEERS):
        parser.error(f"unknown peer {', '.join(unknown)}; choose from {', '.join(PEERS)} or none")
    for pattern in options.patterns:
        if not any(fnmatch(workload.id, pattern) for workload in WORKLOADS):
            parser.error(f"no workload matches {pattern!r}; --list shows them")
    if options.write and options.quick:
        parser.error("--quick gives no figures worth writing")
    if options.write:
        try:
            table.around_table(PAGE)
        except (OSError, ValueError) as error:
            parser.error(str(error))
    return options


def note(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def start_workers(options: argparse.Namespace, chosen: list[Workload], folder: Path) -> Iterator[tuple[str, Worker]]:
    script = "benchmarks/workers/r_peers.R"
    commands = {
        "MCMCpack": [options.rscript, script, "MCMCpack"],
        "MCMCglmm": [options.mcmcglmm_rscript or options.rscript, script, "MCMCglmm"],
        "JAGS": [options.rscript, script, "rjags"],
        "nutpie": [options.bambi_python, "-m", "benchmarks.workers.nutpie_peer"],
    }
    settings = folder, options.timeout, options.verbose
    yield OURS, Worker([sys.executable, "-m", "benchmarks.workers.ours"], *settings)
    for name in options.peers:
        if any(name in workload.models for workload in chosen):
            worker = Worker(commands[name], *settings)
            try:
                worker.start()
            except (OSError, FitError):
                note(f"Skipping {name}, which did not start; benchmarks/README.md says how to install it.")
            else:
                yield name, worker


def best_speed(
    name: str, worker: Worker, workload: Workload, data: dict[str, Any], options: argparse.Namespace
) -> measure.Speed | str:
    """The fastest of the ways in which a sampler can fit the workload, or the last failure."""
    run = measure.usual_run if name in (OURS, "nutpie") else measure.sized_run
    run = measure.quick_run if options.quick else run
    speeds, failure = [], ""
    for model in workload.models[name]:
        try:
            worker.ask(model=model, **data)
            speeds.append(run(worker, options.clock, workload.seconds))
        except FitError as error:
            failure = str(error)
            note(f"{workload.id}: {name} failed: {failure}")
    return max(speeds, key=lambda speed: speed.rate) if speeds else failure


def run_workloads(
    options: argparse.Namespace, chosen: list[Workload], workers: dict[str, Worker], folder: Path
) -> Iterator[tuple[Workload, table.Outcomes]]:
    for workload in chosen:
        try:
            data = save_frame(workload.data.load(options.rscript), folder / "data.csv")
        except MissingData as error:
            note(f"Skipping {workload.id}: {error}")
            continue
        names = [name for name in workers if name in workload.models]
        yield workload, {name: best_speed(name, workers[name], workload, data, options) for name in names}


def main() -> int:
    options = parse_options()
    chosen = [w for w in WORKLOADS if any(fnmatch(w.id, pattern) for pattern in options.patterns)]
    if options.list:
        print("\n".join(f"{w.id:28}{w.data.title:44}{', '.join(w.models)}" for w in chosen))
        return 0
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        workers = dict(start_workers(options, chosen, folder))
        for worker in workers.values():
            stack.callback(worker.stop)
        columns, results = [OURS, *PEERS] if options.write else list(workers), {}
        print(table.header(columns), flush=True)
        for workload, outcomes in run_workloads(options, chosen, workers, folder):
            print(row := table.row(workload, columns, outcomes), flush=True)
            results[workload.id] = outcomes
            if options.json:
                options.json.write_text(json.dumps(results, indent=1, default=asdict))
            if options.write:
                rows = table.rows_by_id(PAGE) | {workload.id: row}
                table.write(PAGE, [table.header(columns), *(rows[w.id] for w in WORKLOADS if w.id in rows)])
    return int(any(isinstance(outcome, str) for row in results.values() for outcome in row.values()))


if __name__ == "__main__":
    sys.exit(main())
