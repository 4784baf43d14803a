"""The one evaluator. It works on values, and leaves all wording to the renderer."""

import inspect
from functools import cache
from typing import Any

from perception.spans import NEVER, Spans
from skills.check import check
from skills.errors import UnavailableError
from skills.lexicon import Term
from skills.registry import SCOPE, Operator, Parameter
from skills.scope import Scope
from skills.tree import Call, Constant, Node
from skills.types import Names, Signal
from skills.view import CaseView


class Evaluation:
    """One query on one case. It keeps the value of each part, which the answer's sentence quotes."""

    def __init__(self, view: CaseView, query: Node) -> None:
        self.view, self.query = view, query
        self.values: dict[Node, Any] = {}
        self.scopes: dict[Node, Scope] = {}
        self.stopped_at: Call | None = None
        """The innermost call that had no value."""

    def run(self) -> Any:
        """Raises UnavailableError."""
        self.view.used, self.view.served = {}, "memory"
        self.view.without_outline, self.view.has_rough_outlines = NEVER, False
        if missing := self._unknown_terms():
            raise UnavailableError(self.view.lexicon.lacking(missing))
        return self._value(self.query, self.view.whole)

    def _unknown_terms(self) -> list[Term]:
        return list(dict.fromkeys(term for node in self.query.walk() for term in unknown_terms(node)))

    def _value(self, node: Node, needed: Spans) -> Any:
        """Only the footage in `needed` is analysed for it."""
        self.view.check()
        try:
            self.values[node] = node.value if isinstance(node, Constant) else self._call(node, needed)
        except UnavailableError:
            assert isinstance(node, Call)
            self.stopped_at = self.stopped_at or node
            raise
        return self.values[node]

    def _call(self, call: Call, needed: Spans) -> Any:
        operator, scope = call.operator, None
        if operator.scope:
            given = {name: call.arguments[name][0] for name in SCOPE if name in call.arguments}
            limits = {name: self._argument(SCOPE[name][0], node, self.view.whole) for name, node in given.items()}
            scope = self.scopes[call] = operator.scope.of(self.view, **limits)
        needed = scope.needed if scope else needed if operator.is_pointwise else self.view.whole
        values: dict[str, list[Any]] = {}
        # In `hook & first("5 min")`, the window comes first, and tells how much of the hook is needed.
        order = sorted(operator.parameters, key=lambda p: _has_labels(call, p)) if operator.name == "&" else None
        for parameter in order or operator.parameters:
            found = [self._argument(parameter, node, needed) for node in call.arguments.get(parameter.name, ())]
            if operator.name == "&" and not found[0].terms:
                needed &= found[0].possible
            values[parameter.name] = [scope.cut(v) if scope and isinstance(v, Signal) else v for v in found]
        return apply(operator, values, {"view": self.view, "scope": scope, "needed": needed})

    def _argument(self, parameter: Parameter, node: Node, needed: Spans) -> Any:
        if parameter.is_deferred:
            return lambda view: self._value(node, needed) if view is self.view else _elsewhere(view, node)
        value = self._value(node, needed)
        return self.view.any_of(value, needed) if parameter.type is Signal and isinstance(value, Names) else value


def _elsewhere(view: CaseView, node: Node) -> Any:
    """Another case has its own labels, so the query is checked against those."""
    return Evaluation(view, check(str(node), view.lexicon)).run()


def apply(operator: Operator, values: dict[str, list[Any]], context: dict[str, Any]) -> Any:
    """`context` has what a function may take beside its arguments, such as `view`."""
    positional: list[Any] = []
    keywords: dict[str, Any] = {}
    for name, parameter in _signature(operator.function).parameters.items():
        given = [context[name]] if name in context else values[name]
        if parameter.kind is parameter.KEYWORD_ONLY:
            keywords |= {name: given[0]} if given else {}
        else:
            positional += given if given or parameter.kind is parameter.VAR_POSITIONAL else [parameter.default]
    return operator.function(*positional, **keywords)


_signature = cache(inspect.signature)


def _has_labels(call: Call, parameter: Parameter) -> bool:
    nodes = (node for argument in call.arguments.get(parameter.name, ()) for node in argument.walk())
    return any(isinstance(node, Constant) and isinstance(node.value, Names) for node in nodes)


def unknown_terms(node: Node) -> list[Term]:
    if isinstance(node, Constant) and isinstance(node.value, Names):
        return [term for term in node.value.terms if not term.labels]
    return []
