"""A fitted model written out, as MLwiN's Equations window shows it."""

import shutil
from dataclasses import dataclass
from typing import Any

import numpy as np

from pymcmcpack.formula import GroupTerm
from pymcmcpack.reports.conditionals import full_conditionals
from pymcmcpack.reports.notation import Line, Notation
from pymcmcpack.reports.priors import prior_statements
from pymcmcpack.reports.text import rounded
from pymcmcpack.results import Fit
from pymcmcpack.results.fitted import FittedRegression, fitted_regression
from pymcmcpack.results.parameters import parameters_of
from pymcmcpack.results.sample import Sample, take_sample

_LATEX_TERMS = 3  # on one line
_MOST_TERMS = 60


@dataclass(repr=False)
class Equations:
    """Shows itself as LaTeX in a notebook and as text elsewhere."""

    text: dict[str, list[Line]]
    latex: dict[str, list[Line]]

    def to_text(self) -> str:
        width = shutil.get_terminal_size((120, 0)).columns
        blocks = [
            [title, *(row for line in lines for row in _filled(line, width))] for title, lines in self.text.items()
        ]
        return "\n\n".join(map("\n".join, blocks))

    def to_latex(self) -> str:
        """An `aligned` environment, for amsmath's display mode."""
        rows = []
        for title, lines in self.latex.items():
            rows.append(rf"&\textbf{{{title}}}")
            for line in lines:
                starts = range(0, len(line), _LATEX_TERMS)
                rows += [
                    (r"&\qquad\quad " if at else r"&\quad ") + " ".join(line[at : at + _LATEX_TERMS]) for at in starts
                ]
        return "\\begin{aligned}\n" + " \\\\\n".join(rows) + "\n\\end{aligned}"

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_latex_(self) -> str:
        return f"$$\n{self.to_latex()}\n$$"


def _filled(line: Line, width: int) -> list[str]:
    rows = ["  " + line[0]]
    for piece in line[1:]:
        if len(rows[-1]) + len(piece) >= width:
            rows.append(" " * 7)
        rows[-1] += " " + piece
    return rows


def equations(fit: Fit, *, conditionals: bool = True) -> Equations:
    """Write out a regression: its likelihood, its linear predictor with each estimate's mean (sd), and its priors.

    Parameters
    ----------
    fit : InferenceData or DataTree
    conditionals : bool
        For a normal response with one level-1 variance, add each parameter's full conditional distribution. These are
        the steps of the textbook Gibbs sampler; the package's samplers take larger steps to the same posterior.

    Returns
    -------
    Equations
        It prints as LaTeX in a notebook and as text elsewhere, and has `to_text` and `to_latex`.

    Examples
    --------
    >>> import pymcmcpack as mp
    >>> fit = mp.mcmc_regress("normexam ~ standLRT", mp.load_dataset("exam"), seed=1)
    >>> "+ 0.595 (0.013) * standLRT" in mp.equations(fit).to_text()
    True
    """
    fitted, sample = fitted_regression(fit), take_sample(fit)
    text, latex = (_Writer(fitted, sample, Notation(latex)).sections(conditionals) for latex in (False, True))
    return Equations(text, latex)


@dataclass
class _Writer:
    fitted: FittedRegression
    sample: Sample
    notation: Notation

    def sections(self, conditionals: bool) -> dict[str, list[Line]]:
        n, fitted = self.notation, self.fitted
        model = [[f"y = {n.label(fitted.fit.attrs['response'])}"]]
        model += [[n.label(f"{name}: {value}")] for name, value in fitted.family.facts().items()]
        model += [[line] for line in fitted.family.equations(n.latex)]
        if regimes := fitted.posterior.sizes.get("regime"):
            model += [[n.label(f"regimes: {regimes}, in order, each with its own parameters")]]
        written, predictors = self._predictors()
        found = {
            "Model": model + predictors + [self._distribution(term) for term in fitted.design.groups],
            "Estimates": self._estimates(written),
            "Priors": [[f"{n.symbol(name)} {n.sim} {n.label(text)}"] for name, text in prior_statements(fitted.fit)],
            "Full conditionals": full_conditionals(fitted, n) if conditionals else [],
        }
        return {title: lines for title, lines in found.items() if lines}

    def _predictors(self) -> tuple[set[str], list[Line]]:
        """The variables whose estimates are written into the linear predictors, and a line for each channel."""
        n, design, family = self.notation, self.fitted.design, self.fitted.family
        predictor = family.predictor(design)
        if not self.fitted.has_common_coefficients:
            return set(), [[n.pick("eta = x'beta", r"\eta = x^\top \beta")]]
        coefficients = self.sample.packed(predictor.blocks)
        columns = [
            str(next(iter(block.axes.values()))[place[0]])
            for block in predictor.blocks
            for place in np.ndindex(block.shape)
        ]
        lines = []
        for channel, slots in enumerate(predictor.slots):
            terms = [self._term(coefficients[:, slot], columns[slot]) for slot in slots[:_MOST_TERMS]]
            terms += [f"+ {n.label(f'{len(slots) - _MOST_TERMS} more terms')}"] * (len(slots) > _MOST_TERMS)
            terms += [f"+ {n.label('offset')}"] * bool(predictor.offset[channel].any())
            if channel < family.group_channels:
                terms += [piece for term in design.groups for piece in self._effects(term, channel)]
            first, *rest = terms or ["0"]
            first = "-" + first[2:] if first.startswith("- ") else first.removeprefix("+ ")
            lines.append([f"{self._channel(channel)} = {first}", *rest])
        return {block.name for block in predictor.blocks}, lines

    def _channel(self, channel: int) -> str:
        labels = self.fitted.family.channel_labels
        if labels:
            return self.notation.symbol("eta", labels[channel])
        return self.notation.pick("log(sigma2)", r"\log \sigma^2") if channel else self.notation.symbol("eta")

    def _term(self, draws: Any, column: str) -> str:
        sign = "-" if draws.mean() < 0 else "+"
        return f"{sign} {self._estimate(draws if sign == '+' else -draws)}{self._times(column)}"

    def _times(self, column: str) -> str:
        return "" if column == "Intercept" else self.notation.pick(" * ", r" \cdot ") + self.notation.label(column)

    def _estimate(self, draws: Any) -> str:
        mean, sd = (self.notation.number(rounded(float(x), float(draws.std()), 2)) for x in (draws.mean(), draws.std()))
        return mean + self.notation.pick(" ", r"\,") + f"({sd})"

    def _effects(self, term: GroupTerm, channel: int) -> Line:
        n, width = self.notation, len(term.Z.columns)
        weighted = n.pick("sum of w * ", r"\textstyle\sum w\,") if term.kind == "membership" else ""
        return [
            f"+ {weighted}{n.symbol(f'u{channel * width + place}', term.name)}{self._times(column)}"
            for place, column in enumerate(term.Z.columns)
        ]

    def _distribution(self, term: GroupTerm) -> Line:
        n = self.notation
        size = len(term.Z.columns) * self.fitted.family.group_channels
        effects = ", ".join(n.symbol(f"u{place}", term.name) for place in range(size))
        mean, covariance = "0", n.symbol(f"Omega_{term.name}")
        if term.kind == "car":
            mean, covariance = n.label("mean of its neighbours"), f"{covariance} / {n.label('number of neighbours')}"
        return [f"{effects if size == 1 else f'({effects})'} {n.sim} {n.name('N')}({mean}, {covariance})"]

    def _estimates(self, written: set[str]) -> list[Line]:
        n, parameters = self.notation, parameters_of(self.fitted.fit)
        return [
            [f"{n.symbol(entry.variable, *entry.labels)} = {self._estimate(draws)}"]
            for entry, draws in zip(parameters.entries, parameters.draws, strict=True)
            if entry.variable not in written
        ]
