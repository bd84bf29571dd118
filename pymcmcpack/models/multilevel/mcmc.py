"""MLwiN's multilevel models."""

from typing import Any, Unpack

from pymcmcpack.checks import number
from pymcmcpack.families import Family, MultivariateNormal, family_for
from pymcmcpack.formula import Design
from pymcmcpack.models.call import Call, Model, model_function
from pymcmcpack.models.designs import response_of
from pymcmcpack.models.multilevel.level_one import require_estimable_variances
from pymcmcpack.models.multilevel.measurement import with_measurement_error
from pymcmcpack.models.multilevel.model import ExtraPriors, Multilevel
from pymcmcpack.models.multilevel.multivariate import with_covariance_prior
from pymcmcpack.models.multilevel.neighbours import adjacency, neighbour_lists, with_unobserved_areas
from pymcmcpack.models.multilevel.variance_priors import checked_keys
from pymcmcpack.models.regress import LinearRegression
from pymcmcpack.models.single_level import Regression
from pymcmcpack.priors import UNIT_FREE, BetaPrime, normal_prior, residual_variance_prior
from pymcmcpack.results import Fit
from pymcmcpack.samplers.run import RunOptions

MLWIN_BURNIN, MLWIN_MCMC = 500, 5000


@model_function(MLWIN_BURNIN, MLWIN_MCMC)
def mcmc_multilevel(
    call: Call,
    formula: str,
    data: Any = None,
    *,
    family: str = "normal",
    link: str | None = None,
    b0: Any = 0,
    B0: Any = 0,
    priors: dict[str, Any] | None = None,
    c0: float | None = None,
    d0: Any = None,
    e: float | None = None,
    f: float | None = None,
    g: float | None = None,
    variance: str | None = None,
    neighbours: dict[str, Any] | None = None,
    baseline: Any = None,
    freq_weights: Any = None,
    beta_start: Any = None,
    **run: Unpack[RunOptions],
) -> Fit:
    """A multilevel model, as MLwiN fits by MCMC.

    The linear predictor is ``eta = x'beta + offset + z'u`` with a ``z'u`` for each group term, whose effects are
    ``u ~ N(0, Omega)`` in each group. The priors are ``beta ~ N(b0, inverse(B0))`` and, by default, MLwiN's in the
    data's units: ``InverseGamma(0.001, 0.001 * s2)`` for a variance, where s2 is the level-1 variance or 1 on a link
    scale, and ``InverseWishart(p, p * Omega_igls)`` for a p x p matrix.

    A normal response is sampled from cross-products, with the effects integrated out of the variances' step. Other
    models are sampled by Metropolis steps shaped by a normal approximation.

    Parameters
    ----------
    formula : str
        With lme4's group terms, nested or crossed: `(1 + x | g)`, `(1 + x || g)`, `(1 | a/b)`; also
        `(1 | mm(id1, id2, weights=[w1, w2]))`, `(1 | car(area))` and `me(x, variance=0.2)`. Without any, the model is
        the single-level one.
    data : DataFrame or mapping, optional
        A pandas or Polars frame. A name that is no column is sought among the caller's variables.
    family : {"normal", "binomial", "poisson", "negbin", "ordinal", "multinomial"}
        With "normal", `cbind(y1, y2)` is a multivariate response, whose missing values `impute` gives.
    link : {"logit", "probit"}, optional
        For "binomial" and "ordinal"; "logit" by default.
    {coefficient_prior}
    priors : dict, optional
        By group: an `InverseGamma`, `InverseWishart`, `HalfT` or `UniformVariance`.
    c0, d0 : float, optional
        The residual variance is ``InverseGamma(c0 / 2, d0 / 2)``; by default it has the prior of the other variances.
        For a multivariate response the matrix is ``InverseWishart(c0, d0)``.
    e, f, g : float, optional
        For "negbin", ``alpha / (alpha + g) ~ Beta(e, f)``; by default 2, 2 and 10.
    variance : str, optional
        For "normal", a formula such as "~ sex" for the log of the level-1 variance, with a flat prior.
    neighbours : dict, optional
        For each `car(area)`, under "area": a mapping from each id to its neighbours' ids, or an adjacency matrix.
    baseline : optional
        For "multinomial", the reference category; by default the first.
    {freq_weights}
    beta_start : float, sequence or dict, optional
        Where all chains start. By default they are dispersed.
    {run}

    Returns
    -------
    InferenceData or DataTree
        The posterior holds `beta`, the family's own parameters and each `Omega_<group>`. The group `effects` holds
        each `u_<group>`.

    Examples
    --------
    >>> import pymcmcpack as mp
    >>> fit = mp.mcmc_multilevel("normexam ~ standLRT + (1 + standLRT | school)", mp.load_dataset("exam"), seed=1)
    >>> fit.posterior["Omega_school"].mean(["chain", "draw"]).values.round(1)
    array([[0.1, 0. ],
           [0. , 0. ]])
    """
    design, chosen = design_and_family(call, formula, data, family, link, variance, baseline, freq_weights)
    if variance is not None:
        require_estimable_variances(design)
    lists = neighbour_lists(design, neighbours)
    if lists:
        call.arguments["neighbours"] = lists
    matrices = {f"car_{name}": adjacency(areas) for name, areas in lists.items()}
    design = with_unobserved_areas(design, lists)
    if isinstance(chosen, MultivariateNormal):
        chosen, c0, d0 = with_covariance_prior(design, chosen, b0, B0, matrices, c0, d0), None, None
    extra_priors = extra_priors_of(chosen, {"c0": c0, "d0": d0, "e": e, "f": f, "g": g})
    model: Model
    if design.groups or design.error_variances:
        prior = normal_prior(b0, B0, chosen.predictor(design).beta_labels)
        build = with_measurement_error if design.error_variances else Multilevel
        model = build(design, chosen, prior, extra_priors, priors, matrices, beta_start)
    elif chosen.least_squares:
        checked_keys(priors, design)
        model = LinearRegression(design, b0, B0, {"c0": UNIT_FREE if c0 is None else c0, "d0": d0}, beta_start)
    else:
        checked_keys(priors, design)
        model = Regression(design, chosen, b0=b0, B0=B0, extra_priors=extra_priors(1.0), beta_start=beta_start)
    return call.fit(model, **run)


def design_and_family(
    call: Call,
    formula: str,
    data: Any,
    name: str,
    link: str | None,
    variance: str | None,
    baseline: Any,
    freq_weights: Any,
) -> tuple[Design, Family]:
    design = call.design(
        formula, data, freq_weights=freq_weights, variance=variance, keep_missing_response=name == "normal"
    )
    return design, family_for(name, link, response_of(design), variance is not None, baseline)


def extra_priors_of(family: Family, arguments: dict[str, float | None]) -> ExtraPriors:
    """By the names of the family's extras. `arguments` are those of `mcmc_multilevel`, None where not given."""
    names = [block.name for block in family.extra_blocks]
    given = {key: number(key, value, above=0) for key, value in arguments.items() if value is not None}
    for key in given:
        if (owner := "sigma2" if key in ("c0", "d0") else "alpha") not in names:
            raise ValueError(f"`{key}` sets the prior on {owner}, which this model doesn't have. Leave it out.")

    def priors(typical: float) -> Any:
        if names == ["sigma2"] and family.extras == 1:
            return [residual_variance_prior(2 * typical, given.get("c0", 2 * UNIT_FREE), given.get("d0"))]
        if names == ["alpha"]:
            return [BetaPrime(given.get("e", 2.0), given.get("f", 2.0), given.get("g", 10.0))]
        return family.extra_priors

    return priors
