"""Unordered choices with a multinomial logit link: one channel for each choice but the baseline."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import special

from pymcmcpack.arrays import Floats
from pymcmcpack.checks import listing, suggestion
from pymcmcpack.elementary import exp, log, rows, where
from pymcmcpack.exceptions import FormulaError
from pymcmcpack.families.base import Escape, Family
from pymcmcpack.families.links import LOGIT
from pymcmcpack.families.predictor import Predictor
from pymcmcpack.families.responses import categories, category_codes, draw_categories, refuse_rows
from pymcmcpack.formula.design import Design, Response
from pymcmcpack.formula.levels import english_order, level_key
from pymcmcpack.layout import Block

UNAVAILABLE = -999  # MCMCpack's mark, in a matrix response
_BARRED = -1e30  # added to an unavailable choice's utility


@dataclass(frozen=True)
class Multinomial(Family):
    """y holds the position of the row's label, its channel (-1 for the baseline), and then what is added to the
    utility of the baseline and of each channel."""

    name = "multinomial"
    takes_choice_values = True
    labels: tuple[str, ...] = ()
    baseline: str = ""

    @staticmethod
    def evaluate(y: Any, eta: Any, phi: Any, out: Any, slopes: bool) -> None:
        top, total = len(out) - 2, len(out) - 1
        for i in rows(eta):
            out[0, i], out[top, i] = 0.0, y[2, i]
        for channel in range(len(eta)):
            for i in rows(eta):
                utility, best, chosen = eta[channel, i] + y[3 + channel, i], out[top, i], out[0, i]
                out[top, i] = where(utility > best, utility, best)
                out[0, i] = where(y[1, i] == channel, utility, chosen)
        for i in rows(eta):
            out[total, i] = exp(y[2, i] - out[top, i])
        for channel in range(len(eta)):
            for i in rows(eta):
                odds = exp(eta[channel, i] + y[3 + channel, i] - out[top, i])
                out[1 + channel, i] = odds
                out[total, i] += odds
        for i in rows(eta):
            out[0, i] -= out[top, i] + log(out[total, i])
        for channel in range(len(eta) if slopes else 0):
            for i in rows(eta):
                out[1 + channel, i] = where(y[1, i] == channel, 1.0, 0.0) - out[1 + channel, i] / out[total, i]

    @classmethod
    def for_response(cls, response: Response, baseline: Any = None, **settings: Any) -> Self:
        labels = response.columns if len(response.columns) > 1 else categories(response)
        if response.levels:
            labels = tuple(sorted(labels, key=english_order))  # as MCMCpack, whose `b0` and `B0` follow this order
        if len(set(labels)) < len(labels):
            raise ValueError(f"Each column of `{response.name}` must be a different choice.")
        baseline = labels[0] if baseline is None else level_key(baseline)
        if baseline not in labels:
            raise ValueError(
                f"`baseline` is {baseline!r}, but the choices in `{response.name}` are {listing(labels)}."
                f"{suggestion(baseline, labels)}"
            )
        return cls(labels, baseline)

    @property
    def others(self) -> tuple[str, ...]:
        return tuple(label for label in self.labels if label != self.baseline)

    @property
    def channels(self) -> int:
        return len(self.labels) - 1

    @property
    def group_channels(self) -> int:
        return self.channels

    @property
    def outcomes(self) -> tuple[str, ...]:
        return self.labels

    @property
    def channel_labels(self) -> tuple[str, ...]:
        return self.others

    @property
    def _places(self) -> Any:
        """Where each label stands when the baseline is put first."""
        return np.array([(self.baseline, *self.others).index(label) for label in self.labels])

    def encode(self, response: Response) -> Floats:
        bars = np.zeros((len(self.labels), len(response.values)))
        if len(response.columns) == 1:
            codes = category_codes(response, self.labels)
        else:
            codes = _chosen_columns(response)
            bars[self._places] = np.where(response.values.T == UNAVAILABLE, _BARRED, 0.0)
        return np.vstack([codes, self._places[codes.astype(int)] - 1, bars])

    def predictor(self, design: Design) -> Predictor:
        if design.offset is not None:
            raise FormulaError("offset() has no meaning for unordered choices, since it would raise all alike.")
        X, names, channels = design.X, tuple(design.choice_values), self.channels
        matrices = (X.values,) * channels
        if names:
            matrices = tuple(np.column_stack([*self._advantages(design, choice), X.values]) for choice in self.others)
        own = len(names) + channels * np.arange(len(X.columns))
        slots = tuple(np.r_[np.arange(len(names)), own + channel] for channel in range(channels))
        labels = (*names, *(f"{column}.{choice}" for column in X.columns for choice in self.others))
        blocks = Block("beta_choice", {"choicevar": names}), Block("beta", {"coef": X.columns, "choice": self.others})
        return Predictor(
            matrices, slots, np.zeros((channels, len(X.values))), labels, tuple(b for b in blocks if b.size)
        )

    def _advantages(self, design: Design, choice: str) -> list[Floats]:
        """Each choicevar's value for a choice less that for the baseline. A choice without a column has 0."""
        for name, columns in design.choice_values.items():
            for unknown in columns.keys() - self.labels:
                raise FormulaError(
                    f"choicevar() gives {name!r} for the choice {unknown!r}, which is none of {listing(self.labels)}."
                    f"{suggestion(unknown, self.labels)}"
                )
        zero = np.zeros(len(design.index))
        return [by.get(choice, zero) - by.get(self.baseline, zero) for by in design.choice_values.values()]

    def rough_predictor(self, y: Floats) -> Floats:
        return (y[1] == np.arange(self.channels)[:, None]) - (y[1] < 0).astype(float)

    def escapes(self, y: Floats) -> list[Escape]:
        utilities = np.eye(len(self.labels))[:, 1:]
        return [
            ((y[1] == chosen - 1) & (y[2 + rival] == 0), (utilities[chosen] - utilities[rival]).tolist())
            for chosen, rival in np.argwhere(~np.eye(len(self.labels), dtype=bool))
        ]

    def _probabilities(self, eta: Floats, bars: Any) -> Floats:
        return special.softmax(np.concatenate([np.zeros_like(eta[:1]), eta]) + bars, axis=0)[self._places]

    def mean(self, eta: Floats, phi: Floats) -> Floats:
        """With every choice available."""
        return self._probabilities(eta, 0.0)

    def latent_variance(self, eta: Floats, phi: Floats) -> Floats:
        """A choice's utility less the baseline's is logistic."""
        return np.full(eta.shape, LOGIT.variance)

    def simulate(self, rng: np.random.Generator, eta: Floats, phi: Floats, y: Floats | None = None) -> Floats:
        return draw_categories(rng, self._probabilities(eta, 0.0 if y is None else y[2:, :, None]))

    def facts(self) -> dict[str, str]:
        return {"baseline": self.baseline}

    def equations(self, latex: bool) -> list[str]:
        if latex:
            return [r"y \sim \mathrm{Categorical}(\pi)", r"\log(\pi_c / \pi_{\mathrm{baseline}}) = \eta_c"]
        return ["y ~ Categorical(pi)", "log(pi[c] / pi[baseline]) = eta[c]"]


def _chosen_columns(response: Response) -> Floats:
    advice = f"Give each row one 1, 0 for the choices not taken, and {UNAVAILABLE} for those unavailable."
    for column in response.values.T:
        refuse_rows(response, column, ~np.isin(column, (0, 1, UNAVAILABLE)), f"must be 0, 1 or {UNAVAILABLE}", advice)
    taken = (response.values == 1).sum(axis=1)
    refuse_rows(response, taken, taken != 1, "must hold exactly 1 choice", advice)
    return response.values.argmax(axis=1).astype(float)
