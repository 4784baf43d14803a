"""Readers that turn public and plain dataset layouts into one sample type. Nothing here imports torch."""

from perception.datasets.case import LabelledCase, case_of, read_case
from perception.datasets.dataset import Dataset
from perception.datasets.folder import DataFolder
from perception.datasets.formats import FORMATS, open_dataset
from perception.datasets.plain import Given
from perception.datasets.sample import IGNORE, LabelledBox, LabelSequence, Mask, Sample

__all__ = [
    "FORMATS",
    "IGNORE",
    "DataFolder",
    "Dataset",
    "Given",
    "LabelSequence",
    "LabelledBox",
    "LabelledCase",
    "Mask",
    "Sample",
    "case_of",
    "open_dataset",
    "read_case",
]
