"""Pixels in, evidence out. Importing this package does not import torch."""
