"""A mixture of t distributions, as an independent proposal for a density that no single ellipse describes."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from pymcmcpack.arrays import Floats
from pymcmcpack.samplers.ellipse import Ellipse, StudentT
from pymcmcpack.samplers.single_level.target import Target

_PATCHES, _ROUNDS, _REFITS = 6, 4, 6
_POINTS_A_ROUND, _DEGREES_OF_FREEDOM = 1000, 5.0


@dataclass(frozen=True)
class Patchwork:
    """The patches lie in the whitened coordinates of `ellipse`."""

    ellipse: Ellipse
    patches: list[StudentT]
    shares: Floats

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        counts = rng.multinomial(count, self.shares)
        parts = [patch.ellipse.point(patch.draw(rng, each)) for patch, each in zip(self.patches, counts, strict=True)]
        return rng.permutation(np.concatenate(parts))

    def log_density(self, z: Floats) -> Floats:
        return np.logaddexp.reduce(self._by_patch(z))

    def _by_patch(self, z: Floats) -> Floats:
        heights = [patch.log_density(patch.ellipse.whitened(z)) - patch.ellipse.log_volume for patch in self.patches]
        return np.array(heights) + np.log(self.shares)[:, None]

    def refitted(self, z: Floats, weights: Floats) -> "Patchwork":
        """A step of EM. Each patch keeps a few points' worth of its old shape, so that none can collapse."""
        patches, parts = [], special.softmax(self._by_patch(z), axis=0) * weights + 1e-300
        for patch, part in zip(self.patches, parts, strict=True):
            part = part / part.sum()
            kept = 1 / (1 + 1 / (part @ part) / self.ellipse.size)
            centre, root = part @ z, patch.ellipse.root
            spread = (1 - kept) * ((z - centre).T * part) @ (z - centre) + kept * root @ root.T
            patches.append(StudentT(Ellipse(centre, np.linalg.cholesky(spread)), patch.df))
        return Patchwork(self.ellipse, patches, 0.9 * parts.sum(axis=1) / parts.sum() + 0.1 / len(patches))


def fit_patchwork(target: Target, ellipse: Ellipse, rng: np.random.Generator) -> tuple[Patchwork, float]:
    """By population Monte Carlo (Cappé and others 2008), with the share of its draws that are effective."""
    identity = np.eye(ellipse.size)
    starts = [Ellipse(rng.standard_normal(ellipse.size), scale * identity) for scale in np.geomspace(0.5, 2, _PATCHES)]
    patchwork = Patchwork(ellipse, [StudentT(s, _DEGREES_OF_FREEDOM) for s in starts], np.full(_PATCHES, 1 / _PATCHES))
    z, heights, used = np.empty((0, ellipse.size)), np.empty(0), []
    for _ in range(_ROUNDS):
        new = patchwork.draw(rng, _POINTS_A_ROUND)
        z, heights = np.r_[z, new], np.r_[heights, target.evaluate(ellipse.point(new))[0]]
        if not np.isfinite(heights).any():
            return patchwork, 0.0
        # Every point so far counts, as a draw from the even mixture of all the rounds' proposals.
        used.append(patchwork)
        weights = special.softmax(heights - np.logaddexp.reduce([each.log_density(z) for each in used]))
        for _ in range(_REFITS):
            patchwork = patchwork.refitted(z, weights)
    new = patchwork.draw(rng, _POINTS_A_ROUND)
    weights = special.softmax(np.maximum(target.evaluate(ellipse.point(new))[0] - patchwork.log_density(new), -1e300))
    return patchwork, float(1 / (weights @ weights) / len(new))
