"""Bayesian regression and multilevel models, in the manner of MCMCpack and MLwiN."""

from pymcmcpack.comparison.bayes_factors import bayes_factor, post_prob_mod
from pymcmcpack.comparison.dic import dic
from pymcmcpack.datasets import list_datasets, load_dataset
from pymcmcpack.diagnostics.run_length import brooks_draper, pacf, raftery_lewis
from pymcmcpack.diagnostics.stationarity import geweke, heidelberger_welch
from pymcmcpack.exceptions import ConvergenceWarning, DataWarning, FormulaError, ImproperPosteriorError
from pymcmcpack.formula import model_matrix
from pymcmcpack.models.binary import mcmc_logit, mcmc_probit
from pymcmcpack.models.categorical import mcmc_mnl, mcmc_oprobit
from pymcmcpack.models.changepoint import (
    mcmc_binary_change,
    mcmc_negbin_change,
    mcmc_poisson_change,
    mcmc_probit_change,
    mcmc_regress_change,
)
from pymcmcpack.models.conjugate import (
    mc_binomial_beta,
    mc_multinom_dirichlet,
    mc_normal_gamma,
    mc_normal_normal,
    mc_poisson_gamma,
)
from pymcmcpack.models.counts import mcmc_negbin, mcmc_poisson
from pymcmcpack.models.extend import extend
from pymcmcpack.models.metrop import mcmc_metrop
from pymcmcpack.models.quantreg import mcmc_quantreg
from pymcmcpack.models.regress import mcmc_regress
from pymcmcpack.models.tobit import mcmc_tobit
from pymcmcpack.priors import HalfT, InverseGamma, InverseWishart, UniformVariance
from pymcmcpack.results.building import PACKAGE_VERSION

__version__ = PACKAGE_VERSION

__all__ = [
    "ConvergenceWarning",
    "DataWarning",
    "FormulaError",
    "HalfT",
    "ImproperPosteriorError",
    "InverseGamma",
    "InverseWishart",
    "UniformVariance",
    "bayes_factor",
    "brooks_draper",
    "dic",
    "extend",
    "geweke",
    "heidelberger_welch",
    "list_datasets",
    "load_dataset",
    "mc_binomial_beta",
    "mc_multinom_dirichlet",
    "mc_normal_gamma",
    "mc_normal_normal",
    "mc_poisson_gamma",
    "mcmc_binary_change",
    "mcmc_logit",
    "mcmc_metrop",
    "mcmc_mnl",
    "mcmc_negbin",
    "mcmc_negbin_change",
    "mcmc_oprobit",
    "mcmc_poisson",
    "mcmc_poisson_change",
    "mcmc_probit",
    "mcmc_probit_change",
    "mcmc_quantreg",
    "mcmc_regress",
    "mcmc_regress_change",
    "mcmc_tobit",
    "model_matrix",
    "pacf",
    "post_prob_mod",
    "raftery_lewis",
]
