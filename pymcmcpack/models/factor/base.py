"""What factor and item response models share between their arguments and their fit."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from pymcmcpack.arrays import Floats
from pymcmcpack.checks import listing, whole_number
from pymcmcpack.exceptions import warn
from pymcmcpack.layout import Block
from pymcmcpack.models.factor.items import Items
from pymcmcpack.results import Contents
from pymcmcpack.samplers.driver import Draws
from pymcmcpack.samplers.factor.coordinates import Parts
from pymcmcpack.samplers.factor.engine import FactorKernel, tune
from pymcmcpack.samplers.factor.model import FactorModel
from pymcmcpack.samplers.factor.orientation import Anchors
from pymcmcpack.samplers.factor.posterior import Posterior
from pymcmcpack.samplers.factor.search import rough_levels

MOST_FACTORS = 30
_RELATIONS = {"+": ">", "-": "<", 0: "="}


def factor_count(name: str, value: Any, items: Items, units: int) -> int:
    factors, most = whole_number(name, value, 1), min(len(items.names) - 1, units - 1, MOST_FACTORS)
    if factors > most:
        raise ValueError(
            f"`{name}={factors}` is too many: it must be less than the {len(items.names)} items and the {units:,} "
            f"units that have scores, and at most {MOST_FACTORS}."
        )
    return factors


class Measurement(ABC):
    """A subclass identifies its factors, and names the draws."""

    def __init__(self, items: Items, model: FactorModel, scores: str | None, quiet: bool) -> None:
        """`scores` is the group of the fit that keeps them, if any does. `quiet` is for a fit that is extended."""
        self.items, self.model, self.scores, self.quiet = items, model, scores, quiet
        self.centre, self.scale = np.zeros(len(items.names)), np.ones(len(items.names))
        self.levels = rough_levels(model)
        self.statements: list[str] = []

    def note(self, argument: str, anchors: Anchors, block: Block, first: int = 0) -> None:
        """Record the constraints that were added to `block`, whose factors start at column `first`."""
        labels, *columns = block.axes.values()
        for row, factor, value in anchors.added:
            place = ", ".join(str(label) for label in (labels[row], *(names[first + factor] for names in columns)))
            self.statements.append(f"{block.name}[{place}] {_RELATIONS[value]} 0")
        if anchors.rivalled and not self.quiet:
            warn(
                f"The data hold more factors than `{block.name}` has, and another choice of them fits about as well. "
                "The chains explore only the best. Add a factor, or leave out the items that load on none."
            )
        if anchors.floating and not self.quiet:
            warn(
                f"Nothing but signs keeps factors {listing(factor + 1 for factor in anchors.floating)} from rotating "
                f"into each other, so their loadings will be vague. In `{argument}`, fix loadings at 0: one on the "
                "second of them, two on the third and so on. Or give no constraints, and they are chosen for you."
            )

    def kernel(self, rng: np.random.Generator) -> FactorKernel:
        return tune(Posterior(self.model), self.levels, rng, self.scores)

    @abstractmethod
    def labelled(self, parts: Parts, draws: Draws) -> Contents:
        """The draws under the model's own names, and its priors."""

    def contents(self, kernel: FactorKernel, draws: Draws, rng: np.random.Generator) -> Contents:
        contents, items = self.labelled(kernel.posterior.coordinates.parts(draws["parameters"]), draws), self.items
        deviance: Floats = draws["deviance"] + 2 * (~np.isnan(items.y)).sum(axis=0) @ np.log(self.scale)
        contents.sample_stats = {"deviance": deviance, "acceptance_rate": draws["acceptance"]}
        contents.datasets = items.datasets(self.centre, self.scale)
        contents.attrs |= {"formula": items.formula} if items.formula else {}
        contents.attrs |= {
            "observations": len(items.rows),
            "items": items.describe(),
            "identification": "; ".join(self.statements) or "the constraints given",
        }
        return contents
