"""What a reader skipped or assumed, to be told to the user."""

from collections.abc import Iterator

_NAMED = 30


class Notes:
    def __init__(self) -> None:
        self._items: dict[str, dict[str, None]] = {}

    def add(self, sentence: str, *items: object) -> None:
        """Notes with the same sentence are told once, with all of their items in place of its `{}`."""
        self._items.setdefault(sentence, {}).update(dict.fromkeys(map(str, items)))

    def __iter__(self) -> Iterator[str]:
        for sentence, items in self._items.items():
            more = f" and {len(items) - _NAMED} more" if len(items) > _NAMED else ""
            if items or "{}" not in sentence:
                yield sentence.replace("{}", ", ".join(list(items)[:_NAMED]) + more)
