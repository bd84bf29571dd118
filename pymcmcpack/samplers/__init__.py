"""Arrays in, draws out. One driver runs the chains; a kernel brings one transition."""
