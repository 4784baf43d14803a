"""The schema. Every change to it needs a migration in `migrations/versions`."""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
    false,
)

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_name)s",
        "ix": "ix_%(table_name)s_%(column_0_name)s",
    }
)


class UserText(TypeDecorator[str]):
    """Text from outside, less the NULs and lone surrogates that databases refuse."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.encode(errors="replace").decode().replace("\0", "\N{REPLACEMENT CHARACTER}")


def _owner(name: str, key: str, **options: Any) -> Column[Any]:
    return Column(name, ForeignKey(key, ondelete="CASCADE"), nullable=False, **options)


def _span() -> list[Column[float]]:
    return [Column("start", Double, nullable=False), Column("end", Double, nullable=False)]


cases = Table(
    "cases",
    metadata,
    Column("id", UserText, primary_key=True),
    Column("name", UserText, nullable=False),
    Column("procedure", UserText),
    Column("recognition", JSON(none_as_null=True)),
    Column("outcome", Text),  # Live, or how the analysis ended: ready or failed. In between, the status is its job's.
    Column("progress", Double, nullable=False),
    Column("duration", Double, nullable=False),
    Column("error", UserText),
    Column("width", Integer),
    Column("height", Integer),
    Column("parts", JSON, nullable=False),
    Column("fingerprint", Text, index=True),
    Column("revision", Integer, nullable=False, server_default="0"),
    Column("created_at", Double, nullable=False),
    Column("metadata", JSON, nullable=False, server_default="{}"),
)

sources = Table(
    "sources",
    metadata,
    Column("id", Integer, primary_key=True),
    _owner("case_id", "cases.id"),
    Column("kind", Text, nullable=False),
    Column("name", UserText, nullable=False),
    Column("procedure", UserText),
    Column("labels", JSON, nullable=False),
    Column("created_at", Double, nullable=False),
    UniqueConstraint("case_id", "kind", "name"),
    sqlite_autoincrement=True,  # A job that outlives its case must not write into another's source.
)

outputs = Table(
    "outputs",
    metadata,
    _owner("source_id", "sources.id", primary_key=True),
    Column("task", Text, primary_key=True),
    Column("start", Double, primary_key=True),
    Column("end", Double, nullable=False),
    Column("unusable", Text),
    Column("output", Text),
)

coverage = Table(
    "coverage",
    metadata,
    _owner("source_id", "sources.id", index=True),
    Column("task", Text, nullable=False),
    *_span(),
    Column("state", Text, nullable=False),
    Column("label", Text),
)

findings = Table(
    "findings",
    metadata,
    _owner("source_id", "sources.id"),
    Column("task", Text, nullable=False),
    Column("label", Text, nullable=False),
    *_span(),
    Column("score", Double, nullable=False),
    Column("unsure", Boolean, nullable=False, server_default=false()),
    Index(None, "source_id", "task"),
)

shapes = Table(
    "shapes",
    metadata,
    _owner("source_id", "sources.id"),
    Column("task", Text, nullable=False),
    Column("label", Text, nullable=False),
    *_span(),
    *(Column(corner, Double, nullable=False) for corner in ("x1", "y1", "x2", "y2")),
    Column("score", Double, nullable=False),
    Column("track", Integer),
    Column("area", Double),
    Column("mask", JSON(none_as_null=True)),
    Column("unsure", Boolean, nullable=False, server_default=false()),
    Index(None, "source_id", "task", "label", "start"),
)

digests = Table(
    "digests",
    metadata,
    _owner("case_id", "cases.id", primary_key=True),
    Column("task", Text, primary_key=True),
    Column("label", Text, primary_key=True),
    Column("stamp", Text, nullable=False),
    Column("content", Text, nullable=False),
    Index(None, "task", "label"),
)

notes = Table(
    "notes",
    metadata,
    Column("id", Integer, primary_key=True),
    _owner("case_id", "cases.id", index=True),
    Column("time", Double, nullable=False),
    Column("text", UserText, nullable=False),
    Column("author", UserText),
    Column("created_at", Double, nullable=False),
    sqlite_autoincrement=True,  # A page that still shows a deleted note must not delete another by its id.
)

feeds = Table(
    "feeds",
    metadata,
    _owner("case_id", "cases.id", primary_key=True),
    Column("parts", Integer, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("heard_at", Double, nullable=False),
    Column("shown_at", Double),
    Column("ended", Boolean, nullable=False),
    Column("problem", UserText),
)

feed_parts = Table(
    "feed_parts",
    metadata,
    _owner("case_id", "cases.id", primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("start", Double),
    Column("size", Integer, nullable=False),
    Column("received_at", Double, nullable=False),
)

gaps = Table(
    "gaps",
    metadata,
    _owner("case_id", "cases.id", primary_key=True),
    Column("start", Double, primary_key=True),
    Column("end", Double, nullable=False),
)

watches = Table(
    "watches",
    metadata,
    Column("id", UserText, primary_key=True),
    _owner("case_id", "cases.id", index=True),
    Column("query", UserText, nullable=False),
    Column("reading", UserText, nullable=False),
    Column("value", Boolean),
    Column("text", UserText, nullable=False),
    Column("marks", JSON, nullable=False),
    Column("created_at", Double, nullable=False),
)

conversations = Table(
    "conversations",
    metadata,
    Column("id", UserText, primary_key=True),
    _owner("case_id", "cases.id", index=True),
)

traces = Table(
    "traces",
    metadata,
    Column("id", UserText, primary_key=True),
    _owner("conversation_id", "conversations.id", index=True),
    Column("question", UserText, nullable=False),
    Column("status", Text, nullable=False),
    Column("answer", JSON, nullable=False),
    Column("steps", JSON, nullable=False),
    Column("at", Double),
    Column("seconds", Double, nullable=False),
    Column("created_at", Double, nullable=False, index=True),
)

# These belong to no case, so backups copy them by name.
note_templates = Table(
    "note_templates", metadata, Column("name", UserText, primary_key=True), Column("text", UserText, nullable=False)
)

# Things that happen once in a database's life, such as adding the sample case.
markers = Table("markers", metadata, Column("name", Text, primary_key=True))
