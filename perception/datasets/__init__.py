"""Readers that turn public and plain dataset layouts into one sample type. Nothing here imports torch."""

from perception.datasets.case import LabelledCase, read_case
from perception.datasets.dataset import Dataset
from perception.datasets.folder import DataFolder
from perception.datasets.formats import FORMATS
from perception.datasets.sample import IGNORE, LabelledBox, LabelSequence, Mask, Sample

__all__ = [
    "FORMATS",
    "IGNORE",
    "DataFolder",
    "Dataset",
    "LabelSequence",
    "LabelledBox",
    "LabelledCase",
    "Mask",
    "Sample",
    "read_case",
]
