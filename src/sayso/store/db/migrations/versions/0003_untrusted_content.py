"""Pins, sessions and quarantined passages."""

from alembic.op import create_index, create_table
from sqlalchemy import Boolean, Column, LargeBinary

from sayso.store.db.migrations import keys, sealed, texts, times

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    blocked, hostile = (Column(name, Boolean, nullable=False) for name in ("blocked", "hostile"))
    create_table("pins", *keys("server", "name"), *texts("approved"), blocked, sealed())
    notes = keys("agent", "kind", "digest", "conversation")
    create_table("session_notes", *notes, Column("sealed", LargeBinary), *times("at"))
    where = texts("agent", "conversation", "tool", "digest")
    create_table("threats", *keys("id"), *where, hostile, sealed(), *times("at"))
    create_index("ix_threats_agent", "threats", ["agent"])
    create_table("releases", *keys("digest"))
