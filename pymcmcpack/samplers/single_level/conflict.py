"""Finds the heaviest mode where the prior conflicts with the data.

An extra that spreads the response can explain the conflict away. There is then one mode at the data's coefficients
with a small spread, another near the prior's with a large one, and perhaps more between.
"""

from copy import copy
from dataclasses import replace
from typing import TypeVar

import numpy as np
from scipy import special

from pymcmcpack.arrays import Floats
from pymcmcpack.exceptions import ConvergenceWarning, warn
from pymcmcpack.samplers.ellipse import Ellipse
from pymcmcpack.samplers.single_level.mode import ascend, first_guess, height_at
from pymcmcpack.samplers.single_level.posterior import Posterior

Mode = TypeVar("Mode")

_NEGLIGIBLE_SHARE = 0.001
# Multiples of the prior's precision, whose modes lie along the way from the data's coefficients to the prior's.
_WEAKEST, _OTHER_STRENGTHS = 0.01, (0.1, 0.3, 3, 10, 100, 1e4, 1e8, 1e16)


def heaviest_mode(posterior: Posterior, mode: Ellipse) -> tuple[Ellipse, float]:
    """From any mode, the one with the most mass, and the share of the posterior that lies around the others."""
    family, root = posterior.likelihood.family, posterior.prior.root
    if not family.extras or family.concave_power > 0 or len(root) == 0:
        return mode, 0.0
    prior_dominates = np.linalg.norm(root @ mode.root[: posterior.coefficients], 2) > 0.7
    if not prior_dominates and not _conflicts(posterior, mode.centre):
        return mode, 0.0
    with np.errstate(all="ignore"):
        starts = [_start(posterior, _WEAKEST)]
        if not any(_conflicts(posterior, each.centre) for each in (mode, *starts)):
            return mode, 0.0
        starts += [_start(posterior, strength) for strength in _OTHER_STRENGTHS]
        modes = [mode]
        for start in starts:
            if np.isfinite(height_at(posterior, start.centre)):
                found = ascend(posterior, start, near=True)
                if all(_apart(found, known) for known in modes):
                    modes.append(found)
        return heaviest_of(modes, [height_at(posterior, each.centre) + each.log_volume for each in modes])


def heaviest_of(modes: list[Mode], log_masses: list[float]) -> tuple[Mode, float]:
    masses = special.softmax(np.nan_to_num(log_masses, nan=-np.inf))
    return modes[masses.argmax()], float(1 - masses.max())


def warn_of_other_modes(share: float) -> None:
    if share > _NEGLIGIBLE_SHARE:
        warn(
            "The prior conflicts with the data, so the posterior has more than one mode. The chains may miss about "
            f"{share:.1%} of it. Check that the coefficients' prior suits the units of the response and predictors.",
            ConvergenceWarning,
        )


def tempered(posterior: Posterior, strength: float) -> Posterior:
    """With a multiple of the prior's precision."""
    other = copy(posterior)
    other.prior = replace(posterior.prior, root=posterior.prior.root * np.sqrt(strength))
    return other


def _conflicts(posterior: Posterior, point: Floats) -> bool:
    """Integrating the spread out leaves a t, which splits from a normal prior at a squared distance of 4 times its df.

    Half the df is a safe distance at which to start looking.
    """
    rows = posterior.likelihood
    informative = rows.family.most_flat_coefficients(rows.y, rows.weights, posterior.forms)
    return bool(-2 * posterior.prior.log_kernel(point[: posterior.coefficients]) > informative / 2)


def _start(posterior: Posterior, strength: float) -> Ellipse:
    guess = first_guess(other := tempered(posterior, strength))
    if strength > 1:  # the root must suit the true prior, and the guess is near enough
        return Ellipse(guess.centre, first_guess(posterior).root)
    return ascend(other, guess) if np.isfinite(height_at(other, guess.centre)) else guess


def _apart(first: Ellipse, second: Ellipse) -> bool:
    """Distinct modes differ in the spread, since the density is concave once that is given."""
    gap = abs(first.centre[-1] - second.centre[-1])
    return bool(gap > 2 * min(np.linalg.norm(each.root[-1]) for each in (first, second)))
