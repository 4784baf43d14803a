"""A finding can be unsure."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("findings", sa.Column("unsure", sa.Boolean(), nullable=False, server_default=sa.false()))
