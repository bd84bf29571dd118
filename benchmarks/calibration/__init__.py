"""Simulation-based calibration of whole fits (Talts and others 2018), through the public calls."""
