"""Random well-typed queries about a world, written from the operators' own signatures."""

from skills.registry import SCOPE, operators
from skills.tree import PRECEDENCE
from skills.types import Duration, Label, Labels, Moment, Names, Number, Percent, Series, Signal, Word
from tests.skills.worlds import LABELS, LENGTH

SIGNATURES = [signature for group in operators().values() for signature in group]
ESTIMATES = {"path_length", "time_out_of_body", "first_clip", "time_remaining"}
"""Their bounds rest on an assumption, or on frames that a world does not have. test_technique.py has them."""
COUNTABLE = [signature for signature in SIGNATURES if signature.name not in ESTIMATES]

_OUTLINED = [*LABELS["detection"], *LABELS["segmentation"]]
_PLAIN = [*_OUTLINED, *LABELS["phase"], "smoke"]
_KINDS = ["instruments", "instruments", "phases", "phases", "anatomy", "actions", "[hook, clipper]", "[hook, liver]"]
_LEAVES = {
    Signal: [*_PLAIN, *_PLAIN, "instruments", "phases"],
    Label: _PLAIN,
    Labels: _KINDS,
    Names: [*_OUTLINED, *_OUTLINED, "instruments", "anatomy", "[hook, liver]"],
    Moment: [f'"0:{second:02}"' for second in range(LENGTH + 1)],
    Duration: [f'"{length} s"' for length in range(LENGTH)],
    Percent: ['"0%"', '"10%"', '"25%"', '"50%"', '"100%"'],
    Number: ["0", "1", "2", "3", "-1"],
    int: ["1", "1", "2", "2", "3", "-1", "-2"],
    Word: ["hook", "grasper", "retract", "liver"],
    str: ['"whether the bag tore"'],
}
# Any other argument would mostly have these refuse, which tests little.
_SUITED = dict.fromkeys(["area", "largest", "smallest"], ("anatomy", "[liver]", "[fat]", "[liver, fat]"))
_SUITED |= dict.fromkeys(["next_phase", "previous_phase"], LABELS["phase"])
_SUITED |= {"in_frame": ["instruments", "hook", "[hook, grasper]"]}


def query_with(rng, signature, depth):
    """A query that calls this signature, and measures its result if that is no answer in itself."""
    text = _call(rng, signature, depth)
    if signature.returns is Signal:
        return f"{rng.choice(['duration', 'duration', 'episodes', 'start', 'end', 'percent', 'seen'])}({text})"
    return f"{rng.choice(['mean', 'peak'])}({text})" if signature.returns is Series else text


def _call(rng, signature, depth):
    written = []
    for parameter in signature.arguments:
        if not parameter.required and rng.random() > (0.15 if parameter.name in SCOPE else 0.5):
            continue
        for _ in range(rng.randint(1, 2) if parameter.is_repeated else 1):
            text = _of_type(rng, parameter.type, depth)
            if signature.name in _SUITED and parameter.required and rng.random() < 0.8:
                text = rng.choice(_SUITED[signature.name])
            written.append(f"{parameter.name}={text}" if parameter.is_keyword else text)
    if signature.name in PRECEDENCE:
        return f"({' '.join([*written[:-1], signature.name, written[-1]])})"
    return signature.name if signature.is_bare else f"{signature.name}({', '.join(written)})"


def _of_type(rng, wanted, depth):
    fits = (Signal, Label, Labels) if wanted is Signal and rng.random() < 0.2 else wanted
    makers = [signature for signature in COUNTABLE if isinstance(wanted, type) and issubclass(signature.returns, fits)]
    if wanted in _LEAVES and (not makers or depth <= 0 or rng.random() < 0.4):
        return rng.choice(_LEAVES[wanted])
    if depth <= 0:  # A truth or a series has no leaves, so it ends in a call that takes labels.
        makers = [maker for maker in makers if all(p.type in (Signal, Names, Labels) for p in maker.parameters)]
    name = rng.choice(list(dict.fromkeys(maker.name for maker in makers)))
    return _call(rng, rng.choice([maker for maker in makers if maker.name == name]), depth - 1)
