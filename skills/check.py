"""Parses a query with `ast`, which never runs it, and gives each part its type."""

import ast
from collections.abc import Mapping, Sequence
from typing import Any, Literal, get_args, get_origin

from memory_store.details import key_of
from skills import constants
from skills.errors import AmbiguousError, QueryError
from skills.lexicon import CRITICAL_VIEW, CVS, Lexicon
from skills.registry import Operator, Parameter, operators, operators_across
from skills.tree import Call, Constant, Node, quote
from skills.types import Detail, Duration, Label, Labels, Moment, Names, Number, Percent, Series, Signal, Truth, Word

MAX_LENGTH = 2000
MAX_DEPTH = 24
MAX_TEXT = 200

_SYMBOLS: dict[type, str] = {
    **{ast.BitAnd: "&", ast.BitOr: "|", ast.Invert: "~", ast.And: "and", ast.Or: "or", ast.Not: "not"},
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.In: "in", ast.Eq: "==", ast.NotEq: "!="},
    **{ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="},
}
_ON_SIGNALS = {"and": "&", "or": "|", "not": "~"}
_ASKED = {Series: "mean", Signal: "seen", Label: "seen", Labels: "which"}
"""What is asked by a query that only names something."""
_TOO_DEEP = f"A query can be nested {MAX_DEPTH} deep at most."
_TYPE_NAMES = {int: "a whole number", str: "a text in quotes", Word: "a name", Names: "Label or Labels"}

_Written = tuple[str | None, ast.expr]


def check(text: str, lexicon: Lexicon, meanings: Mapping[str, str] | None = None) -> Node:
    """Raises QueryError or AmbiguousError. `meanings` has the queries that names such as `that` stand for."""
    node = _Checker(lexicon, meanings or {}).parsed(text, 0)
    if node.type in _ASKED and (node.type in (Series, Signal) or node.only_names):
        node = _through(_ASKED[node.type], node)
    if node.depth > MAX_DEPTH:
        raise QueryError(_TOO_DEEP)
    if len(str(node)) > MAX_LENGTH:
        raise QueryError(f"Written out, the query has more than {MAX_LENGTH:,} characters.")
    return node


def type_name(kind: Any) -> str:
    if get_origin(kind) is Literal:
        return " or ".join(map(quote, get_args(kind)))
    return _TYPE_NAMES.get(kind) or kind.__name__


class _Checker:
    def __init__(self, lexicon: Lexicon, meanings: Mapping[str, str]) -> None:
        self._lexicon, self._meanings = lexicon, meanings
        self._typed: dict[ast.expr, Node] = {}
        self._budget = 5 * MAX_LENGTH  # For the queries that names stand for, as they can name others in turn.

    def parsed(self, text: str, depth: int) -> Node:
        self._budget -= len(text)
        if len(text) > MAX_LENGTH or self._budget < 0:
            raise QueryError(f"A query can have at most {MAX_LENGTH:,} characters.")
        try:
            text.encode()
            tree = ast.parse(f"({text.strip()}\n)" if "\n" in text.strip() else text.strip(), mode="eval")
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            reason = error.msg if isinstance(error, SyntaxError) else "it cannot be read"
            raise QueryError(f'That is not one expression, such as duration(hook, after="5:00"): {reason}.') from None
        return self._node(tree.body, depth)

    def _node(self, tree: ast.expr, depth: int) -> Node:
        if depth > MAX_DEPTH:
            raise QueryError(_TOO_DEEP)
        if tree not in self._typed:  # Each signature of an operator asks again.
            self._typed[tree] = self._infer(tree, depth + 1)
        return self._typed[tree]

    def _infer(self, tree: ast.expr, depth: int) -> Node:
        match tree:
            case ast.Constant("video" | "now" as name) if not self._lexicon.match(name).is_known:  # Models quote them.
                return self._infer(ast.Name(name), depth)
            case ast.Constant(str(text)):
                return constants.amount(text) or self._label(text)
            case ast.Name(name) if constants.EARLIER.fullmatch(name):
                if name not in self._meanings:
                    raise QueryError(f"There is no earlier result `{name}` to build on.")
                return self.parsed(self._meanings[name], depth)
            case ast.Name(name):
                bare = [operator for operator in operators().get(name, ()) if operator.is_bare]
                return Call(bare[0]) if bare else self._label(name)
            case ast.Attribute(ast.Name("case"), key) | ast.Subscript(ast.Name("case"), ast.Constant(str(key))):
                return _detail(key)
            case ast.Attribute(ast.Name(task), name) if task in self._lexicon.labels:
                return self._label(name, task)
            case ast.List(items) | ast.Tuple(items) if items:
                return self._call("list", [(None, item) for item in items], depth)
            case ast.Call(ast.Name(name), given, keywords) if all(keyword.arg for keyword in keywords):
                return self._call(name, [*((None, a) for a in given), *((k.arg, k.value) for k in keywords)], depth)
            case ast.UnaryOp(symbol, operand) if type(symbol) in _SYMBOLS:
                return self._symbol(symbol, [operand], depth)
            case ast.BinOp(left, symbol, right) | ast.Compare(left, [symbol], [right]) if type(symbol) in _SYMBOLS:
                return self._symbol(symbol, [left, right], depth)
            case ast.BoolOp(symbol, [*rest, right]):
                return self._symbol(symbol, [ast.BoolOp(symbol, rest) if len(rest) > 1 else rest[0], right], depth)
        if (number := _number(tree)) is not None:
            return Constant(Number, Number.exactly(number), repr(number))
        raise QueryError(f"The language has nothing like Python's {type(tree).__name__} in that form.")

    def _label(self, name: str, task: str | None = None) -> Node:
        if not name.strip() or not name.isprintable() or len(name) > MAX_TEXT:
            raise QueryError(f"A label's name is 1 to {MAX_TEXT} printable characters.")
        try:
            return constants.named(self._lexicon, name, task)
        except AmbiguousError:
            if name not in self._meanings:
                raise
            return self.parsed(self._meanings[name], 0)

    def _symbol(self, symbol: ast.AST, operands: Sequence[ast.expr], depth: int) -> Node:
        name = _SYMBOLS[type(symbol)]
        if name in _ON_SIGNALS and all(_is_signal(self._node(operand, depth)) for operand in operands):
            name = _ON_SIGNALS[name]
        written = [(None, operand) for operand in operands]
        if any(map(_is_text, operands)) and any(map(_is_detail, operands)) and name in operators_across():
            return self._call(name, written, depth, operators_across()[name])  # The text is no label here.
        return self._call(name, written, depth)

    def _call(self, name: str, written: Sequence[_Written], depth: int, signatures: Sequence[Operator] = ()) -> Node:
        signatures = signatures or [operator for operator in operators().get(name, ()) if not operator.is_bare]
        if not signatures and name != "detail":
            signatures = operators_across().get(name, ())
        if not signatures:
            raise QueryError(f"There is no operator `{name[:60]}`.")
        fits, problems = [], []
        for operator in signatures:
            try:
                fits.append(self._fit(operator, written, depth))
            except _MisfitError as misfit:
                problems.append(str(misfit))
        if fits:
            return min(fits, key=lambda fit: fit[0])[1]
        if len(set(problems)) == 1:
            raise QueryError(f"`{name}` {problems[0]}.")
        given = " and ".join(type_name(self._node(tree, depth).type) for _, tree in written)
        takes = "; ".join(" and ".join(type_name(p.type) for p in each.parameters) for each in signatures)
        raise QueryError(f"`{name}` cannot take {given or 'nothing'}. It takes: {takes}.")

    def _fit(self, operator: Operator, written: Sequence[_Written], depth: int) -> tuple[int, Call]:
        """The call, and how many of its arguments had to be converted."""
        cost, arguments = 0, {}
        for parameter, trees in _bind(operator, written):
            nodes = []
            for tree in trees:
                extra, node = self._argument(parameter, tree, depth)
                cost += extra
                nodes.append(node)
            arguments[parameter.name] = tuple(nodes)
        return cost, Call(operator, arguments)

    def _argument(self, parameter: Parameter, tree: ast.expr, depth: int) -> tuple[int, Node]:
        wanted = parameter.type
        problem = f"needs {type_name(wanted)} for `{parameter.name}`"
        if wanted in (int, str, Word) or get_origin(wanted) is Literal:
            if (plain := _plain(wanted, tree)) is None:
                raise _MisfitError(problem)
            return 0, plain
        node = self._node(tree, depth)
        if wanted is Signal and str(node) == CVS and self._lexicon.match(CRITICAL_VIEW).is_known:
            node = self._label(CRITICAL_VIEW)  # "Was the CVS seen?" must not be a yes for one criterion.
        if issubclass(node.type, wanted) or (wanted is Signal and _is_signal(node)):
            return 0, node
        if isinstance(node, Constant) and {node.type, wanted} == {Moment, Duration}:  # "5 min" in, or "2:30" long.
            return 1, Constant(wanted, wanted.exactly(node.value.value), node.text)
        if node.type is Series and wanted is Percent:
            return 1, _through("mean", node)
        if node.type is Detail and wanted is Number and isinstance(node, Call):
            return 1, Call(operators_across()["detail"][1], node.arguments)
        if wanted is Truth and parameter.is_deferred and _is_signal(node):
            return 1, _through("seen", node)
        if parameter.via and _is_signal(node):
            return 1, _through(parameter.via, node)
        raise _MisfitError(f"{problem}, but {str(node)[:80]} is {type_name(node.type)}")


class _MisfitError(Exception):
    """The arguments do not fit one signature. They may fit another."""


def _bind(operator: Operator, written: Sequence[_Written]) -> list[tuple[Parameter, list[ast.expr]]]:
    """Every argument goes to a parameter, as none may be dropped."""
    known = {parameter.name: parameter for parameter in operator.arguments}
    waiting = [parameter for parameter in operator.parameters if not parameter.is_keyword]
    bound: dict[str, list[ast.expr]] = {}
    for key, tree in written:
        if key is None and not waiting:
            raise _MisfitError(f"takes no more than {len(bound)} without a name. Its arguments are: {', '.join(known)}")
        if key is not None and (key not in known or key in bound):
            raise _MisfitError(f"takes no {'second ' * (key in bound)}`{key[:60]}`. It takes: {', '.join(known)}")
        if key is None:
            key = waiting[0].name if waiting[0].is_repeated else waiting.pop(0).name
        bound.setdefault(key, []).append(tree)
    if lacking := [name for name, parameter in known.items() if parameter.required and name not in bound]:
        raise _MisfitError(f"needs `{lacking[0]}`")
    return [(parameter, bound[name]) for name, parameter in known.items() if name in bound]


def _plain(wanted: Any, tree: ast.expr) -> Constant | None:
    """An argument that is used as it is written."""
    if wanted is int:
        number = _number(tree)
        return Constant(int, number, str(number)) if isinstance(number, int) and number else None
    if wanted is Word and isinstance(tree, ast.Name):
        return Constant(Word, tree.id, tree.id) if len(tree.id) <= MAX_TEXT else None
    text = tree.value if isinstance(tree, ast.Constant) else None
    if not isinstance(text, str) or not text.strip() or not text.isprintable() or len(text) > MAX_TEXT:
        return None
    return Constant(wanted, text, quote(text)) if wanted in (str, Word) or text in get_args(wanted) else None


def _number(tree: ast.expr) -> int | float | None:
    match tree:
        case ast.Constant(int(number) | float(number)) if not isinstance(number, bool) and number < 1e9:
            return number
        case ast.UnaryOp(ast.USub(), ast.Constant() as operand) if (size := _number(operand)) is not None:
            return -size
    return None


def _detail(key: str) -> Call:
    if not (key := key_of(key[:MAX_TEXT])):
        raise QueryError("A detail is named by its key, as in `case.surgeon`.")
    return Call(operators_across()["detail"][0], {"key": (Constant(Word, key, key),)})


def _is_detail(tree: ast.expr) -> bool:
    return isinstance(tree, ast.Attribute | ast.Subscript) and getattr(tree.value, "id", None) == "case"


def _is_text(tree: ast.expr) -> bool:
    return isinstance(tree, ast.Constant) and isinstance(tree.value, str)


def _is_signal(node: Node) -> bool:
    return node.type in (Signal, Label, Labels)


def _through(name: str, node: Node) -> Call:
    operator = operators()[name][0]
    return Call(operator, {operator.parameters[0].name: (node,)})
