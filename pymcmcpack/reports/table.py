"""A table of formatted cells, in sections, as text, Markdown, HTML or LaTeX."""

import re
import shutil
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field

import pandas as pd

from pymcmcpack.reports.text import html_text, latex_text, markdown_text, one_line

Row = tuple[str, list[str]]
_GAP = "  "


@dataclass(repr=False)
class Table:
    """A report. It shows itself as text in a terminal and as HTML in a notebook."""

    frame: pd.DataFrame
    columns: list[str]
    sections: dict[str, list[Row]]
    facts: list[tuple[str, str]] = field(default_factory=list)  # above the table
    notes: list[str] = field(default_factory=list)  # below it
    fold: int | None = None  # the column before which a table too wide for the page had best break

    def to_frame(self) -> pd.DataFrame:
        """The numbers, unrounded."""
        return self.frame.copy()

    def to_text(self, width: int | None = None) -> str:
        """Columns that don't fit `width`, by default the terminal's, go on in a further block."""
        width = width or shutil.get_terminal_size((120, 0)).columns
        indent = max((len(name) for name, _ in self.facts), default=0) + 2
        facts = [_wrapped(f"{name:{indent}}{one_line(value)}", width, indent) for name, value in self.facts]
        notes = [_wrapped(one_line(note), width, 0) for note in self.notes]
        return "\n\n".join("\n".join(lines) for lines in (facts, *self._text_blocks(width), notes) if lines)

    def _text_blocks(self, width: int) -> Iterator[list[str]]:
        rows: list[Row] = []
        for title, section in self.sections.items():
            rows.append((title, []))
            for label, cells in section:
                *above, last = _wrapped(_GAP + one_line(label), width // 3, 2 * len(_GAP)).split("\n")
                rows += [(line, []) for line in above] + [(last, cells)]
        stub = max(len(label) for label, _ in rows)
        lines = labels = [label.ljust(stub) for label in ("", *(label for label, _ in rows))]
        columns = [
            _aligned(one_line(heading), [cells[place] if cells else "" for _, cells in rows])
            for place, heading in enumerate(self.columns)
        ]
        for place, column in enumerate(columns):
            together = columns[place:] if place == self.fold else [column]
            if lines is not labels and len(lines[0]) + sum(len(_GAP + each[0]) for each in together) > width:
                yield [line.rstrip() for line in lines]
                lines = labels
            lines = [line + _GAP + cell for line, cell in zip(lines, column, strict=True)]
        yield [line.rstrip() for line in lines]

    def to_markdown(self) -> str:
        def line(label: str, cells: list[str]) -> str:
            return "| " + " | ".join([label, *map(markdown_text, cells)]) + " |"

        lines = [line("", self.columns), "|:--|" + "--:|" * len(self.columns)]
        for title, section in self.sections.items():
            lines.append(line(f"**{title}**", [""] * len(self.columns)))
            lines += [line(markdown_text(label), cells) for label, cells in section]
        facts = "\n".join(f"- {name}: {markdown_text(value)}" for name, value in self._joined_facts())
        return "\n\n".join(filter(None, [facts, "\n".join(lines), *map(markdown_text, self.notes)]))

    def to_html(self) -> str:
        def cell(tag: str, text: str, side: str, extra: str = "") -> str:
            wrapping = "; white-space: nowrap; padding-left: 0.8em" if side == "right" else ""
            return f'<{tag} style="text-align: {side}{wrapping}"{extra}>{html_text(text)}</{tag}>'

        parts = ['<div class="pymcmcpack">']
        if self.facts:
            facts = (f"<tr>{cell('th', name, 'left')}{cell('td', value, 'left')}</tr>" for name, value in self.facts)
            parts += ["<table>", *facts, "</table>"]
        headings = "".join(cell("th", heading, "right") for heading in ("", *self.columns))
        parts += ["<table>", f"<thead><tr>{headings}</tr></thead>"]
        across = f' colspan="{len(self.columns) + 1}"'
        for title, section in self.sections.items():
            parts.append(f"<tbody><tr>{cell('th', title, 'left', across)}</tr>")
            for label, cells in section:
                parts.append(f"<tr>{cell('td', label, 'left')}{''.join(cell('td', c, 'right') for c in cells)}</tr>")
            parts.append("</tbody>")
        return "\n".join([*parts, "</table>", *(f"<p>{html_text(note)}</p>" for note in self.notes), "</div>"])

    def to_latex(self) -> str:
        """A `tabular` that needs no package. The facts and the notes follow it as text."""
        headings = " & ".join(map(latex_text, ("", *self.columns)))
        lines = [rf"\begin{{tabular}}{{l{'r' * len(self.columns)}}}", r"\hline", headings + r" \\"]
        for title, section in self.sections.items():
            lines += [r"\hline", rf"\multicolumn{{{len(self.columns) + 1}}}{{l}}{{\textit{{{title}}}}} \\"]
            lines += [" & ".join([latex_text(label), *map(_latex_numbers, cells)]) + r" \\" for label, cells in section]
        notes = [f"{name}: {value}" for name, value in self._joined_facts()] + self.notes
        return "\n\n".join(["\n".join([*lines, r"\hline", r"\end{tabular}"]), *map(latex_text, notes)])

    def _joined_facts(self) -> list[tuple[str, str]]:
        joined: list[tuple[str, str]] = []
        for name, value in self.facts:
            joined.append((name, value) if name else (joined[-1][0], f"{joined.pop()[1]}; {value}"))
        return joined

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        return self.to_html()


def _wrapped(text: str, width: int, indent: int) -> str:
    return textwrap.fill(text, max(width, 40), subsequent_indent=" " * indent, break_on_hyphens=False)


def _aligned(heading: str, cells: list[str]) -> list[str]:
    """A column of one width, with its numbers' units digits one below another."""
    wholes = [len(re.split(r"[^-\d,]", cell, maxsplit=1)[0]) for cell in cells]
    cells = [" " * (max(wholes) - whole) + cell for whole, cell in zip(wholes, cells, strict=True)]
    inner = max(map(len, cells))
    outer = max(inner, len(heading))
    return [heading.rjust(outer), *(cell.ljust(inner).rjust(outer) for cell in cells)]


def _latex_numbers(cell: str) -> str:
    powers = re.sub(r"e([-+]\d+)", lambda match: rf"$\times 10^{{{int(match[1])}}}$", latex_text(cell))
    return re.sub(r"(?<!\{)-(?=\d)", "$-$", powers)
