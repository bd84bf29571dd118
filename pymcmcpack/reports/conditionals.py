"""The full conditional distributions of a normal linear or multilevel model."""

from typing import Any

from pymcmcpack.formula import GroupTerm
from pymcmcpack.reports.notation import Line, Notation
from pymcmcpack.reports.priors import recorded_priors
from pymcmcpack.reports.text import rounded
from pymcmcpack.results.fitted import FittedRegression


def full_conditionals(fitted: FittedRegression, n: Notation) -> list[Line]:
    """Nothing for a model in which they have no textbook form."""
    priors, design = recorded_priors(fitted.fit), fitted.design
    plain = not design.error_variances and fitted.posterior.get("sigma2", fitted.y).ndim == 2
    if not (fitted.family.is_conjugate and plain and {"beta", "sigma2"} <= priors.keys()):
        return []
    lines = [_coefficients(priors["beta"][0], n)] if design.X.columns else []
    for term in design.groups:
        lines.append(_effects(term, n))
        blocks = sorted(set(term.blocks))
        for block, prior in zip(blocks, priors[f"Omega_{term.name}"], strict=True):
            lines.append(_covariance(term, block, prior, n))
    squares = n.pick("sum((y - eta)^2)", r"\textstyle\sum_i (y_i - \eta_i)^2")
    lines.append(_variance(n.symbol("sigma2"), priors["sigma2"][0], fitted.weights.sum(), squares, 1, n))
    notes = ["r is y less all of eta but the term being drawn"]
    if design.groups:
        notes.append("Z is a group's rows of the columns that vary by group, times any membership weights")
    if design.weights is not None:
        notes.append("each row counts as often as its frequency weight")
    return lines + [[n.label(note)] for note in notes]


def _given_rest(symbol: str, n: Notation) -> str:
    return symbol + n.pick(" | rest ~ ", r" \mid \cdot \sim ")


def _normal(symbol: str, matrix: str, shift: str, precision: str, n: Notation) -> Line:
    """The normal update, to whose two sums the prior adds `shift` and `precision`."""
    data = n.pick(f"{matrix}'r / sigma2", rf"{matrix}^\top r / \sigma^2")
    information = n.pick(f"{matrix}'{matrix} / sigma2", rf"{matrix}^\top {matrix} / \sigma^2")
    return [
        f"{_given_rest(symbol, n)}{n.name('N')}(V ({data}{shift and ' + '}{shift}), V),",
        n.pick("", r"\quad ") + f"V = ({information}{precision and ' + '}{precision}){n.pick('^-1', '^{-1}')}",
    ]


def _coefficients(prior: dict[str, Any], n: Notation) -> Line:
    if prior["distribution"] == "flat":
        return _normal(n.symbol("beta"), "X", "", "", n)
    return _normal(n.symbol("beta"), "X", n.pick("B0 b0", "B_0 b_0"), n.pick("B0", "B_0"), n)


def _effects(term: GroupTerm, n: Notation) -> Line:
    inverse = n.symbol(f"Omega_{term.name}") + n.pick("^-1", "^{-1}")
    shift = ""
    if term.kind == "car":
        shift, inverse = f"{inverse} {n.label('(sum of its neighbours)')}", f"{inverse} {n.label('(their number)')}"
    return _normal(n.symbol("u", term.name), "Z", shift, inverse, n)


def _covariance(term: GroupTerm, block: int, prior: dict[str, Any], n: Notation) -> Line:
    columns = [column for column, place in zip(term.Z.columns, term.blocks, strict=True) if place == block]
    symbol = n.symbol(f"Omega_{term.name}", *(columns if len(columns) < len(term.blocks) else ()))
    if term.kind == "car":
        return [_given_rest(symbol, n) + n.label("its prior, updated by the squared differences between neighbours")]
    squares = n.pick("sum(u u')", r"\textstyle\sum_j u_j u_j^\top")
    if len(columns) == 1:
        squares = n.pick("sum(u^2)", r"\textstyle\sum_j u_j^2")
    return _variance(symbol, prior, len(term.levels), squares, len(columns), n)


def _variance(symbol: str, prior: dict[str, Any], count: float, squares: str, size: int, n: Notation) -> Line:
    """The update by `count` normal vectors of length `size`, whose outer products sum to `squares`."""

    def number(value: float) -> str:
        return n.number(f"{value:.10g}" if value >= 1 else rounded(value))

    head, kind = _given_rest(symbol, n), prior["distribution"]
    if kind == "InverseGamma":
        shape, scale = prior["shape"] + count / 2, number(prior["scale"])
        return [f"{head}{n.name('InverseGamma')}({number(shape)}, {scale} + {squares} / 2)"]
    if kind == "UniformVariance" and size == 1:
        return [f"{head}{n.name('InverseGamma')}({number(count / 2 - 1)}, {squares} / 2)"]
    if kind == "UniformVariance":
        return [f"{head}{n.name('InverseWishart')}({number(count - size - 1)}, {squares})"]
    if kind == "InverseWishart":
        return [f"{head}{n.name('InverseWishart')}({number(prior['df'] + count)}, {n.label('scale')} + {squares})"]
    return [head + n.label("no standard distribution under this prior")]
