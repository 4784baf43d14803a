"""A user's own labels, from spreadsheets and annotation tools.

Each of `readers` says what a file states. `operations` and `times` then place those statements, by one rule.
"""

from perception.datasets.plain.dataset import Plain
from perception.datasets.plain.options import Given
from perception.datasets.plain.readers import READERS as PLAIN_READERS

__all__ = ["PLAIN_READERS", "Given", "Plain"]
