"""The calibration command runs, and its test tells right from wrong."""

import numpy as np

from benchmarks.calibration.__main__ import CASES, main
from benchmarks.calibration.ranks import uniform_ranks, uniformity


def test_the_command_prints_a_row_for_each_model(capsys):
    assert main(["regress", "change-rate", "--replicates", "5"]) == 0
    assert capsys.readouterr().out.count("| 5 | 0 |") == 2


def test_every_model_can_be_simulated():
    rng = np.random.default_rng(0)
    assert all(any(case.draw(rng) for _ in range(50)) for case in CASES)


def test_ranks_show_a_wrong_centre_spread_or_correlation():
    rng = np.random.default_rng(0)

    def least_p(distort):
        tables = rng.standard_normal((200, 100, 2))
        tables[:, 1:] = distort(tables[:, 1:])
        return uniformity(np.array([uniform_ranks(rng, table, joint=True) for table in tables])).min()

    assert least_p(lambda draws: draws) > 0.01
    for wrong in (lambda x: x + 0.4, lambda x: 0.7 * x, lambda x: x @ [[1, 0.8], [0, 0.6]]):
        assert least_p(wrong) < 1e-4
