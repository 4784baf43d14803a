from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import func, select, text

from memory_store import tables
from memory_store.cases import Case
from memory_store.sample import add_sample_case
from memory_store.store import Store
from memory_store.traces import Trace
from perception.errors import BackendError, InputError, NotFoundError
from perception.evidence import Coverage, Evidence, Finding, Label, Shape
from perception.spans import Spans
from perception.stage import Candidate, FrameOutput, Region, TaskOutput
from tests.cases import add_case, evidence_of
from tests.servers import free_port

BOX = (0.1, 0.2, 0.3, 0.4)
HOOK = {"detection": {"hook": [(10, 20)]}}


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, tmp_path):
    return f"sqlite:///{tmp_path}/surgeye.db" if request.param == "sqlite" else request.getfixturevalue("postgres_url")


@pytest.fixture
def store(url, tmp_path):
    store = Store(url, str(tmp_path / "media"))
    yield store
    store.close()


def trace(case_id, trace_id="t", conversation_id="c", question="?"):
    ids = {"id": trace_id, "case_id": case_id, "conversation_id": conversation_id}
    return Trace(**ids, question=question, status="answered", answer={}, steps=[{"type": "model"}], seconds=1)


def test_migrations_give_the_declared_schema(store):
    with store.database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []


def test_a_database_from_a_newer_release_is_refused(store, url, tmp_path):
    with store.database.write() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(InputError, match="newer"):
        Store(url, str(tmp_path))


def test_a_database_that_is_down_is_named(tmp_path):
    with pytest.raises(BackendError, match="database is unavailable"):
        Store(f"postgresql://127.0.0.1:{free_port()}/surgeye", str(tmp_path))


def test_a_correction_beats_labels_which_beat_the_newest_pack(store):
    case_id = add_case(store, {"detection": {"hook": [(0, 100)]}}, 100, kind="pack").case_id
    store.sources.add(case_id, "import", "file", evidence_of({"detection": {"hook": [(20, 30)]}}, [(10, 40)]))
    store.sources.add(case_id, "pack", "newer", evidence_of({"detection": {"hook": [(0, 50)]}}, [(0, 60)]))
    rejection = Evidence({"detection": [Label("hook")]}, [Coverage("detection", 25, 30, label="hook")])
    correction = store.sources.add(case_id, "correction", "1", rejection)

    found = [(i.start, i.end, i.source) for i in store.timeline(case_id).intervals()]
    assert found == [(0, 10, "pack:newer"), (20, 25, "import:file"), (40, 50, "pack:newer"), (60, 100, "pack:labels")]
    store.sources.remove(correction)
    assert store.timeline(case_id).lane("detection", "hook").present.within(20, 40) == [(20, 30)]


def test_labels_of_another_procedure_are_not_offered(store):
    case_id = add_case(store, HOOK, procedures=("cholecystectomy",)).case_id
    assert store.timeline(case_id).labels == {"detection": ["hook"]}
    store.cases.update(case_id, procedure="hysterectomy")
    assert store.timeline(case_id).labels == {}


def test_racing_writers_store_each_frame_once(store):
    case_id = add_case(store, {"segmentation": {"liver": [(0, 2)]}}, kind="pack").case_id
    (source,) = store.sources.of(case_id)
    liver = Region("liver", 0.9, BOX, 0.25, {"size": [2, 2], "counts": "04"})
    output = TaskOutput([0.5], [Candidate("hook", 0.7, BOX)], [liver])
    frames = [(0.0, 1.0, FrameOutput(tasks={"segmentation": output})), (1.0, 2.0, FrameOutput("blank"))]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: store.outputs.add(source, ["segmentation"], frames), range(4)))

    assert [timed.output for timed in store.outputs.load(source, "segmentation")] == [
        TaskOutput([0.5], output.boxes),
        None,
    ]
    lane = store.timeline(case_id).lane("segmentation", "liver")
    assert [shape.mask for shape in store.shapes(lane, Spans.of(0.5, 9), masks=True)] == [liver.mask]


def test_a_new_temporal_run_replaces_the_last_and_covers_its_failures(store):
    case_id = add_case(store, HOOK, 100, seen=[(0, 50)], kind="pack").case_id
    (source,) = store.sources.of(case_id)
    store.sources.mark_failed(source, ["detection"], 50, 100)
    assert [span.state for span in store.timeline(case_id).coverage()] == ["seen", "failed"]

    store.sources.replace(
        source, "detection", Evidence({}, [Coverage("detection", 0, 100)], [Finding("detection", "hook", 70, 80)])
    )
    assert [span.state for span in store.timeline(case_id).coverage()] == ["seen"]
    assert [interval.start for interval in store.timeline(case_id).intervals()] == [70]


def test_deleting_a_case_leaves_no_row(store):
    case_id = add_case(store, HOOK, shapes=[Shape("detection", "hook", 10, 11, BOX)]).case_id
    store.traces.add(trace(case_id))
    store.delete_case(case_id)
    with store.database.read() as connection:
        assert not any(connection.scalar(select(func.count()).select_from(t)) for t in tables.metadata.sorted_tables)
    with pytest.raises(NotFoundError):
        store.timeline(case_id)


def test_any_text_can_be_stored_and_looked_up(store):
    odd = "'); DROP TABLE cases; --\0\ud800"
    case = store.cases.add(Case.model_construct(name=odd, duration=1))
    assert store.cases.get(case.id).name.startswith("'); DROP TABLE cases; --")
    with pytest.raises(NotFoundError):
        store.cases.get(odd)


def test_a_conversation_belongs_to_one_case(store):
    first, second = add_case(store).case_id, add_case(store).case_id
    for number in range(3):
        store.traces.add(trace(first, f"t{number}", question=str(number)))
    assert [turn.question for turn in store.traces.recent("c", first, 2)] == ["1", "2"]
    with pytest.raises(InputError, match="another case"):
        store.traces.recent("c", second, 2)


def test_the_sample_has_no_footage_and_stays_deleted(store):
    add_sample_case(store)
    assert not store.cases.get("sample").parts
    assert store.timeline("sample").lane("detection", "hook").present
    store.delete_case("sample")
    add_sample_case(store)
    assert store.cases.list() == []
