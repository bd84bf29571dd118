"""Factor analysis and item response models."""
