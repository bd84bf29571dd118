"""Predictions and the quantities derived from a regression fit."""
