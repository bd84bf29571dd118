"""The factor engine's transition, against the model written out directly."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import special, stats

from pymcmcpack.samplers.factor.hamiltonian import Transition
from pymcmcpack.samplers.factor.metric import Metric
from pymcmcpack.samplers.factor.posterior import Posterior
from tests.measurement.simulators import MODELS, cutpoints, draw_parameters, simulate
from tests.support.joint import Z_LIMIT, assert_invariant, drift


@pytest.fixture(autouse=True)
def few_patterns(monkeypatch):
    """So that the small model with gaps and known means draws its missing cells."""
    monkeypatch.setattr("pymcmcpack.samplers.factor.posterior._MOST_PATTERNS", 1)


def standardised_scores(model, truth):
    """What the sampler holds in place of the scores, which depends on the continuous items."""
    normals = truth.scores.copy()
    for row, y in enumerate(model.y if model.variances else []):
        seen = model.continuous & ~np.isnan(y)
        weighted = truth.loadings[:, seen] / np.exp(truth.log_psi[seen])
        precision = np.eye(model.factors) + weighted @ truth.loadings[:, seen].T
        mean = np.linalg.solve(precision, weighted @ (y - truth.intercepts)[seen])
        normals[:, row] = np.linalg.cholesky(precision).T @ (truth.scores[:, row] - mean)
    return normals


def state_at(posterior, truth):
    held = truth._replace(scores=standardised_scores(posterior.model, truth)[:, posterior.order])
    vector = np.concatenate([part.ravel() for part in held])[: posterior.coordinates.size]
    return {"position": posterior.coordinates.position(vector), "directions": np.ones(posterior.coordinates.factors)}


def transition(posterior, step, reversals=0.5):
    free = posterior.coordinates.free
    metric = Metric(0.5 * free, (free / np.sqrt(free.sum()))[None], np.array([2.0]))
    return Transition(posterior, metric, step, 1.5, reversals)


def deviance(model, truth):
    rows, total = len(model.y), 0.0
    if model.variances:
        covariance = np.kron(np.eye(rows), truth.loadings.T @ truth.loadings + np.diag(np.exp(truth.log_psi)))
        if model.grouping:
            between = truth.group_loadings.T @ truth.group_loadings + np.diag(np.exp(truth.group_log_psi))
            covariance += np.kron(model.grouping.codes[:, None] == model.grouping.codes, between)
        seen = (model.continuous & ~np.isnan(model.y)).ravel()
        total += stats.multivariate_normal.logpdf(
            (model.y - truth.intercepts).ravel()[seen], cov=covariance[seen][:, seen]
        )
    eta = truth.intercepts + truth.scores.T @ truth.loadings
    for item in np.flatnonzero(model.categories):
        limits, seen = np.r_[-np.inf, cutpoints(model, truth, item), np.inf], ~np.isnan(model.y[:, item])
        y = model.y[seen, item].astype(int)
        total += np.log(special.ndtr(limits[y + 1] - eta[seen, item]) - special.ndtr(limits[y] - eta[seen, item])).sum()
    return -2 * total


def statistics(model, truth, latent):
    """The free item parameters, some scores, and how well they all fit the data."""
    eta = truth.intercepts + truth.scores.T @ truth.loadings
    if latent:
        eta += (latent["group_scores"] @ truth.group_loadings + latent["group_residuals"])[model.grouping.codes]
    return np.r_[
        truth.intercepts[model.intercepts.free],
        truth.loadings[model.loadings.free.T],
        truth.log_psi[model.continuous[: len(truth.log_psi)]],
        *(np.ravel(part) for part in (*truth[3:6], truth.scores[:, :2], *(v[:2] for v in latent.values()))),
        np.nansum((model.y - eta) ** 2, axis=0),
    ]


def trial_of(prior, sampled=lambda model: model):
    def trial(rng):
        truth = draw_parameters(rng, prior)
        model, latent = simulate(rng, prior, truth)
        posterior = Posterior(sampled(model))
        path = transition(posterior, 0.25).run(rng, state_at(posterior, truth), 8, scores=True)
        found = posterior.scores(rng, path.parameters[-1:], path.scores[-1:])
        after = posterior.coordinates.parts(path.parameters[-1])._replace(scores=found["scores"][0].T)
        return statistics(model, truth, latent), statistics(model, after, {name: found[name][0] for name in latent})

    return trial


@pytest.mark.parametrize("name", MODELS)
def test_the_joint_distribution_is_left_as_it_was(name):
    assert_invariant(trial_of(MODELS[name]), replicates=500)


def test_the_joint_test_notices_a_missing_jacobian():
    def without_power(model):
        return replace(model, loadings=replace(model.loadings, power=0 * model.loadings.power))

    assert abs(drift(trial_of(MODELS["binary"], without_power), 400, 0)).max() > Z_LIMIT


@pytest.mark.parametrize("name", MODELS)
def test_the_deviance_is_exact_and_the_gradient_conserves_energy(name):
    rng = np.random.default_rng(1)
    truth = draw_parameters(rng, MODELS[name])
    posterior = Posterior(simulate(rng, MODELS[name], truth)[0])
    path = transition(posterior, 0.004, reversals=0).run(rng, state_at(posterior, truth), 20, scores=True)
    scores = posterior.scores(rng, path.parameters, path.scores)["scores"]
    end = posterior.coordinates.parts(path.parameters[-1])._replace(scores=scores[-1].T)
    assert path.deviance[-1] == pytest.approx(deviance(posterior.model, end), rel=1e-10)
    assert path.acceptance.min() > 0.998


@pytest.mark.parametrize("name", MODELS)
def test_a_path_that_overflows_is_rejected(name):
    rng = np.random.default_rng(1)
    truth = draw_parameters(rng, MODELS[name])
    posterior = Posterior(simulate(rng, MODELS[name], truth)[0])
    state = state_at(posterior, truth)
    start = state["position"].copy()
    assert np.isfinite(transition(posterior, 1e3).run(rng, state, 20, scores=False).deviance).all()
    np.testing.assert_array_equal(state["position"], start)
