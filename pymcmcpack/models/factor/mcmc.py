"""Factor analysis of continuous, ordinal and mixed items."""

from typing import Any, Unpack

from pymcmcpack.models.call import Call, model_function
from pymcmcpack.models.factor.analysis import FactorAnalysis, Loadings
from pymcmcpack.models.factor.items import read_items
from pymcmcpack.priors import UNIT_FREE
from pymcmcpack.results import Fit
from pymcmcpack.samplers.run import RunOptions


@model_function()
def mcmc_factanal(
    call: Call,
    formula: Any = None,
    data: Any = None,
    *,
    factors: int = 1,
    lambda_constraints: Any = None,
    l0: Any = 0,
    L0: Any = None,
    a0: Any = UNIT_FREE,
    b0: Any = None,
    std_var: bool = True,
    store_scores: bool = False,
    group: str | None = None,
    group_factors: int | None = None,
    group_lambda_constraints: Any = None,
    group_l0: Any = None,
    group_L0: Any = None,
    **run: Unpack[RunOptions],
) -> Fit:
    """Normal factor analysis, as MCMCpack's MCMCfactanal, and with `group` MLwiN's two-level form.

    The centred items of a row are ``Lambda phi + e``, with scores ``phi ~ N(0, I)`` and ``e ~ N(0, diag(Psi))``. With
    `group` they are ``mu + Lambda_g phi_g + u_g + Lambda phi + e``, where a group's rows share the scores
    ``phi_g ~ N(0, I)`` and the residuals ``u_g ~ N(0, diag(Psi_g))``.

    Parameters
    ----------
    {factor_model}
    {uniqueness}
    group : str, optional
        The column that names each row's group.
    group_factors : int, optional
        The number of factors between groups; by default 1.
    group_lambda_constraints, group_l0, group_L0
        As those without the prefix, for the loadings between groups.
    {run}

    Returns
    -------
    InferenceData or DataTree
        The posterior holds `Lambda` and `Psi`; with `group` also `Lambda_<group>`, `Psi_<group>` and `mu`.

    Examples
    --------
    >>> import pymcmcpack as mp
    >>> fit = mp.mcmc_factanal(mp.load_dataset("swiss"), lambda_constraints={"Examination": [1, "+"]}, seed=1)
    >>> round(fit.posterior["Lambda"].sel(item="Fertility").mean().item(), 1)
    -0.7
    """
    between = group_factors, group_lambda_constraints, group_l0, group_L0
    if group is None and any(value is not None for value in between):
        raise ValueError(
            "`group_factors` and the other group arguments need `group`, the column that names the groups."
        )
    items = read_items(call, formula, data, "continuous", group=group)
    lower = Loadings(factors, lambda_constraints, l0, L0)
    upper = None if group is None else Loadings(1 if group_factors is None else group_factors, *between[1:], "group_")
    options: dict[str, Any] = {"a0": a0, "b0": b0, "std_mean": std_var or group is None, "std_var": std_var}
    return call.fit(FactorAnalysis(call, items, lower, store_scores, upper=upper, intercepts=False, **options), **run)


@model_function()
def mcmc_ordfactanal(
    call: Call,
    formula: Any = None,
    data: Any = None,
    *,
    factors: int = 1,
    lambda_constraints: Any = None,
    l0: Any = 0,
    L0: Any = None,
    store_scores: bool = False,
    drop_constantvars: bool = True,
    **run: Unpack[RunOptions],
) -> Fit:
    """Factor analysis of ordinal items, as MCMCpack's MCMCordfactanal.

    Each item is an ordered probit on ``Lambda (1, phi)``, with scores ``phi ~ N(0, I)``. Its first cutpoint is 0 and
    the others have a flat prior. Column 1 of Lambda is the intercept, so the first factor is column 2 in constraints.
    An item may be numbers, booleans or a categorical, whose order is kept.

    Parameters
    ----------
    {factor_model}
    drop_constantvars : bool
        Leave out items that never vary, with a warning. Otherwise they are an error.
    {run}

    Returns
    -------
    InferenceData or DataTree
        The posterior holds `Lambda` and the free cutpoints `gamma`.

    Examples
    --------
    >>> import pymcmcpack as mp
    >>> fit = mp.mcmc_ordfactanal("~ courts + prsexp2 + I(gdpw2 > 9)", mp.load_dataset("perisk"), mcmc=2000, seed=1)
    >>> fit.posterior["gamma"].cutpoint.values.tolist()[:2]
    ['prsexp2: 1|2', 'prsexp2: 2|3']
    """
    items = read_items(call, formula, data, "ordinal", drop=drop_constantvars)
    return call.fit(FactorAnalysis(call, items, Loadings(factors, lambda_constraints, l0, L0), store_scores), **run)


@model_function()
def mcmc_mixfactanal(
    call: Call,
    formula: Any = None,
    data: Any = None,
    *,
    factors: int = 1,
    lambda_constraints: Any = None,
    l0: Any = 0,
    L0: Any = None,
    a0: Any = UNIT_FREE,
    b0: Any = None,
    std_mean: bool = True,
    std_var: bool = True,
    store_scores: bool = False,
    **run: Unpack[RunOptions],
) -> Fit:
    """Factor analysis of continuous and ordinal items together, as MCMCpack's MCMCmixfactanal (Quinn 2004).

    Categoricals and booleans are ordinal, as in `mcmc_ordfactanal`. Numeric columns are normal, with mean
    ``Lambda (1, phi)`` and variance Psi. Column 1 of Lambda is the intercept.

    Parameters
    ----------
    {factor_model}
    {uniqueness}
    std_mean : bool
        Centre the continuous items, and fix their intercepts at 0.
    {run}

    Returns
    -------
    InferenceData or DataTree
        The posterior holds `Lambda`, the free cutpoints `gamma`, and `Psi` for the continuous items.

    Examples
    --------
    >>> import pymcmcpack as mp
    >>> fit = mp.mcmc_mixfactanal(mp.load_dataset("perisk"), lambda_constraints={"courts": [2, "+"]}, mcmc=2000, seed=1)
    >>> fit.posterior["Lambda"].sel(term="factor1").mean(["chain", "draw"]).idxmin().item()
    'barb2'
    """
    items, loadings = read_items(call, formula, data, "mixed"), Loadings(factors, lambda_constraints, l0, L0)
    model = FactorAnalysis(call, items, loadings, store_scores, a0=a0, b0=b0, std_mean=std_mean, std_var=std_var)
    return call.fit(model, **run)
