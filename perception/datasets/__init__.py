"""Readers that turn public and plain dataset layouts into one sample type. Nothing here imports torch."""

from perception.datasets.sample import IGNORE, LabelledBox, LabelSequence, Mask, Sample

__all__ = ["IGNORE", "LabelSequence", "LabelledBox", "Mask", "Sample"]
