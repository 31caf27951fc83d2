"""The vault and the ledger."""

from alembic.op import create_table
from sqlalchemy import BigInteger, Column, Integer, Text

from sayso.store.db.migrations import keys, sealed, texts, times

revision = "0001"
down_revision = None


def upgrade() -> None:
    serial = BigInteger().with_variant(Integer, "sqlite")
    create_table("settings", *keys("name"), *texts("value"))
    create_table("saved_items", *keys("key"), *texts("type"), sealed(), *times("saved_at"))
    create_table(
        "found_values",
        Column("seq", serial, primary_key=True),
        Column("digest", Text, nullable=False, unique=True),
        sealed(),
        sqlite_autoincrement=True,
    )
    create_table("tokens", *keys("token"), *texts("agent", "digest"), *times("used_at"))
    create_table("origins", *keys("digest", "server", "place", "key", "host"))
    create_table("sightings", *keys("place", "digest"))
    create_table("reads", *keys("agent", "place"))
    create_table(
        "ledger", Column("seq", serial, primary_key=True, autoincrement=False), *texts("entry", "hash")
    )
