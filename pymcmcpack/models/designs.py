"""What all models with a formula do with their design."""

from typing import Any

import numpy as np
import xarray as xr
from scipy import linalg

from pymcmcpack.checks import listing
from pymcmcpack.exceptions import DataWarning, FormulaError, warn
from pymcmcpack.families import Family, Predictor
from pymcmcpack.formula import Design, Response
from pymcmcpack.priors import NormalPrior, normal_prior
from pymcmcpack.results.building import row_dataset, savable_labels
from pymcmcpack.samplers.likelihood import Likelihood

_CHANCE_RUN = 10  # as many rows may well have one value by chance


def response_of(design: Design) -> Response:
    if design.response is None:
        raise FormulaError(f"{design.formula!r} has no response. Put one before the `~`, as in 'y ~ x'.")
    return design.response


def likelihood_of(design: Design, family: Family) -> Likelihood:
    predictor = family.predictor(design)
    if design.choice_values and not family.takes_choice_values:
        raise FormulaError("choicevar() has a meaning only for a multinomial response; see mcmc_mnl.")
    response = response_of(design)
    y = family.encode(response)
    if len(design.index) > _CHANCE_RUN and (response.values == response.values[0]).all():
        warn(f"The response `{response.name}` is the same in every row. Check that it is the right one.", DataWarning)
    return Likelihood.of(family, y, predictor, design.weights, design.index)


def prior_of_all(beta_prior: NormalPrior, predictor: Predictor) -> NormalPrior:
    """The prior on `beta`, made flat in the predictor's other coefficients."""
    others = predictor.size - len(beta_prior.labels)
    if others == 0:
        return beta_prior
    mean, root = np.pad(beta_prior.mean, (0, others)), np.pad(beta_prior.root, ((0, 0), (0, others)))
    return NormalPrior(predictor.labels, mean, root, linalg.block_diag(beta_prior.flat, np.eye(others)))


def coefficient_priors(beta_prior: NormalPrior, predictor: Predictor) -> dict[str, Any]:
    """By variable, as a fit records them."""
    return {b.name: beta_prior if b.name.startswith("beta") else normal_prior(0, 0, [b.name]) for b in predictor.blocks}


def require_single_level(design: Design) -> None:
    if design.groups:
        names = listing(term.name for term in design.groups)
        raise FormulaError(f"The formula has a group term ({names}), which needs mcmc_multilevel.")
    if design.error_variances:
        raise FormulaError("The formula has a term with measurement error, me(), which needs mcmc_multilevel.")
    if not design.X.columns and not design.choice_values:
        raise FormulaError(f"{design.formula!r} has no coefficients to estimate. Add an intercept or a predictor.")


def design_attrs(design: Design, family: Family, priors: dict[str, Any]) -> dict[str, Any]:
    """`priors` maps each variable of the posterior to its prior."""
    return {
        "formula": design.formula,
        "response": response_of(design).name,
        "observations": len(design.index) if design.weights is None else int(design.weights.sum()),
        "family": family.describe(),
        "priors": {name: prior.describe() for name, prior in priors.items()},
        "recipe": design.recipe,
        **family.facts(),
    }


def design_datasets(design: Design, family: Family) -> dict[str, xr.Dataset]:
    """`observed_data` holds the response as `y`, coded as the family simulates it."""
    y = family.recorded(family.encode(response_of(design)))
    observed = row_dataset({"y": y} if y.ndim == 1 else {}, design.index)
    if y.ndim == 2:
        observed = observed.assign(y=(("row", "response"), y.T)).assign_coords(response=savable_labels(family.outcomes))
    return {"observed_data": observed, "constant_data": row_dataset(design.stored, design.index)}
