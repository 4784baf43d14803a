"""The plans that the small model may write: the skills' signatures, with arguments quoted from the conversation."""

import json
from collections.abc import Iterable, Sequence
from typing import get_args

from agent.engines.base import Request
from agent.mentions import Reading
from agent.notation import FUNCTIONS, heading, positional, quote
from perception.evidence import DETECTION
from skills.bank import BANK
from skills.phrasing import spoken
from skills.skill import Gives, Role, Skill
from skills.view import REFERENCE

_MAX_CHOICES = 12
_ROLES = {
    Gives.LABEL: [Role.LABEL],
    Gives.MOMENT: [Role.TIME, Role.NUMBER],
    Gives.DURATION: [Role.NUMBER],
    Gives.COUNT: [Role.NUMBER],
    Gives.PERCENT: [Role.NUMBER],
}
_KINDS = ["phase", "step", "instrument", "event", "action", "structure"]


def grammar(request: Request) -> str:
    """In llguidance's Lark. `outer` calls may nest `inner` ones, which nest nothing."""
    choices = _choices(request)
    rules = []
    written: dict[str, dict[str, str]] = {}
    for level in ("inner", "outer"):
        values: dict[Role, list[str]] = {role: [_literal(quote(text)) for text in choices[role]] for role in Role}
        for name, rule in written.get("inner", {}).items():
            for role in _ROLES.get(FUNCTIONS[name].gives[name], ()):
                values[role].append(rule)
        available = {role: f"{level}_{role.value}" for role in Role if values[role]}
        rules += [f"{rule}: {' | '.join(values[role])}" for role, rule in available.items()]
        written[level] = {}
        for skill in BANK.values():
            if (arguments := _arguments(skill, available, choices, request.reading)) is not None:
                for name in skill.gives:
                    written[level][name] = f"{level}_call_{name}"
                    rules.append(f'{level}_call_{name}: "{name}(" {arguments} ")"')
    plans = " | ".join(f'" {heading(name)}: " {rule}' for name, rule in written["outer"].items())
    return "\n".join([f"start: {plans}", *rules])


def _arguments(
    skill: Skill, available: dict[Role, str], choices: dict[Role, list[str]], reading: Reading
) -> str | None:
    """What may stand between the brackets; None if the conversation offers nothing for a required argument."""
    keywords = []
    for name, role in skill.roles.items():
        if name in ("what", *positional(skill)) or (name == "without" and not reading.of("negation")):
            continue
        if role is None:
            options = [_literal(quote(value)) for value in get_args(skill.arguments.model_fields[name].annotation)]
        else:
            options = [available[role]] if role in available else []
        if name in ("after", "before"):
            options += [_literal(quote(text)) for text in choices[Role.LABEL]]
        if name == "without":
            options += [_literal(quote(kind)) for kind in ("instrument", *(m.text for m in reading.of("kind")[:2]))]
        if options:
            keywords.append(f'"{name}=" ({" | ".join(options)})')
    keyword = f"({' | '.join(keywords)})"
    more = f'(", " {keyword}){{0,2}}' if keywords else ""
    if positional(skill) == ["a", "b"]:
        return f'{available[Role.NUMBER]} ", " {available[Role.NUMBER]}' if Role.NUMBER in available else None
    forms = []
    if "of" in skill.roles:
        labels = [available[Role.LABEL]] if Role.LABEL in available else []
        # "Which instruments...?" asks for a list of them, and does not filter by them.
        kinds = [mention.text for mention in reading.of("kind")][:_MAX_CHOICES]
        if skill.name not in ("rank", "count", "measure", "quantify", "spatial"):
            kinds = []
        elif skill.name == "rank" or (skill.name == "count" and not any(m.names(DETECTION) for m in reading.mentions)):
            kinds = kinds or _KINDS  # The kind may go unsaid: "What does the operation end with?"
        labels += [_literal(quote(kind)) for kind in kinds]
        if labels:
            forms.append(f'({" | ".join(labels)}) (", " ({" | ".join(labels)})){{0,2}} {more}')
        if skill.arguments.model_fields["of"].is_required():
            return forms[0] if forms else None
    forms += [f"{keyword} {more}"] if keywords else []
    return f"({' | '.join(forms)})?" if forms else ""


def _choices(request: Request) -> dict[Role, list[str]]:
    reading = request.reading
    found = {
        Role.LABEL: [mention.text for mention in reading.of("label", "missing", "unknown")],
        Role.TIME: [mention.text for mention in reading.of("time")],
        Role.NUMBER: [mention.text for mention in reading.of("time", "number")],
        Role.PLACE: [mention.text for mention in reading.of("place")],
    }
    for turn in reversed(request.history):
        for call in turn.calls:
            for name, value in call.arguments.items():
                if role := BANK[call.skill].roles.get(name):
                    found[role] += _texts(value if isinstance(value, list) else [value])
        found[Role.LABEL] += [spoken(turn.value)] if isinstance(turn.value, str) else []
    return {role: list(dict.fromkeys(text[:200] for text in texts))[:_MAX_CHOICES] for role, texts in found.items()}


def _texts(values: Sequence[object]) -> Iterable[str]:
    return (value for value in values if isinstance(value, str) and not REFERENCE.fullmatch(value))


def _literal(text: str) -> str:
    return json.dumps(text)
