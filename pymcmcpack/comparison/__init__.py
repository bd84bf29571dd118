"""Comparing fits: DIC, marginal likelihoods and tables."""
