"""Questions that a case's evidence can answer."""

from memory_store.timeline import STAGES, Timeline
from perception.evidence import DETECTION, EVENT
from perception.spans import clock
from skills.phrasing import spoken


def suggestions(timeline: Timeline) -> list[str]:
    asked = []
    # The instrument seen most is the one that holds things. The next does the work.
    instruments = _most_seen(timeline, DETECTION)
    if instruments:
        asked.append(f"How long was the {spoken(instruments[:2][-1])} used?")
    for task in STAGES:
        stages = _most_seen(timeline, task)
        if len(stages) > 1:
            later = max(stages[:2], key=lambda label: timeline.lane(task, label).present.start)
            moment = timeline.duration // 180 * 60 or timeline.duration / 2
            asked += [f"When does {spoken(later)} start?", f"Which {task} are they in at {clock(moment)}?"]
            break
    if events := _most_seen(timeline, EVENT):
        asked.append(f"Was there any {spoken(events[-1])}?")
    if instruments:
        asked.append("Which instruments were used?")
    return asked


def _most_seen(timeline: Timeline, task: str) -> list[str]:
    found = [lane for lane in timeline.lanes(task) if lane.present]
    return [lane.label for lane in sorted(found, key=lambda lane: -lane.present.duration)]
