"""The ledger's index and the footprint, addressees' names, deletion requests, and expiry."""

from alembic.op import create_index, create_table
from sqlalchemy import BigInteger, Column, Integer

from sayso.store.db.migrations import keys, sealed, texts, times

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    create_table(
        "ledger_index",
        Column("seq", BigInteger().with_variant(Integer, "sqlite"), primary_key=True, autoincrement=False),
        *texts("time", "kind", "agent", "conversation", "call", "tool", "verdict", "event", "marks"),
        *(Column(name, Integer, nullable=False) for name in ("exact", "approx", "protected", "threats")),
    )
    create_index("ix_ledger_index_kind", "ledger_index", ["kind"])
    create_index("ix_ledger_index_session", "ledger_index", ["agent", "conversation", "seq"])
    create_table("footprint", *keys("recipient"), *texts("holdings"))
    create_table("addressees", *keys("fingerprint"), sealed(), *times("used_at"))
    create_table(
        "deletion_requests",
        *keys("id"),
        *texts("recipient", "law"),
        sealed(),
        *times("made_at"),
        *times("sent_at", "confirmed_at", nullable=True),
    )
    create_index("ix_tokens_digest", "tokens", ["digest"])
    create_index("ix_tokens_used_at", "tokens", ["used_at"])
