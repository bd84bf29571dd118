"""MCMCpack's hierarchical models, in its own terms, on the multilevel engine."""

from dataclasses import asdict, replace
from typing import Any, Unpack

import numpy as np
import pandas as pd

from pymcmcpack.checks import number, one_of
from pymcmcpack.exceptions import FormulaError
from pymcmcpack.families import Family, Logit, Normal, Poisson
from pymcmcpack.families.overdispersed import OverdispersedLogit, OverdispersedPoisson
from pymcmcpack.formula import Design, GroupTerm, Matrix
from pymcmcpack.layout import Block
from pymcmcpack.models.call import Call, model_function
from pymcmcpack.models.designs import response_of
from pymcmcpack.models.multilevel.mcmc import MLWIN_BURNIN, MLWIN_MCMC, extra_priors_of
from pymcmcpack.models.multilevel.model import Multilevel
from pymcmcpack.priors import UNIT_FREE, InverseGamma, InverseWishart, NormalPrior, normal_prior
from pymcmcpack.priors.normal import by_label, square_matrix
from pymcmcpack.results import Contents, Fit
from pymcmcpack.samplers.driver import Draws
from pymcmcpack.samplers.run import RunOptions

_CERTAIN = 1e8  # a prior shape that holds a variance to four figures


@model_function(MLWIN_BURNIN, MLWIN_MCMC)
def mcmc_hregress(
    call: Call,
    fixed: str,
    data: Any = None,
    *,
    group: str,
    random: str = "~ 1",
    mubeta: Any = 0,
    Vbeta: Any = None,
    r: float | None = None,
    R: Any = None,
    nu: float | None = None,
    delta: float | None = None,
    freq_weights: Any = None,
    beta_start: Any = None,
    **run: Unpack[RunOptions],
) -> Fit:
    """A linear mixed model, as MCMCpack documents MCMChregress.

    The model is ``y ~ N(x'beta + w'b, sigma2)`` with ``b ~ N(0, Omega)`` in each group. The priors are
    ``beta ~ N(mubeta, Vbeta)``, ``Omega ~ InverseWishart(r, r * R)`` and ``sigma2 ~ InverseGamma(nu, delta)``. It is
    sampled as by `mcmc_multilevel`, whose defaults stand for any prior left out.

    Parameters
    ----------
    {hierarchical}
    nu, delta : float, optional
        The shape and scale of the prior on sigma2.
    {freq_weights}
    {run}

    Returns
    -------
    InferenceData or DataTree
        The posterior holds `beta`, `sigma2` and `Omega_<group>`; `effects` holds b as `u_<group>`.

    Examples
    --------
    >>> import pymcmcpack as mp
    >>> fit = mp.mcmc_hregress("normexam ~ standLRT", mp.load_dataset("exam"), group="school", seed=1)
    >>> round(fit.posterior["sigma2"].mean().item(), 2)
    0.57
    """
    design = call.design(_formula(fixed, random, group), data, freq_weights=freq_weights)
    family = Normal.for_response(response_of(design))
    halves = {"c0": ("nu", nu), "d0": ("delta", delta)}
    variance = {key: 2 * number(name, value, above=0) for key, (name, value) in halves.items() if value is not None}
    priors = (
        _coefficient_prior(design, mubeta, Vbeta),
        extra_priors_of(family, {**variance}),
        _group_prior(design, r, R),
    )
    return call.fit(Multilevel(design, family, *priors, beta_start=beta_start), **run)


@model_function(MLWIN_BURNIN, MLWIN_MCMC)
def mcmc_hlogit(
    call: Call,
    fixed: str,
    data: Any = None,
    *,
    group: str,
    random: str = "~ 1",
    mubeta: Any = 0,
    Vbeta: Any = None,
    r: float | None = None,
    R: Any = None,
    nu: float | None = None,
    delta: float | None = None,
    FixOD: bool = False,
    sigma2_start: float | None = None,
    beta_start: Any = None,
    **run: Unpack[RunOptions],
) -> Fit:
    """A logistic mixed model, as MCMCpack documents MCMChlogit.

    The model is ``y ~ Bernoulli(logistic(x'beta + w'b + e))`` with ``b ~ N(0, Omega)`` in each group and
    ``e ~ N(0, sigma2)`` in each row, under the priors of `mcmc_hregress`. It is sampled as by `mcmc_multilevel`.

    Binary data say almost nothing about sigma2, so e is left out unless `nu` and `delta`, or `FixOD`, are given.

    Parameters
    ----------
    {hierarchical}
    nu, delta : float, optional
        The shape and scale of the inverse gamma prior on sigma2. With them `Vbeta` must be given.
    {fixed_overdispersion}
    {run}

    Returns
    -------
    InferenceData or DataTree
        The posterior holds `beta`, any `sigma2` and `Omega_<group>`; `effects` holds `u_<group>` and `overdispersion`.

    Examples
    --------
    >>> import pymcmcpack as mp
    >>> fit = mp.mcmc_hlogit("use ~ urban", mp.load_dataset("contraception"), group="district", mcmc=1000, seed=1)
    >>> round(fit.posterior["Omega_district"].mean().item(), 1)
    0.2
    """
    design = call.design(_formula(fixed, random, group), data)
    family = Logit.for_response(response_of(design))
    priors = _coefficient_prior(design, mubeta, Vbeta), _group_prior(design, r, R)
    if (nu is None) != (delta is None):
        raise ValueError("Give both `nu` and `delta`, the prior on sigma2, or neither for a model without it.")
    if nu is not None and not priors[0].is_proper:
        raise ValueError("With `nu` and `delta`, only the prior sets the scale of beta. Give a finite `Vbeta` too.")
    if (held := _held(FixOD, sigma2_start)) is None and nu is None:
        return call.fit(Multilevel(design, family, priors[0], lambda _: (), priors[1], beta_start=beta_start), **run)
    whole = OverdispersedLogit(**asdict(family))
    return call.fit(_WithRowErrors(design, family, whole, *priors, nu, delta, held, beta_start), **run)


@model_function(MLWIN_BURNIN, MLWIN_MCMC)
def mcmc_hpoisson(
    call: Call,
    fixed: str,
    data: Any = None,
    *,
    group: str,
    random: str = "~ 1",
    mubeta: Any = 0,
    Vbeta: Any = None,
    r: float | None = None,
    R: Any = None,
    nu: float = UNIT_FREE,
    delta: float = UNIT_FREE,
    FixOD: bool = False,
    sigma2_start: float | None = None,
    beta_start: Any = None,
    **run: Unpack[RunOptions],
) -> Fit:
    """A Poisson mixed model with overdispersion, as MCMCpack documents MCMChpoisson.

    The model is ``y ~ Poisson(exp(x'beta + offset + w'b + e))`` with ``b ~ N(0, Omega)`` in each group and
    ``e ~ N(0, sigma2)`` in each row, under the priors of `mcmc_hregress`. It is sampled as by `mcmc_multilevel`, which
    also fits the usual model without e.

    Parameters
    ----------
    {hierarchical}
    nu, delta : float
        The shape and scale of the inverse gamma prior on sigma2.
    {fixed_overdispersion}
    {run}

    Returns
    -------
    InferenceData or DataTree
        The posterior holds `beta`, `sigma2` and `Omega_<group>`; `effects` holds `u_<group>` and `overdispersion`.

    Examples
    --------
    >>> import pymcmcpack as mp
    >>> mmmec = mp.load_dataset("mmmec")
    >>> fit = mp.mcmc_hpoisson("deaths ~ uvb + offset(log(expected))", mmmec, group="region", mcmc=1000, seed=1)
    >>> round(fit.posterior["Omega_region"].mean().item(), 1)
    0.2
    """
    design = call.design(_formula(fixed, random, group), data)
    priors = _coefficient_prior(design, mubeta, Vbeta), _group_prior(design, r, R)
    held = _held(FixOD, sigma2_start)
    return call.fit(
        _WithRowErrors(design, Poisson(), OverdispersedPoisson(), *priors, nu, delta, held, beta_start), **run
    )


def _formula(fixed: str, random: str, group: str) -> str:
    if not isinstance(group, str) or "`" in group:
        raise TypeError(f"`group` must be the name of a column, not {group!r}.")
    if not isinstance(random, str) or not random.strip().startswith("~"):
        raise FormulaError(f"`random` must be a one-sided formula, such as '~ 1' or '~ age', not {random!r}.")
    return f"{fixed} + ({random.strip()[1:].strip()} | {group if group.isidentifier() else f'`{group}`'})"


def _coefficient_prior(design: Design, mubeta: Any, Vbeta: Any) -> NormalPrior:
    labels = design.X.columns
    precision: Any = 0.0
    if Vbeta is not None and not (isinstance(Vbeta, float) and Vbeta == np.inf):
        variance = square_matrix("Vbeta", Vbeta, labels)
        if not np.allclose(variance, variance.T, atol=0) or np.linalg.eigvalsh(variance).min() <= 0:
            raise ValueError("`Vbeta` is a prior variance: give a positive one for every coefficient, or leave it out.")
        precision = np.linalg.inv(variance)
    return normal_prior(by_label("mubeta", mubeta, labels), precision, labels, ("mubeta", "1 / Vbeta"))


def _group_prior(design: Design, r: float | None, R: Any) -> dict[str, Any]:
    if len(design.groups) > 1:
        raise FormulaError("`fixed` has a group term of its own. For several groupings, use mcmc_multilevel.")
    if (r is None) != (R is None):
        raise ValueError("Give both `r` and `R`, the prior on the group covariance, or neither for the default.")
    if r is None:
        return {}
    (term,) = design.groups
    df = number("r", r, above=len(term.Z.columns) - 1)
    return {term.name: InverseWishart(df, df * square_matrix("R", R, term.Z.columns))}


def _held(FixOD: Any, sigma2_start: float | None) -> float | None:
    if one_of("FixOD", FixOD, (False, True, 0, 1)) != (sigma2_start is not None):
        raise ValueError("`FixOD=True` holds sigma2 at `sigma2_start`. Give both, or neither.")
    return number("sigma2_start", sigma2_start, above=0) if FixOD else None


class _WithRowErrors(Multilevel):
    """The rows' errors are sampled as one more group term, and reported as MCMCpack names them."""

    def __init__(
        self,
        design: Design,
        family: Family,
        whole_family: Family,
        prior: NormalPrior,
        group_prior: dict[str, Any],
        nu: Any,
        delta: Any,
        held: float | None,
        beta_start: Any,
    ) -> None:
        rows, self.whole_family, self.held = len(design.index), whole_family, held
        ones = Matrix(np.ones((rows, 1)), ("Intercept",), {"Intercept": slice(0, 1)})
        term = GroupTerm("each row", "exchangeable", ones, (0,), pd.RangeIndex(rows), np.arange(rows)[:, None])
        if held is None:
            self.error_prior = InverseGamma(number("nu", nu, above=0), number("delta", delta, above=0))
        else:
            self.error_prior = InverseGamma(_CERTAIN, _CERTAIN * held)
        with_rows, priors = replace(design, groups=(*design.groups, term)), group_prior | {term.name: self.error_prior}
        super().__init__(with_rows, family, prior, lambda _: (), priors, beta_start=beta_start)

    def _blocks(self, group: GroupTerm) -> tuple[Block, Block]:
        if group is self.design.groups[-1]:
            return Block("sigma2"), Block(self.whole_family.row_effects, {"row": self.design.index})
        return super()._blocks(group)

    def contents(self, kernel: Any, draws: Draws, rng: np.random.Generator) -> Contents:
        contents = super().contents(kernel, draws, rng)
        contents.posterior.insert(1, contents.posterior.pop())
        if self.held is not None:
            contents.posterior[1].draws[:] = self.held
        contents.attrs["groups"].pop()
        contents.attrs["family"] = self.whole_family.describe()
        contents.attrs["priors"]["sigma2"] = self.error_prior.describe()
        return contents
