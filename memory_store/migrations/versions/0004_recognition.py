"""A case keeps what a recogniser made of its procedure."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("cases", sa.Column("recognition", sa.JSON(none_as_null=True), nullable=True))
