"""A case can be live: it has a feed, whose footage arrives in parts, and watches. It keeps the feed's gaps."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    _create(
        "feeds",
        sa.Column("parts", sa.Integer(), nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("heard_at", sa.Double(), nullable=False),
        sa.Column("shown_at", sa.Double()),
        sa.Column("ended", sa.Boolean(), nullable=False),
        sa.Column("problem", sa.Text()),
        key=["case_id"],
    )
    _create(
        "feed_parts",
        sa.Column("number", sa.Integer(), nullable=False, autoincrement=False),
        sa.Column("start", sa.Double()),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("received_at", sa.Double(), nullable=False),
        key=["case_id", "number"],
    )
    _create(
        "gaps",
        sa.Column("start", sa.Double(), nullable=False),
        sa.Column("end", sa.Double(), nullable=False),
        key=["case_id", "start"],
    )
    _create(
        "watches",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("query", sa.Text(), nullable=False),
        sa.Column("reading", sa.Text(), nullable=False),
        sa.Column("value", sa.Boolean()),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("marks", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        key=["id"],
    )
    op.create_index("ix_watches_case_id", "watches", ["case_id"])


def _create(name: str, *columns: sa.Column, key: list[str]) -> None:
    op.create_table(
        name,
        sa.Column("case_id", sa.Text(), nullable=False),
        *columns,
        sa.PrimaryKeyConstraint(*key, name=f"pk_{name}"),
        sa.ForeignKeyConstraint(["case_id"], ["cases.id"], name=f"fk_{name}_case_id", ondelete="CASCADE"),
    )
