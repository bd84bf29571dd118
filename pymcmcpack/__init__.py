"""Bayesian regression and multilevel models, in the manner of MCMCpack and MLwiN."""

from pymcmcpack.comparison.bayes_factors import bayes_factor, post_prob_mod
from pymcmcpack.comparison.compare import compare
from pymcmcpack.comparison.dic import dic
from pymcmcpack.comparison.model_table import model_table
from pymcmcpack.datasets import list_datasets, load_dataset
from pymcmcpack.diagnostics.run_length import brooks_draper, pacf, raftery_lewis
from pymcmcpack.diagnostics.stationarity import geweke, heidelberger_welch
from pymcmcpack.exceptions import ConvergenceWarning, DataWarning, FormulaError, ImproperPosteriorError
from pymcmcpack.formula import model_matrix
from pymcmcpack.models.binary import mcmc_logit, mcmc_probit
from pymcmcpack.models.categorical import mcmc_mnl, mcmc_oprobit
from pymcmcpack.models.changepoint.mcmc import (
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
from pymcmcpack.models.factor.item_response import mcmc_irt1d, mcmc_irtkd
from pymcmcpack.models.factor.mcmc import mcmc_factanal, mcmc_mixfactanal, mcmc_ordfactanal
from pymcmcpack.models.metrop import mcmc_metrop
from pymcmcpack.models.multilevel.hierarchical import mcmc_hlogit, mcmc_hpoisson, mcmc_hregress
from pymcmcpack.models.multilevel.igls import igls
from pymcmcpack.models.multilevel.mcmc import mcmc_multilevel
from pymcmcpack.models.quantreg import mcmc_quantreg
from pymcmcpack.models.regress import mcmc_regress
from pymcmcpack.models.tobit import mcmc_tobit
from pymcmcpack.plots.changepoints import plot_changepoints
from pymcmcpack.plots.groups import plot_caterpillar, plot_group_lines, plot_variance_function
from pymcmcpack.plots.measurement import plot_loadings, plot_scores
from pymcmcpack.plots.priors import plot_prior_posterior
from pymcmcpack.plots.sixway import plot_sixway
from pymcmcpack.prediction.effects import group_effects
from pymcmcpack.prediction.imputation import add_imputations, impute
from pymcmcpack.prediction.pointwise import add_log_likelihood, add_posterior_predictive
from pymcmcpack.prediction.predict import first_differences, predict
from pymcmcpack.prediction.variances import variance_function, vpc
from pymcmcpack.priors import HalfT, InverseGamma, InverseWishart, UniformVariance
from pymcmcpack.reports.equations import equations
from pymcmcpack.reports.summary import summary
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
    "add_imputations",
    "add_log_likelihood",
    "add_posterior_predictive",
    "bayes_factor",
    "brooks_draper",
    "compare",
    "dic",
    "equations",
    "extend",
    "first_differences",
    "geweke",
    "group_effects",
    "heidelberger_welch",
    "igls",
    "impute",
    "list_datasets",
    "load_dataset",
    "mc_binomial_beta",
    "mc_multinom_dirichlet",
    "mc_normal_gamma",
    "mc_normal_normal",
    "mc_poisson_gamma",
    "mcmc_binary_change",
    "mcmc_factanal",
    "mcmc_hlogit",
    "mcmc_hpoisson",
    "mcmc_hregress",
    "mcmc_irt1d",
    "mcmc_irtkd",
    "mcmc_logit",
    "mcmc_metrop",
    "mcmc_mixfactanal",
    "mcmc_mnl",
    "mcmc_multilevel",
    "mcmc_negbin",
    "mcmc_negbin_change",
    "mcmc_oprobit",
    "mcmc_ordfactanal",
    "mcmc_poisson",
    "mcmc_poisson_change",
    "mcmc_probit",
    "mcmc_probit_change",
    "mcmc_quantreg",
    "mcmc_regress",
    "mcmc_regress_change",
    "mcmc_tobit",
    "model_matrix",
    "model_table",
    "pacf",
    "plot_caterpillar",
    "plot_changepoints",
    "plot_group_lines",
    "plot_loadings",
    "plot_prior_posterior",
    "plot_scores",
    "plot_sixway",
    "plot_variance_function",
    "post_prob_mod",
    "predict",
    "raftery_lewis",
    "summary",
    "variance_function",
    "vpc",
]
