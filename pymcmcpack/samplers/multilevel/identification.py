"""How much the data say against a huge variance, which decides whether its posterior is proper in practice."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from pymcmcpack.samplers.multilevel.problem import Problem, Quadratic
from pymcmcpack.samplers.multilevel.structure import Placed


def bounded_levels(problem: Problem, placed: Placed) -> int:
    """Levels whose likelihood falls both ways, unlike that of a group with only successes or only zeros."""
    term, escapes = placed.term, problem.likelihood.family.escapes(problem.likelihood.y)
    if not escapes or term.linked:
        return term.levels
    held = np.zeros((2, term.channels, term.levels), bool)
    for chosen, weights in escapes:
        for channel in np.flatnonzero(weights[: term.channels]).tolist():
            held[int(weights[channel] > 0), channel, term.codes[chosen, 0]] = True
    return int(held.all(axis=0).sum(axis=1).min())


def absorbed_levels(problem: Problem, quadratic: Quadratic, placed: Placed, block: slice) -> float:
    """For each of the block's columns, how many coefficients with a flat prior its effects can stand in for."""
    own = slice(*(placed.effects.start + placed.term.levels * strip for strip in (block.start, block.stop)))
    flat = problem.fixed_part.prior.flat
    if flat.size == 0:
        return 0.0
    directions = np.linalg.qr(problem.ellipse.whitened(problem.ellipse.centre + _spread(problem, flat).T).T)[0]
    information = quadratic.among_effects[own, own]
    information = information + sparse.diags_array(1e-12 * information.diagonal() + 1e-300)
    across = quadratic.across.T[own] @ directions
    explained = across.T @ spsolve(information.tocsc(), across).reshape(across.shape)
    shares = np.linalg.eigvals(np.linalg.solve(directions.T @ quadratic.among_fixed @ directions, explained))
    return np.count_nonzero(abs(shares - 1) < 1e-6) / (block.stop - block.start)


def _spread(problem: Problem, flat: np.ndarray) -> np.ndarray:
    """The flat directions over all the fixed parameters, each about a posterior sd long."""
    directions = np.pad(flat, ((0, problem.fixed - len(flat)), (0, 0)))
    return directions / np.linalg.norm(directions / np.linalg.norm(problem.ellipse.root, axis=1)[:, None], axis=0)
