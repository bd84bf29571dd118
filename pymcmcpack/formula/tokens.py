"""Respells a formula, in R's spelling or patsy's, so that patsy's parser and Python's can read it.

Each token gets a stand-in of fixed width, so that a position in what they parse leads back to the token as typed.
Every name and constant is `_` to them, which is why a column may be called anything.
"""

import re
from typing import NamedTuple

from patsy import Origin
from patsy.infix_parser import Operator

from pymcmcpack.exceptions import FormulaError

MAX_LENGTH = 100_000
MAX_DEPTH = 60
TOO_DEEP = f"The formula nests over {MAX_DEPTH} deep."

WIDTH = 4
NAME = r"(?:[^\W\d]|\.(?=[^\W\d]))[\w.\u0300-\u036f\u0900-\u0dff\u0e31-\u0e4e]*"  # with combining marks
_TOKEN = re.compile(
    rf"""(?P<space>\s+|\#.*)
    |(?P<number>(?:[0-9][0-9_]*\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?L?)
    |(?P<string>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')
    |(?P<slice>:(?=\s*[,\]]))
    |(?P<symbol>%in%|%/%|%%|\*\*|//|&&|\|\||[<>=!]=|(?:and|or|not|in)(?![\w.])|[-+*/%^:~|&!<>,$()\[\]{{}}])
    |(?P<keyword>{NAME}\s*=(?!=))
    |(?P<name>{NAME}|`[^`]+`|\.)
    |(?P<stray>.)""",
    re.VERBOSE,
)
_CLOSING = {"(": ")", "[": "]", "{": "}"}
_BEFORE_NOT = ("~", "(", "[", "{", ",", "*", "or", "and", "not")  # Python allows `not` nowhere else
# R's operators from the loosest to the tightest, under the Python operator that binds in the same order.
_RANKS = {
    "or": "| || or",
    "and": "& && and",
    "<": "== != < > <= >=",
    "&": "+ -",
    "<<": "* / // %",
    "+": "%in% in %% %/%",
    "*": ":",
    "**": "^ **",
}
_IN_PYTHON = {symbol: stand_in for stand_in, symbols in _RANKS.items() for symbol in symbols.split()}
_IN_PATSY = {symbol: symbol for symbol in "+-*/:|"} | {"^": "**", "**": "**", "%in%": "@", "in": "@", "||": ">>"}
# Every other operator is "<" to patsy, and has no meaning between terms.
EXTRA_OPERATORS = [Operator("|", 2, 50), Operator(">>", 2, 50), Operator("<", 2, 60), Operator("@", 2, 250)]


def error_at(message: str, origin: Origin) -> FormulaError:
    first = max(origin.start - 60, 0)
    line = re.sub(r"\s", " ", origin.code[first : first + 120])
    shown = Origin(line, origin.start - first, min(origin.end - first, 120))
    return FormulaError(f"{message}\n{shown.caretize(indent=4)}")


class Token(NamedTuple):
    kind: str
    text: str  # with the spaces that a label gives it
    python: str
    patsy: str
    origin: Origin

    @property
    def ends_operand(self) -> bool:
        return self.python in ("_", "._", ")", "]", "}")


def _stand_ins(kind: str, text: str, before: Token | None, bracket: str) -> tuple[str, str, str]:
    """A token's text in a label, in Python and in patsy, or ValueError if it can't stand here."""
    after_operand = before is not None and before.ends_operand
    if kind == "stray":
        reason = "This quote is empty or never closed." if text in "\"'`" else "This character has no meaning here."
        raise ValueError(f"{reason} An unusual column name goes in `backticks`.")
    if text in ("(", "[", "{", ")", "]", "}"):
        return text, text, text
    if text == "~" and not bracket and (after_operand or before is None):
        return " ~ ", "~", "~"
    if not after_operand:
        if kind == "keyword":  # as a starred argument, it may come before positional ones, as in R
            return text[:-1].rstrip() + "=", "*", "_"
        if kind != "symbol":
            return text, "_", "_"
        if text in ("+", "-", "~", "!", "not"):
            loose = text in ("!", "not") and (before is None or before.python in _BEFORE_NOT)
            return text + " " * (text == "not"), "not" if loose else "-", text if text in "+-" else "_"
        raise ValueError(f"Expected a name or a number but found {text!r}.")
    if text == "," or (text == ":" and bracket == "{"):
        return text + " ", text, "_"
    if text == "$" or (kind == "name" and text[0] == "." != text):
        return text, "." if text == "$" else "._", "_"
    if text in _IN_PYTHON:
        return text if text == ":" else f" {text} ", _IN_PYTHON[text], _IN_PATSY.get(text, "<")
    hint = "" if kind == "symbol" else " A column name that has spaces or starts with a digit goes in `backticks`."
    raise ValueError(f"Expected an operator but found {text[:40]!r}.{hint}")


def tokenize(source: str) -> list[Token]:
    if len(source) > MAX_LENGTH:
        raise FormulaError(f"The formula has {len(source):,} characters; the limit is {MAX_LENGTH:,}.")
    tokens: list[Token] = []
    opened: list[Token] = []
    for match in _TOKEN.finditer(source):
        kind, text, origin = str(match.lastgroup), match.group(), Origin(source, *match.span())
        if kind == "space":
            continue
        if kind == "keyword" and not opened:
            raise error_at("Expected '~', as in 'y ~ x', or '=='.", Origin(source, origin.end - 1, origin.end))
        try:
            stand_ins = _stand_ins(kind, text, tokens[-1] if tokens else None, opened[-1].text if opened else "")
        except ValueError as error:
            raise error_at(str(error), origin) from None
        tokens.append(Token(kind, *stand_ins, origin))
        if text in _CLOSING:
            opened.append(tokens[-1])
        elif text in _CLOSING.values() and not (opened and _CLOSING[opened.pop().text] == text):
            raise error_at("This bracket matches no opening one.", origin)
        if len(opened) > MAX_DEPTH:
            raise error_at(TOO_DEEP, origin)
    if opened:
        raise error_at("This bracket is never closed.", opened[-1].origin)
    if not tokens or not tokens[-1].ends_operand:
        raise error_at("Expected a name or a number at the end.", Origin(source, len(source), len(source) + 1))
    return tokens
