"""A regression whose fit also holds, in `effects`, a latent variable for each row."""

from dataclasses import dataclass

import numpy as np

from pymcmcpack.layout import Block
from pymcmcpack.models.designs import likelihood_of
from pymcmcpack.models.single_level import Regression
from pymcmcpack.results import Contents
from pymcmcpack.samplers.driver import Draws
from pymcmcpack.samplers.single_level.latent import DrawLatent, WithLatent


@dataclass(frozen=True)
class LatentRegression:
    model: Regression
    name: str
    draw: DrawLatent

    def kernel(self, rng: np.random.Generator) -> WithLatent:
        return WithLatent(self.model.kernel(rng), likelihood_of(self.model.design, self.model.family), self.draw)

    def contents(self, kernel: WithLatent, draws: Draws, rng: np.random.Generator) -> Contents:
        contents = self.model.contents(kernel.inner, draws, rng)
        block = Block(self.name, {"row": self.model.design.index})
        contents.effects = [block.holding(draws["latent"])]
        contents.effect_moments = [(block, *moments) for moments in draws.moments.values()]
        return contents
