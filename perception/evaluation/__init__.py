"""Measuring a pack: the metrics, and the run that applies them to the product's own path."""
