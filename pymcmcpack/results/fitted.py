"""A regression fit as the model that it came from, for all that is computed after sampling."""

from functools import cached_property

from pymcmcpack.arrays import Floats
from pymcmcpack.families import restore_family
from pymcmcpack.formula import Design
from pymcmcpack.layout import pack
from pymcmcpack.results.generations import Fit, group
from pymcmcpack.results.reading import record, stored_design


class FittedRegression:
    def __init__(self, fit: Fit) -> None:
        if (description := record(fit, "family")) is None:
            raise ValueError(f"This needs a regression model, which {fit.attrs['model']} is not.")
        self.fit, self.family, self.posterior = fit, restore_family(description), group(fit, "posterior")

    @cached_property
    def design(self) -> Design:
        return stored_design(self.fit)

    @cached_property
    def y(self) -> Floats:
        assert self.design.response is not None
        return self.family.encode(self.design.response)

    def at_posterior_mean(self) -> tuple[Floats, Floats]:
        """eta (channels, rows, 1) and phi (extras, 1) at the means of the parameters as they are reported."""
        predictor = self.family.predictor(self.design)
        eta = predictor(pack(predictor.blocks, self.posterior).mean(axis=(0, 1))[None])
        extras = pack(self.family.extra_blocks, self.posterior).mean(axis=(0, 1))
        return eta, self.family.unconstrained(extras)[:, None]

    def deviance_at_posterior_mean(self) -> float:
        by_row = self.family.log_density(self.y, *self.at_posterior_mean())[:, 0] + self.family.constant(self.y)
        return -2 * float(by_row.sum() if self.design.weights is None else by_row @ self.design.weights)
