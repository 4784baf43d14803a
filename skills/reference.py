"""The language as its readers need it, made from the operators themselves."""

from skills.check import type_name
from skills.registry import SCOPE, Operator, Parameter, operators, operators_across
from skills.scope import Period
from skills.tree import PRECEDENCE

BASICS = """\
A query is one Python-like expression. A label, such as `hook`, is a signal: true wherever it is present. \
`instruments`, `phases`, `steps`, `events`, `anatomy` and `actions` are all labels of that kind, and \
`[a, b]` is a list. `critical_view` is its three criteria at once. \
Times and amounts are in quotes: "12:30" (minutes and seconds), "1:05:00", "5 min", \
"90 s", "40%". `...` stands for any of: """ + "; ".join(f"{name}= {meaning}" for name, (_, meaning) in SCOPE.items())

ACROSS = """\
A query across cases wraps queries about one case in the operators below. A case's details are written \
`case.surgeon == "Fellow"`, `case.date >= "2024-03"` or `case.grade > 2`, and `by=case.surgeon` groups the cases."""


def signature(operator: Operator, *, typed: bool = True) -> str:
    def written(parameter: Parameter) -> str:
        name = f"{'*' * parameter.is_repeated}{parameter.name}"
        return f"{name}: {type_name(parameter.type)}" * typed + name * (not typed) + "?" * (not parameter.required)

    if operator.is_bare:
        return operator.name
    if operator.name in PRECEDENCE:
        *left, right = (type_name(parameter.type) for parameter in operator.parameters)
        return " ".join([*left, operator.name, right])
    scope = [] if operator.scope is None else ["..." if operator.scope is not Period or not typed else "... but at"]
    return f"{operator.name}({', '.join([*map(written, operator.parameters), *scope])})"


def guide() -> str:
    """For a model: the basics, and a line for each named operator."""
    symbols = (
        "Signals combine with & | ~. Amounts carry their units, so never convert them. They take + - * / and "
        "comparisons, and truths take and, or, not."
    )
    named = (group[0] for name, group in operators().items() if name not in PRECEDENCE and name != "list")
    return "\n".join([f"{BASICS}.", symbols, *(f"{signature(o, typed=False)}: {o.description}" for o in named)])


def guide_across() -> str:
    """What a model needs besides, for a query across cases."""
    surveys = (group[0] for group in operators_across().values() if group[0].surveys)
    return "\n".join([ACROSS, *(f"{signature(o, typed=False)}: {o.description}" for o in surveys)])


def table(*, across: bool = False) -> str:
    """For docs/queries.md, or else for docs/library.md."""
    rows = ["| Operator | Gives | Meaning | Example |", "|---|---|---|---|"]
    for name, group in (operators_across() if across else operators()).items():
        first = group[0]
        if across and not first.surveys:
            continue
        gives = " or ".join(dict.fromkeys(type_name(operator.returns) for operator in group))
        written = name if name in PRECEDENCE else signature(first)
        meaning = next(operator.description for operator in group if operator.description)
        cells = f"`{written}`", gives, meaning, f"`{first.example}`"
        rows.append("| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |")
    return "\n".join(rows)


if __name__ == "__main__":
    print(table(), table(across=True), sep="\n\n")
