"""Joint-distribution tests of the two multilevel kernels."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import pymcmcpack as mp
from pymcmcpack import families
from pymcmcpack.formula import build_design
from pymcmcpack.models.multilevel.model import Multilevel
from pymcmcpack.priors import normal_prior
from pymcmcpack.samplers.multilevel import general
from pymcmcpack.samplers.multilevel.gaussian import Gaussian
from tests.support.joint import Z_LIMIT, assert_invariant, drift

ROW = np.arange(36)
FRAME = pd.DataFrame({"x": np.cos(ROW) + 0.5, "a": ROW // 4, "b": ROW // 12, "c": ROW % 5, "y": ROW % 2})
WISHART, HALF_T, GAMMA = mp.InverseWishart(5, 1.5), mp.HalfT(4, 0.5), mp.InverseGamma(3, 1)

SLOPES = "y ~ x + (1 + x | a)", {"a": WISHART}
HALF_T_SLOPES = "y ~ x + (1 + x | a)", {"a": HALF_T}
NESTED_AND_CROSSED = "y ~ x + (1 | a) + (1 | b) + (1 | c)", {"a": GAMMA, "b": HALF_T, "c": GAMMA}


@pytest.fixture(autouse=True)
def brief_tuning(monkeypatch):
    """A kernel must be right however badly it is tuned."""
    stage, tune = Gaussian._pilot_stage, general.General._tune
    monkeypatch.setattr(Gaussian, "_pilot_stage", lambda k, rng, state, *_, **kw: stage(k, rng, state, 1, 30, **kw))
    monkeypatch.setattr(general.General, "_tune", lambda k, rng, state, *_, **kw: tune(k, rng, state, 1, 20, **kw))


def draw_covariance(rng, prior, size):
    if prior is GAMMA:
        df, scale = 2 * prior.shape, [2 * prior.scale]
    elif prior is WISHART:
        df, scale = prior.df, [prior.scale] * size
    else:
        df, scale = prior.df + size - 1, 2 * prior.df * rng.gamma(0.5, prior.scale**2, size)
    return np.atleast_2d(stats.invwishart.rvs(df, np.diag(scale), random_state=rng))


def trial_of(family, formula, priors, assumed=None):
    groups = build_design(formula, FRAME).groups
    X = np.c_[np.ones(len(ROW)), FRAME["x"]]

    def predictor(beta, effects):
        return X @ beta + sum((g.Z.values * u[g.codes[:, 0]]).sum(axis=1) for g, u in zip(groups, effects, strict=True))

    def trial(rng):
        parameters = np.r_[rng.normal(0, 0.5, 2), np.log(draw_covariance(rng, GAMMA, 1)[0, : family.extras])]
        Omegas = [draw_covariance(rng, priors[g.name], g.Z.values.shape[1]) for g in groups]
        effects = [
            rng.multivariate_normal(0 * Omega[0], Omega, len(g.levels)) for g, Omega in zip(groups, Omegas, strict=True)
        ]
        y = family.simulate(rng, predictor(parameters[:2], effects)[None, :, None], parameters[2:, None]).ravel()
        design = build_design(formula, FRAME.assign(y=y))

        def statistics(parameters, effects, Omegas):
            eta = predictor(parameters[:2], effects)[None, :, None]
            fit = family.log_density(family.encode(design.response), eta, parameters[2:, None]).sum()
            standardised = [np.trace(np.linalg.solve(Omega, u.T @ u)) for u, Omega in zip(effects, Omegas, strict=True)]
            return np.hstack([parameters, *(u[0] for u in effects), *(o.ravel() for o in Omegas), standardised, fit])

        prior = normal_prior(0, 4, design.X.columns)
        model = Multilevel(design, family, prior, lambda _: [GAMMA] * family.extras, assumed or priors)
        problem = model.problem
        root = np.eye(problem.structure.strips + problem.exact) * np.exp(-parameters[2:].sum() / 2)
        for placed, Omega in zip(problem.structure.terms, Omegas, strict=True):
            to_strips = np.linalg.inv(placed.to_columns)
            root[placed.strips, placed.strips] = np.linalg.inv(np.linalg.cholesky(to_strips @ Omega @ to_strips.T))
        in_place = np.linalg.solve(problem.structure.report.toarray(), np.hstack([u.ravel() for u in effects]))
        state = {"parameters": parameters[: problem.fixed], "effects": in_place, "root": np.tril(root)}
        last = {name: trace[-1] for name, trace in model.kernel(rng).run(rng, state, 20).items()}
        moved = np.split(last["effects"], np.cumsum([u.size for u in effects])[:-1])
        return statistics(parameters, effects, Omegas), statistics(
            last["parameters"],
            [new.reshape(old.shape) for new, old in zip(moved, effects, strict=True)],
            [last[f"Omega_{number}"] for number in range(len(groups))],
        )

    return trial


@pytest.mark.parametrize(
    ("family", "model"),
    [
        (families.Normal(), HALF_T_SLOPES),
        (families.Normal(), NESTED_AND_CROSSED),
        (families.Poisson(), NESTED_AND_CROSSED),
    ],
)
def test_the_joint_distribution_is_left_as_it_was(family, model):
    assert_invariant(trial_of(family, *model), replicates=100)


def test_the_joint_distribution_survives_summing_out_effects(monkeypatch):
    monkeypatch.setattr(general, "_HARMFUL_SKEW", -1)
    assert_invariant(trial_of(families.Logit(), *HALF_T_SLOPES), replicates=100)


def test_a_kernel_with_the_wrong_prior_is_caught():
    wrong = trial_of(families.Normal(), *SLOPES, {"a": mp.InverseWishart(5, 4.5)})
    assert abs(drift(wrong, 60, 0)).max() > Z_LIMIT
