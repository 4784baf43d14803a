"""An operator is one typed function. The checker, the grammar, the prompts and the docs all read it from here."""

import inspect
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin, get_type_hints

from perception.errors import InputError
from skills.scope import Period, Scope
from skills.types import Moment, Signal
from skills.view import CaseView

ENTRY_POINTS = "surgeye.operators"

Since = Annotated[Moment, "end"]
Until = Annotated[Moment, "start"]
"""Moments for which a signal may stand, through the operator that is named."""

Measure = Callable[[CaseView], Any]
"""As `Annotated[Measure, TYPE]`, an argument that the operator evaluates itself, on any case. One across cases takes
the query itself, as `Annotated[Node, TYPE]`."""

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Parameter:
    name: str
    type: Any
    required: bool = True
    is_keyword: bool = False
    is_repeated: bool = False
    via: str | None = None
    is_deferred: bool = False


SCOPE = {
    "during": (Parameter("during", Signal, False, True), "only while a signal is true"),
    "after": (Parameter("after", Moment, False, True, via="end"), "only after a moment, or after a label ends"),
    "before": (Parameter("before", Moment, False, True, via="start"), "only before a moment, or before a label starts"),
    "at": (Parameter("at", Moment, False, True), "only at one moment"),
}


@dataclass(frozen=True)
class Operator:
    """One signature. A name has several if its function is generic, or if several functions share it."""

    name: str
    function: Callable[..., Any]
    parameters: tuple[Parameter, ...]
    returns: Any
    scope: type[Scope] | None
    description: str
    example: str
    asked: str | None
    reads: str
    says: str | None
    says_of_period: str | None
    denies: str | None
    is_bare: bool
    is_pointwise: bool
    is_across: bool
    """It belongs to queries across cases."""
    surveys: bool
    """It goes through the cases, where any other is about one."""

    @property
    def arguments(self) -> tuple[Parameter, ...]:
        """Its own parameters, and those of its scope."""
        names = () if self.scope is None else [name for name in SCOPE if name != "at" or self.scope is not Period]
        return (*self.parameters, *(SCOPE[name][0] for name in names))

    def claim(self, holds: bool) -> str:
        """For a truth, the template that states it, or its opposite."""
        says = self.says or self.reads.removeprefix("whether ")
        return says if holds else self.denies or f"it is not true that {says}"


_REGISTERED: dict[str, list[Operator]] = defaultdict(list)
_ACROSS: dict[str, list[Operator]] = defaultdict(list)
_CONTEXT = ("view", "scope", "needed", "survey")


def operator(
    reads: str,
    *,
    example: str,
    asked: str | None = None,
    name: str | None = None,
    says: str | None = None,
    says_of_period: str | None = None,
    denies: str | None = None,
    is_bare: bool = False,
    is_pointwise: bool = False,
    is_across: bool = False,
) -> Callable[[Function], Function]:
    """Add a function to the language. Its docstring describes it and its arguments to people and to models.

    `asked` is a question that `example` answers, for an operator that SurgEye's worked examples do not show.
    `reads` names what it gives, such as "the jitter of {what}{scope}" (see `phrases`). `says` and `denies` are whole
    statements of a result and of its absence, where "{reads} was {value}" will not do. A bare operator is written
    without brackets. A pointwise one needs its arguments only at the times for which it is itself needed.
    """

    def register(function: Function) -> Function:
        hints = get_type_hints(function, include_extras=True)
        own = [p for p in inspect.signature(function).parameters.values() if p.name not in _CONTEXT]
        declared = Operator(
            name or function.__name__,
            function,
            tuple(_parameter(p, hints[p.name], "scope" in hints) for p in own),
            hints["return"],
            hints.get("scope"),
            " ".join((function.__doc__ or "").split()),
            *(example, asked, reads, says, says_of_period, denies, is_bare, is_pointwise),
            *(is_across, "survey" in hints),
        )
        _require_known_types(declared)
        taken = (_ACROSS if is_across else _REGISTERED)[declared.name]
        if taken and taken[0].function.__module__ != function.__module__ and declared.name.isidentifier():
            raise InputError(f"{function.__module__} defines the operator `{declared.name}`, which exists already.")
        taken += _specialised(declared)
        return function

    return register


@cache
def operators() -> dict[str, list[Operator]]:
    """SurgEye's own, and those of the installed packages."""
    import_module("skills.operators")
    for entry in entry_points(group=ENTRY_POINTS):
        try:
            entry.load()
        except Exception as error:
            raise InputError(f"The operators in {entry.value} cannot be loaded: {error!r}") from error
    return _REGISTERED


@cache
def operators_across() -> dict[str, list[Operator]]:
    """Those that only a query across cases can use."""
    import_module("skills.across.operators")
    return _ACROSS


def _parameter(parameter: inspect.Parameter, hint: Any, has_scope: bool) -> Parameter:
    via, is_deferred = None, False
    if get_origin(hint) is Annotated:
        hint, extra = get_args(hint)
        is_deferred = not isinstance(extra, str)
        hint, via = (extra, None) if is_deferred else (hint, extra)
    if type(None) in get_args(hint):
        (hint,) = set(get_args(hint)) - {type(None)}
    is_keyword, is_repeated = parameter.kind is parameter.KEYWORD_ONLY, parameter.kind is parameter.VAR_POSITIONAL
    # Beside a scope, there is something to go on without any of a repeated argument.
    required = parameter.default is parameter.empty and not (is_repeated and has_scope)
    return Parameter(parameter.name, hint, required, is_keyword, is_repeated, via, is_deferred)


def _require_known_types(declared: Operator) -> None:
    for kind in (declared.returns, *(parameter.type for parameter in declared.parameters)):
        is_own = getattr(kind, "__module__", "").startswith("skills.")
        if not is_own and kind not in (int, str) and get_origin(kind) is not Literal:
            raise InputError(f"The operator `{declared.name}` uses {kind}, which is no type of the query language.")


def _specialised(generic: Operator) -> list[Operator]:
    variable = next((p.type for p in generic.parameters if isinstance(p.type, TypeVar)), None)
    if variable is None:
        return [generic]
    return [
        replace(
            generic,
            parameters=tuple(replace(p, type=kind) if p.type is variable else p for p in generic.parameters),
            returns=kind if generic.returns is variable else generic.returns,
        )
        for kind in variable.__constraints__
    ]
