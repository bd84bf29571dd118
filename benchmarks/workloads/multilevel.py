"""Nested and crossed multilevel models, against nutpie and, for normal responses, MCMCglmm."""

from ..data import from_r, packaged
from .workload import Models, Workload, mcmcglmm, nutpie, ours

BAMBI_FAMILIES = {"normal": "gaussian", "binomial": "bernoulli", "poisson": "poisson"}


def multilevel(formula: str, family: str = "normal", noncentred: tuple[bool, ...] = (True,)) -> Models:
    """`noncentred` lists the forms of the group effects that nutpie tries; large groups can favour False."""
    forms = [{"formula": formula, "family": BAMBI_FAMILIES[family], "noncentered": n} for n in noncentred]
    return ours("mcmc_multilevel", formula, family=family) | {"nutpie": forms}


EXAM_SLOPES = "normexam ~ standLRT + (1 + standLRT | school)"
CONTRACEPTION = packaged("contraception").with_factors("district")

WORKLOADS = [
    Workload(
        "ml-exam-slopes",
        packaged("exam").with_factors("school"),
        multilevel(EXAM_SLOPES, noncentred=(True, False))
        | mcmcglmm("normexam ~ standLRT", "~us(1 + standLRT):school, G=list(vague(2, c(0.09, 0.015)))"),
        100,
    ),
    Workload(
        "ml-scotssec",
        packaged("scotssec").with_factors("primary", "second"),
        multilevel("attain ~ verbal + (1 | primary) + (1 | second)")
        | mcmcglmm("attain ~ verbal", "~primary + second, G=list(expanded(), expanded())"),
        30,
    ),
    Workload(
        "ml-insteval",
        from_r("lme4", "InstEval").with_factors("s", "d"),
        multilevel("y ~ service + (1 | s) + (1 | d)", noncentred=(True, False))
        | mcmcglmm("y ~ service", "~s + d, G=list(vague(), vague())"),
        50,
    ),
    Workload(
        "ml-contraception",
        CONTRACEPTION,
        multilevel("use ~ age + urban + livch + (1 | district)", "binomial"),
        20,
    ),
    Workload(
        "ml-mmmec",
        packaged("mmmec").with_factors("nation", "region"),
        multilevel("deaths ~ uvb + offset(log(expected)) + (1 | nation) + (1 | region)", "poisson"),
        30,
    ),
    Workload(
        "ml-three-levels",
        from_r("mlmRev", "Chem97").with_factors("lea", "school"),
        multilevel("score ~ gcsecnt + gender + (1 | lea) + (1 | school)")
        | mcmcglmm("score ~ gcsecnt + gender", "~lea + school, G=list(expanded(), expanded())"),
        seconds=8,
    ),
    Workload(
        "ml-crossed-binary",
        from_r("lme4", "VerbAgg").with_factors("id"),
        multilevel("r2 ~ Anger + Gender + btype + situ + (1 | id) + (1 | item)", "binomial"),
    ),
    Workload(
        "ml-tiny-groups",
        from_r("mlmRev", "guImmun").with_factors("mom", "comm"),
        multilevel("immun ~ kid2p + mom25p + rural + pcInd81 + (1 | comm) + (1 | mom)", "binomial"),
    ),
    Workload(
        "ml-logit-slopes",
        CONTRACEPTION,
        multilevel("use ~ age + urban + livch + (1 + urban | district)", "binomial"),
    ),
    Workload(
        "hregress-sleep",
        from_r("lme4", "sleepstudy").with_factors("Subject"),
        ours("mcmc_hregress", "Reaction ~ Days", group="Subject", random="~ Days")
        | nutpie(formula="Reaction ~ Days + (1 + Days | Subject)")
        | mcmcglmm("Reaction ~ Days", "~us(1 + Days):Subject, G=list(vague(2, c(600, 35)))"),
    ),
    Workload(
        "hlogit-bacteria",
        from_r("MASS", "bacteria").then(lambda d: d.assign(y=(d["y"] == "y").astype(int))),
        ours("mcmc_hlogit", "y ~ trt + week", group="ID")
        | nutpie(formula="y ~ trt + week + (1 | ID)", family="bernoulli"),
    ),
    Workload(
        "hpoisson-epil",
        from_r("MASS", "epil").then(lambda d: d.assign(visit=d.index)).with_factors("subject", "visit"),
        ours("mcmc_hpoisson", "y ~ lbase + trt", group="subject")
        | nutpie(formula="y ~ lbase + trt + (1 | subject) + (1 | visit)", family="poisson")
        | mcmcglmm("y ~ lbase + trt", "~subject, family='poisson', G=list(vague())"),
    ),
]
