"""The prior on the lengths of the regimes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import fft, special

from pymcmcpack.arrays import Floats

MOST_BREAKS = 40  # beyond this, rounding in `log_total` can grow to matter


@dataclass(frozen=True)
class LengthPrior:
    """Each regime but the last goes on from one row to the next with its own Beta(a, b) chance."""

    rows: int
    breaks: int
    a: float
    b: float

    @cached_property
    def log_weights(self) -> Floats:
        """The log probability of each length from 0 to `rows`, with that chance integrated out."""
        stays = np.arange(self.rows)
        return np.r_[-np.inf, special.betaln(self.a + stays, self.b + 1) - special.betaln(self.a, self.b)]

    @cached_property
    def log_total(self) -> float:
        """The log probability that every break falls within the series, by which the weights are normalised."""
        top = self.log_weights[1]
        size = fft.next_fast_len(2 * self.rows, real=True)
        one_more = fft.rfft(np.exp(self.log_weights[1:] - top), size)
        # By the number of rows that the regimes so far hold beyond one each.
        chances, total = np.ones(1), 0.0
        for _ in range(self.breaks):
            chances = np.maximum(fft.irfft(fft.rfft(chances, size) * one_more, size)[: self.rows - self.breaks], 0)
            total += top + np.log(chances.sum())
            chances /= chances.sum()
        return float(total)

    def describe(self) -> dict[str, float]:
        return {"m": self.breaks, "a": self.a, "b": self.b}
