"""The workloads, as data: for each, a data set, a target and every sampler's spelling of the model."""

from . import changepoint, complex_multilevel, measurement, multilevel, regression, user_densities
from .workload import OURS, Workload

__all__ = ["OURS", "WORKLOADS", "Workload"]

WORKLOADS = [
    *regression.WORKLOADS,
    *multilevel.WORKLOADS,
    *complex_multilevel.WORKLOADS,
    *measurement.WORKLOADS,
    *changepoint.WORKLOADS,
    *user_densities.WORKLOADS,
]
