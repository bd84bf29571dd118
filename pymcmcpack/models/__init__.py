"""The public model functions: each is a docstring, a prior and a choice of the shared parts."""
