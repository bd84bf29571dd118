"""Samples a density of which only the values are known: no gradient, scale or support."""
