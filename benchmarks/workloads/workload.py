"""What a workload is, and how a model is spelt for each sampler."""

import json
from dataclasses import dataclass
from typing import Any

from ..data import Data

OURS = "pymcmcpack"

Models = dict[str, list[Any]]  # By sampler. Where there are several, the fastest counts.


@dataclass(frozen=True)
class Workload:
    id: str
    data: Data
    models: Models
    target: int = 10  # Times the best peer.
    seconds: float = 3  # How long a peer in R runs, and for how long the others start repeats.


class R(str):
    """R code, as opposed to a string."""


def ours(function: str, formula: str | None, **arguments: Any) -> Models:
    return {OURS: [{"function": function, "formula": formula, "arguments": arguments}]}


def nutpie(**options: Any) -> Models:
    """Options for `bambi.Model`, or for the function of `workers.pymc_models` that `pymc` names."""
    return {"nutpie": [options]}


def mcmcglmm(formula: str, arguments: str) -> Models:
    return {"MCMCglmm": [f"glmm({formula}, {arguments})"]}


def mcmcpack_call(function: str, formula: str | None, **arguments: Any) -> str:
    """The R call that takes our arguments under MCMCpack's names."""
    named = [f"{name.replace('_', '.')}={to_r(value)}" for name, value in arguments.items()]
    data = [formula, "data=d"] if formula else ["as.matrix(d)"]
    call = f"{function}({', '.join([*data, *named])}, burnin=burnin, mcmc=mcmc)"
    return f"with_rho({call})" if "negbin" in function else call


def mcmcpack(function: str, formula: str | None, **arguments: Any) -> Models:
    return {"MCMCpack": [mcmcpack_call(function, formula, **arguments)]}


def to_r(value: Any) -> str:
    if isinstance(value, R):
        return value
    if isinstance(value, dict):  # Constraints: R repeats a name to give it several.
        pairs = [(name, one) for name, given in value.items() for one in each_constraint(given)]
        return f"list({', '.join(f'{name}={to_r(one)}' for name, one in pairs)})"
    if isinstance(value, list):
        return f"list({', '.join(map(to_r, value))})"
    return json.dumps(value)


def each_constraint(given: Any) -> list[Any]:
    return given if isinstance(given[0], list) else [given]
