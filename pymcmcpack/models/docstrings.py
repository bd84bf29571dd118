"""Descriptions of the arguments that models share. A docstring asks for one with a line such as `{run}`."""

import inspect
import re

_SHARED = {
    "formula": """
        formula : str
            In patsy's spelling or R's; it may hold `offset()`.
        data : DataFrame or mapping, optional
            A pandas or Polars frame. A name that is no column is sought among the caller's variables.
    """,
    "coefficient_prior": """
        b0 : float, sequence or dict
            The coefficients' prior mean: one for all, one for each in R's column order, or some by label.
        B0 : float, sequence, dict or matrix
            Their prior precision (inverse variance), whole or as its diagonal. 0 is a flat prior.
    """,
    "variance_prior": """
        c0, d0 : float
            sigma2's prior is as if from `c0` earlier observations with sum of squares `d0`. By default `d0` is 0.001
            times the residual variance, so that the units of the response don't matter.
    """,
    "breaks": """
        m : int
            The number of breaks, from 0 to 40. Rows must be in time order, and each regime has at least one.
        a, b : float, optional
            The chance that a regime goes on to the next row is Beta(a, b). By default `b` is 0.1 and `a` is `b` times
            the average length of a regime.
        marginal_likelihood : {"none", "Chib95"}
            "Chib95" records `log_marginal_likelihood`, by which to choose `m`, in the fit's attrs.
    """,
    "regime_prior": """
        b0, B0 : float, sequence, dict or matrix, optional
            Each regime's coefficients have this prior mean and precision, which must be proper. By default the prior
            is wide, centred on the mean response and scaled to the data. Where `B0` is given, `b0` defaults to 0.
    """,
    "hierarchical": """
        fixed : str
            The formula of the fixed part; it may hold `offset()`.
        data : DataFrame or mapping, optional
            A pandas or Polars frame. A name that is no column is sought among the caller's variables.
        group : str
            The name of the grouping column.
        random : str
            A one-sided formula for the columns w whose coefficients vary by group.
        mubeta, Vbeta : float, sequence, dict or matrix
            The coefficients' prior mean and variance (not precision). Without `Vbeta` the prior is flat.
        r, R : float and matrix, optional
            The degrees of freedom of the prior on Omega, and a guess at Omega.
        beta_start : float, sequence or dict, optional
            Where all chains start. By default they are dispersed.
    """,
    "fixed_overdispersion": """
        FixOD : bool
            Hold sigma2 at `sigma2_start`.
        sigma2_start : float, optional
            The value at which to hold it.
    """,
    "freq_weights": """
        freq_weights : str or array, optional
            How many times each row occurred: a column's name, or the counts.
    """,
    "engine": """
        beta_start : float, sequence or dict, optional
            Where all chains start. By default they are dispersed about the posterior mode.
        tune : float or sequence, optional
            Asks for MCMCpack's random-walk Metropolis, with steps of this many posterior sds.
        sampler : {"auto", "independence", "hmc", "random_walk"}
            The kernel. `fit.attrs["sampler"]` says which ran.
    """,
    "marginal_likelihood": """
        marginal_likelihood : {"none", "Laplace", "Chib95", "importance"}
            Puts the log of p(y) and its Monte Carlo error in the attrs, for `bayes_factor`. It needs a proper `B0`.
    """,
    "factor_model": """
        formula : str or DataFrame, optional
            The items, as in "~ a + b + log(c)"; by default every column. The data may stand here instead.
        data : DataFrame, mapping or matrix, optional
            A row for each subject. Missing cells are allowed.
        factors : int
            How many factors.
        lambda_constraints : dict, optional
            By item, a pair or a list of pairs: ``{"a": [[1, "+"], [2, 0]]}`` makes column 1 of a's row of Lambda
            positive and fixes column 2 at 0. Any sign or rotation left open is settled as
            `fit.attrs["identification"]` states.
        l0, L0 : float, matrix or dict
            The prior mean and precision of each entry of Lambda: one for all, a matrix of its shape, or a dict like
            the constraints. By default the precision is 0.25 for an ordinal item's loadings, and otherwise 0 (flat).
        store_scores : bool
            Keep draws of the scores, as `phi` in the group `effects`.
    """,
    "uniqueness": """
        a0, b0 : float, sequence or dict
            Each Psi has the prior InverseGamma(a0 / 2, b0 / 2). By default `b0` is 0.001 times the item's variance.
        std_var : bool
            Divide each continuous item by its standard deviation.
    """,
    "item_response": """
        data : DataFrame, mapping or matrix
            A row for each subject, labelled by the index, and a column for each item. Cells are 0, 1 or missing.
        store_item, store_ability : bool
            Keep the draws of alpha and beta, and of theta.
        drop_constant_items : bool
            Leave out items that everyone answers alike, with a warning.
    """,
    "run": """
        burnin, mcmc : int
            Iterations of each chain to discard, and to run after that.
        thin : int
            Keep one iteration in so many.
        chains : int
            Independent chains.
        seed : int, optional
            Gives the same draws whatever `cores` or `executor`. By default a fresh one is drawn and recorded.
        verbose : bool, optional
            Show a progress bar. By default one appears in a terminal or notebook after a second.
        cores : int, optional
            Threads for the chains; by default, all the cores.
        executor : concurrent.futures.Executor, optional
            Runs the chains instead, on a process pool or a cluster.
    """,
}


def with_shared_arguments(docstring: str | None) -> str:
    text = inspect.cleandoc(docstring or "")
    return re.sub(r"^\{(\w+)\}$", lambda found: inspect.cleandoc(_SHARED[found[1]]).rstrip(), text, flags=re.MULTILINE)
