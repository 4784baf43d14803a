"""EndoVis2018-VQA's own questions: `seq_N/vqa/{Classification,Sentence}/FRAME_QA.txt`, a `question|answer` a line."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from perception.datasets.label_files import malformed, read_text

_KINDS = (
    ("left-top", "right-top", "left-bottom", "right-bottom"),
    (
        *("idle", "grasping", "retraction", "tissue manipulation", "tool manipulation", "cutting", "cauterization"),
        *("suction", "looping", "suturing", "clipping", "staple", "ultrasound sensing"),
    ),
    (
        *("bipolar forceps", "monopolar curved scissors", "prograsp forceps", "large needle driver"),
        *("ultrasound probe", "clip applier", "stapler"),
    ),
    ("kidney", "liver", "gallbladder", "small intestine"),  # Only the kidney occurs; the rest are wrong options.
)


@dataclass(frozen=True, slots=True)
class Pair:
    question: str
    answer: str
    sentence: str
    choices: tuple[str, ...]


def pairs_for(image: Path | None) -> tuple[Pair, ...]:
    if image is None:
        return ()
    folder, name = image.parent.parent / "vqa", f"{image.stem}_QA.txt"
    sentences = {question.lower(): answer for question, answer in _lines(folder / "Sentence" / name)}
    return tuple(
        Pair(question, answer, sentences.get(question.lower(), answer), next((k for k in _KINDS if answer in k), ()))
        for question, answer in _lines(folder / "Classification" / name)
    )


def _lines(path: Path) -> Iterator[tuple[str, str]]:
    for number, line in enumerate(read_text(path).splitlines() if path.is_file() else (), 1):
        question, _, answer = (part.strip() for part in line.replace("_", " ").partition("|"))
        if question and answer:
            yield question, answer.lower()
        elif line.strip():
            raise malformed(path, number, "expected 'question|answer'.")
