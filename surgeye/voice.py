"""Wires speech to text: where it runs, and which words it is told to expect."""

from collections.abc import Mapping, Sequence

from perception.evidence import TRIPLET
from perception.speech.local import LocalTranscriber
from perception.speech.transcriber import Transcriber
from perception.vocabulary import title
from skills.lexicon import lexicon_for, noun
from surgeye.models import perception_key
from surgeye.settings import Settings


def make_transcriber(settings: Settings) -> Transcriber:
    if settings.perception_url:
        from perception.remote import RemotePerceiver
        from perception.speech.remote import RemoteTranscriber

        return RemoteTranscriber(RemotePerceiver(settings.perception_url, perception_key(settings)))
    return LocalTranscriber(settings.speech_model, settings.device)


def vocabulary(procedure: str | None, labels: Mapping[str, Sequence[str]]) -> str:
    """A case's words as Whisper's prompt. It has no question in it, as Whisper may repeat its prompt."""
    sentences, said = [f"{title(procedure or 'operation').capitalize()}."], set[str]()
    for task in lexicon_for(labels).tasks:
        names = [part for label in labels[task] for part in label.split(",")] if task == TRIPLET else labels[task]
        if new := [name for name in dict.fromkeys(names) if name not in said and not name.startswith("null_")]:
            sentences.append(f"{noun(task).capitalize()}s: {', '.join(map(title, new))}.")
            said.update(new)
    return " ".join(sentences)
