"""A finding or a box can be unsure."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    for table in ("findings", "shapes"):
        op.add_column(table, sa.Column("unsure", sa.Boolean(), nullable=False, server_default=sa.false()))
