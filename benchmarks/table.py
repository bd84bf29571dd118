"""The Markdown table of speeds, and its place in the docs."""

from pathlib import Path

from .measure import Speed
from .workloads import OURS, Workload

RELIABLE_ESS = 100

Outcomes = dict[str, Speed | str]  # By sampler: its speed, or why it has none.


def line(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "&#124;") for cell in cells) + " |"


def rounded(value: float) -> str:
    """Two significant digits, which is all that an estimate of ESS supports."""
    return f"{float(f'{value:.2g}'):,.10g}"


def cell(outcome: Speed | str | None) -> str:
    if isinstance(outcome, Speed):
        return ("~" if outcome.ess < RELIABLE_ESS else "") + rounded(outcome.rate)
    return "" if outcome is None else "failed"


def ratio_cell(outcomes: Outcomes, target: int) -> str:
    rates = {name: speed.rate for name, speed in outcomes.items() if isinstance(speed, Speed)}
    ours = rates.pop(OURS, None)
    if ours is None or not rates:
        return ""
    ratio = ours / max(rates.values())
    return rounded(ratio) + (" (missed)" if ratio < target else "")


def header(samplers: list[str]) -> str:
    titles = line("Workload", "Data", *samplers, "Ratio to best peer", "Target")
    return titles + "\n" + line("---", "---", *["---:"] * (len(samplers) + 2))


def row(workload: Workload, samplers: list[str], outcomes: Outcomes) -> str:
    speeds = [cell(outcomes.get(name)) for name in samplers]
    ratio = ratio_cell(outcomes, workload.target)
    return line(workload.id, workload.data.title, *speeds, ratio, f"{workload.target:,}")


def around_table(page: Path, name: str = "speed") -> tuple[str, str]:
    """The page's text up to the start marker, and from the end marker."""
    opening, closing = f"<!-- {name} table: start -->", f"<!-- {name} table: end -->"
    before, start, rest = page.read_text(encoding="utf-8").partition(opening)
    _, end, after = rest.partition(closing)
    if not end:
        raise ValueError(f"{page} needs the lines {opening} and {closing} around the table.")
    return before + start, end + after


def rows_by_id(page: Path, name: str = "speed") -> dict[str, str]:
    """The rows that the page's table holds now."""
    before, after = around_table(page, name)
    rows = page.read_text(encoding="utf-8").removeprefix(before).removesuffix(after).strip().splitlines()[2:]
    return {row.split("|")[1].strip(): row for row in rows}


def write(page: Path, lines: list[str], name: str = "speed") -> None:
    before, after = around_table(page, name)
    page.write_text("\n".join([before, "", *lines, "", after]), encoding="utf-8")
