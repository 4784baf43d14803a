"""The ways in which a query ends without a value."""

from collections.abc import Sequence

from perception.errors import InputError
from skills.types import Label


class QueryError(InputError):
    """The text is not a well-typed query. The message says what to change."""


class UnavailableError(Exception):
    """The evidence neither confirms nor rules out what was asked. The message is for the person who asked."""


class NeverError(UnavailableError):
    """What was asked about is confirmed not to exist, such as the start of something that never appears."""


class UnknownError(UnavailableError):
    """Gaps in the evidence leave the result open. The renderer says which."""


class TooCloseError(UnknownError):
    """The bounds of the labels in a ranking overlap."""

    def __init__(self, rivals: Label) -> None:
        super().__init__()
        self.rivals = rivals


class AmbiguousError(Exception):
    """A name fits several of the case's labels."""

    def __init__(self, name: str, options: Sequence[str]) -> None:
        super().__init__(name)
        self.name, self.options = name, options
