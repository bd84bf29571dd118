"""Reports of a fit for a terminal, a notebook or a paper."""
