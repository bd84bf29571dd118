"""Numbers to the precision that they have, and users' labels made safe for each markup."""

import html
import math
import re

_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # at the start of a row, a bare one would be the optional argument of \\
    "*": "{*}",
    **{character: "\\" + character for character in "&%$#_{}"},
}
# MathJax and KaTeX lack most text commands, so these characters are set outside \text.
_MATH = {
    "\\": r"\backslash",
    "~": r"{\sim}",
    "^": r"{\wedge}",
    "<": "{<}",
    ">": "{>}",
    "|": "{|}",
    "`": "{'}",
    **{character: "\\" + character for character in "&%$#_{}"},
}


def rounded(value: float, spread: float | None = None, figures: int = 3) -> str:
    """`value` to the decimal place of `figures` significant figures of `spread`, by default of itself."""
    if not math.isfinite(value):
        return "-" if math.isnan(value) else str(value)
    if not spread or not math.isfinite(spread):
        return f"{value:.{figures}g}" if spread is not None or not value else rounded(value, abs(value), figures)
    decimals = figures - 1 - math.floor(math.log10(spread))
    if decimals <= 7 and max(abs(value), spread) < 1e9:
        return f"{value:z.{max(decimals, 0)}f}"
    leading = math.floor(math.log10(abs(value))) if value else -decimals
    return f"{value:.{min(max(leading + decimals, 0), 15)}e}"


def count(value: float) -> str:
    return f"{value:,.0f}" if math.isfinite(value) else "-"


def one_line(text: str) -> str:
    """Without line breaks or a terminal's control characters."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+", " ", text)


def shortened(text: str, width: int) -> str:
    """Cut in the middle, since labels of one factor differ at their end."""
    text = one_line(text)
    return text if len(text) <= width else f"{text[: width // 2]}…{text[width // 2 + 1 - width :]}"


def latex_text(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in one_line(text))


def math_text(text: str) -> str:
    """Upright text inside a LaTeX formula."""
    pieces = re.split(f"([{re.escape(''.join(_MATH))}])", one_line(text))
    return "".join(f"{_MATH[piece]} " if piece in _MATH else rf"\text{{{piece}}}" for piece in pieces if piece)


def markdown_text(text: str) -> str:
    escaped = re.sub(r"([\\`*_\[\]|$~])", r"\\\1", one_line(text))
    return escaped.replace("&", "&amp;").replace("<", "&lt;")


def html_text(text: str) -> str:
    """A dollar sign gets an element of its own, or a notebook would set the text between two as mathematics."""
    return html.escape(one_line(text)).replace("$", "<span>$</span>")
