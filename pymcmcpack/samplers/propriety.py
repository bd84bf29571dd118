"""Refuses a posterior that is improper because the prior is flat where the data say nothing."""

import numpy as np

from pymcmcpack.arrays import Floats
from pymcmcpack.checks import listing
from pymcmcpack.exceptions import DataWarning, ImproperPosteriorError, warn
from pymcmcpack.priors import NormalPrior
from pymcmcpack.samplers.likelihood import Likelihood

_COLLINEAR = 1e-12  # far below any real design (year, its square and its cube give 1e-9), yet above rounding error
_ROWS_A_ROUND = 500


def require_full_rank(triangle: Floats, prior: NormalPrior, rows: int) -> None:
    """`triangle` is any matrix whose columns have the predictors' inner products."""
    free = prior.flat.shape[1]
    if free == 0:
        return
    remedy = f"give a proper prior, such as {prior.example(0.01)} (sd 10; suit it to the coefficients' scale)"
    if free > rows:
        raise ImproperPosteriorError(
            f"{free} coefficients with a flat prior can't be estimated from {rows} rows. Drop predictors, or {remedy}."
        )
    lengths = np.linalg.norm(triangle, axis=0)
    lengths = np.where(lengths > 0, lengths, 1.0)
    flat = np.linalg.qr(prior.flat * lengths[:, None])[0]
    _, values, vectors = np.linalg.svd(triangle / lengths @ flat)
    null = flat @ vectors[np.count_nonzero(values > _COLLINEAR) :].T
    if null.size:
        involved = np.array(prior.labels)[abs(null).max(axis=1) > 1e-6]
        fault = "are collinear" if len(involved) > 1 else "is 0 in every row"
        raise ImproperPosteriorError(
            f"{listing(involved, 30)} {fault}, so under a flat prior the posterior is improper. "
            f"Drop a term, or {remedy}."
        )


def require_bounded_spread(likelihood: Likelihood, prior: NormalPrior, forms: Floats) -> None:
    """Flat coefficients gain volume as the response's spread grows, and enough rows must outweigh that."""
    family, free = likelihood.family, prior.flat.shape[1]
    if free and free > family.most_flat_coefficients(likelihood.y, likelihood.weights, forms) - 0.5:
        raise ImproperPosteriorError(
            "Too few rows are informative (neither censored nor zero counts) to estimate "
            f"`{family.extra_blocks[0].name}` beside {free} coefficients with a flat prior, so the posterior is "
            "improper. Drop predictors, or give a proper prior with `B0`."
        )


def warn_of_loose_scale(likelihood: Likelihood, forms: Floats, remedy: str) -> None:
    """Where the coefficients can fit each informative row exactly, the likelihood stays level as the scale shrinks."""
    family, size = likelihood.family, likelihood.predictor.size
    if size > family.most_flat_coefficients(likelihood.y, likelihood.weights, forms) - 0.5:
        warn(
            f"Too few rows are informative to estimate `{family.extra_blocks[0].name}` beside {size} coefficients. It "
            f"may roam over its diffuse prior, and the chains may miss much of that. Drop predictors, or {remedy}.",
            DataWarning,
        )


def require_no_separation(likelihood: Likelihood, prior: NormalPrior) -> None:
    """Look, by linear programming, for a flat direction along which the likelihood never falls."""
    if prior.is_proper:
        return
    limits, rows = _limits(likelihood)
    if len(limits) == 0:
        return
    size = len(prior.labels)
    if likelihood.family.channels > 1:  # choices that are unavailable can hide what the predictors alone would show
        require_full_rank(np.linalg.qr(limits[:, :size]).R, prior, len(limits))
    scale = np.sqrt((limits**2).mean(axis=0))
    scale = np.where(scale > 0, scale, 1.0)
    flat = np.zeros((limits.shape[1], prior.flat.shape[1] + limits.shape[1] - size))
    flat[:size, : prior.flat.shape[1]] = prior.flat
    flat[size:, prior.flat.shape[1] :] = np.eye(limits.shape[1] - size)
    flat /= np.linalg.norm(flat * scale[:, None], axis=0)
    limits = limits @ flat
    direction = _sparsest_escape(limits)
    if direction is None:
        return
    gain, moves = limits @ direction, abs(flat @ direction * scale)[:size]
    examples = listing(likelihood.row_labels[np.unique(rows[gain > 1e-6 * gain.max()])], 5)
    raise ImproperPosteriorError(
        f"The response is predicted perfectly by {listing(np.array(prior.labels)[moves > 1e-7 * moves.max()], 30)} "
        f"(separation, or a level with only zeros or one outcome; see rows {examples}). "
        f"Under a flat prior the posterior is improper. Give a proper prior, such as {prior.example(0.16)} (sd 2.5, "
        "for predictors of unit scale), merge levels, or drop the term."
    )


def _limits(likelihood: Likelihood) -> tuple[Floats, np.ndarray]:
    """Rows A for which such a direction d has A d >= 0, and the row of data behind each."""
    predictor = likelihood.predictor
    channels = len(predictor.matrices)
    blocks, origins = [], []
    for chosen, weights in likelihood.family.escapes(likelihood.y):
        block = np.zeros((np.count_nonzero(chosen), predictor.size + len(weights) - channels))
        for matrix, slots, weight in zip(predictor.matrices, predictor.slots, weights, strict=False):
            block[:, slots] += weight * matrix[chosen]
        block[:, predictor.size :] = weights[channels:]
        blocks.append(block)
        origins.append(np.flatnonzero(chosen))
    return (np.concatenate(blocks), np.concatenate(origins)) if blocks else (np.empty((0, 0)), np.empty(0))


def _sparsest_escape(limits: Floats) -> Floats | None:
    """A d of least absolute sum with A d >= 0 and not all 0. Rows join the programme only once they are broken."""
    from scipy.optimize import linprog

    # Orthonormal columns keep the solver's tolerances meaningful for predictors far from zero.
    Q, R = np.linalg.qr(limits)
    Q *= np.sqrt(len(Q))
    back, size = np.linalg.pinv(R, rcond=_COLLINEAR), len(R)
    spread = back / abs(back).max()
    cost = np.r_[np.zeros(size), np.ones(len(back))]
    absolute = np.block([[spread, -np.eye(len(back))], [-spread, -np.eye(len(back))]])
    active = np.arange(0, len(Q), max(1, len(Q) // _ROWS_A_ROUND))
    while True:
        rules = np.pad(-np.vstack([Q[active], Q.sum(axis=0)]), ((0, 0), (0, len(back))))
        bounds = np.r_[np.zeros(len(active)), -np.sqrt(len(Q)), np.zeros(len(absolute))]
        answer = linprog(cost, np.vstack([rules, absolute]), bounds, bounds=(None, None))
        if answer.status != 0:
            return None
        gain = Q @ answer.x[:size]
        broken = np.setdiff1d(np.flatnonzero(gain < -1e-9 * gain.max()), active)
        if len(broken) == 0:
            return back @ answer.x[:size]
        active = np.r_[active, broken[np.argsort(gain[broken])[:_ROWS_A_ROUND]]]
