"""Bayesian regression and multilevel models, in the manner of MCMCpack and MLwiN."""
