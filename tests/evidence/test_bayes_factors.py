import numpy as np
import pytest

import pymcmcpack as mp

QUICK = {"B0": 1, "mcmc": 500, "seed": 1, "marginal_likelihood": "Chib95"}


@pytest.fixture
def fits(base):
    return {formula: mp.mcmc_regress(formula, base, **QUICK) for formula in ("y ~ x", "y ~ x + g", "y ~ 1")}


def test_factors_are_ratios_of_marginal_likelihoods(fits):
    logs = np.array([fit.attrs["log_marginal_likelihood"] for fit in fits.values()])
    factors = mp.bayes_factor(fits)
    assert factors.matrix.loc["y ~ x", "y ~ x + g"] == pytest.approx(np.exp(logs[0] - logs[1]))
    assert factors.table["evidence_against"].tolist()[::2] == ["", "very strong"]
    assert list(mp.bayes_factor(*fits.values()).table.index) == ["model1", "model2", "model3"]
    odds = np.exp(logs) * [1, 4, 2]
    np.testing.assert_allclose(mp.post_prob_mod(factors, prior_probs=[1, 4, 2]), odds / odds.sum())
    by_name = dict(zip(fits, [1, 4, 2], strict=True))
    np.testing.assert_allclose(mp.post_prob_mod(fits, prior_probs=by_name), odds / odds.sum())


def test_names_stay_text(fits):
    factors = mp.bayes_factor({"<b>": fits["y ~ x"], "a & b": fits["y ~ 1"]})
    assert "<b>" in repr(factors)
    assert "<b>" not in factors._repr_html_()


@pytest.mark.parametrize("weights", [[1, 2], [1, 0, 1], {"y ~ x": 1}])
def test_bad_prior_probabilities(fits, weights):
    with pytest.raises(ValueError, match="prior_probs"):
        mp.post_prob_mod(fits, prior_probs=weights)


def test_each_fit_needs_a_marginal_likelihood(base, fits):
    with pytest.raises(ValueError, match="'model2' has no marginal likelihood"):
        mp.bayes_factor(fits["y ~ x"], mp.mcmc_regress("y ~ x", base))
    with pytest.raises(ValueError, match="two or more"):
        mp.bayes_factor(fits["y ~ x"])


def test_the_order_of_rows_does_not_matter(base, fits):
    shuffled = mp.mcmc_regress("y ~ x", base.sample(frac=1, random_state=1), **QUICK)
    assert mp.bayes_factor(fits["y ~ x"], shuffled).matrix.iloc[0, 1] == pytest.approx(1)


def test_different_data_are_refused(base):
    frame = base.sort_values("b")  # so that dropping either of the first two rows leaves the same response
    first = mp.mcmc_logit("b ~ x", frame[1:], **QUICK)
    for other in (
        mp.mcmc_logit("b ~ x", frame, **QUICK),
        mp.mcmc_logit("b ~ x", frame.drop(frame.index[1]), **QUICK),
        mp.mcmc_logit("I(1 - b) ~ x", frame[1:], **QUICK),
        mp.mcmc_logit("b ~ x", frame[1:], freq_weights=np.full(99, 2), **QUICK),
        mp.mcmc_logit("cbind(b, 3 - b) ~ x", frame[1:], **QUICK),
    ):
        with pytest.raises(ValueError, match="different data"):
            mp.bayes_factor(first, other)


def test_a_density_is_not_compared_with_a_probability(base):
    with pytest.raises(ValueError, match="density"):
        mp.bayes_factor(mp.mcmc_poisson("c ~ x", base, **QUICK), mp.mcmc_regress("c ~ x", base, **QUICK))


def test_flat_cutpoints_compare_only_with_their_like(base):
    frame = base.assign(o=np.digitize(base["y"], [0, 2]))
    ordinal = [mp.mcmc_oprobit(formula, frame, **QUICK) for formula in ("o ~ x", "o ~ 1")]
    assert mp.post_prob_mod(ordinal)["model1"] > 0.999
    with pytest.raises(ValueError, match="arbitrary constant"):
        mp.bayes_factor(ordinal[0], mp.mcmc_poisson("o ~ x", frame, **QUICK))
    with pytest.raises(ValueError, match="responses differ"):
        mp.bayes_factor(ordinal[0], mp.mcmc_oprobit("o ~ x", frame.assign(o=frame["o"].clip(0, 1)), **QUICK))
    assert "arbitrary constant" in mp.model_table(ordinal[0], mp.mcmc_mnl("o ~ x", frame, **QUICK)).to_text()
    assert "arbitrary constant" not in mp.model_table(*ordinal).to_text()
