import multiprocessing
import os
import signal
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info

import pymcmcpack as mp
from pymcmcpack.samplers import storage
from pymcmcpack.samplers.driver import sample
from pymcmcpack.samplers.kernel import Kernel, Trace
from pymcmcpack.samplers.run import Run


class Counter(Kernel):
    """Writes the number of each iteration, in chunks of 7, and calls `watch` before each chunk."""

    name, cost = "counter", 4e7 / 7.5

    def __init__(self, watch=lambda: None):
        self.traces, self.watch = {"count": Trace(), "many": Trace((3,), bulky=True)}, watch

    def start(self, rng):
        return {"count": 0}

    def advance(self, rng, state, out, iterations):
        self.watch()
        out["count"][:iterations] = state["count"] + np.arange(1, iterations + 1)
        out["many"][:iterations] = 1e9 + out["count"][:iterations, None] ** 2
        state["count"] += iterations


def draws(dobson, **options):
    return mp.mcmc_poisson("counts ~ outcome", dobson, **{"mcmc": 2000, "seed": 1} | options).posterior["beta"].values


def blas_threads():
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}


def test_burn_in_and_thinning_keep_the_right_iterations():
    found = sample(Counter(), Run(10, 1000, thin=3, chains=2))
    np.testing.assert_array_equal(found["count"], [np.arange(13, 1010, 3)] * 2)
    assert found.states == [{"count": 1009}] * 2


def test_thinned_effects_keep_exact_moments(monkeypatch):
    run = Run(10, 1000, thin=3, chains=2)
    whole = sample(Counter(), run)["many"]
    monkeypatch.setattr(storage, "BULKY_BYTES", whole.nbytes // 5 + 1)
    found = sample(Counter(), run)
    np.testing.assert_array_equal(found["many"], whole[:, 4::5])
    np.testing.assert_allclose(found.moments["many"], [whole.mean(axis=1), whole.std(axis=1)], rtol=1e-12)


def test_a_run_too_large_for_memory_is_refused(dobson):
    with pytest.raises(ValueError, match=r"GiB.*Raise `thin`"):
        draws(dobson, mcmc=10**12)


def test_a_fresh_seed_is_recorded(dobson):
    first, second = (mp.mcmc_poisson("counts ~ outcome", dobson, mcmc=2000) for _ in "12")
    assert first.attrs["seed"] != second.attrs["seed"]
    np.testing.assert_array_equal(draws(dobson, seed=int(first.attrs["seed"])), first.posterior["beta"])
    np.testing.assert_array_equal(draws(dobson, seed=first.attrs["seed"]), first.posterior["beta"])
    assert len(np.unique(first.posterior["beta"].values[:, -1, 0])) == 4


def test_cores_and_executors_give_the_same_draws(dobson):
    expected = draws(dobson, cores=1)
    np.testing.assert_array_equal(draws(dobson, cores=3), expected)
    for pool in (ThreadPoolExecutor(2), ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))):
        with pool:
            np.testing.assert_array_equal(draws(dobson, executor=pool), expected)


def test_a_cluster_gives_the_same_draws_though_a_worker_dies(dobson, tmp_path):
    distributed = pytest.importorskip("distributed")
    home, grave = os.getpid(), tmp_path / "killed"

    def density(theta):
        if os.getpid() != home and theta[0] > 3 and not grave.exists():
            grave.touch()
            os._exit(1)
        return -0.5 * theta[0] ** 2

    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path, "silence_logs": 60}
    with (
        distributed.LocalCluster(n_workers=1, threads_per_worker=2, **options) as cluster,
        cluster.get_client() as client,
    ):
        executor = client.get_executor()
        np.testing.assert_array_equal(draws(dobson, executor=executor), draws(dobson))
        there, here = (mp.mcmc_metrop(density, [0], mcmc=1000, seed=1, executor=each) for each in (executor, None))
    assert grave.exists()
    np.testing.assert_array_equal(there.posterior["theta"], here.posterior["theta"])


def test_fits_on_several_threads_leave_each_other_and_blas_alone(dobson):
    with ThreadPoolExecutor(4) as pool:
        before = blas_threads()
        found = list(pool.map(lambda seed: draws(dobson, seed=seed), range(8)))
        assert blas_threads() == before
    np.testing.assert_array_equal(found, [draws(dobson, seed=seed) for seed in range(8)])


def test_blas_has_one_thread_during_a_run_and_is_restored_after_a_failure():
    def fail():
        raise ArithmeticError(f"saw {blas_threads()}")

    before = blas_threads()
    with pytest.raises(ArithmeticError, match=r"saw \{1\}"):
        sample(Counter(fail), Run(0, 10, cores=2))
    assert blas_threads() == before


@pytest.mark.parametrize("cores", [1, 2])
def test_ctrl_c_ends_every_chain(cores):
    chunks, pause = [], threading.Event()

    def interrupt():
        chunks.append(None)
        if len(chunks) == 20:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        pause.wait(0.001)

    threads = threading.active_count()
    with pytest.raises(KeyboardInterrupt):
        sample(Counter(interrupt), Run(0, 70_000, cores=cores))
    assert len(chunks) < 5000  # of 40,000
    assert threading.active_count() <= threads


def test_progress_shows_only_when_asked_or_watched(dobson, capsys):
    draws(dobson)
    assert "Sampling" not in capsys.readouterr().err
    draws(dobson, verbose=True)
    assert "Sampling: 100%" in capsys.readouterr().err
