"""A normal response whose log variance is a second linear predictor: MLwiN's complex level-1 variance."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from pymcmcpack.arrays import Floats
from pymcmcpack.elementary import exp, rows
from pymcmcpack.families.normal import Normal, normal_terms
from pymcmcpack.families.predictor import Predictor
from pymcmcpack.families.responses import numbers
from pymcmcpack.formula.design import Design, Response
from pymcmcpack.layout import Block


@dataclass(frozen=True)
class VaryingNormal(Normal):
    name = "varying_normal"
    least_squares = False
    spread: float = 1.0  # of the response

    @staticmethod
    def evaluate(y: Any, eta: Any, phi: Any, out: Any, slopes: bool) -> None:
        for i in rows(eta):
            out[0, i], out[1, i], out[2, i] = normal_terms(y[0, i] - eta[0, i], eta[1, i], exp(-eta[1, i]))

    @classmethod
    def for_response(cls, response: Response, **settings: Any) -> Self:
        return super().for_response(response, spread=float(numbers(response).std()) or 1.0)

    @property
    def channels(self) -> int:
        return 2

    @property
    def channel_units(self) -> Floats:
        return np.array([self.spread, 1.0])

    def unit(self, phi: Floats) -> float:
        return 1.0

    @property
    def extra_blocks(self) -> tuple[Block, ...]:
        return ()

    def predictor(self, design: Design) -> Predictor:
        assert design.variance is not None
        mean, V = Predictor.single(design), design.variance
        block = Block("log_sigma2", {"variance_coef": V.columns})
        return Predictor(
            (*mean.matrices, V.values),
            (*mean.slots, mean.size + np.arange(block.size)),
            np.pad(mean.offset, ((0, 1), (0, 0))),
            (*mean.labels, *map(block.label, range(block.size))),
            (*mean.blocks, block),
        )

    def rough_predictor(self, y: Floats) -> Floats:
        return np.array([y[0], np.full_like(y[0], 2 * np.log(self.spread))])

    def rough_extras(self, y: Floats, eta: Floats, weights: Floats) -> Floats:
        return np.empty(0)

    def variance(self, eta: Floats, phi: Floats) -> Floats:
        return np.exp(eta[1])
