"""Probit item response models, which are factor models of binary items with the intercept written as -alpha."""

from typing import Any, Unpack

import numpy as np

from pymcmcpack.checks import listing, number, one_of
from pymcmcpack.exceptions import ImproperPosteriorError
from pymcmcpack.layout import Block, Variable
from pymcmcpack.models.call import Call, model_function
from pymcmcpack.models.factor.base import Measurement, factor_count
from pymcmcpack.models.factor.items import Items, read_items
from pymcmcpack.models.factor.priors import (
    PROBIT_PRECISION,
    constrain,
    describe,
    item_priors,
    named_rows,
    require_proper,
)
from pymcmcpack.priors import normal_prior
from pymcmcpack.results import Contents, Fit
from pymcmcpack.samplers.driver import Draws
from pymcmcpack.samplers.factor.coordinates import Parts
from pymcmcpack.samplers.factor.model import Entries, FactorModel
from pymcmcpack.samplers.factor.orientation import orient
from pymcmcpack.samplers.run import RunOptions


@model_function()
def mcmc_irt1d(
    call: Call,
    data: Any,
    *,
    theta_constraints: Any = None,
    t0: float = 0,
    T0: float = 1,
    ab0: Any = 0,
    AB0: Any = PROBIT_PRECISION,
    store_item: bool = True,
    store_ability: bool = True,
    drop_constant_items: bool = True,
    **run: Unpack[RunOptions],
) -> Fit:
    """The one-dimensional item response model, as MCMCpack's MCMCirt1d.

    A subject answers 1 with probability ``Phi(-alpha + beta theta)``, where theta is the subject's ability or ideal
    point, and alpha and beta belong to the item.

    Parameters
    ----------
    {item_response}
    theta_constraints : dict, optional
        "+", "-" or a number, by the subject's label in the index: ``{"Scalia": "+"}``. Without any, the direction is
        chosen by one constraint that `fit.attrs["identification"]` states.
    t0, T0 : float
        The prior mean and precision of each theta.
    ab0, AB0 : float, pair or 2 x 2 matrix
        The prior mean and precision of each item's (alpha, beta).
    {run}

    Returns
    -------
    InferenceData or DataTree
        The posterior holds `theta`, `alpha` and `beta`.

    Examples
    --------
    >>> import pymcmcpack as mp
    >>> fit = mp.mcmc_irt1d(mp.load_dataset("supreme_court"), theta_constraints={"Scalia": "+"}, mcmc=2000, seed=1)
    >>> fit.posterior["theta"].mean(["chain", "draw"]).idxmax().item()
    'Scalia'
    """
    items = read_items(call, None, data, "binary", drop=drop_constant_items)
    pair = normal_prior(ab0, AB0, ["alpha", "beta"], ("ab0", "AB0"))
    if not pair.is_proper and pair.precision[0, 1]:
        raise ImproperPosteriorError("`AB0` is singular, which gives no posterior. Make it positive definite.")
    prior = Entries.normal((len(items.names), 2), pair.mean, pair.precision.diagonal())
    factor_count("dimensions", 1, items, len(items.rows))
    abilities = Entries.normal((len(items.rows), 1), number("t0", t0), number("T0", T0, above=0))
    labels = [str(label) for label in items.rows]
    for row, value in named_rows("theta_constraints", theta_constraints, labels):
        constrain(f"theta_constraints[{labels[row]!r}]", abilities, (row, 0), value)
    model = ItemResponse(call, items, prior, abilities, (store_item, store_ability), coupling=pair.precision[0, 1])
    return call.fit(model, **run)


@model_function()
def mcmc_irtkd(
    call: Call,
    data: Any,
    *,
    dimensions: int = 1,
    item_constraints: Any = None,
    b0: Any = 0,
    B0: Any = PROBIT_PRECISION,
    store_item: bool = True,
    store_ability: bool = True,
    drop_constant_items: bool = True,
    **run: Unpack[RunOptions],
) -> Fit:
    """The item response model in several dimensions, as MCMCpack's MCMCirtKd.

    A subject answers 1 with probability ``Phi(-alpha + beta' theta)``, with ``theta ~ N(0, I)``. An item's parameters
    are counted from 1: alpha, and then each dimension's beta.

    Parameters
    ----------
    {item_response}
    dimensions : int
        The length of theta.
    item_constraints : dict, optional
        By item, a pair or a list of pairs: ``{"case2": [[2, "+"], [3, 0]]}`` makes its first beta positive and fixes
        its second at 0. Without any, sign and rotation are chosen as `fit.attrs["identification"]` states.
    b0, B0 : float, sequence, matrix or dict
        The prior mean and precision of each item parameter: one for all, one for each of alpha and the betas, an
        (items, 1 + dimensions) matrix, or a dict like the constraints.
    {run}

    Returns
    -------
    InferenceData or DataTree
        The posterior holds `theta`, `alpha` and `beta`.

    Examples
    --------
    >>> import pymcmcpack as mp
    >>> fit = mp.mcmc_irtkd(mp.load_dataset("supreme_court"), dimensions=2, mcmc=2000, seed=1)
    >>> fit.posterior["theta"].dims
    ('chain', 'draw', 'subject', 'dimension')
    """
    items = read_items(call, None, data, "binary", drop=drop_constant_items)
    count, names = factor_count("dimensions", dimensions, items, len(items.rows)), ("item_constraints", "b0", "B0")
    prior = item_priors(items, 1 + count, names, item_constraints, b0, B0, PROBIT_PRECISION)
    abilities = Entries.normal((len(items.rows), count))
    return call.fit(ItemResponse(call, items, prior, abilities, (store_item, store_ability), coupling=None), **run)


class ItemResponse(Measurement):
    def __init__(
        self, call: Call, items: Items, prior: Entries, abilities: Entries, store: tuple[bool, bool], coupling: Any
    ) -> None:
        """`prior` is that of (alpha, beta). `coupling`, their joint precision, is None in the K-dimensional model."""
        self.store_item = one_of("store_item", store[0], (True, False))
        if not (one_of("store_ability", store[1], (True, False)) or self.store_item):
            raise ValueError("With `store_item=False` and `store_ability=False` the fit would hold nothing.")
        alpha, beta, precision_name = prior[:, 0], prior[:, 1:], "B0" if coupling is None else "AB0"
        require_proper(items, precision_name, beta, ~np.isnan(items.y))
        if (endless := (alpha.precision == 0) & alpha.free & (np.nanstd(items.y, axis=0) == 0)).any():
            raise ImproperPosteriorError(
                f"Everyone gives the same answer to {listing(np.array(items.names)[endless], 6)}, so alpha needs a "
                f"proper prior. Make `{precision_name}` positive, or leave `drop_constant_items=True`."
            )
        self.priors = {"theta": describe(abilities), "alpha": describe(alpha), "beta": describe(beta)}
        if coupling:
            joint = {"means": prior.mean[0].tolist(), "precisions": prior.precision[0].tolist()}
            self.priors["alpha"] = self.priors["beta"] = {"distribution": "normal", **joint, "cross": float(coupling)}
        intercepts = Entries(-alpha.mean, alpha.precision, -alpha.fixed, -alpha.sign, alpha.power)
        model = FactorModel(items.y, items.categories, intercepts, beta, abilities, coupling=-(coupling or 0.0))
        super().__init__(items, model, "posterior" if store[1] else None, call.earlier is not None)
        across = {"dimension": np.arange(1, model.factors + 1)} if coupling is None else {}
        self.theta = Block("theta", {"subject": items.rows} | across)
        self.alpha = Block("alpha", {"item": items.names})
        # An axis of its own: ArviZ 1.3's summary mislabels the second of two matrices that share only their last.
        self.beta = Block("beta", {"item": items.names} | {f"item_{axis}": labels for axis, labels in across.items()})
        # The side with more answers to each unit is the better determined, and so the firmer anchor.
        by_subject = len(items.names) > len(items.rows) and beta.free.all() and not abilities.mean.any()
        anchors = orient(self.levels[0], beta, abilities, by_subject)
        self.note("item_constraints", anchors, self.theta if by_subject else self.beta)

    def labelled(self, parts: Parts, draws: Draws) -> Contents:
        posterior: list[Variable] = [self.theta.holding(draws["scores"])] if self.scores else []
        if self.store_item:
            posterior += [self.alpha.holding(0.0 - parts.intercepts), self.beta.holding(parts.loadings.swapaxes(2, 3))]
        return Contents(posterior, {"priors": self.priors})
