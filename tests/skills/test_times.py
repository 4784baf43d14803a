import pytest
from hypothesis import given
from hypothesis import strategies as st

from perception.spans import clock
from skills.phrasing import length
from skills.presets.times import amount, read_time
from tests.cases import add_case, open_store, run

TIMES = {
    "12:30": 750,
    "1:02:03": 3723,
    "75:00": 4500,
    "4m30s": 270,
    "1h5m": 3900,
    "900 s": 900,
    "900": 900,
    "2.5 min": 150,
    "4 minutes and 30 seconds": 270,
    "Twenty-five minutes": 1500,
    "seventeen seconds": 17,
    "half an hour": 1800,
    "an hour and a half": 5400,
    "an hour and five minutes": 3900,
    "two and a half minutes": 150,
    "a quarter of an hour": 900,
    "the 12-minute mark": 720,
    "minute 12": 720,
    "halfway": 3000,
    "at the end": 6000,
    "now": 6000,
    "2 minutes ago": 5880,
    "5 minutes before the end": 5700,
    "the last two minutes": (5880, 6000),
    "last minute": (5940, 6000),
    "first five minutes": (0, 300),
    "second half": (3000, 6000),
    "final third": (4000, 6000),
    "between 10 and 20 minutes": (600, 1200),
    "between 10 minutes and 20 minutes": (600, 1200),
    "between minutes 10 and 20": (600, 1200),
    "from 5:00 to the end": (300, 6000),
    "5:00-9:00": (300, 540),
    "after 20:00": (1200, 6000),
    "before the 3 minute mark": (0, 180),
}


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    store = open_store(tmp_path_factory.mktemp("store"))
    yield add_case(store, duration=6000)
    store.close()


@pytest.mark.parametrize(("text", "expected"), TIMES.items())
def test_times_as_people_type_them(recording, text, expected):
    when = read_time(text)
    if when.window:
        edges = tuple(run(recording, f"{edge}({when.window})").value for edge in ("start", "end"))
        assert edges == pytest.approx(expected, abs=0.05)
    else:
        assert run(recording, when.moment).value == expected


@pytest.mark.parametrize("text", ["teatime", "12:75", "", "-", "3 more steps", "excluding the last 5 minutes"])
def test_other_words_are_not_times(text):
    assert read_time(text) is None


@given(st.integers(0, 100_000))
def test_what_answers_write_reads_back(seconds):
    assert amount(clock(seconds)) == amount(length(seconds)) == seconds
