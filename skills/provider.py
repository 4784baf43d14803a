"""What skills need from the application."""

from collections.abc import Sequence
from typing import Literal, Protocol

from memory_store.store import Store
from perception.manifest import Manifest, load_manifest

Served = Literal["memory", "perception", "partial"]
"""The evidence was stored already, was computed just now, or is still being computed by a job."""


class EvidenceProvider(Protocol):
    """Gets one case's evidence into the store.

    Before the first question, the case's pack is among its sources, so that its labels are known.
    """

    @property
    def store(self) -> Store: ...

    @property
    def case_id(self) -> str: ...

    @property
    def procedure(self) -> str | None:
        """What this one question takes the footage for, in place of the case's own procedure."""
        ...

    @property
    def manifest(self) -> Manifest:
        """The pack's, for what it knows about operations in general."""
        ...

    def ensure(self, tasks: Sequence[str], start: float, end: float) -> Served:
        """Analyse what these tasks lack in a window. Tasks that the pack does not have are left as they are."""
        ...


class StoredEvidence:
    """A provider that never runs perception, for cases without footage and for live ones."""

    def __init__(
        self, store: Store, case_id: str, procedure: str | None = None, manifest: Manifest | None = None
    ) -> None:
        self.store = store
        self.case_id = case_id
        self.procedure = procedure
        self._manifest = manifest

    @property
    def manifest(self) -> Manifest:
        return self._manifest or load_manifest()

    def ensure(self, tasks: Sequence[str], start: float, end: float) -> Served:
        return "memory"
