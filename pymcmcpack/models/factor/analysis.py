"""Factor analysis of any mixture of items, from MCMCpack's arguments to its names for the draws."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pymcmcpack.arrays import Floats
from pymcmcpack.checks import one_of
from pymcmcpack.exceptions import warn
from pymcmcpack.layout import Block, Variable
from pymcmcpack.models.call import Call
from pymcmcpack.models.factor.base import Measurement, factor_count
from pymcmcpack.models.factor.items import Items
from pymcmcpack.models.factor.priors import PROBIT_PRECISION, describe, item_priors, require_proper, uniqueness_priors
from pymcmcpack.results import Contents
from pymcmcpack.results.factors import factor_labels, group_suffix
from pymcmcpack.samplers.driver import Draws
from pymcmcpack.samplers.factor.coordinates import Parts
from pymcmcpack.samplers.factor.model import Entries, FactorModel, Grouping
from pymcmcpack.samplers.factor.orientation import orient
from pymcmcpack.samplers.factor.search import rough_levels


@dataclass(frozen=True)
class Loadings:
    """The arguments about one level's loadings, whose names start with `prefix`."""

    factors: Any
    constraints: Any
    l0: Any
    L0: Any
    prefix: str = ""

    def prior(self, items: Items, seen: Any, first: int) -> Entries:
        """`first` is 1 where a column of intercepts leads. `seen` tells which rows or groups answer which items."""
        factors = factor_count(f"{self.prefix}factors", self.factors, items, len(seen))
        default = PROBIT_PRECISION * np.outer(items.categories > 0, np.arange(first + factors) >= first)
        names = f"{self.prefix}lambda_constraints", f"{self.prefix}l0", f"{self.prefix}L0"
        prior = item_priors(items, first + factors, names, self.constraints, self.l0, self.L0, default)
        require_proper(items, names[2], prior[:, first:], seen, "groups" if self.prefix else "rows")
        return prior


class FactorAnalysis(Measurement):
    def __init__(
        self,
        call: Call,
        items: Items,
        lower: Loadings,
        store_scores: bool,
        *,
        upper: Loadings | None = None,
        intercepts: bool = True,
        a0: Any = None,
        b0: Any = None,
        std_mean: bool = True,
        std_var: bool = True,
    ) -> None:
        """With `intercepts`, they are the first column of Lambda."""
        for name, flag in (("store_scores", store_scores), ("std_mean", std_mean), ("std_var", std_var)):
            one_of(name, flag, (True, False))
        self.first, continuous, seen = int(intercepts), items.categories == 0, ~np.isnan(items.y)
        self.prior = lower.prior(items, seen, self.first)
        means = self.prior[:, 0] if intercepts else Entries.normal(continuous.shape, precision=0)
        loadings, grouping = self.prior[:, self.first :], None
        if upper and items.codes is not None:
            by_group = np.stack([np.bincount(items.codes, answers) > 0 for answers in seen.T], axis=1)
            grouping = Grouping(items.codes, upper.prior(items, by_group, 0))
        elif std_mean:
            means.fixed[continuous & means.free & (means.sign == 0)] = 0
        scale = np.where(continuous & std_var, np.nanstd(items.y, axis=0, ddof=1), 1)
        y, scores = items.y / scale, Entries.normal((len(seen), loadings.mean.shape[1]))
        variances = uniqueness_priors(items, y, a0, b0)
        model = FactorModel(
            y, items.categories, means, loadings, scores, variances, grouping, flat_thresholds=lower.L0 is None
        )
        centre = np.where(continuous & std_mean, _means(model), 0)
        model.y = y - centre
        super().__init__(items, model, "effects" if store_scores else None, call.earlier is not None)
        self.centre, self.scale = centre * scale, scale
        self._name_blocks()
        self._identify("", loadings, self.blocks["Lambda"], 0)
        if grouping:
            self._identify("group_", grouping.loadings, self.blocks["group_loadings"], 1)

    def _name_blocks(self) -> None:
        items, factors = self.items, factor_labels(self.model.factors)
        by_item, columns = (
            {"item": items.names},
            {"term": ["Intercept", *factors]} if self.first else {"factor": factors},
        )
        continuous = {"continuous_item": np.array(items.names)[self.model.continuous]} if self.first else by_item
        self.blocks = {
            "Lambda": Block("Lambda", by_item | columns),
            "Psi": Block("Psi", continuous),
            "scores": Block("phi", {"row": items.rows, "factor": factors}),
        }
        if self.model.grouping:
            name = group_suffix(items.group)
            levels = {f"{name}_level": np.array(items.group_levels)}
            upper = {f"{name}_factor": factor_labels(self.model.grouping.loadings.mean.shape[1])}
            self.blocks |= {
                "mu": Block("mu", by_item),
                "group_loadings": Block(f"Lambda_{name}", by_item | upper),
                "group_psi": Block(f"Psi_{name}", by_item),
                "group_scores": Block(f"phi_{name}", levels | upper),
                "group_residuals": Block(f"u_{name}", levels | by_item),
            }

    def _identify(self, prefix: str, loadings: Entries, block: Block, level: int) -> None:
        self.note(f"{prefix}lambda_constraints", orient(self.levels[level], loadings), block, self.first)
        count, free = len(self.items.names), int(loadings.free.sum())
        if free > count * (count - 1) // 2 and not self.quiet:
            warn(
                f"{count} items have {count * (count - 1) // 2} correlations, too few to determine {free} loadings of "
                f"`{block.name}`, so these lean on their prior. Add items, lower `{prefix}factors` or fix loadings."
            )

    def labelled(self, parts: Parts, draws: Draws) -> Contents:
        model, blocks, loadings = self.model, self.blocks, parts.loadings.swapaxes(2, 3)
        if self.first:
            loadings = np.concatenate([parts.intercepts[..., None], loadings], axis=3)
        posterior, priors = [Variable(blocks["Lambda"], loadings)], {"Lambda": describe(self.prior)}
        if model.gap_starts[-1]:
            posterior.append(self._cutpoints(parts.log_gaps))
            priors["gamma"] = model.gaps.describe()
        if model.variances:
            posterior.append(Variable(blocks["Psi"], np.exp(parts.log_psi[..., model.continuous])))
            priors["Psi"] = _describe_variances(model)
        if model.grouping:
            upper = {"group_loadings": parts.group_loadings.swapaxes(2, 3), "group_psi": np.exp(parts.group_log_psi)}
            posterior += [Variable(blocks[key], values) for key, values in (upper | {"mu": parts.intercepts}).items()]
            priors[blocks["group_loadings"].name] = describe(model.grouping.loadings)
            priors |= {blocks["group_psi"].name: priors["Psi"], "mu": describe(model.intercepts)}
        effects = [Variable(block, draws[key]) for key, block in blocks.items() if key in draws.traces]
        moments = [(blocks[key], *pair) for key, pair in draws.moments.items()]
        return Contents(posterior, {"priors": priors}, effects, moments)

    def _cutpoints(self, log_gaps: Floats) -> Variable:
        """In MCMCpack's order: every item's second cutpoint, then every item's third."""
        items, starts = self.items, self.model.gap_starts
        order = sorted((gap, item) for item, count in enumerate(np.diff(starts)) for gap in range(count))
        labels = [f"{items.names[item]}: {'|'.join(items.levels[item][gap + 1 : gap + 3])}" for gap, item in order]
        heights = np.concatenate([gaps.cumsum(axis=2) for gaps in np.split(np.exp(log_gaps), starts[1:-1], 2)], axis=2)
        return Variable(Block("gamma", {"cutpoint": labels}), heights[..., [starts[item] + gap for gap, item in order]])


def _means(model: FactorModel) -> Floats:
    """With missing cells, the mean of the observed ones is biased unless they went missing completely at random."""
    if np.isnan(model.y[:, model.continuous]).any():
        return rough_levels(replace(model, grouping=None), steps=100)[0].means
    return np.nanmean(model.y, axis=0)


def _describe_variances(model: FactorModel) -> dict[str, Any]:
    shapes, scales = np.array([(prior.shape, prior.scale) for prior in model.variances]).T
    if np.allclose(shapes, shapes[0], atol=0) and np.allclose(scales, scales[0], atol=0):
        return model.variances[0].describe()
    return model.variances[0].describe() | {"shape": shapes.tolist(), "scale": scales.tolist()}
