"""How the runner grades and scores SurgVLM-Bench."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from pydantic import JsonValue

from bench.questions.question import Question
from bench.systems.base import Response, Result
from bench.vlm import reading
from bench.vlm.arena import metrics as measure
from bench.vlm.arena.tasks import CVS, LOCALISATION, PROTOCOLS, TASKS, TRIPLET, UNTAUGHT, VQA, arena_score


def grade(question: Question, response: Response) -> bool:
    true, found = _truth(question), _prediction(question, response)
    return measure.iou(true, found) >= 0.5 if question.type == LOCALISATION else true == found


def metrics(results: Iterable[Result]) -> dict[str, JsonValue]:
    """By protocol: each task's metrics in percent, the tasks that are missing, and the arena score if none is."""
    groups: dict[str, list[Result]] = defaultdict(list)
    for result in results:
        groups[result.question.dimension].append(result)
    scores: dict[str, JsonValue] = {}
    for protocol in [p for p in PROTOCOLS if any(name.endswith(p) for name in groups)] or PROTOCOLS:
        asked = {task: groups.get(f"{task} {protocol}") or groups.get(task, []) for task in TASKS}
        tasks: dict[str, Any] = {
            task: _task_scores(task, rows)
            for task, rows in asked.items()
            if any(r.response.value != UNTAUGHT for r in rows)
        }
        missing: dict[str, JsonValue] = {
            task: "the system has no labels for it" if rows else "no data"
            for task, rows in asked.items()
            if task not in tasks
        }
        scores[protocol] = {"arena": arena_score(tasks), "missing": missing, "tasks": tasks}
    return scores


def _truth(question: Question) -> Any:
    answer: Any = question.answer
    return set(map(tuple, answer)) if question.type == TRIPLET else answer


def _prediction(question: Question, response: Response) -> Any:
    if response.status != "answered" or response.value is None:
        return None
    if question.type == LOCALISATION:
        return response.value if isinstance(response.value, list) else None
    if question.type == TRIPLET:
        text = str(response.value)
        found = reading.triplets(text, question.proof["parts"])
        return found if found or reading.first_term(text, ["none", "no"]) else None
    # The first term counts, so that a reply cannot score by listing them all.
    return reading.first_term(str(response.value), question.proof["choices"])


def _task_scores(task: str, results: Sequence[Result]) -> dict[str, JsonValue]:
    rows = [(r.question, _truth(r.question), _prediction(r.question, r.response)) for r in results]
    if task == LOCALISATION:
        scores = measure.localisation([(question.proof["instrument"], true, found) for question, true, found in rows])
    elif task == TRIPLET:
        scores = measure.triplets([(question.video, true, found) for question, true, found in rows])
    elif task == CVS:
        scores = measure.safety([(question.proof["criterion"], true, found) for question, true, found in rows])
    elif task == VQA:
        said = [(r.question.proof["reference"], r.response.text * (r.response.status == "answered")) for r in results]
        scores = {"accuracy": measure.accuracy([row[1:] for row in rows])} | measure.wording(said)
    else:
        scores = measure.classification([row[1:] for row in rows])
    dataset = results[0].question.dataset
    return {
        "dataset": dataset,
        "substitute": dataset != TASKS[task].datasets[0],
        "n": len(results),
        "failed": sum(result.response.status == "failed" for result in results),
        **{name: None if value is None else round(100 * value, 2) for name, value in scores.items()},
    }
