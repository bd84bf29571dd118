"""Models whose parameters change at unknown breaks."""
