"""The family that a user's `family=` and `link=` name."""

from typing import Any

from pymcmcpack.checks import one_of
from pymcmcpack.families.base import Family
from pymcmcpack.families.binomial import Logit, Probit
from pymcmcpack.families.multinomial import Multinomial
from pymcmcpack.families.multivariate import MultivariateNormal
from pymcmcpack.families.negative_binomial import NegativeBinomial
from pymcmcpack.families.normal import Normal
from pymcmcpack.families.ordinal import OrdinalLogit, OrdinalProbit
from pymcmcpack.families.poisson import Poisson
from pymcmcpack.families.varying_normal import VaryingNormal
from pymcmcpack.formula.design import Response

_BY_LINK: dict[str, dict[str, type[Family]]] = {  # the first link is the default
    "normal": {"identity": Normal},
    "binomial": {"logit": Logit, "probit": Probit},
    "poisson": {"log": Poisson},
    "negbin": {"log": NegativeBinomial},
    "ordinal": {"logit": OrdinalLogit, "probit": OrdinalProbit},
    "multinomial": {"logit": Multinomial},
}


def family_for(name: str, link: str | None, response: Response, varying_variance: bool, baseline: Any) -> Family:
    links = _BY_LINK[one_of("family", name, _BY_LINK)]
    family = links[next(iter(links)) if link is None else one_of("link", link, links)]
    if baseline is not None and family is not Multinomial:
        raise ValueError("`baseline` is for family='multinomial'. Leave it out.")
    if varying_variance and (family is not Normal or len(response.columns) > 1):
        raise ValueError("`variance` is for family='normal' with one response. Leave it out.")
    if varying_variance:
        family = VaryingNormal
    elif family is Normal and len(response.columns) > 1:
        family = MultivariateNormal
    return family.for_response(response, **({} if baseline is None else {"baseline": baseline}))
