"""A centre and a spread that summarise a posterior, and how draws improve them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from pymcmcpack.arrays import Floats


@dataclass(frozen=True)
class Ellipse:
    """Points are `centre + root @ z`, where z has about zero mean and unit covariance."""

    centre: Floats
    root: Floats

    @property
    def size(self) -> int:
        return len(self.centre)

    @cached_property
    def _inverse(self) -> Floats:
        scale = np.linalg.norm(self.root, axis=1)
        return np.linalg.inv(self.root / scale[:, None]) / scale

    @property
    def log_volume(self) -> float:
        return float(np.linalg.slogdet(self.root)[1])

    def point(self, z: Floats) -> Floats:
        return z @ self.root.T + self.centre

    def point_columns(self, z: Floats) -> Floats:
        """`point` in column-major order, on which NumPy is several times faster when the parameters are few."""
        points = self.root @ z.T
        points += self.centre[:, None]
        return points.T

    def whitened(self, points: Floats) -> Floats:
        return (points - self.centre) @ self._inverse.T

    def updated(self, z: Floats, weights: Floats | None, effective: float) -> tuple["Ellipse", float]:
        """Move towards the moments of whitened draws, and say by how much, as a squared distance.

        Each move is shrunk by the share of it that noise would explain (James and Stein), so that a short pilot run
        can't spoil an approximation that was already good.
        """
        mean = np.average(z, axis=0, weights=weights)
        values, vectors = np.linalg.eigh(np.atleast_2d(np.cov(z.T, aweights=weights, ddof=0)))
        shift = _shrunk(mean, self.size / effective)
        stretch = _shrunk(np.log(np.maximum(values, 1e-4)), self.size * (self.size + 1) / effective)
        root = self.root @ (vectors * np.exp(stretch / 2)) @ vectors.T
        return Ellipse(self.point(shift), root), float(shift @ shift + stretch @ stretch / 2)

    def refitted(self, draws: Floats) -> "Ellipse":
        """`updated` from Markov chains, (chain, draw, parameter), whose worth is judged by their steps."""
        z = self.whitened(draws)
        flat = z.reshape(-1, self.size)
        jump = float(np.mean((np.diff(z, axis=1) ** 2).mean(axis=(0, 1)) / np.maximum(flat.var(axis=0), 1e-300)))
        return self.updated(flat, None, 1 + len(flat) * jump / max(4 - jump, 2))[0]


def _shrunk(change: Floats, noise: float) -> Floats:
    return change * max(0.0, 1 - noise / max(float(change @ change), 1e-300))


@dataclass(frozen=True)
class StudentT:
    """The multivariate t with an ellipse's mean and covariance."""

    ellipse: Ellipse
    df: float

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        """Whitened draws."""
        z = rng.standard_normal((self.ellipse.size, count))
        z *= np.sqrt((self.df / 2 - 1) / rng.standard_gamma(self.df / 2, count))
        return z.T

    def log_density(self, z: Floats) -> Floats:
        """Of whitened points, by their own measure: take off `ellipse.log_volume` for that of the parameters."""
        return self.log_density_at(np.einsum("...i,...i->...", z, z))

    def log_density_at(self, squared_radius: Floats) -> Floats:
        size, power = self.ellipse.size, (self.df + self.ellipse.size) / 2
        constant = special.gammaln(power) - special.gammaln(self.df / 2) - size / 2 * np.log(np.pi * (self.df - 2))
        return constant - power * np.log1p(squared_radius / (self.df - 2))
