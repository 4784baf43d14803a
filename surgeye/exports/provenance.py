"""What made an export: this release, and the packs and label files behind its cases."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain

from pydantic import BaseModel, Field

from memory_store.origins import origins
from memory_store.store import Store
from surgeye import __version__


class Pack(BaseModel):
    name: str = Field(description="Its name, and after the @ a checksum of its weights, labels and thresholds.")
    fps: float = Field(description="The samples a second that it was set to analyse.")


class Provenance(BaseModel):
    """It names no case and no file, so it can go wherever footage does."""

    surgeye: str = Field(description="The version that made the export.")
    packs: list[Pack]
    imports: list[str] = Field(description="Imported labels, each as its format and a checksum.")

    def __str__(self) -> str:
        """One line, which is also safe in a WebVTT note."""
        packs = [f"pack {pack.name} at {pack.fps:g} fps" for pack in self.packs] or ["no pack"]
        line = "; ".join([f"SurgEye {self.surgeye}", *packs, *(f"imported labels {name}" for name in self.imports)])
        return re.sub(r"-+>", "->", " ".join(line.split()))


def provenance(store: Store, *case_ids: str) -> Provenance:
    """Of one case, or of several together."""
    return _of(chain.from_iterable(origins(store.database, case_ids).values()))


def provenance_by_case(store: Store, case_ids: Sequence[str]) -> dict[str, Provenance]:
    """For a table with a row for each case."""
    return {case_id: _of(sources) for case_id, sources in origins(store.database, case_ids).items()}


def _of(sources: Iterable[tuple[str, str]]) -> Provenance:
    distinct = dict.fromkeys(sources)
    packs = [_pack(name) for kind, name in distinct if kind == "pack"]
    return Provenance(surgeye=__version__, packs=packs, imports=[name for kind, name in distinct if kind == "import"])


def _pack(source: str) -> Pack:
    """`Analysis` names a source after its pack, and adds the rate unless that is 1."""
    rated = re.fullmatch(r"(.*) at ([\d.e-]+) fps", source, re.DOTALL)
    return Pack(name=rated[1], fps=float(rated[2])) if rated else Pack(name=source, fps=1)
