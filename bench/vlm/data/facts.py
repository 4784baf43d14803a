"""Stage 2: everything that can be asked about a scene, for one task or for correlated tasks together."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from bench.vlm.data.glossary import term
from bench.vlm.data.scene import Scene, Terms, Triplet
from perception.evidence import Box
from skills.geometry import place

YES_NO = ("yes", "no")
PLACES = tuple(term(place((x / 3 + 0.1, y / 3 + 0.1))) for y in range(3) for x in range(3))
NO_INSTRUMENT = "none of the defined instruments"


@dataclass(frozen=True, slots=True)
class Fact:
    topic: str
    """Its table in templates.toml."""
    answer: str
    slots: dict[str, str] = field(default_factory=dict)
    choices: Terms = ()
    """Every term that could have been the answer, where the answer is one term."""
    about: Terms = ()
    """The terms that an explained answer explains."""


def facts(scene: Scene) -> list[Fact]:
    """In the paper's order of tasks: perception, then temporal analysis, then reasoning."""
    given = [Fact("given", p.answer, {"question": p.question, "sentence": p.sentence}, p.choices) for p in scene.pairs]
    return [*given, *_instruments(scene), *_tissues(scene), *_actions(scene), *_workflow(scene), *_safety(scene)]


def write_box(box: Box, size: tuple[int, int]) -> str:
    return str([round(corner * side) for corner, side in zip(box, size * 2, strict=True)])


def write_triplets(triplets: Iterable[Triplet]) -> str:
    return ", ".join(f"({', '.join(triplet)})" for triplet in triplets) or "none"


def _place(box: Box) -> str:
    return term(place(((box[0] + box[2]) / 2, (box[1] + box[3]) / 2)))


def _listed(terms: Sequence[str]) -> str:
    return f"{', '.join(terms[:-1])} and {terms[-1]}" if len(terms) > 1 else terms[0]


def _single(scene: Scene) -> dict[str, Box]:
    """The instruments that are in view once, so that "the grasper" means one thing."""
    counts = Counter(item.label for item in scene.boxes)
    return {item.label: item.box for item in scene.boxes if counts[item.label] == 1}


def _instruments(scene: Scene) -> Iterator[Fact]:
    if scene.instruments is not None:
        yield Fact("instruments", _listed(scene.instruments or [NO_INSTRUMENT]), about=scene.instruments)
    crowd = Counter(_place(item.box) for item in scene.boxes)
    for name, box in _single(scene).items():
        slots = {"instrument": name, "place": _place(box)}
        yield Fact("instrument_box", write_box(box, scene.size), slots, about=(name,))
        yield Fact("instrument_place", slots["place"], slots, PLACES, (name,))
        if crowd[slots["place"]] == 1:
            yield Fact("instrument_at", name, slots, scene.known["instrument"], (name,))


def _tissues(scene: Scene) -> Iterator[Fact]:
    areas: Counter[str] = Counter()
    for region in scene.tissues:
        areas.update({region.name: region.area})
    if not areas:
        return
    names = tuple(name for name, _ in areas.most_common())
    yield Fact("tissues", _listed(names), about=names)
    yield Fact("largest_tissue", names[0], choices=scene.known["tissue"], about=names[:1])
    for region in scene.tissues:
        if region.area == areas[region.name]:
            yield Fact("tissue_place", _place(region.box), {"tissue": region.name}, PLACES, (region.name,))


def _actions(scene: Scene) -> Iterator[Fact]:
    if scene.triplets is None:
        return
    actors, boxes = Counter(name for name, _, _ in scene.triplets), _single(scene)
    for name, verb, target in scene.triplets:
        if actors[name] > 1:
            continue
        slots = {"instrument": name, "verb": verb, "target": target}
        yield Fact("verb", verb, slots, scene.known["verb"], (verb,))
        if verb != term("null_verb"):
            yield Fact("target", target, slots, scene.known["target"], (target,))
            if name in boxes:
                slots = slots | {"place": _place(boxes[name])}
                yield Fact("instrument_and_action", f"{name}, {verb} the {target}", slots, about=(name, verb))
    yield Fact("triplets", write_triplets(scene.triplets), about=tuple(verb for _, verb, _ in scene.triplets))


def _workflow(scene: Scene) -> Iterator[Fact]:
    for kind, name in scene.current.items():
        yield Fact(kind, name, choices=scene.known[kind], about=(name,))
    if phase := scene.current.get("phase"):
        if step := scene.current.get("step"):
            yield Fact("phase_and_step", f"{phase}; {step}", {"phase": phase, "step": step}, about=(phase, step))
        if scene.instruments:
            slots = {"phase": phase, "instruments": _listed(scene.instruments)}
            yield Fact("phase_and_instruments", "; ".join(slots.values()), slots, about=(phase,))


def _safety(scene: Scene) -> Iterator[Fact]:
    for criterion, met in scene.criteria.items():
        slots = {"criterion": criterion, "met": "met" if met else "not met"}
        yield Fact("criterion", YES_NO[not met], slots, YES_NO, (criterion,))
    if scene.criteria:
        unmet = tuple(criterion for criterion, met in scene.criteria.items() if not met)
        reason = f"it is not shown that {' or that '.join(unmet)}" if unmet else _listed(list(scene.criteria))
        yield Fact("critical_view", YES_NO[bool(unmet)], {"reason": reason}, about=unmet)
