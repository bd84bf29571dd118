"""The programs that fit the models, one long-lived process for each sampler."""
