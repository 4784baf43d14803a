"""A skill is one typed function. Its schema, its description and its documentation all come from it."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import replace
from enum import Enum
from typing import Annotated, Any, get_args, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, create_model

from skills.observation import Observation, UnanswerableError
from skills.view import CaseView


class Role(Enum):
    """What an argument takes, and so which earlier results (`$1`, `$2`, ...) can stand in for it."""

    LABEL = "label"
    TIME = "time"
    NUMBER = "number"
    PLACE = "place"


class Gives(Enum):
    """What kind of answer a skill gives."""

    YES_NO = "yes or no"
    DURATION = "duration"
    MOMENT = "time"
    COUNT = "count"
    PERCENT = "percent"
    LABEL = "label"
    LABELS = "labels"
    PLACE = "place"
    DESCRIPTION = "description"
    REFUSAL = "refusal"


_Text = Annotated[str, StringConstraints(max_length=200)]
LabelText = Annotated[_Text, Role.LABEL]
TimeText = Annotated[_Text, Role.TIME]
NumberText = Annotated[_Text, Role.NUMBER]
PlaceText = Annotated[_Text, Role.PLACE]
Labels = Annotated[list[LabelText], Field(max_length=8)]

Function = Callable[..., Observation]


class Skill:
    """Wraps `function(view, ...)`. The fields of a parameter that is a model become arguments in their own right."""

    def __init__(self, function: Function, usually: Gives, otherwise: Mapping[str, Gives]) -> None:
        self.name = function.__name__
        self.description = " ".join((inspect.getdoc(function) or "").split())
        self.function = function
        hints = get_type_hints(function, include_extras=True)
        self._parameters = list(inspect.signature(function).parameters.values())[1:]
        self._models = {p.name for p in self._parameters if _is_model(hints[p.name])}
        fields: dict[str, Any] = {}
        self.roles: dict[str, Role | None] = {}
        for parameter in self._parameters:
            hint = hints[parameter.name]
            if parameter.name in self._models:
                own = get_type_hints(hint, include_extras=True)
                fields |= {name: (field.annotation, field) for name, field in hint.model_fields.items()}
                self.roles |= {name: _role(own[name]) for name in hint.model_fields}
            else:
                fields[parameter.name] = hint, ... if parameter.default is parameter.empty else parameter.default
                self.roles[parameter.name] = _role(hint)
        self._hints = hints
        self.arguments: type[BaseModel] = create_model(self.name, __config__=ConfigDict(extra="forbid"), **fields)
        self.gives = {mode: otherwise.get(mode, usually) for mode in self.modes or [self.name]}

    @property
    def modes(self) -> tuple[str, ...]:
        """The values of `what`, for a skill that has it."""
        return get_args(self._hints["what"]) if "what" in self._hints else ()

    def __call__(self, view: CaseView, arguments: Mapping[str, Any]) -> Observation:
        """Run it, and make its result the view's next `$n`. Raises ValidationError for bad arguments."""
        given = dict(self.arguments.model_validate({k: v for k, v in arguments.items() if v not in (None, "")}))
        values = [
            self._hints[p.name].model_validate(given) if p.name in self._models else given[p.name]
            for p in self._parameters
        ]
        view.served = "memory"
        try:
            result = self.function(view, *values)
        except UnanswerableError as error:
            result = Observation(str(error), status=error.status)
        view.results.append(replace(result, served=view.served))
        return view.results[-1]


def skill(usually: Gives, **otherwise: Gives) -> Callable[[Function], Skill]:
    """Declare a skill with the kind of answer that it gives, and the values of `what` that give another."""
    return lambda function: Skill(function, usually, otherwise)


def _is_model(hint: object) -> bool:
    return isinstance(hint, type) and issubclass(hint, BaseModel)


def _role(hint: object) -> Role | None:
    return hint if isinstance(hint, Role) else next(filter(None, map(_role, get_args(hint))), None)
