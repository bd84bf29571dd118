"""A factor or item response fit as intercepts, loadings and scores, whatever its model calls them."""

import re
from typing import Any

import numpy as np
import xarray as xr

from pymcmcpack.arrays import Floats
from pymcmcpack.patterns import patterns_of
from pymcmcpack.results.generations import Fit, group
from pymcmcpack.results.reading import record


def factor_labels(count: int) -> list[str]:
    return [f"factor{factor + 1}" for factor in range(count)]


def group_suffix(name: Any) -> str:
    """The name becomes part of a netCDF variable's."""
    return re.sub(r"[/\x00-\x1f]", "_", name).strip()


class FittedFactors:
    """Draws are labelled arrays that start with (chain, draw), and loadings and scores end with the factor."""

    def __init__(self, fit: Fit) -> None:
        if (items := record(fit, "items")) is None:
            raise ValueError(f"This needs a factor or item response model, which {fit.attrs['model']} is not.")
        self.fit, self.posterior, self.levels = fit, group(fit, "posterior"), items["levels"]
        self.y, self.constants = group(fit, "observed_data")["y"], group(fit, "constant_data")
        self.group, self.suffix = items["group"], items["group"] and f"_{group_suffix(items['group'])}"
        self.continuous = np.array([not levels for levels in self.levels])
        self.is_item_response = "theta" in record(fit, "priors")

    def _stored(self, name: str, option: str) -> xr.DataArray:
        for home in ("posterior", "effects"):
            if home in self.fit and name in self.fit[home]:
                return group(self.fit, home)[name]
        raise ValueError(f"This needs the draws of `{name}`, which the fit doesn't hold. Fit it with `{option}=True`.")

    def _level(self, name: str | None) -> str:
        if name is not None and name != self.group:
            known = f"Its group is {self.group!r}." if self.group else "It has one level."
            raise ValueError(f"The fit has no group {name!r}. {known}")
        return "" if name is None else self.suffix

    def loadings(self, group: str | None = None) -> xr.DataArray:
        level = self._level(group)
        found = self._stored("beta" if self.is_item_response else f"Lambda{level}", "store_item")
        return found.isel(term=slice(1, None)) if "term" in found.dims else _with_factor_axis(found)

    def scores(self, group: str | None = None) -> xr.DataArray:
        level = self._level(group)
        name, option = ("theta", "store_ability") if self.is_item_response else (f"phi{level}", "store_scores")
        return _with_factor_axis(self._stored(name, option))

    def intercepts(self) -> xr.DataArray:
        if self.is_item_response:
            return -self._stored("alpha", "store_item")
        first = self.posterior["Lambda"][..., 0]
        return first if "term" in first.coords else self.posterior["mu"] if self.group else xr.zeros_like(first)

    def cutpoints(self) -> list[Floats]:
        """Each item's (chain, draw, cutpoint), from the one fixed at 0. A continuous item has only that."""
        gaps = np.array([max(len(levels) - 2, 0) for levels in self.levels])
        owner = np.nonzero(np.arange(gaps.max())[:, None] < gaps)[1]
        zero = np.zeros((self.posterior.sizes["chain"], self.posterior.sizes["draw"], 1))
        gamma = self.posterior["gamma"].values if gaps.any() else zero[..., :0]
        return [np.concatenate([zero, gamma[..., owner == item]], 2) if n else zero for item, n in enumerate(gaps)]

    def covariance(self, group: str | None = None) -> Floats:
        """The posterior mean of Lambda Lambda' + Psi, over the continuous items."""
        loadings = self.loadings(group).values[:, :, self.continuous]
        common = np.tensordot(loadings, loadings, ((0, 1, 3), (0, 1, 3))) / (loadings.shape[0] * loadings.shape[1])
        return common + np.diag(self.posterior[f"Psi{self._level(group)}"].values.mean(axis=(0, 1)))

    def deviance_at_posterior_mean(self) -> float:
        """At the means of the covariances and linear predictors, which no rotation changes."""
        ordinal = 0.0 if self.continuous.all() else self._ordinal_deviance()
        return ordinal + (self._continuous_deviance() if self.continuous.any() else 0.0)

    def _ordinal_deviance(self) -> float:
        from pymcmcpack.families.ordinal import OrdinalProbit

        scores, total = self.scores(), 0.0
        scores = scores.isel(draw=slice(None, None, max(1, scores.sizes["draw"] // 2500)))
        loadings, intercepts = (part.sel(draw=scores["draw"]).values for part in (self.loadings(), self.intercepts()))
        common = np.tensordot(scores.values, loadings, ((0, 1, 3), (0, 1, 3))) / (scores.shape[0] * scores.shape[1])
        eta = common + intercepts.mean(axis=(0, 1))
        for item, cutpoints in enumerate(self.cutpoints()):
            if not self.continuous[item]:
                y, log_gaps = self.y.values[:, item], np.log(np.diff(cutpoints.mean(axis=(0, 1))))
                family, seen = OrdinalProbit(tuple(self.levels[item])), ~np.isnan(y)
                total += family.log_density(y[None, seen], eta[None, seen, item, None], log_gaps[:, None]).sum()
        return -2 * float(total)

    def _continuous_deviance(self) -> float:
        centre, scale = (self.constants[name].values[self.continuous] for name in ("centre", "scale"))
        means = self.intercepts().values.mean(axis=(0, 1))[self.continuous]
        residuals, within = (self.y.values[:, self.continuous] - centre) / scale - means, self.covariance()
        seen, residuals = ~np.isnan(residuals), np.nan_to_num(residuals)
        codes = self.constants["group"].values if self.group else np.zeros(len(seen), int)
        pull, information = np.zeros((codes.max() + 1, len(within))), np.zeros((codes.max() + 1, *within.shape))
        total = seen.sum(axis=0) @ np.log(2 * np.pi * scale**2)
        patterns, kind = patterns_of(seen)
        for pattern, rows in zip(patterns, np.split(kind.argsort(), np.bincount(kind).cumsum()[:-1]), strict=True):
            precision, block = np.zeros_like(within), np.ix_(pattern, pattern)
            precision[block] = np.linalg.inv(within[block])
            weighted = residuals[rows] @ precision
            total += len(rows) * np.linalg.slogdet(within[block])[1] + (weighted * residuals[rows]).sum()
            np.add.at(pull, codes[rows], weighted)
            information += np.bincount(codes[rows], minlength=len(pull))[:, None, None] * precision
        if self.group:
            between = self.covariance(self.group)
            widening = np.eye(len(within)) + between @ information
            effects = np.linalg.solve(widening, (pull @ between)[..., None])[..., 0]
            total += np.linalg.slogdet(widening)[1].sum() - (effects * pull).sum()
        return float(total)


def _with_factor_axis(values: xr.DataArray) -> xr.DataArray:
    return values if values.ndim == 4 else values.expand_dims({"dimension": [1]}, axis=3)
