"""Convergence and run-length diagnostics that coda and MLwiN have and ArviZ lacks."""
