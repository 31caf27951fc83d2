"""Logins to upstreams, their stderr, the tails of shortened results, and agent keys."""

from alembic.op import create_table
from sqlalchemy import Column, Double

from sayso.store.db.migrations import keys, sealed, texts, times

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    create_table("logins", *keys("server", "key"), sealed(), Column("expires_at", Double))
    create_table("stderr_tails", *keys("server"), sealed(), *times("at"))
    create_table("tails", *keys("token"), *texts("agent"), sealed())
    create_table("agent_keys", *keys("agent"), *texts("digest"), *times("made_at"))
