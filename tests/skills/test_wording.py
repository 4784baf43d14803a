"""An answer says what was measured, and cites it."""

import pytest

from tests.cases import add_case, run

SENTENCES = {
    "duration(calot)": "Calot triangle dissection took 4 min (01:00 to 05:00).",
    "start(gallbladder_dissection)": "Gallbladder dissection started at 06:40.",
    "start(gallbladder_dissection, during=hook)": (
        "Gallbladder dissection was first under way at 06:50 while the hook was in view."
    ),
    "duration(video)": "The recording runs for 10 min.",
    "phase_at(now)": "The phase at 10:00 was gallbladder dissection.",
    "duration(scissors & grasper)": "The scissors and the grasper were in view together for 10 s (06:00 to 06:10).",
    'seen(scissors, during=between("1:00", "2:00"))': "No, the scissors were never in view between 01:00 and 02:00.",
    "seen(bipolar | scissors, during=hook)": (
        "No, neither the bipolar nor the scissors was ever in view while the hook was in view."
    ),
    'seen(others(grasper), at="0:20")': "No, no instrument other than the grasper was in view at 00:20.",
    "start(~instruments, after=hook)": (
        "The picture was first free of any instrument at 09:50 after the last sighting of the hook (09:50)."
    ),
    "percent(hook, of=calot)": "The hook was in view for 91.7% of Calot triangle dissection.",
    "duration(longest_episode(gaps(hook)))": (
        "The longest break between episodes of the hook lasted 2 min (04:50 to 06:50)."
    ),
    'duration(scissors) > "1 min"': "No, the time for which the scissors were in view (10 s) was not more than 1 min.",
    "only_during(scissors, calot)": "No, the scissors were in view outside Calot triangle dissection (06:00 to 06:10).",
    "only_during(bipolar, calot)": "No, the bipolar was never in view.",
    "all_seen(instruments)": "No, there was no sighting of the bipolar.",
    "missing(instruments)": "Instruments not seen: bipolar.",
    'identify(instruments, at="2:00")': "The instruments seen at 02:00 were the grasper and the hook.",
    "shortest(instruments, rank=3)": (
        "The instrument with the third least time was the hook (6 min 40 s), behind the scissors (10 s) and the "
        "clipper (25 s) and ahead of the grasper (6 min 50 s)."
    ),
}

READINGS = {
    "duration(hook)": "The time for which the hook was in view.",
    "phase_at(now)": "The phase at the current moment.",
    "not seen(bipolar)": "Whether the bipolar was never in view.",
    "not (seen(hook) or seen(clipper))": "Whether both the hook was never in view and the clipper was never in view.",
    "duration(hook, during=~preparation)": "The time for which the hook was in view outside preparation.",
    "episodes(hook | preparation)": (
        "The number of episodes in which the condition (the hook was in view, or preparation was under way) was met."
    ),
}


@pytest.mark.parametrize(("query", "text"), SENTENCES.items())
def test_sentences(operation, query, text):
    assert run(operation, query).text == text


@pytest.mark.parametrize(("query", "reading"), READINGS.items())
def test_readings(operation, query, reading):
    assert run(operation, query).reading == reading


@pytest.mark.parametrize(
    ("query", "cited"),
    [
        ("duration(calot)", [("calot_triangle_dissection", 60, 300)]),
        ('seen(hook, at="2:00")', [("hook", 70, 290)]),
        ("duration(gaps(clipper))", [("clipper", 305, 320), ("clipper", 330, 340)]),
        ('seen(hook, before="0:30")', [("preparation", 0, 60)]),
        ("seen(hook, during=preparation)", [("preparation", 0, 60)]),
        ("seen(bipolar)", []),
    ],
)
def test_citations(operation, query, cited):
    citations = run(operation, query).citations
    assert [(c.label, c.start, c.end, c.source) for c in citations] == [(*each, "import:labels") for each in cited]


def test_answers_do_not_grow_with_the_recording(store):
    def case(seconds):
        flicker = [(start, start + 1) for start in range(0, seconds, 2)]
        rest = [(end, end + 1) for _, end in flicker]
        lanes = {"detection": {"hook": flicker}, "event": {"smoke": flicker}, "phase": {"a": flicker, "b": rest}}
        return add_case(store, lanes, seconds)

    cases = case(600), case(7200)
    for query in ("episodes(hook)", "which(instruments)", "global_events()", "summary()", "sequence(phases)"):
        short, long = (run(each, query) for each in cases)
        assert len(long.text.split()) <= len(short.text.split())
        assert len(long.citations) <= len(short.citations)
        assert len(str(long.value)) <= len(str(short.value)) + 1
