"""What operators across cases give."""

from dataclasses import dataclass

from skills.library import Cell
from skills.types import Quantity


@dataclass(frozen=True)
class Group:
    """The cases that share a detail's value, and what was measured of them."""

    name: str
    figure: Quantity
    cases: int


@dataclass(frozen=True)
class Cases:
    """Those that meet a condition."""

    cells: tuple[Cell, ...]


@dataclass(frozen=True)
class Table:
    """A value for each case."""

    cells: tuple[Cell, ...]


@dataclass(frozen=True)
class Groups:
    """A figure for each group."""

    groups: tuple[Group, ...]


@dataclass(frozen=True)
class Ranking:
    """The leading cases or groups, in order."""

    leaders: tuple[Group, ...]
    cells: tuple[Cell, ...] = ()
