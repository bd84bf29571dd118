"""Measurements of the package, run as commands from a checkout. They are no part of the tests."""
