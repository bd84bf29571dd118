"""The joint-distribution test of a kernel (Geweke 2004; Gandy and Scott 2020).

Parameters come from the prior and data from them, so the parameters are an exact draw from their posterior. A right
kernel leaves that joint distribution as it was, so no statistic of parameters and data may drift on average.
"""

import numpy as np

Z_LIMIT = 4.2  # about one false alarm in 40,000 statistics


def drift(trial, replicates, seed):
    """The z-score of each statistic's change. `trial(rng)` gives the statistics before and after a few steps."""
    rng = np.random.default_rng(seed)
    before, after = np.moveaxis(np.array([trial(rng) for _ in range(replicates)], dtype=float), 1, 0)
    moved = (before != after).mean(axis=0)
    assert (moved > 0.3).all(), f"the kernel hardly moved: {moved}"
    # Ranks tame heavy tails; their distance from the middle shows a wrong spread.
    ranks = np.concatenate([before, after]).argsort(axis=0).argsort(axis=0) / (2 * replicates) - 0.5
    scores = np.hstack([ranks, ranks**2])
    change = scores[replicates:] - scores[:replicates]
    return change.mean(axis=0) / change.std(axis=0, ddof=1) * np.sqrt(replicates)


def assert_invariant(trial, replicates=400, seed=0):
    z = drift(trial, replicates, seed)
    assert abs(z).max() < Z_LIMIT, f"statistics drifted, with z-scores {z.round(1)}"
