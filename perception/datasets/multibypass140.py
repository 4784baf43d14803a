"""MultiBypass140: phases, steps and overlaid events of gastric bypasses in Bern and Strasbourg."""

import re
from functools import cached_property
from pathlib import Path

from perception.datasets.as_evidence import Timeline, checked_span
from perception.datasets.dataset import IntervalDataset, flags_of
from perception.datasets.label_files import entry, find, find_footage, read_json
from perception.datasets.names import label_name
from perception.datasets.sample import STEP
from perception.datasets.table import Table
from perception.evidence import EVENT, PHASE, Evidence, Finding
from perception.spans import Spans

OUT_OF_BODY, ADVERSE_EVENT = OVERLAYS = ("out_of_body", "adverse_event")
"""Listed among the phases, but they run at the same time as the real ones."""


class MultiBypass140(IntervalDataset):
    format = "multibypass140"
    markers = ("labels/*/labels_by70/*.json",)
    procedure = "gastric_bypass"

    @cached_property
    def _files(self) -> dict[str, Path]:
        return {path.name.partition(".")[0]: path for path in find(self.root, self.markers[0])}

    def videos(self) -> list[str]:
        return list(self._files)

    def footage(self, video: str) -> Path | None:
        return find_footage(video, *find(self.root, "*/videos"), *find(self.root, "datasets/*/*/videos"))

    def evidence(self, video: str) -> Evidence:
        path = self._files[video]
        findings = _findings(path)
        timeline, last = Timeline(), max((finding.end for finding in findings), default=0)
        for task in (PHASE, STEP):
            found = [finding for finding in findings if finding.task == task]
            labels = list(dict.fromkeys([*self._listed(task), *(finding.label for finding in found)]))
            for finding in found:
                timeline.state(task, flags_of(labels, [finding.label]), finding.start, finding.end)
            # Whole operations are labelled, so none is under way before the first one or after the last.
            if labelled := Spans((finding.start, finding.end) for finding in found):
                for start, end in Spans([(0, labelled.start), (labelled.end, last)]):
                    timeline.state(task, flags_of(labels, []), start, end)
        # Only Bern marked adverse events, so in Strasbourg's files their absence means nothing.
        events = OVERLAYS if path.parts[-3].lower() == "bern" else [OUT_OF_BODY]
        timeline.state(EVENT, flags_of(events, []), 0, last)
        for finding in findings:
            if finding.task == EVENT:
                timeline.state(EVENT, {finding.label: True}, finding.start, finding.end)
        return timeline.evidence()

    def _listed(self, task: str) -> list[str]:
        rows = (row for path in find(self.root, f"tables/{task}.csv") for row in Table(path, ["id", "name"]))
        return [name for row in rows if (name := _name(row.label("name"))) not in OVERLAYS]


def _name(text: str) -> str:
    return re.sub(r"^s\d+_", "", label_name(text))


def _findings(path: Path) -> list[Finding]:
    document, findings = read_json(path), []
    for key, task in (("phases", PHASE), ("steps", STEP)):
        with entry(path, "top level"):
            records = list(document[key])
        for number, record in enumerate(records):
            with entry(path, f"{key}[{number}]"):
                label = _name(record["label_name"])
                span = checked_span(float(record["start"]) / 1000, float(record["end"]) / 1000)
                findings.append(Finding(EVENT if label in OVERLAYS else task, label, *span))
    return findings
