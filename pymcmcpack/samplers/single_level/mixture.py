"""Tests a proposal in the posterior's tails, and adds components where it falls short.

The components are fitted by importance-weighted EM (Hoogerheide, Opschoor and van Dijk 2012). Arrays of points
here are (parameter, point), which NumPy handles several times faster when the parameters are few.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pymcmcpack.arrays import Floats
from pymcmcpack.samplers.ellipse import Ellipse, StudentT
from pymcmcpack.samplers.single_level.independence import Proposal, clipped, normalised, stays
from pymcmcpack.samplers.single_level.target import Target

_GOOD_STAY = 2.6  # a further component would now cost more than it saves
_MOST_PARAMETERS, _MOST_COMPONENTS, _EM_STEPS = 24, 6, 3
_DF, _WIDE_DF = 8.0, 3.0
_SCOUTING_SHARE, _DEFENSIVE_SHARE = 0.25, 0.06


@dataclass(frozen=True)
class Component:
    share: float
    centre: Floats
    root: Floats  # of the scale matrix, lower triangular
    df: float

    @cached_property
    def _inverse(self) -> Floats:
        return np.linalg.inv(self.root) / math.sqrt(self.df)

    @cached_property
    def _log_peak(self) -> float:
        size = len(self.centre)
        gammas = math.lgamma((self.df + size) / 2) - math.lgamma(self.df / 2)
        return gammas + float(np.log(self._inverse.diagonal()).sum()) - size / 2 * math.log(math.pi)

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        z = rng.standard_normal((len(self.centre), count))
        z *= np.sqrt(self.df / 2 / rng.standard_gamma(self.df / 2, count))
        return self.root @ z + self.centre[:, None]

    def spread(self, z: Floats) -> Floats:
        """1 + the squared distance over df."""
        whitened = self._inverse @ (z - self.centre[:, None])
        return 1 + np.einsum("ij,ij->j", whitened, whitened)

    def density(self, spread: Floats) -> Floats:
        """Times the share. Polynomial tails don't underflow, so no logs are needed."""
        return self.share * np.exp(self._log_peak - (self.df + len(self.centre)) / 2 * np.log(spread))


@dataclass(frozen=True)
class MixtureOfT:
    """A proposal whose components live in the ellipse's whitened coordinates."""

    ellipse: Ellipse
    components: tuple[Component, ...]

    @classmethod
    def of(cls, proposal: Proposal) -> "MixtureOfT":
        if isinstance(proposal, MixtureOfT):
            return proposal
        assert isinstance(proposal, StudentT)
        size, scale = proposal.ellipse.size, math.sqrt(1 - 2 / proposal.df)
        return cls(proposal.ellipse, (Component(1.0, np.zeros(size), scale * np.eye(size), proposal.df),))

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        counts = rng.multinomial(count, [component.share for component in self.components])
        z = np.concatenate([c.draw(rng, n) for c, n in zip(self.components, counts, strict=True)], axis=1)
        return z.take(rng.permutation(count), axis=1).T

    def log_density(self, z: Floats) -> Floats:
        return np.log(sum(component.density(component.spread(z.T)) for component in self.components) + 1e-300)

    def with_component(self, new: Component) -> "MixtureOfT":
        kept = (replace(component, share=component.share * (1 - new.share)) for component in self.components)
        return MixtureOfT(self.ellipse, (*kept, new))


@dataclass(frozen=True)
class Judged:
    proposal: Proposal
    tail_stay: float  # iterations that a chain stays, on average, in the stickiest 5% of the posterior
    longest_stay: float

    @property
    def mixes(self) -> bool:
        """Beyond these limits a Hamiltonian path gives more for its cost, and can't stick in a tail."""
        return self.tail_stay < 12 and self.longest_stay < 60


@dataclass(frozen=True)
class _Survey:
    """Points that reach well beyond a proposal, with their posterior mass."""

    z: Floats
    density: Floats
    mass: Floats

    def judge(self, proposal: Proposal) -> Judged:
        mass, lengths = stays(self.mass, self.density - proposal.log_density(self.z.T))
        worst = np.diff(np.minimum(mass[::-1].cumsum(), 0.05), prepend=0)
        return Judged(proposal, float(worst @ lengths[::-1] / 0.05), float(lengths[-1]))


def improve_proposal(target: Target, first: StudentT, rng: np.random.Generator) -> Judged:
    """Each mixture is judged on points that played no part in fitting it."""
    size = first.ellipse.size
    wide = Component(_SCOUTING_SHARE, np.zeros(size), 1.3 * np.eye(size), _WIDE_DF)
    mixture = MixtureOfT.of(first)
    survey = _survey(target, mixture.with_component(wide), 2000 if target.cost < 5000 else 500, rng)
    best = survey.judge(first)
    for _ in range(_MOST_COMPONENTS - 1 if size <= _MOST_PARAMETERS else 0):
        if best.tail_stay < _GOOD_STAY + size / 8 and best.longest_stay < 10 + size:
            break
        mixture = _grown(mixture, survey)
        survey = _survey(target, mixture.with_component(wide), min(3000, 500 * size), rng)
        candidate = survey.judge(mixture.with_component(replace(wide, share=_DEFENSIVE_SHARE)))
        best = min(survey.judge(best.proposal), candidate, key=lambda judged: judged.tail_stay)
    return best


def _survey(target: Target, scout: MixtureOfT, count: int, rng: np.random.Generator) -> _Survey:
    z = scout.draw(rng, count)
    density = target.evaluate(scout.ellipse.point_columns(z))[0]
    mass = normalised(density - scout.log_density(z))
    return _Survey(z.T.compress(mass > 0, axis=1), density[mass > 0], mass[mass > 0])


def _grown(mixture: MixtureOfT, survey: _Survey) -> MixtureOfT:
    """A new component starts where the weights are largest."""
    z, mass = survey.z, clipped(survey.mass)
    shortfall = survey.density - mixture.log_density(z.T)
    order = np.argsort(-shortfall)
    worst = np.zeros(len(mass))
    chosen = order[: 1 + np.searchsorted(mass[order].cumsum(), 0.1)]
    worst[chosen] = mass[chosen]
    seed = Component(0.1, np.zeros(len(z)), np.eye(len(z)), _DF)
    components = mixture.with_component(_refitted(seed, z, worst, 1.0)).components
    mass = normalised(np.log(mass) + 0.5 * np.minimum(shortfall, shortfall[order[min(10, len(order) - 1)]]))
    for _ in range(_EM_STEPS):
        spreads = [component.spread(z) for component in components]
        claims = np.array([component.density(s) for component, s in zip(components, spreads, strict=True)]) + 1e-300
        claims *= mass / claims.sum(axis=0)
        components = tuple(
            _refitted(component, z, claim, (1 + len(z) / component.df) / spread)
            for component, claim, spread in zip(components, claims, spreads, strict=True)
        )
    return MixtureOfT(mixture.ellipse, components)


def _refitted(old: Component, z: Floats, mass: Floats, closeness: Floats | float) -> Component:
    """One EM step, shrunk towards the old scale as far as the points are few."""
    share, weights = mass.sum(), mass * closeness
    effective, doubt = 1 / np.sum((mass / share) ** 2), len(z) * (2 + len(z) / 4)
    centre = z @ weights / weights.sum()
    centred = z - centre[:, None]
    scale = (effective * (centred * weights) @ centred.T / share + doubt * old.root @ old.root.T) / (effective + doubt)
    return Component(float(share), centre, np.linalg.cholesky(scale), min(old.df, _DF))
