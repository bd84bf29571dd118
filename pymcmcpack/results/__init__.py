"""Builds and reads a fit. This is the only package that knows ArviZ's two generations."""

from pymcmcpack.results.building import Contents, build_fit
from pymcmcpack.results.generations import Fit, assemble, group, groups
from pymcmcpack.results.reading import record, stored_design, stored_states

__all__ = [
    "Contents",
    "Fit",
    "assemble",
    "build_fit",
    "group",
    "groups",
    "record",
    "stored_design",
    "stored_states",
]
