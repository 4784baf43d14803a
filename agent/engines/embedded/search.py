"""Decoding under a grammar: the likeliest text first, then the runners-up."""

import heapq
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from llguidance import LLMatcher, LLTokenizer
from numpy.typing import NDArray

Logits = Callable[[Sequence[int]], NDArray[np.float32]]
"""Scores for the next token, given the tokens written so far."""

_BRANCHES = 8
_MAX_TOKENS = 160
_MAX_PASSES = 60


def completions(
    tokenizer: LLTokenizer, grammar: str, logits: Logits, viable: Callable[[str], bool] = lambda text: True
) -> Iterator[list[int]]:
    """Each is decoded greedily from the likeliest turning that the ones before it did not take.

    `viable` rules out what a grammar cannot. Tokens that the grammar forces cost no pass of their own.
    """
    fresh = LLMatcher(tokenizer, grammar, log_level=0)
    if fresh.is_error():
        raise ValueError(fresh.get_error())
    turnings: list[tuple[float, list[int]]] = [(0.0, [])]
    passes = 0
    while turnings and passes < _MAX_PASSES:
        cost, tokens = heapq.heappop(turnings)
        matcher = fresh.deep_copy()
        matcher.consume_tokens(tokens)
        while not matcher.is_accepting() and not matcher.is_error() and len(tokens) < _MAX_TOKENS:
            if not (step := matcher.compute_ff_tokens()):
                passes += 1
                ranked = [(cost + extra, [*tokens, token]) for extra, token in _likeliest(matcher, tokens, logits)]
                options = [option for option in ranked if viable(tokenizer.decode_str(option[1]))]
                # Where the model's choice is ruled out, its mistake may lie further back: look at every turning again.
                blocked = options[:1] != ranked[:1]
                for option in options if blocked else options[1:]:
                    heapq.heappush(turnings, option)
                if blocked or not options:
                    break
                cost, step = options[0][0], options[0][1][-1:]
            matcher.consume_tokens(step)
            tokens = tokens + step
        if matcher.is_accepting() and viable(tokenizer.decode_str(tokens)):
            yield tokens


def _likeliest(matcher: LLMatcher, tokens: Sequence[int], logits: Logits) -> Iterator[tuple[float, int]]:
    """The allowed tokens, likeliest first, each with its negative log-probability among them."""
    allowed = np.flatnonzero(np.unpackbits(np.frombuffer(matcher.compute_bitmask(), np.uint8), bitorder="little"))
    scores = logits(tokens)[allowed] if len(allowed) > 1 else np.zeros(len(allowed))
    costs = np.logaddexp.reduce(scores) - scores
    return ((float(costs[index]), int(allowed[index])) for index in np.argsort(costs)[:_BRANCHES])
