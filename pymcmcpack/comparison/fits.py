"""The fits of a comparison."""

from collections.abc import Mapping
from typing import Any

from pymcmcpack.results import Fit
from pymcmcpack.results.parameters import is_fit
from pymcmcpack.results.reading import require_fit


def named_fits(given: tuple[Any, ...]) -> dict[str, Fit]:
    """From a function's positional arguments: a dict of fits by name, a list of fits, or the fits themselves."""
    fits = given[0] if len(given) == 1 and not is_fit(given[0]) else given
    if not isinstance(fits, Mapping | list | tuple) or not fits:
        raise TypeError("Give the fits as a dict by name, as in {'null': first, 'slopes': second}.")
    pairs = fits.items() if isinstance(fits, Mapping) else ((f"model{n}", fit) for n, fit in enumerate(fits, 1))
    named = {str(name): fit for name, fit in pairs}
    if len(named) < len(fits):
        raise ValueError("Two of the fits have the same name; give each its own.")
    for fit in named.values():
        require_fit(fit)
    return named
