"""One engine for factor analysis and item response models.

Continuous items enter through their cross-products, with the scores integrated out. Ordinal items enter through the
probit likelihood itself, with no latent responses. Hamiltonian Monte Carlo then moves everything at once.
"""
