"""A case has details, and a digest for queries across cases."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("cases", sa.Column("metadata", sa.JSON(), nullable=False, server_default="{}"))
    op.create_table(
        "digests",
        sa.Column("case_id", sa.Text(), nullable=False),
        sa.Column("task", sa.Text(), nullable=False),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("stamp", sa.Text(), nullable=False),
        sa.Column("content", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["case_id"], ["cases.id"], name="fk_digests_case_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("case_id", "task", "label", name="pk_digests"),
    )
    op.create_index("ix_digests_task", "digests", ["task", "label"])
