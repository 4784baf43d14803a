"""What a system would score by always saying the same thing."""

from collections import Counter, defaultdict
from itertools import accumulate

from bench.questions.question import Question


class ConstantGuess:
    """One answer for each form, chosen with hindsight: yes or no, one number, or always the nth option."""

    def __init__(self) -> None:
        self._n = 0
        self._choices: dict[str, Counter[str]] = defaultdict(Counter)
        self._edges: dict[str, list[tuple[float, int]]] = defaultdict(list)

    def add(self, question: Question) -> None:
        answer = question.answer
        self._n += 1
        if question.options and isinstance(answer, str) and answer in question.options:
            self._choices["options"][str(question.options.index(answer))] += 1
        elif isinstance(answer, int | float) and not isinstance(answer, bool):
            self._edges[question.type] += [(answer - question.tolerance, 1), (answer + question.tolerance, -1)]
        else:
            self._choices[question.type][str(answer)] += 1

    def accuracy(self) -> float:
        right = sum(max(counts.values()) for counts in self._choices.values())
        for edges in self._edges.values():
            # The best number lies in the most ranges. At a tie, ranges open before others close.
            right += max(accumulate(step for _, step in sorted(edges, key=lambda edge: (edge[0], -edge[1]))))
        return round(100 * right / self._n, 2)
