"""The language as a grammar for llguidance, made from the operators' signatures.

A reply starts with the kind of answer, of which a small model is far surer than of the query. Any name can be a label:
held to the case's own, a model that means a drain would have to pick the nearest instrument.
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

HEADINGS: dict[str, tuple[type, ...]] = {
    "bool": (Truth,),
    "duration": (Duration,),
    "time": (Moment,),
    "number": (Number,),
    "percent": (Percent,),
    "name": (Label, Place),
    "list": (Labels,),
    "report": (Overview, Standing),
    "none": (Refusal,),
}

_TERMINALS = rf"""
NAME: /[a-z][a-z0-9_]{{0,59}}/
TIME: /"({constants.CLOCK}|{constants.LENGTH})"/
SHARE: /"{constants.PERCENT}"/
DECIMAL: /[0-9]{{1,4}}(\.[0-9]{{1,2}})?/
WHOLE: /-?[1-9][0-9]?/
TEXT: /"[^"\\\x00-\x1f]{{1,80}}"/
END: /\n\n?/
"""

_LEAVES: dict[Any, list[str]] = {
    Label: ["NAME", 'NAME "." NAME', "TEXT"],
    Labels: [*map(json.dumps, constants.KINDS), '"[" names (", " names)+ "]"'],
    Names: ["label", "labels"],
    Signal: ["names", '"(" signal ")"'],
    Truth: ['"(" truth ")"'],
    Moment: ["TIME"],
    Duration: ["TIME", '"(" duration ")"'],
    Percent: ["SHARE", "series"],
    Number: ["DECIMAL", "count"],
    Count: [],
    Series: [],
    int: ["WHOLE"],
    str: ["TEXT"],
    Word: ["NAME"],
}


@cache
def grammar(earlier: type | None, other_kinds: tuple[str, ...] = ()) -> str:
    """`earlier` is the type of `that`. `other_kinds` are the case's own, beside those that every case can name."""
    rules = defaultdict(list, {kind: list(forms) for kind, forms in _LEAVES.items()})
    rules[Labels] += map(json.dumps, other_kinds)
    for name, signatures in operators().items():
        for operator in signatures if name != "list" else ():
            rules[operator.returns].append(_call(operator))
    if earlier:
        rules[earlier].append('"that"')
    starts = (f'" {heading}: " {_rule(kind)}' for heading, kinds in HEADINGS.items() for kind in kinds)
    lines = [f"{_rule(kind)}: {' | '.join(dict.fromkeys(forms))}" for kind, forms in rules.items()]
    return "\n".join([f"start: ({' | '.join(starts)}) END", *lines, _TERMINALS])


def heading(kind: type) -> str:
    return next(name for name, kinds in HEADINGS.items() if issubclass(kind, kinds))


def _call(operator: Operator) -> str:
    name = operator.name
    if operator.is_bare:
        return f'"{name}"'
    if name in PRECEDENCE:
        *left, right = map(_value, operator.parameters)
        return f'{left[0]} " {name} " {right}' if left else f'"{name}{" " * name.isalpha()}" {right}'
    own = [p for p in operator.parameters if not p.is_keyword]
    listed = ' ", " '.join(_value(p) + f' (", " {_value(p)})*' * p.is_repeated for p in own)
    named = " | ".join(f'"{p.name}=" {_value(p)}' for p in operator.arguments if p.is_keyword)
    forms = [f'{listed} (", " ({named})){{0,3}}' if named else listed] if own else []
    if not any(p.required for p in own) and named:
        either = " | ".join([*forms, f'({named}) (", " ({named}))?'])
        return f'"{name}(" ({either})? ")"'
    return f'"{name}(" {" ".join(forms)} ")"'


def _value(parameter: Parameter) -> str:
    if get_origin(parameter.type) is Literal:
        return f"({' | '.join(json.dumps(json.dumps(option)) for option in get_args(parameter.type))})"
    return f"({_rule(parameter.type)} | signal)" if parameter.via else _rule(parameter.type)


def _rule(kind: Any) -> str:
    return kind.__name__.lower()
