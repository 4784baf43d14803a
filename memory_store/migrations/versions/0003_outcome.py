"""A case keeps how its analysis ended, and no longer a copy of its job's state."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    # Not in batch mode: on SQLite that drops the table, and with it every row that a case owns.
    op.add_column("cases", sa.Column("outcome", sa.Text()))
    op.execute("UPDATE cases SET outcome = status WHERE status IN ('ready', 'failed')")
    op.drop_column("cases", "status")
    op.drop_column("cases", "run")
