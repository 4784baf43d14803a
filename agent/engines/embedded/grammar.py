"""The language as a grammar for llguidance, made from the operators' signatures.

A reply starts with the kind of answer, of which a small model is far surer than of the query.
Any name can be a label: held to the case's own, a model that means a drain would have to pick the nearest instrument.
Every name follows a space, as in `seen( bipolar)`, so that it is the same token as in the question.
"""

import json
from collections import defaultdict
from functools import cache
from typing import Any, Literal, get_args, get_origin

from skills import constants
from skills.registry import Operator, Parameter, operators
from skills.tree import PRECEDENCE
from skills.types import (
    Count,
    Duration,
    Label,
    Labels,
    Moment,
    Names,
    Number,
    Overview,
    Percent,
    Place,
    Refusal,
    Series,
    Signal,
    Standing,
    Truth,
    Word,
)

_HEADINGS: dict[str, tuple[type, ...]] = {
    "bool": (Truth,),
    "seconds": (Duration,),
    "time": (Moment,),
    "number": (Number,),
    "percent": (Percent, Series),
    "name": (Label, Place),
    "list": (Labels,),
    "report": (Overview, Standing),
    "none": (Refusal,),
}

_TERMINALS = rf"""
NAME: / [a-z][a-z0-9_]{{0,59}}/
QUALIFIED: /\.[a-z][a-z0-9_]{{0,59}}/
TIME: / "({constants.CLOCK}|{constants.LENGTH})"/
SHARE: / "{constants.PERCENT}"/
DECIMAL: / [0-9]{{1,4}}(\.[0-9]{{1,2}})?/
WHOLE: / -?[1-9][0-9]?/
TEXT: / "[^"\\\x00-\x1f]{{1,80}}"/
END: /\n\n?/
"""

_LEAVES: dict[Any, list[str]] = {
    Label: ["NAME", "NAME QUALIFIED"],
    Labels: ['" [" label ("," label)+ "]"'],
    Names: ["label", "labels"],
    Signal: ["names", '" (" signal ")"'],
    Truth: ['" (" truth ")"'],
    Moment: ["TIME"],
    Duration: ["TIME", '" (" duration ")"'],
    Percent: ["SHARE", "series"],
    Number: ["DECIMAL", "count"],
    Count: [],
    Series: [],
    int: ["WHOLE"],
    str: ["TEXT"],
    Word: ["NAME"],
}


@cache
def grammar(earlier: type | None, kinds: tuple[str, ...] = (), unusual: tuple[str, ...] = ()) -> str:
    """`earlier` is the type of `that`. `kinds` are the case's own, and `unusual` its labels that are no plain names."""
    rules = defaultdict(list, {kind: list(forms) for kind, forms in _LEAVES.items()})
    rules[Labels] += [json.dumps(f" {name}") for name in (*constants.KINDS, *kinds)]
    rules[Label] += [json.dumps(f" {name}", ensure_ascii=False) for name in unusual]
    forms = [(o.returns, _call(o), o.is_bare) for group in operators().values() for o in group if _is_offered(o)]
    answers: dict[str | None, list[str]] = defaultdict(list)
    for kind, form, is_bare in [*forms, (earlier, '" that"', False)] if earlier else forms:
        rules[kind].append(form)
        answers[heading(kind)] += [] if is_bare else [form]
    starts = " | ".join(f'" {name}:" ({" | ".join(answers[name])})' for name in _HEADINGS)
    lines = [f"{_rule(kind)}: {' | '.join(dict.fromkeys(forms))}" for kind, forms in rules.items()]
    return "\n".join([f"start: ({starts}) END", *lines, _TERMINALS])


def heading(kind: type) -> str | None:
    return next((name for name, kinds in _HEADINGS.items() if issubclass(kind, kinds)), None)


def _is_offered(operator: Operator) -> bool:
    """A list has its own brackets. The model takes `in` for "during", and `* 60` for a way to get seconds."""
    is_scaling = operator.name in "*/" and operator.parameters[1].type is Number
    return operator.name not in ("list", "in") and not is_scaling


def _call(operator: Operator) -> str:
    name = operator.name
    if operator.is_bare:
        return f'" {name}"'
    if name in PRECEDENCE:
        *left, right = map(_value, operator.parameters)
        return f'{"".join(left)} " {name}" {right}'
    own = [p for p in operator.parameters if not p.is_keyword]
    listed = ' "," '.join(_value(p) + f' ("," {_value(p)})*' * p.is_repeated for p in own)
    named = " | ".join(f'" {p.name}=" {_value(p)}' for p in operator.arguments if p.is_keyword)
    forms = [f'{listed} ("," ({named})){{0,3}}' if named else listed] if own else []
    if not any(p.required for p in own) and named:
        either = " | ".join([*forms, f'({named}) ("," ({named}))?'])
        return f'" {name}(" ({either})? ")"'
    return f'" {name}(" {" ".join(forms)} ")"'


def _value(parameter: Parameter) -> str:
    if get_origin(parameter.type) is Literal:
        return f"({' | '.join(json.dumps(' ' + json.dumps(option)) for option in get_args(parameter.type))})"
    return f"({_rule(parameter.type)} | label)" if parameter.via else _rule(parameter.type)


def _rule(kind: Any) -> str:
    return kind.__name__.lower()
