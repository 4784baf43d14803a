import re
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.questions.question import Question
from bench.reports import compare, markdown, open_runs, pages, write_pages
from bench.reports.guess import ConstantGuess
from bench.runner import run
from bench.systems.ablations import estimated_tokens, thinned
from bench.systems.base import Response
from perception.errors import InputError
from tests.bench.made_up import question, write_questions


class RightAbout:
    def __init__(self, ids, reads_labels=False, **setup):
        self.ids, self.reads_labels, self.setup = ids, reads_labels, setup

    def describe(self):
        return self.setup

    def ask(self, posed):
        return Response(value=posed.id in self.ids, text="<script>alert(1)</script>", trace=[{"type": "model"}])


@pytest.fixture
def out(tmp_path):
    rows = [*map(question, "abcd"), question("e", footage=False, media=None)]
    file = write_questions(tmp_path / "questions.jsonl", rows)
    systems = {
        "oracle": RightAbout("abce", reads_labels=True),
        "surgeye": RightAbout("ab", pack="p", agent=True),
        "serialized": RightAbout("a", pack="p"),
        "text-only": RightAbout(""),
    }
    for name, system in systems.items():
        run(file, system, tmp_path / "out" / name, name=name)
    return tmp_path / "out"


def test_misses_are_traced_on_the_shared_questions(out):
    comparison = compare(open_runs([out]))
    assert {system.name: (system.average, system.causes) for system in comparison.systems} == {
        "text-only": (0, {"unattributed": 4}),
        "serialized": (25, {"perception": 1, "reasoning": 2}),
        "surgeye": (50, {"perception": 1, "reasoning": 1}),
        "oracle": (75, {"reasoning": 1}),
    }
    assert comparison.systems[-1].everything["dimension"]["BER"].n == 5
    assert re.search(r"surgeye +\| 50.0 \(15 to 85\)", markdown(comparison))


def test_a_lucky_guess_does_not_clear_perception(out):
    run(out.parent / "questions.jsonl", RightAbout("c", pack="p"), out / "lucky", name="lucky")
    causes = {system.name: system.causes for system in compare(open_runs([out])).systems}
    assert causes["surgeye"] == {"perception": 1, "reasoning": 1}


def test_without_the_oracle_no_cause_is_claimed(out):
    assert compare(open_runs([out / "surgeye"])).systems[0].causes == {"unattributed": 2}


def test_every_miss_links_to_its_trace_and_stays_text(out, monkeypatch):
    monkeypatch.setattr(pages, "_MISSES_PER_PAGE", 3)
    runs, folder = open_runs([out]), out.parent / "site"
    write_pages(compare(runs), runs, folder / "report.html")
    html = "".join(page.read_text() for page in folder.iterdir())
    links = re.findall(r'href="([^"]+)"', html)
    assert all((folder / link).is_file() for link in links)
    assert len({link for link in links if "traces" in link}) == 4 + 3 + 2 + 1
    assert "<script>" not in html
    assert "&lt;script&gt;" in html


def test_runs_on_other_questions_are_not_compared(out, tmp_path):
    run(write_questions(tmp_path / "other.jsonl", [question("a")]), RightAbout("a"), tmp_path / "other", name="other")
    with pytest.raises(InputError, match="different question files"):
        open_runs([out, tmp_path / "other"])
    with pytest.raises(InputError, match="holds no benchmark run"):
        open_runs([out / "oracle" / "traces"])


def test_the_best_constant_guess_uses_tolerances_and_positions():
    guess = ConstantGuess()
    for answer in (10, 20, 90):
        guess.add(Question(**question(1, answer=answer, type="seconds", tolerance=5)))
    for options in (["a", "b"], ["c", "d"]):
        guess.add(Question(**question(1, answer=options[1], options=options)))
    assert guess.accuracy() == 80


@given(st.lists(st.integers(0, 12), min_size=1, max_size=300), st.integers(20, 200))
def test_thinning_fits_the_budget_evenly_and_keeps_the_present(lengths, budget):
    lines = [f"{second} {'hook ' * length}" for second, length in enumerate(lengths)]
    kept = thinned(lines, budget)
    seconds = [-1, *(int(line.split()[0]) for line in kept)]
    gaps = {after - before for before, after in pairwise(seconds)}
    assert sum(estimated_tokens(line) + 1 for line in kept) <= budget
    assert kept[-1] == lines[-1]
    assert max(gaps) - min(gaps) <= 1
    assert kept == lines or sum(estimated_tokens(line) + 1 for line in lines) > budget
