"""Finds the likeliest texts that a grammar allows, best first, each with the model's own probability for it.

The probabilities are not renormalised over what the grammar allows. So where the grammar has to steer the model away
from what it wanted, the text is unlikely, and a rival that it could write freely wins.
"""

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from llguidance import LLMatcher, LLTokenizer
from numpy.typing import NDArray

Tokens = tuple[int, ...]
Score = Callable[[Tokens, int], Sequence[NDArray[np.float32]]]
"""For a text so far, the logits that follow each of its last n tokens. The first of all follow the prompt."""

RIVAL = 0.08
"""A text is followed up while it has this share of the best one's probability."""

_BRANCHES = 5
_DRAFTED = 3  # With the token before them, they fill one of the tiles in which llama.cpp multiplies.
_ENOUGH_TOKENS, _MAX_TOKENS = 44, 90
"""Over all passes, once a text is finished and until then. They bound the time."""


class Drafts:
    """Guesses how a text goes on, from texts like it. The model checks several tokens faster than it writes them."""

    def __init__(self, texts: Iterable[Tokens]) -> None:
        following: dict[Tokens, Counter[int]] = defaultdict(Counter)
        for text in texts:
            for end in range(1, len(text)):
                for context in {text[max(end - size, 0) : end] for size in (1, 2)}:
                    following[context][text[end]] += 1
        best = ((context, *counts.most_common(1)[0], counts.total()) for context, counts in following.items())
        self._next = {context: token if n > 0.55 * total else None for context, token, n, total in best}

    def after(self, tokens: Tokens) -> Tokens:
        drafted = tokens
        while len(drafted) < len(tokens) + _DRAFTED:
            if (token := self._next.get(drafted[-2:], self._next.get(drafted[-1:]))) is None:
                break
            drafted += (token,)
        return drafted[len(tokens) :] if len(drafted) > len(tokens) + 1 else ()  # A single token saves nothing.


@dataclass(order=True)
class _Text:
    rank: float
    """Minus its probability."""
    tokens: Tokens = field(compare=False)
    before: LLMatcher = field(compare=False)
    """The grammar's state without the last token."""


def likeliest(
    tokenizer: LLTokenizer,
    grammar: str,
    score: Score,
    *,
    drafts: Drafts | None = None,
    accept: Callable[[str], bool] = lambda text: True,
    is_free: Callable[[str], bool] = lambda text: False,
    rival: float = RIVAL,
) -> dict[str, float]:
    """`accept` rules out finished texts that a grammar cannot. Where a text `is_free`, its likeliest token is
    taken as certain, so that many ways to say one thing do not split its probability.
    """
    start = LLMatcher(tokenizer, grammar, log_level=0)
    if start.is_error():
        raise ValueError(start.get_error())
    finished: dict[str, float] = defaultdict(float)
    waiting, spent = [_Text(-1.0, (), start)], 0
    while waiting and -waiting[0].rank >= rival * max(finished.values(), default=0):
        text = heapq.heappop(waiting)
        matcher = text.before.deep_copy()
        matcher.consume_tokens(list(text.tokens[-1:]))
        if matcher.is_accepting():
            if accept(written := tokenizer.decode_str(list(text.tokens)).strip()):
                finished[written] -= text.rank
        elif not matcher.is_stopped() and spent < (_ENOUGH_TOKENS if finished else _MAX_TOKENS):
            draft = drafts.after(text.tokens) if drafts else ()
            draft = draft[: matcher.validate_tokens(list(draft))]
            rows = score(text.tokens + draft, len(draft) + 1)
            spent += len(rows)
            for longer in _extended(text, matcher, draft, rows, lambda ids: is_free(tokenizer.decode_str(list(ids)))):
                heapq.heappush(waiting, longer)
    return dict(sorted(finished.items(), key=lambda entry: -entry[1]))


def _extended(
    text: _Text,
    matcher: LLMatcher,
    draft: Tokens,
    rows: Sequence[NDArray[np.float32]],
    is_free: Callable[[Tokens], bool],
) -> Iterator[_Text]:
    """Each turning off the draft, and what follows its end."""
    for logits, drafted in zip(rows, (*draft, None), strict=True):
        allowed = np.flatnonzero(np.unpackbits(np.frombuffer(matcher.compute_bitmask(), np.uint8), bitorder="little"))
        weights = np.exp(logits - logits.max())
        top = allowed[np.argpartition(-weights[allowed], min(_BRANCHES, len(allowed) - 1))[:_BRANCHES]]
        scale = text.rank / float(weights.sum())
        options = {int(t): _Text(scale * float(weights[t]), (*text.tokens, int(t)), matcher) for t in top}
        if is_free(text.tokens):
            best = min(options.values())
            options = {best.tokens[-1]: replace(best, rank=text.rank)}
        matcher = matcher.deep_copy()
        if drafted in options and matcher.consume_token(drafted) and not matcher.is_accepting():
            text = options.pop(drafted)
            yield from options.values()
        else:
            yield from options.values()
            return
