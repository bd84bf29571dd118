"""Joint-distribution tests of the general kernel, each with several of the complex models' features at once."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.sparse.csgraph import laplacian

import pymcmcpack as mp
from pymcmcpack import families
from pymcmcpack.formula import build_design
from pymcmcpack.models.multilevel.model import Multilevel
from pymcmcpack.models.multilevel.neighbours import adjacency
from pymcmcpack.priors import normal_prior
from pymcmcpack.results.fitted import group_matrix
from tests.support.joint import assert_invariant

ROW = np.arange(36)
FRAME = pd.DataFrame(
    {"x": np.cos(ROW), "z": np.sin(ROW), "g": ROW % 6, "h": np.where(ROW % 4, ROW // 6, np.nan), "a": 0.0, "b": 0.0}
)
# A line, a pair and an island.
NEIGHBOURS = adjacency({"0": ["1"], "1": ["0", "2"], "2": ["1"], "3": ["4"], "4": ["3"], "5": []})
GROUPS, TRUE_VARIANCE = mp.InverseWishart(6, 2), mp.InverseGamma(8, 14)
LEVEL_ONE = np.array([[6.0, 3.0], [3.0, 9.0]])
PAIR = families.MultivariateNormal(("a", "b")).with_prior(6, LEVEL_ONE, LEVEL_ONE / 6)

CASES = {
    "membership and measurement error": (families.Logit(), "a ~ me(x, 0.3) + (0 + x | mm(g, h))", None),
    "spatial and level-1 variance": (families.VaryingNormal(), "a ~ x + (1 | g) + (1 | car(g))", "~ z"),
    "multinomial": (families.Multinomial(("0", "1", "2"), "0"), "a ~ x + (1 | g)", None),
    "multivariate with gaps": (PAIR, "cbind(a, b) ~ 1 + (1 | g)", None),
}


def level_structure(group):
    """The effects' precision among the levels, for an Omega of 1."""
    return laplacian(NEIGHBOURS).toarray() if group.kind == "car" else np.eye(len(group.levels))


def draw_effects(rng, group, Omega):
    values, vectors = np.linalg.eigh(level_structure(group))
    patterns = vectors[:, values > 1e-9] / np.sqrt(values[values > 1e-9])
    return patterns @ rng.multivariate_normal(0 * Omega[0], Omega, patterns.shape[1])


def unconstrained(rng, group, u, Omega):
    """The kernel also holds each spatial region's mean, whose prior is N(0, Omega / (4 * areas))."""
    if group.kind != "car":
        return u
    region = np.array([0, 0, 0, 1, 1, 2])
    return u + (rng.normal(size=3) * np.sqrt(Omega.item() / (4 * np.bincount(region))))[region, None]


@pytest.mark.parametrize("case", CASES)
def test_the_joint_distribution_is_left_as_it_was(case):
    family, formula, variance = CASES[case]
    blank, size = build_design(formula, FRAME, variance=variance), family.group_channels
    groups, measured = blank.groups, bool(blank.error_variances)
    gaps = (family is PAIR) & (ROW[:, None] % 5 == [0, 1])

    def eta_and_phi(parameters, effects, true):
        predictor = family.predictor(blank)
        eta = predictor(parameters[None, : predictor.size])
        for group, u in zip(groups, effects, strict=True):
            actual = replace(group, Z=replace(group.Z, values=true[:, None])) if measured else group
            eta[:size, :, 0] += (group_matrix(actual, 6) @ u).T
        if measured:
            eta[0, :, 0] += parameters[1] * (true - FRAME["x"])
        return eta, parameters[predictor.size :, None]

    def trial(rng):
        phi = PAIR.unconstrained(stats.invwishart.rvs(6, LEVEL_ONE, random_state=rng).ravel())[: family.extras]
        labels = family.predictor(blank).labels
        parameters = np.r_[rng.normal(0, 0.5, len(labels)), phi]
        Omegas = [np.atleast_2d(stats.invwishart.rvs(6, 2 * np.eye(size), random_state=rng)) for _ in groups]
        effects = [draw_effects(rng, group, Omega) for group, Omega in zip(groups, Omegas, strict=True)]
        # The true values' mean has a flat prior, and this one is flat beside its posterior.
        population = np.array([rng.normal(0, 2), 14 / rng.gamma(8)])
        true = rng.normal(population[0], population[1] ** 0.5, len(ROW))
        values = family.simulate(rng, *eta_and_phi(parameters, effects, true)).reshape(-1, len(ROW)).T
        data = FRAME.assign(**dict(zip("ab", np.where(gaps, np.nan, values).T, strict=True)))
        data = data.assign(x=rng.normal(true, 0.3**0.5)) if measured else data
        design = build_design(formula, data, variance=variance, keep_missing_response=True)

        def statistics(parameters, effects, Omegas, true, population):
            fit = family.log_density(family.encode(design.response), *eta_and_phi(parameters, effects, true)).sum()
            standardised = [
                np.trace(np.linalg.solve(Omega, u.T @ level_structure(group) @ u))
                for group, u, Omega in zip(groups, effects, Omegas, strict=True)
            ]
            errors = [population[0] - data["x"].mean(), population[1], np.var(true - data["x"])] if measured else []
            return np.hstack([parameters, *(u[0] for u in effects), *map(np.ravel, Omegas), standardised, errors, fit])

        priors = {group.name: GROUPS for group in groups}
        model = Multilevel(
            design, family, normal_prior(0, 4, labels), lambda _: family.extra_priors, priors, {"car_g": NEIGHBOURS}
        )
        model.mismeasured = [replace(each, prior=TRUE_VARIANCE) for each in model.mismeasured]
        kernel, structure = model.kernel(rng), model.problem.structure
        state = kernel.start(rng) | {"parameters": parameters}
        held = [unconstrained(rng, *term).ravel() for term in zip(groups, effects, Omegas, strict=True)]
        state["effects"] = np.linalg.solve(structure.report.toarray(), np.hstack(held))
        for placed, Omega in zip(structure.terms, Omegas, strict=True):
            factor = np.linalg.cholesky(Omega) / placed.to_columns[0, 0]
            state["root"][placed.strips, placed.strips] = np.tril(np.linalg.inv(factor))
        if measured:
            state["shifts"][0, 0, : len(ROW)], state["population"][0] = true - data["x"], population
        last = {name: trace[-1] for name, trace in kernel.run(rng, state, 20).items()}
        return statistics(parameters, effects, Omegas, true, population), statistics(
            last["parameters"],
            last["effects"].reshape(len(groups), 6, size),
            [last[f"Omega_{number}"] for number in range(len(groups))],
            *(last[name][0] if measured else None for name in ("true_values", "populations")),
        )

    assert_invariant(trial, replicates=60)
