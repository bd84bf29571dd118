"""The same symbols as plain text or as LaTeX."""

import re
from dataclasses import dataclass

from pymcmcpack.reports.text import math_text, one_line

Line = list[str]  # pieces, between which the line may break

_SYMBOLS = {
    "sigma2": r"\sigma^2",
    "log_sigma2": r"\log \sigma^2",
    **{letter: "\\" + letter for letter in ("alpha", "beta", "gamma", "eta", "Omega", "Sigma")},
}


@dataclass(frozen=True)
class Notation:
    latex: bool

    def pick(self, text: str, latex: str) -> str:
        return latex if self.latex else text

    @property
    def sim(self) -> str:
        return self.pick("~", r"\sim")

    def label(self, text: str) -> str:
        return self.pick(one_line(text), math_text(text))

    def name(self, distribution: str) -> str:
        return self.pick(distribution, rf"\mathrm{{{distribution}}}")

    def number(self, text: str) -> str:
        return self.pick(text, re.sub(r"e([-+]\d+)", lambda match: rf" \times 10^{{{int(match[1])}}}", text))

    def symbol(self, variable: str, *labels: str) -> str:
        """A variable of the fit, or a group effect such as `u0`, with the labels of one of its entries."""
        if not self.latex:
            return one_line(f"{variable}[{', '.join(labels)}]" if labels else variable)
        below = [math_text(label) for label in labels]
        if variable.startswith("Omega_"):
            entry = f"[{', '.join(below)}]" if below else ""
            return rf"\Omega_{{{math_text(variable.removeprefix('Omega_'))}}}{entry}"
        if re.fullmatch(r"u\d*", variable):
            head, below = "u", [*filter(None, [variable[1:]]), *below]
        else:
            head = _SYMBOLS.get(variable, f"{{{math_text(variable)}}}")
        return f"{head}_{{{', '.join(below)}}}" if below else head
