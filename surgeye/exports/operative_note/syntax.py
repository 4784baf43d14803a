"""Reads a template. It is text with three kinds of slot, and nothing in it is ever run as code."""

import re
from dataclasses import dataclass

from perception.errors import InputError
from skills.types import Truth
from surgeye.exports.results import query_type

MAX_LENGTH = 20_000
MAX_QUERIES = 200
MAX_DEPTH = 4

_QUERY = re.compile(r"""(?:"[^"]*"|'[^']*'|[^"'{}?])*""")
_WORDING = re.compile(r"\\[{}\[\]|#\\]|[^{}\[|\\]+|\\")
_STRAIGHT = str.maketrans("\u201c\u201d\u2018\u2019", "\"\"''")
"""A word processor curls the quotes in a query."""


@dataclass(frozen=True)
class Value:
    """`{query}`"""

    query: str


@dataclass(frozen=True)
class Choice:
    """`{query ? wording if yes | wording if no}`"""

    query: str
    yes: list["Item"]
    no: list["Item"]


@dataclass(frozen=True)
class Detail:
    """`[name]`: the case's detail of that name, or else a blank."""

    name: str


Item = str | Value | Choice | Detail


@dataclass(frozen=True)
class Line:
    items: list[Item]
    is_heading: bool


def parse(template: str) -> list[Line]:
    """Raises InputError, which names the line."""
    if len(template) > MAX_LENGTH:
        raise InputError(f"A template can have at most {MAX_LENGTH:,} characters.")
    reader, lines = _Reader(), []
    for number, text in enumerate(template.removeprefix("\ufeff").splitlines(), 1):
        try:
            if text := text.strip():
                lines.append(reader.line(text))
        except InputError as error:
            raise InputError(f"Line {number} of the template: {error}") from None
    if not lines:
        raise InputError("The template is empty.")
    return lines


class _Reader:
    def __init__(self) -> None:
        self._text, self._at, self._queries = "", 0, 0

    def line(self, text: str) -> Line:
        if any(character < " " and character != "\t" for character in text):
            raise InputError("it has a control character. A template is plain text.")
        heading = re.match(r"#+\s+", text)
        self._text, self._at = text, heading.end() if heading else 0
        items = self._items(0)
        if self._at < len(text):
            raise InputError("a } closes no slot. For the character itself, write \\}.")
        return Line(items, bool(heading))

    def _items(self, depth: int) -> list[Item]:
        items: list[Item] = []
        while True:
            if wording := _WORDING.match(self._text, self._at):
                self._at = wording.end()
                items.append(wording[0][-1] if wording[0].startswith("\\") else wording[0])
            elif self._take("{"):
                items.append(self._slot(depth + 1))
            elif self._take("["):
                items.append(self._detail())
            elif not depth and self._take("|"):
                items.append("|")
            else:
                return items

    def _slot(self, depth: int) -> Value | Choice:
        self._queries += 1
        if depth > MAX_DEPTH or self._queries > MAX_QUERIES:
            raise InputError(f"a template can have {MAX_QUERIES} queries, nested at most {MAX_DEPTH} deep.")
        written = _QUERY.match(self._text[self._at :].translate(_STRAIGHT))
        assert written
        self._at, query = self._at + written.end(), written[0].strip()
        slot: Value | Choice = Value(query)
        if self._take("?"):
            slot = Choice(query, self._items(depth), self._items(depth) if self._take("|") else [])
        if not self._take("}"):
            raise InputError("a slot is not closed. Write {query} or {query ? if yes | if no}, on one line.")
        if query_type(query) is not Truth and isinstance(slot, Choice):
            raise InputError(f"{query[:80]} is not a yes-or-no query, so ? cannot follow it.")
        return slot

    def _detail(self) -> Detail:
        if (end := self._text.find("]", self._at)) < 0:
            raise InputError("a [ is not closed. For the character itself, write \\[.")
        name, self._at = self._text[self._at : end].strip(), end + 1
        return Detail(name)

    def _take(self, character: str) -> bool:
        found = self._text.startswith(character, self._at)
        self._at += found
        return found
