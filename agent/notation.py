"""Plans as the small model writes them: `label: phase(at=first("stapler"))`.

It is a third of the length of JSON, which is what counts on a CPU. A skill's `what` is written as the function's name,
and a call nested in another becomes an earlier call and a `$n`. The kind of answer comes first: the model is far surer
of that than of the function, and it leaves only a few functions to choose among.
"""

import ast
import json
import re
from collections.abc import Sequence
from typing import Any

from agent.engines.base import Call
from skills.bank import BANK
from skills.skill import Gives, Skill
from skills.view import REFERENCE

FUNCTIONS: dict[str, Skill] = {name: skill for skill in BANK.values() for name in skill.gives}


def heading(function: str) -> str:
    """One heading covers a label and a list of them, which a question's wording seldom tells apart."""
    gives = FUNCTIONS[function].gives[function]
    return (Gives.LABEL if gives is Gives.LABELS else gives).value


def positional(skill: Skill) -> list[str]:
    """The arguments that are written without their names. `of` takes any number of values."""
    return [name for name in ("of", "a", "b") if name in skill.roles]


def parse(plan: str) -> list[Call]:
    calls: list[Call] = []

    def value(node: ast.expr) -> Any:
        if not isinstance(node, ast.Call):
            return ast.literal_eval(node)
        name = ast.unparse(node.func)
        skill, values = FUNCTIONS[name], [value(argument) for argument in node.args]
        arguments: dict[str, Any] = {"what": name} if skill.modes else {}
        if values:
            arguments |= {"of": values} if "of" in skill.roles else dict(zip(positional(skill), values, strict=True))
        arguments |= {str(keyword.arg): value(keyword.value) for keyword in node.keywords}
        calls.append(Call(skill.name, arguments))
        return f"${len(calls)}"

    value(ast.parse(plan.partition(": ")[2], mode="eval").body)
    return calls


def render(calls: Sequence[Call]) -> str:
    return f"{heading(calls[-1].arguments.get('what', calls[-1].skill))}: {_nested(calls)}"


def is_whole(plan: str) -> bool:
    """Whether the outermost bracket has closed."""
    bare = re.sub(r'"[^"]*("|$)', "", plan)
    return 0 < bare.count("(") == bare.count(")")


def repeats_itself(plan: str) -> bool:
    """Whether some call so far has a label or a keyword twice, or is made twice."""
    if re.search(r'\b(\w+\([^()]*\)).*\b\1|("[^"]+"), (?:previous|next)\(\2', plan):
        return True
    calls: list[list[str]] = [[]]
    for piece in re.findall(r'"[^"]*"?|\w+=|[()]', plan):
        if piece == "(":
            calls.append([])
        elif piece == ")":
            calls.pop()
        elif piece in calls[-1]:
            return True
        else:
            calls[-1].append(piece)
    return False


def _nested(calls: Sequence[Call]) -> str:
    """The last call, with the ones that it builds on nested in it."""

    def value(text: object) -> str:
        found = REFERENCE.fullmatch(str(text))
        return _nested(calls[: int(found[1])]) if found and 0 < int(found[1]) < len(calls) else quote(str(text))

    call = calls[-1]
    unnamed = positional(BANK[call.skill])
    values = call.arguments.get("of") or [call.arguments[name] for name in unnamed if name in call.arguments]
    named = [f"{name}={value(text)}" for name, text in call.arguments.items() if name not in ("what", *unnamed)]
    return f"{call.arguments.get('what', call.skill)}({', '.join([*map(value, values), *named])})"


def quote(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
