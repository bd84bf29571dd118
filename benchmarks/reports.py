"""Times what follows a fit: `python -m benchmarks.reports [--copies 10] [--loo] [pattern]`.

The fit is the default random-slopes model of Exam. With `--copies`, each school appears that many times over. Functions
for other kinds of fit get simulated data of 500 rows for each copy.
"""

import argparse
import io
import time
from collections.abc import Callable
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib import pyplot

import pymcmcpack as mp

from . import simulate


def exam_fit(copies: int) -> Any:
    exam = mp.load_dataset("exam")
    data = pd.concat([exam.assign(school=exam["school"].astype(str) + f".{copy}") for copy in range(copies)])
    return mp.mcmc_multilevel("normexam ~ standLRT + (1 + standLRT | school)", data.reset_index(), seed=1)


def drawn(figure: Any) -> None:
    figure.savefig(io.BytesIO(), format="png")
    pyplot.close(figure)


def calls(fit: Any, loo: bool) -> dict[str, Callable[[], Any]]:
    plain = [mp.summary, mp.dic, mp.compare, mp.model_table, mp.equations, mp.raftery_lewis, mp.brooks_draper]
    plain += [mp.geweke, mp.heidelberger_welch, mp.pacf, mp.vpc, mp.variance_function, mp.group_effects, mp.predict]
    plots = [mp.plot_prior_posterior, mp.plot_caterpillar, mp.plot_group_lines, mp.plot_variance_function]
    return {
        **{function.__name__: lambda function=function: function(fit) for function in plain},
        "predict, responses": lambda: mp.predict(fit, kind="response"),
        "predict, draws=1000": lambda: mp.predict(fit, draws=1000),
        "first_differences": lambda: mp.first_differences(fit, {"standLRT": 0}, {"standLRT": 1}),
        "first_differences, average": lambda: mp.first_differences(fit, {"standLRT": 0}, {"standLRT": 1}, average=True),
        "add_log_likelihood": lambda: mp.add_log_likelihood(fit.sel()),
        "add_posterior_predictive": lambda: mp.add_posterior_predictive(fit.sel()),
        "plot_sixway": lambda: drawn(mp.plot_sixway(fit, "standLRT")),
        **{plot.__name__: lambda plot=plot: drawn(plot(fit)) for plot in plots},
        **({"compare, loo=True": lambda: mp.compare(fit, loo=True)} if loo else {}),
    }


def other_calls(rows: int) -> dict[str, Callable[[], Any]]:
    rng = np.random.default_rng(0)
    data, series = simulate.bivariate(rng, rows, rows // 20), simulate.series(rng, "normal", rows, 2)
    rivals = [mp.mcmc_regress(f"y ~ {x}", data, B0=1, marginal_likelihood="Chib95", seed=1) for x in ("1", "x1")]
    gappy = mp.mcmc_multilevel("cbind(y, z) ~ x1 + (1 | g)", data, seed=1)
    factors = mp.mcmc_factanal("~ .", simulate.items(rng, rows, 1, ["normal"] * 6), store_scores=True, seed=1)
    breaks = mp.mcmc_regress_change("y ~ x1", series, m=2, B0=0.1, seed=1)
    return {
        "model_matrix": lambda: mp.model_matrix("y ~ x1 + g", data),
        "bayes_factor": lambda: mp.bayes_factor(*rivals),
        "post_prob_mod": lambda: mp.post_prob_mod(*rivals),
        "extend, a regression": lambda: mp.extend(rivals[1]),
        "impute": lambda: mp.impute(gappy),
        "add_imputations": lambda: mp.add_imputations(gappy.sel()),
        "plot_loadings": lambda: drawn(mp.plot_loadings(factors)),
        "plot_scores": lambda: drawn(mp.plot_scores(factors)),
        "plot_changepoints": lambda: drawn(mp.plot_changepoints(breaks)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="")
    parser.add_argument("--copies", type=int, default=1)
    parser.add_argument("--loo", action="store_true")
    parser.add_argument("--repeats", type=int, default=3, help="the quickest counts; a slow call isn't repeated")
    options = parser.parse_args()
    matplotlib.use("Agg")
    print(f"{'':28}{'seconds':>8}{'CPU':>8}")
    for name, call in (calls(exam_fit(options.copies), options.loo) | other_calls(500 * options.copies)).items():
        times: list[tuple[float, float]] = []
        while options.pattern in name and len(times) < options.repeats and sum(wall for wall, _ in times) < 5:
            wall, cpu = time.perf_counter(), time.process_time()
            call()
            times.append((time.perf_counter() - wall, time.process_time() - cpu))
        if times:
            print("{:28}{:8.2f}{:8.2f}".format(name, *min(times)), flush=True)


if __name__ == "__main__":
    main()
