"""Chib's (1998) changepoint model, sampled by proposing breaks and parameters together.

A segment is the rows `start:stop` taken as one regime. `regimes` says what the engine needs to know of a segment,
`grid` tabulates that over candidate breaks, and `moves` proposes from the table and corrects by Metropolis-Hastings.
"""
