"""What a model brings to calibration: a way to draw true values, and a call on data simulated from them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

Box = tuple[float, float]


@dataclass
class Trial:
    """One replicate. `truth` is keyed and shaped as the fit's variables.

    Nothing can be drawn from a flat prior, so such a variable is drawn from within its entry in `boxes`. The posterior
    under that prior is the fit's, without the draws that fall outside the box.
    """

    function: str
    arguments: dict[str, Any]
    truth: dict[str, Any] = field(default_factory=dict)
    boxes: dict[str, Box] = field(default_factory=dict)

    def uniform(self, rng: np.random.Generator, name: str, box: Box, size: Any = None) -> Any:
        self.truth[name], self.boxes[name] = rng.uniform(*box, size), box
        return self.truth[name]


@dataclass(frozen=True)
class Case:
    """`draw` gives None for data that the model would read differently, such as those with an empty category.

    Choosing among replicates by their data alone leaves the ranks uniform.
    """

    id: str
    draw: Callable[[np.random.Generator], Trial | None]
    by_coverage: bool = False  # the truth is fixed, and only the 95% intervals are judged
    planted: bool = False  # the fit is given a wrong prior, which the test must find


def inverse_gamma(rng: np.random.Generator, shape: float, scale: float, size: Any = None) -> Any:
    return scale / rng.gamma(shape, size=size)
