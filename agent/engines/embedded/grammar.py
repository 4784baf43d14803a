"""The language as a grammar for llguidance, made from the operators' signatures.

A reply starts with the kind of answer, of which a small model is far surer than of the query.
Any name can be a label: held to the case's own, a model that means a drain would have to pick the nearest instrument.
Every name follows a space, as in `seen( bipolar)`, so that it is the same token as in the question.
"""

import json
import re
from collections import defaultdict
from functools import cache
from typing import Any, Literal, get_args, get_origin

from skills import constants
from skills.across.types import Cases, Groups, Ranking, Table
from skills.registry import Operator, Parameter, operators, operators_across
from skills.tree import PRECEDENCE
from skills.types import (
    Count,
    Detail,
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
    "cases": (Cases,),
    "top": (Ranking,),
    "table": (Table, Groups),
}
_OVER_RESULTS = (">", "<", ">=", "<=", "-", "/", "difference")
"""What a question may ask of figures across cases."""

_TERMINALS = rf"""
NAME: / [a-z][a-z0-9_]{{0,59}}/
QUALIFIED: /\.[a-z][a-z0-9_]{{0,59}}/
KEY: /[a-z][a-z0-9_]{{0,59}}/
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
    Detail: ['" case." KEY'],
    Series: [],
    int: ["WHOLE"],
    str: ["TEXT"],
    Word: ["NAME"],
}


@cache
def grammar(
    earlier: type | None, kinds: tuple[str, ...] = (), unusual: tuple[str, ...] = (), across: bool = False
) -> str:
    """`earlier` is the type of `that`. `kinds` are the case's own, and `unusual` its labels that are no plain names."""
    rules = defaultdict(list, {_rule(kind): list(forms) for kind, forms in _LEAVES.items()})
    rules["labels"] += [json.dumps(f" {name}") for name in (*constants.KINDS, *kinds)]
    rules["label"] += [json.dumps(f" {name}", ensure_ascii=False) for name in unusual]
    offered = [operator for group in operators().values() for operator in group if _is_offered(operator)]
    forms = [(operator.returns, _call(operator)) for operator in offered]
    answers = [form for form, operator in zip(forms, offered, strict=True) if operator.name != "now"]
    if earlier:
        forms.append((earlier, '" that"'))
    if across:
        forms += [(Number, "detail"), *_forms_across()]
        answers = _answers_across(offered, rules)
    for kind, form in forms:
        rules[_rule(kind)].append(form)
    starts = {name: " | ".join(form for kind, form in answers if heading(kind) == name) for name in _HEADINGS}
    start = " | ".join(f'" {name}:" ({options})' for name, options in starts.items() if options)
    lines = [f"{name}: {' | '.join(dict.fromkeys(forms))}" for name, forms in rules.items()]
    return "\n".join([f"start: ({start}) END", *lines, _TERMINALS])


def _forms_across(*, surveys_only: bool = False) -> list[tuple[Any, str]]:
    every = (operator for group in operators_across().values() for operator in group if operator.name != "detail")
    return [(operator.returns, _call(operator)) for operator in every if operator.surveys or not surveys_only]


def _answers_across(offered: list[Operator], rules: dict[str, list[str]]) -> list[tuple[Any, str]]:
    """An answer across cases begins with an operator that goes through them. It adds the rules for those."""
    answers = _forms_across(surveys_only=True)
    for kind, form in answers:
        rules[f"all_{_rule(Number if kind is Count else kind)}"].append(form)
    for operator in offered:
        if operator.name in _OVER_RESULTS:
            first = _rule(operator.parameters[0].type)
            answers.append((operator.returns, re.sub(rf"\b{first}\b", f"all_{first}", _call(operator), count=1)))
        elif operator.returns is Refusal and operator.name != "other_cases":
            answers.append((Refusal, _call(operator)))
    return answers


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
    named = " | ".join(f'" {p.name}=" {_value(p)}' for p in operator.arguments if p.is_keyword and p.name != "by")
    forms = [f'{listed} ("," ({named})){{0,3}}' if named else listed] if own else []
    if operator.returns is Groups:
        lead = f'({listed} ",")' + "?" * (not any(p.required for p in own))
        return f'" {name}(" {lead} ({named} ",")? " by=" detail ("," {named})? ")"'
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
