"""How long answers take on a case that is already analysed, and where the time goes."""

from collections.abc import Callable, Iterator
from statistics import median

from bench.speed.report import Measure
from memory_store.traces import Trace

QUESTIONS = (
    "Which phase are they in at 10:00?",
    "When does gallbladder dissection start?",
    "Was a hook used?",
    "How long did Calot triangle dissection take?",
    "Was there any bleeding?",
    "How many times was the clipper used?",
    "What share of gallbladder dissection was the hook in view?",
    "Which instruments were used during clipping and cutting?",
    "Did packaging take longer than preparation?",
)


def measure_answers(ask: Callable[[str], Trace]) -> Iterator[Measure]:
    ask("How long is the operation?")  # Loads the model.
    traces = [ask(question) for question in QUESTIONS]

    def spent(kind: str, field: str) -> list[float]:
        return [sum(step.get(field) or 0 for step in trace.steps if step["type"] == kind) for trace in traces]

    prefill = spent("model", "prefill_seconds")  # A remote server does not tell it apart, and reports none.
    decoding = [whole - part for whole, part in zip(spent("model", "seconds"), prefill, strict=True)]
    for name, what, seconds in (
        ("answer", f"Median answer, of {len(traces)} questions", [trace.seconds for trace in traces]),
        ("answer_prefill", "  reading the prompt", prefill),
        ("answer_decoding", "  writing the reply", decoding),
        ("answer_queries", "  evaluating queries", spent("query", "seconds")),
    ):
        yield Measure(name=name, what=what, value=round(median(seconds), 3), unit="s")
    yield Measure(name="answer_slowest", what="Slowest answer", value=max(trace.seconds for trace in traces), unit="s")
