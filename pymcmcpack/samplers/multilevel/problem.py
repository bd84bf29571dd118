"""A multilevel likelihood as a function of one vector x: the effects, and then the whitened fixed parameters."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from pymcmcpack.arrays import Floats
from pymcmcpack.priors import NormalPrior, PositivePrior
from pymcmcpack.priors.positive import forms
from pymcmcpack.samplers.ellipse import Ellipse
from pymcmcpack.samplers.likelihood import Likelihood
from pymcmcpack.samplers.multilevel.condensing import condensed
from pymcmcpack.samplers.multilevel.rotation import is_worth_rotating
from pymcmcpack.samplers.multilevel.spatial import Spatial, rotation_of
from pymcmcpack.samplers.multilevel.structure import Structure, Term, interleaved
from pymcmcpack.samplers.single_level.mode import find_mode
from pymcmcpack.samplers.single_level.posterior import Posterior


@dataclass(frozen=True)
class Quadratic:
    """The log likelihood, or an approximation to it, as `linear @ x - x @ precision @ x / 2`."""

    among_effects: sparse.csr_array
    across: Floats  # (fixed, effects)
    among_fixed: Floats
    linear: Floats

    def times(self, x: Floats) -> Floats:
        effects, fixed = x[: self.across.shape[1]], x[self.across.shape[1] :]
        upper = self.among_effects @ effects + fixed @ self.across
        return np.concatenate([upper, self.across @ effects + self.among_fixed @ fixed])


class Problem:
    """An `exact` problem is least squares: x leaves out the residual variance, and the quadratic takes it as 1."""

    def __init__(
        self,
        likelihood: Likelihood,
        terms: Sequence[Term],
        prior: NormalPrior,
        extra_priors: Sequence[PositivePrior],
        exact: bool,
        mergeable: bool = True,
    ) -> None:
        self.exact, observations = exact, likelihood.rows
        if mergeable and terms and not exact:
            likelihood, terms = _merged_and_interleaved(likelihood, terms)
        self.likelihood, self.structure = likelihood, Structure(terms, likelihood.weights)
        self.spatial = Spatial(self.structure)
        self.fixed_part = Posterior(likelihood, prior, likelihood.family.priors_of_phi(extra_priors))
        self.basis, self.effects = self.fixed_part.basis, self.structure.effects
        coefficients = self.fixed_part.coefficients
        ellipse = find_mode(self.fixed_part, observations)
        self.unit = likelihood.family.unit(ellipse.centre[coefficients:])
        self.fixed = coefficients if exact else ellipse.size
        self.size = self.effects + self.fixed
        self.ellipse = Ellipse(ellipse.centre[: self.fixed], ellipse.root[: self.fixed, : self.fixed])
        self.origin = self.basis.inputs @ ellipse.centre
        self.to_inputs = self.basis.inputs[:, : self.fixed] @ self.ellipse.root
        self._centre_eta, self._centre_phi = self.basis.at(ellipse.centre)
        # The normal prior is -|prior_origin + prior_matrix @ fixed|^2 / 2.
        self.prior_matrix = prior.root @ self.ellipse.root[:coefficients]
        self.prior_origin = prior.root @ (self.ellipse.centre[:coefficients] - prior.mean)

    def set_extra_priors(self, priors: Sequence[PositivePrior]) -> None:
        self.fixed_part.forms = forms(self.likelihood.family.priors_of_phi(priors))

    def rotate(self, x: Floats, near: Quadratic) -> Floats:
        """From now on hold the first linked term, if it is small, in a basis that suits `near`. Returns x in that."""
        placed = next((placed for placed in self.structure.terms if placed.term.linked), None)
        if placed is None or not is_worth_rotating(placed.term.levels, self.effects, self.exact):
            return x
        strip = slice(placed.effects.start, placed.effects.start + placed.term.levels)
        self.spatial = Spatial(self.structure, rotation_of(placed, near.among_effects[strip, strip].toarray()))
        vars(self).pop("least_squares", None)
        return self.spatial.rotated(x)

    def eta_and_phi(self, x: Floats) -> tuple[Floats, Floats]:
        inputs, channels = self.to_inputs @ x[self.effects :], self.basis.channels
        by_channel, phi = np.split(inputs, [channels * self.basis.width])
        eta = self._centre_eta + [
            part @ self.basis.columns(k) for k, part in enumerate(by_channel.reshape(channels, -1))
        ]
        effects = self.spatial.effects(x[: self.effects])
        for channel, design in enumerate(self.structure.designs):
            eta[channel] += design @ effects
        return eta, self._centre_phi + phi

    def log_density(self, x: Floats) -> float:
        """The log likelihood and the log prior of the fixed parameters."""
        log_prior = self.fixed_part.log_prior(self.ellipse.point(x[self.effects :]))
        return self.likelihood.total(*self.eta_and_phi(x)) + float(log_prior)

    def residual_squares(self, x: Floats) -> float:
        quadratic, at_zero = self.least_squares
        return float(at_zero + x @ (quadratic.times(x) - 2 * quadratic.linear))

    @cached_property
    def least_squares(self) -> tuple[Quadratic, float]:
        """The exact quadratic, and the residual sum of squares at x = 0."""
        weights, residuals = self.likelihood.weights, self.likelihood.y[0] - self._centre_eta[0]
        unused = np.zeros_like(weights)
        information = [np.array([weights, unused]), np.array([unused, unused])]
        quadratic = self.quadratic(np.zeros(self.size), np.array([weights * residuals, unused]), information)
        return quadratic, float(weights @ residuals**2)

    def expansion(self, x: Floats) -> Quadratic:
        """The quadratic that matches the log likelihood at x."""
        eta, phi = self.eta_and_phi(x)
        return self.quadratic(x, self.likelihood.slopes(eta, phi), self.likelihood.information(eta, phi))

    def quadratic(self, x: Floats, slopes: Floats, information: Iterable[Floats], lumped: bool = False) -> Quadratic:
        """From each row's derivatives at x. It takes in the extras' prior, which may be all that curves them."""
        designs, by_rows = self.structure.designs, list(information)
        among_effects = sparse.csr_array((self.effects, self.effects))
        across, gradient = np.zeros((self.effects, len(self.origin))), np.zeros(self.effects)
        for a, design in enumerate(designs):
            weighted = [_scaled_rows(design, weights).T for weights in by_rows[a]]
            among_effects = sum((left @ right for left, right in zip(weighted, designs, strict=False)), among_effects)
            across += np.hstack([left @ self.basis.columns(b).T for b, left in enumerate(weighted)])
            gradient += slopes[a] @ design
        among_inputs, by_input = self.basis.cross_products(by_rows), self.basis.project(slopes)
        if not self.exact and (extras := len(self.fixed_part.forms)):
            slope, factor = self.fixed_part.prior_derivatives(self.ellipse.point(x[self.effects :]))
            by_input[-extras:] += slope[-extras:]
            among_inputs[-extras:, -extras:] += factor[-extras:, -extras:] ** 2
        if self.spatial.rotation:
            among_effects = self.spatial.rotation.among(sparse.csr_array(among_effects))
        quadratic = Quadratic(
            _lumped(among_effects, self.structure) if lumped else sparse.csr_array(among_effects),
            np.array([self.spatial.by_held(row) for row in (across @ self.to_inputs).T]).reshape(
                self.fixed, self.effects
            ),
            self.to_inputs.T @ among_inputs @ self.to_inputs,
            np.concatenate([self.spatial.by_held(gradient), by_input @ self.to_inputs]),
        )
        return replace(quadratic, linear=quadratic.linear + quadratic.times(x))


def _scaled_rows(matrix: sparse.csr_array, weights: Floats) -> sparse.csr_array:
    values = (matrix.data.reshape(len(weights), -1) * weights[:, None]).ravel()
    return sparse.csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def _lumped(precision: sparse.csr_array, structure: Structure) -> sparse.csr_array:
    """Give each level of a membership term all that it shares with the term's other levels, so that none fills in."""
    entries = precision.tocoo()
    for placed in structure.terms:
        if placed.term.shares is not None:
            low, high = placed.effects.start, placed.effects.stop
            own = (np.minimum(entries.row, entries.col) >= low) & (np.maximum(entries.row, entries.col) < high)
            entries.col[own] = structure.ancestors[structure.strip_of[entries.col[own]], entries.row[own]]
    return sparse.csr_array((entries.data, (entries.row, entries.col)), shape=entries.shape)


def _merged_and_interleaved(likelihood: Likelihood, terms: Sequence[Term]) -> tuple[Likelihood, list[Term]]:
    """Fewer rows, in the order that the compiled passes run through fastest."""
    if not likelihood.family.discrete:
        likelihood, terms = condensed(likelihood, terms)
    parts = [part for term in terms for part in (term.Z, term.codes, term.shares) if part is not None]
    rows = np.arange(likelihood.rows)
    likelihood, kept = likelihood.merged(parts)
    order = interleaved(max(terms, key=lambda term: term.levels).codes[kept, 0])
    return likelihood.take(order), [term.take(rows[kept][order]) for term in terms]
