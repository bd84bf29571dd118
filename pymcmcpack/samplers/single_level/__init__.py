"""The engine for models without group effects: a mode, then independence Metropolis or Hamiltonian Monte Carlo."""
