"""Each operator again, as a count of seconds in a world without gaps. It shares no logic with the real ones.

A signal is a set of seconds, a series a value by second, and labels a list of terms.
"""

import operator
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from itertools import groupby
from math import dist
from statistics import fmean

from skills.lexicon import Term
from skills.tree import Constant
from skills.types import Label, Names, Percent, Quantity, Signal
from tests.skills.worlds import GRID, LABELS, World, runs

PARTS = ["hook", "grasper", "retract", "liver"]
PLACES = [["top_left", "top", "top_right"], ["left", "centre", "right"], ["bottom_left", "bottom", "bottom_right"]]


class Undefined(Exception):
    """The query asks about something that does not exist in this world."""


class OutOfRange(Undefined):
    """An argument makes no sense, such as a time outside the recording. Gaps may hide that it does not."""


class Fractional(Exception):
    """A window would cut a second in two, which a count of seconds cannot follow."""


class End(float):
    """A moment at which something ends, and which belongs to the second before it."""


class Named(list):
    """Labels that were each asked for by name."""


class Ordered(list):
    """Labels whose order counts."""


class Absent(list):
    """Labels that were chosen for not appearing."""


class Share(float):
    """A percentage, where a duration could stand too."""


@dataclass(frozen=True)
class Counting:
    """A world, and the seconds of it that one call looks at."""

    world: World
    other: World
    """The case that it is compared with."""
    window: frozenset = frozenset()
    is_moment: bool = False

    def value(self, node):
        if isinstance(node, Constant):
            if isinstance(node.value, Names):
                return list(node.value.terms)
            return node.value.value if isinstance(node.value, Quantity) else node.value
        # A single frame is a sliver of its second.
        require(node.operator.name != "above" or "at" not in node.children[0].arguments, Fractional)
        given = {
            p.name: [self._argument(p, n) for n in node.arguments.get(p.name, ())] for p in node.operator.arguments
        }
        limits = {name: found[0] for name in ("during", "after", "before", "at") if (found := given.pop(name, None))}
        here = self.scoped(**limits)
        positional, keywords = [], {}
        for parameter in (p for p in node.operator.parameters if p.name in given):
            values = [v & here.window if isinstance(v, frozenset) else v for v in given[parameter.name]]
            if parameter.is_keyword:
                keywords |= {parameter.name: values[0]} if values else {}
            else:
                positional += values
        result = TWINS[node.operator.name](here, *positional, **keywords)
        if node.operator.name == "list" and all(c.type is Label or self._is_named(c) for c in node.children):
            return Named(result)
        return result

    def _is_named(self, node):
        return isinstance(self.value(node), Named)

    def _argument(self, parameter, node):
        if parameter.is_deferred:
            return node
        value = self.value(node)
        if parameter.type is Signal and isinstance(value, list):
            return frozenset().union(*map(self.scoped().present, value))
        return Share(value) if parameter.type is Percent else value

    def scoped(self, during=None, after=None, before=None, at=None):
        window = self.world.seconds if during is None else during
        if after is not None or before is not None:
            window &= between(self, after or 0, before)
        if at is not None:
            if not 0 <= at <= self.world.now:
                raise OutOfRange
            window &= {min(max(whole(at) - isinstance(at, End), 0), max(self.world.seconds))}
        return replace(self, window=window, is_moment=at is not None)

    def present(self, term):
        return frozenset(second for label in term.labels for second in self.world.frames[label]) & self.window

    def length(self, seconds):
        """The frame at "now" is seen, but has not lasted."""
        return 0 if self.is_moment else len(set(seconds) - {self.world.at})

    def shapes(self, terms, second):
        """Each with its label and number, so that two in the same place are still two."""
        labels = {label for term in terms for label in term.labels}
        frames = self.world.frames
        return {(label, n): cells for label in labels for n, cells in enumerate(frames[label].get(second, []))}


def require(condition, error=Undefined):
    if not condition:
        raise error
    return condition


def require_outlines(terms):
    require(all(term.task in ("detection", "segmentation") for term in terms), OutOfRange)


def whole(time):
    require(abs(time - round(time)) < 1e-9, Fractional)
    return round(time)


def kind(task):
    return [Term(label, task, (label,)) for label in LABELS[task]]


def between(c, start, end):
    limit = c.world.now if end is None else end
    require(start <= c.world.now and limit >= 0 and start <= limit, OutOfRange)
    return frozenset(t for t in c.world.seconds if whole(start) <= t and (end is None or t < whole(end)))


def start(c, what):
    return min(require(what))


def end(c, what):
    return c.world.now if c.world.at in what else End(max(require(what)) + 1)


def stretch(c, length, of):
    of = c.window if of is None else of
    opening, closing = start(c, of), end(c, of)
    length = whole((closing - opening) * length / 100 if isinstance(length, Share) else length)
    return frozenset(t for t in of if t < opening + length), frozenset(t for t in of if t >= closing - length)


def episode(c, what, n):
    return frozenset(runs(what)[n - (n > 0)] if abs(n) <= len(runs(what)) else ())


def percent(c, what, of=None):
    if c.is_moment:
        return mean(c, area(c, what))
    of = require(c.window if of is None else of)
    return 100 * c.length(what & of) / require(c.length(of), OutOfRange)


def which(c, labels):
    return sorted((term for term in dict.fromkeys(labels) if c.present(term)), key=lambda term: min(c.present(term)))


def count(c, labels):
    if isinstance(labels, Absent):
        require(c.window == c.world.seconds, OutOfRange)
        return len(labels)
    return len(which(c, labels))


def sequence(c, labels):
    starts = sorted(((run[0], term) for term in which(c, labels) for run in runs(c.present(term))), key=lambda s: s[0])
    return Ordered(term for term, _ in groupby(term for _, term in starts))


def others(c, *labels):
    given = require([term for each in labels for term in each])
    require(len({term.task for term in given}) == 1, OutOfRange)
    return [term for term in kind(given[0].task) if not any(term.name in other.labels for other in given)]


def neighbour(c, of, side):
    require(len(of) == 1 and of[0].task == "phase")
    first = start(c, c.present(of[0]))
    seconds = sorted((t for t in c.window if side * (t - first) > 0), reverse=side < 0)
    found = [term for t in seconds for term in others(c, of) if t in c.present(term)][:1]
    require(found or side < 0 or c.world.at is None, OutOfRange)
    return found


def triplets(parts):
    found = [label for label in LABELS["triplet"] if set(parts) <= set(label.split(","))]
    return require(len(set(parts)) == len(parts) and found, OutOfRange)


def parts_of(c, parts, key):
    groups = defaultdict(list)
    for label in triplets(parts):
        groups[key(label)].append(label)
    return which(c, [Term(name, "triplet", tuple(labels)) for name, labels in groups.items()])


def names(labels):
    return [term.name for term in labels]


def same(c, a, b):
    if not isinstance(a, list):
        return abs(a - b) <= 0.002
    is_ordered = any(side and isinstance(side, Ordered) for side in (a, b))
    return names(a) == names(b) if is_ordered else set(names(a)) == set(names(b))


def centre(cells):
    return tuple((fmean(cell[axis] for cell in cells) + 0.5) / GRID for axis in (0, 1))


def area(c, what):
    require(all(term.task == "segmentation" for term in what), OutOfRange)
    return {t: 100 * sum(map(len, c.shapes(what, t).values())) / GRID**2 for t in c.window}


def coordinate(measure):
    def series(c, what):
        require_outlines(what)
        shapes = {t: found.values() for t in c.window if (found := c.shapes(what, t))}
        return {t: 100 * fmean(measure(*centre(cells)) for cells in found) for t, found in shapes.items()}

    return series


def mean(c, series):
    return fmean(require(series).values(), [0.001 if t == c.world.at else 1 for t in series])


def position(c, what):
    """Any of the commonest cells."""
    require_outlines(what)
    times = Counter()
    for t in c.window:
        for place in {PLACES[int(3 * y)][int(3 * x)] for x, y in map(centre, c.shapes(what, t).values())}:
            times[place] += 0.001 if t == c.world.at else 1
    return {place for place in require(times) if times[place] == max(times.values())}


def in_frame(c, what):
    require(all(term.task == "detection" for term in what), OutOfRange)
    counts = (sum(len(c.shapes([term], t)) or t in c.present(term) for term in set(what)) for t in c.window)
    return max(counts, default=0)


def near(c, a, b):
    """Cells are a fifth of the picture wide, so only those that touch are near."""

    def touch(one, other):
        return any(abs(x - u) <= 1 and abs(y - v) <= 1 for x, y in one for u, v in other)

    require_outlines(a + b)
    pairs = ((t, x, y) for t in c.window for x in c.shapes(a, t).items() for y in c.shapes(b, t).items())
    return frozenset(t for t, x, y in pairs if x[0] != y[0] and touch(x[1], y[1]))


def ranking(figure, sign, has_zero=lambda c: False):
    def choose(c, labels, rank=1):
        found = require(which(c, labels))
        figures = {
            t: round(sign * figure(c, t), 6) for t in (labels if isinstance(labels, Named) and has_zero(c) else found)
        }
        require(1 <= rank <= len(figures), OutOfRange)
        return [term for term in figures if figures[term] == sorted(figures.values())[rank - 1]]

    return choose


def by_time(measure, sign):
    return ranking(lambda c, term: measure(c, c.present(term)), sign, lambda c: not c.is_moment)


def by_mean(name, sign):
    return ranking(lambda c, term: mean(c, TWINS[name](c, [term])), sign, lambda c: name == "area")


def overview(c, tasks):
    return [term for task in tasks for term in which(c, kind(task))]


def instrument_changes(c):
    working = [term for term in kind("detection") if term.name != "grasper"]
    here = ([term for term in working if second in c.present(term)] for second in sorted(c.window))
    return max(len(list(groupby(found for found in here if len(found) == 1))) - 1, 0)


def idle_time(c):
    return c.length(c.window - c.world.unusable - frozenset().union(*map(c.present, kind("detection"))))


def versus_other_cases(c, measure):
    return c.value(measure), Counting(replace(c.other, at=c.world.at), c.other).value(measure)


def refuse(c, *_):
    raise OutOfRange


def plain(function):
    return lambda c, *values: function(*values)


TWINS = {
    "video": lambda c: c.window,
    "now": lambda c: c.world.now,
    "&": plain(operator.and_),
    "|": plain(operator.or_),
    "~": lambda c, a: c.window - a,
    "between": between,
    "first": lambda c, length, of=None: stretch(c, length, of)[0],
    "last": lambda c, length, of=None: stretch(c, length, of)[1],
    "at_least": lambda c, n, labels: frozenset(t for t in c.window if sum(t in c.present(x) for x in set(labels)) >= n),
    "episode": episode,
    "longest_episode": lambda c, what: frozenset(max(runs(what), key=c.length, default=())),
    "shortest_episode": lambda c, what: frozenset(min(runs(what), key=c.length, default=())),
    "gaps": lambda c, what: frozenset(range(min(what), max(what)) if what else ()) - what,
    "+": plain(operator.add),
    "-": plain(operator.sub),
    "*": plain(operator.mul),
    "/": lambda c, a, b: a / require(b, OutOfRange),
    "time_between": lambda c, a, b: abs(a - b),
    "difference": lambda c, a, b: abs(a - b),
    ">": lambda c, a, b: a > b and not same(c, a, b),
    "<": lambda c, a, b: a < b and not same(c, a, b),
    ">=": lambda c, a, b: a > b or same(c, a, b),
    "<=": lambda c, a, b: a < b or same(c, a, b),
    "==": same,
    "!=": lambda c, a, b: not same(c, a, b),
    "duration": Counting.length,
    "start": start,
    "end": end,
    "episodes": lambda c, what: len(runs(what)),
    "mean_episode": lambda c, what: c.length(what) / (len(runs(what)) or 1),
    "percent": percent,
    "seen": plain(bool),
    "always": lambda c, what: what == require(c.window),
    "only_during": lambda c, what, period: bool(what) and what <= period,
    "all_seen": lambda c, labels: all(map(c.present, labels)),
    "not": plain(operator.not_),
    "and": plain(operator.and_),
    "or": plain(operator.or_),
    "in": lambda c, a, b: bool(a) and set(names(a)) <= set(names(b)),
    "list": lambda c, *labels: [term for each in labels for term in each],
    "others": others,
    "which": which,
    "identify": which,
    "missing": lambda c, labels: Absent(term for term in dict.fromkeys(labels) if not c.present(term)),
    "count": count,
    "longer_than": lambda c, labels, length: [t for t in which(c, labels) if c.length(c.present(t)) > length + 0.002],
    "shorter_than": lambda c, labels, length: [t for t in which(c, labels) if c.length(c.present(t)) < length - 0.002],
    "never": lambda c, what: not what,
    "sequence": sequence,
    "phase_at": lambda c, moment: require(which(c.scoped(at=moment), kind("phase"))),
    "next_phase": lambda c, of: neighbour(c, of, 1),
    "previous_phase": lambda c, of: neighbour(c, of, -1),
    "action": lambda c, *parts: [Term(" ".join(sorted(parts, key=PARTS.index)), "triplet", tuple(triplets(parts)))],
    "actions_of": lambda c, *parts: parts_of(c, parts, lambda label: label),
    "tool_of": lambda c, *parts: parts_of(c, parts, lambda label: label.split(",")[0]),
    "verb_of": lambda c, *parts: parts_of(c, parts, lambda label: label.split(",")[1]),
    "target_of": lambda c, *parts: parts_of(c, parts, lambda label: label.split(",")[2]),
    "area": area,
    "from_left": coordinate(lambda x, y: x),
    "from_top": coordinate(lambda x, y: y),
    "from_centre": coordinate(lambda x, y: dist((x, y), (0.5, 0.5))),
    "mean": mean,
    "peak": lambda c, series: max(require(series).values()),
    "above": lambda c, series, level: frozenset(t for t, value in series.items() if value > level + 1e-6),
    "position": position,
    "in_frame": in_frame,
    "near": near,
    "idle_time": idle_time,
    "instrument_changes": instrument_changes,
    "longest": by_time(Counting.length, -1),
    "shortest": by_time(Counting.length, 1),
    "most_often": by_time(lambda c, what: len(runs(what)), -1),
    "earliest": ranking(lambda c, term: min(c.present(term)), 1),
    "latest": ranking(lambda c, term: max(c.present(term)), -1),
    "largest": by_mean("area", -1),
    "smallest": by_mean("area", 1),
    "leftmost": by_mean("from_left", 1),
    "rightmost": by_mean("from_left", -1),
    "topmost": by_mean("from_top", 1),
    "bottommost": by_mean("from_top", -1),
    "centremost": by_mean("from_centre", 1),
    "describe": lambda c, labels=None: overview(c, LABELS) if labels is None else which(c, labels),
    "summary": lambda c: overview(c, ["phase", "detection", "event"]),
    "versus_other_cases": versus_other_cases,
    "unavailable": refuse,
    "advice": refuse,
    "other_cases": refuse,
}
