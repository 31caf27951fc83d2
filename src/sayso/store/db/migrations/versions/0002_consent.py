"""Requests, grants, vouching, budgets and stand-ins."""

from alembic.op import create_index, create_table
from sqlalchemy import Column, Double, Integer, Text

from sayso.store.db.migrations import keys, sealed, texts, times

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    create_table(
        "requests",
        *keys("id"),
        *texts("agent", "call_digest", "question_digest", "state"),
        Column("answer", Text),
        sealed(),
        *times("made_at", "expires_at"),
        *times("seen_at", nullable=True),
    )
    create_index("ix_requests_call_digest", "requests", ["call_digest"])
    create_index("ix_requests_state", "requests", ["state"])
    create_table("grants", *keys("id"), *texts("request", "scope"), sealed(), *times("expires_at"))
    create_table("hosts", *keys("host"), *texts("tier"))
    create_table("vouches", *keys("fingerprint", "tool"), *times("seen_at"))
    create_table(
        "spending",
        *keys("agent"),
        Column("at", Double, primary_key=True),
        *keys("call", "type"),
        Column("amount", Integer, nullable=False),
    )
    create_table(
        "stand_ins",
        *keys("id"),
        *texts("kind", "provider", "recipient", "item", "scope"),
        sealed(),
        *times("made_at"),
        *times("revoked_at", nullable=True),
    )
    create_table("not_private", *keys("digest"), sealed())
