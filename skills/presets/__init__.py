"""Presets: tools with plain arguments, such as `instruments(at="the last two minutes")`, that stand for a query."""

import ast
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, get_type_hints

from pydantic import BaseModel, ValidationError

from skills.check import MAX_LENGTH
from skills.errors import QueryError
from skills.lexicon import Lexicon
from skills.presets import tools


class Preset:
    def __init__(self, write: Callable[[Lexicon, Any], str], *, lists: bool = True) -> None:
        self.name, self._write, self.lists = write.__name__, write, lists
        self.description = " ".join((write.__doc__ or "").split())
        self.arguments: type[BaseModel] = get_type_hints(write)["given"]

    def query(self, lexicon: Lexicon, arguments: Mapping[str, Any]) -> str:
        try:
            given = self.arguments.model_validate({k: v for k, v in arguments.items() if v not in (None, "")})
        except ValidationError as error:
            problems = (f"{'.'.join(map(str, item['loc']))[:60]}: {item['msg']}" for item in error.errors()[:4])
            raise QueryError(f"`{self.name}`: {'; '.join(problems)}.") from None
        return self._write(lexicon, given)


PRESETS = {
    preset.name: preset
    for preset in (
        *map(Preset, (tools.instruments, tools.anatomy, tools.actions, tools.events)),
        Preset(tools.stage, lists=False),
        *map(Preset, (tools.current_state, tools.recent_context, tools.global_events, tools.phase_history)),
        Preset(tools.measure, lists=False),
    )
}


def written(name: str, arguments: Mapping[str, Any]) -> str:
    """A tool call as the text of a query."""
    return f"{name}({', '.join(f'{key}={value!r}' for key, value in arguments.items())})"


def preset_in(text: str) -> tuple[Preset, dict[str, Any]] | None:
    """The preset and its arguments, if the whole text is a call to one."""
    name, bracket, _ = text.strip().partition("(")
    if not bracket or name not in PRESETS or len(text) > MAX_LENGTH:
        return None
    with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        match ast.parse(text.strip(), mode="eval").body:
            case ast.Call(ast.Name(), [], keywords) if len({keyword.arg for keyword in keywords}) == len(keywords):
                return PRESETS[name], {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in keywords}
    raise QueryError(f"`{name}(...)` is a preset. It stands alone, and takes named arguments in quotes.")
