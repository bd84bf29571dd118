"""What every family supplies. Samplers, DIC, LOO and prediction all work from this alone.

A row's likelihood depends on its response `y`, on one or more linear predictors `eta` (channels), and on the
family's extra parameters `phi`, which all rows share and which are held as logs of positive numbers.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numba import types

from pymcmcpack.arrays import Floats
from pymcmcpack.families.predictor import Predictor
from pymcmcpack.formula.design import Design, Response
from pymcmcpack.jit import pointer
from pymcmcpack.layout import Block
from pymcmcpack.priors import PositivePrior

_MATRIX = types.float64[:, ::1]
_ROW_SIGNATURE = types.void(_MATRIX, _MATRIX, types.float64[::1], _MATRIX, types.boolean)
SCRATCH_ROWS = 2

# On some rows, the likelihood doesn't fall along a direction that keeps `weights @ (eta, extras)` from falling.
Escape = tuple[Any, Sequence[float]]


@dataclass(frozen=True)
class Family(ABC):
    """A family's fields are plain data, which a fit records."""

    name: ClassVar[str]
    averages: ClassVar[bool] = False  # the log density is linear in y, so rows of one design can be averaged
    discrete: ClassVar[bool] = True
    row_effects: ClassVar[str] = ""  # the variable of `effects`, if any, that is added to each fitted row's eta
    least_squares: ClassVar[bool] = False  # y is eta plus normal noise of variance exp(phi[0])
    takes_choice_values: ClassVar[bool] = False
    # The log density is concave in exp(concave_power * phi) and eta, or in that and eta times it if this is negative.
    concave_power: ClassVar[float] = 0.0

    @staticmethod
    @abstractmethod
    def evaluate(y: Any, eta: Any, phi: Any, out: Any, slopes: bool) -> None:
        """Write each row's log density, less `constant`, to `out[0]`.

        With `slopes`, the derivatives by each channel and then by each extra follow in `out[1:]`. The last
        SCRATCH_ROWS of `out` are free. It loops by `for i in rows(eta)` and uses the functions of `elementary`, so
        that one definition is both a compiled loop and, with a trailing axis for draws, whole-array NumPy.
        """

    @classmethod
    def for_response(cls, response: Response, **settings: Any) -> Self:
        """The family with whatever it must learn from the training data, such as the labels of categories."""
        return cls(**settings)

    @abstractmethod
    def encode(self, response: Response) -> Floats:
        """Check the response and return y, of shape (parts, rows). Its first part is the observed value."""

    def recorded(self, y: Floats) -> Floats:
        """The observed values, as `simulate` codes them: (rows), or (outcomes, rows) for several responses."""
        return y[0]

    def constant(self, y: Floats) -> Floats:
        """The part of each row's log density that no parameter affects."""
        return np.zeros(y.shape[1])

    @abstractmethod
    def rough_predictor(self, y: Floats) -> Floats:
        """The response on the link scale, (channels, rows): regressing on it gives a start."""

    def rough_extras(self, y: Floats, eta: Floats, weights: Floats) -> Floats:
        return np.zeros(self.extras)

    @abstractmethod
    def mean(self, eta: Floats, phi: Floats) -> Floats:
        """The expected response, from eta (channels, rows, draws) and phi (extras, draws).

        The shape is (rows, draws), or (outcomes, rows, draws) for a family with `outcomes`.
        """

    @abstractmethod
    def simulate(self, rng: np.random.Generator, eta: Floats, phi: Floats, y: Floats | None = None) -> Floats:
        """New observed values, (rows, draws). Where `y` is given it supplies fixed parts, such as trials."""

    @abstractmethod
    def equations(self, latex: bool) -> list[str]:
        """The likelihood, a line for each statement, in terms of y and eta."""

    def variance(self, eta: Floats, phi: Floats) -> Floats:
        """The variance of a response about `mean`."""
        raise ValueError(f"A {self.name} response has no single variance.")

    def latent_variance(self, eta: Floats, phi: Floats) -> Floats | None:
        """The level-1 variance on the scale of eta, for a family that has one."""
        return None

    def escapes(self, y: Floats) -> list[Escape]:
        """All that a direction must satisfy for the likelihood never to fall along it; empty if none can."""
        return []

    def most_flat_coefficients(self, y: Floats, weights: Floats, forms: Floats) -> float:
        """With this many, the posterior of an extra that spreads them all is improper. `forms` are its priors."""
        return np.inf

    def rounded(self, width: float) -> "Family | None":
        """For a log density with a corner, the family with that corner smoothed over a width of eta."""
        return None

    def unit(self, phi: Floats) -> float:
        """A change in eta that is large for one row."""
        return 1.0

    def difference_step(self, phi: Floats, rows: int) -> float:
        """The step in eta over which differences of the slope give the curvature."""
        return 1e-4 * self.unit(phi)

    @property
    def channels(self) -> int:
        return 1

    @property
    def channel_units(self) -> Floats:
        """What multiplies `unit` and `difference_step` for each channel, where their units differ."""
        return np.ones(self.channels)

    @property
    def group_channels(self) -> int:
        """How many of the first channels have group effects."""
        return 1

    @property
    def outcomes(self) -> tuple[str, ...]:
        """Labels of the leading axis of `mean`, where it has one."""
        return ()

    @property
    def channel_labels(self) -> tuple[str, ...]:
        """What each channel predicts, where there is one for each of several outcomes."""
        return self.outcomes if len(self.outcomes) == self.channels else ()

    @property
    def is_its_own_latent(self) -> bool:
        """Whether the response itself is on the scale of eta."""
        return not self.discrete

    @property
    def is_conjugate(self) -> bool:
        """Whether y ~ N(eta, sigma2), under which all the full conditionals have the textbook forms."""
        return False

    @property
    def extra_blocks(self) -> tuple[Block, ...]:
        """The variables that a fit reports for phi."""
        return ()

    @property
    def extras(self) -> int:
        return sum(block.size for block in self.extra_blocks)

    @property
    def extra_priors(self) -> tuple[PositivePrior, ...]:
        """One for each of `extra_blocks`, from a family whose priors are part of its definition."""
        return ()

    def priors_of_phi(self, by_block: Sequence[PositivePrior]) -> list[PositivePrior]:
        """A prior for the exponential of each extra, from one for each of `extra_blocks`."""
        return [prior for block, prior in zip(self.extra_blocks, by_block, strict=True) for _ in range(block.size)]

    def reported(self, phi: Floats) -> Floats:
        """phi (..., extras) as the values of `extra_blocks`."""
        return np.exp(phi)

    def unconstrained(self, reported: Floats) -> Floats:
        return np.log(reported)

    def predictor(self, design: Design) -> Predictor:
        return Predictor.single(design)

    def facts(self) -> dict[str, str]:
        """What a reader of the fit must know, such as which label is the event."""
        return {}

    def describe(self) -> dict[str, Any]:
        return {"name": self.name, **asdict(self)}

    @property
    def compiled(self) -> Any:
        return pointer(self.evaluate, _ROW_SIGNATURE)

    @property
    def output_rows(self) -> int:
        return 1 + self.channels + self.extras + SCRATCH_ROWS

    def log_density(self, y: Floats, eta: Floats, phi: Floats, slopes: bool = False) -> Floats:
        """`evaluate` in NumPy, for eta (channels, rows, draws) and phi (extras, draws)."""
        out = np.empty((self.output_rows, *eta.shape[1:]))
        with np.errstate(all="ignore"):
            type(self).evaluate(y[:, :, None], eta, phi, out, slopes)
        return out[: 1 + self.channels + self.extras] if slopes else out[0]
