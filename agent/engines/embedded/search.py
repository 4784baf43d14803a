"""Decoding under a grammar: the likeliest text first, then the runners-up."""

import heapq
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from llguidance import LLMatcher, LLTokenizer
from numpy.typing import NDArray

_BRANCHES = 4
_MAX_TOKENS = 160


def completions(
    tokenizer: LLTokenizer, grammar: str, logits: Callable[[Sequence[int]], NDArray[np.float32]]
) -> Iterator[list[int]]:
    """Each is decoded greedily from the likeliest turning that the ones before it did not take.

    `logits` gets the tokens written so far. Those that the grammar forces cost no pass of their own.
    """
    fresh = LLMatcher(tokenizer, grammar, log_level=0)
    if fresh.is_error():
        raise ValueError(fresh.get_error())
    turnings: list[tuple[float, list[int]]] = [(0.0, [])]
    while turnings:
        cost, tokens = heapq.heappop(turnings)
        matcher = fresh.deep_copy()
        matcher.consume_tokens(tokens)
        while not matcher.is_accepting() and not matcher.is_error() and len(tokens) < _MAX_TOKENS:
            step = matcher.compute_ff_tokens()
            if not step:
                allowed = np.flatnonzero(
                    np.unpackbits(np.frombuffer(matcher.compute_bitmask(), np.uint8), bitorder="little")
                )
                scores = logits(tokens)[allowed] if len(allowed) > 1 else np.zeros(1)
                costs = np.logaddexp.reduce(scores) - scores
                best, *others = np.argsort(costs)[:_BRANCHES]
                for other in others:
                    heapq.heappush(turnings, (cost + costs[other], [*tokens, int(allowed[other])]))
                cost, step = cost + costs[best], [int(allowed[best])]
            matcher.consume_tokens(step)
            tokens = tokens + step
        if matcher.is_accepting():
            yield tokens
