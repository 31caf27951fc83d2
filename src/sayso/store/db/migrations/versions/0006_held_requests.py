"""Whether a request's call still waits."""

from alembic.op import add_column

from sayso.store.db.migrations import times

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    add_column("requests", *times("held_until", nullable=True))
