"""The engine for models with group effects.

It rests on a quadratic in the effects and the fixed parameters. For a normal response that is the log likelihood
itself, and `gaussian` draws from it exactly. For any other it is an approximation, which `general` uses to
shape Metropolis moves on the true likelihood.
"""
