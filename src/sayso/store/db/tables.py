"""The store's tables as the code uses them. The migrations make them, and a test compares the two.

`sealed` columns are encrypted; `digest`, `place`, `key` and `host` columns of found values are keyed
hashes. Times are seconds since the epoch.
"""

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Integer, LargeBinary, MetaData, Table, Text

REVISION = "0006"

metadata = MetaData()
_Serial = BigInteger().with_variant(Integer, "sqlite")

settings = Table(
    "settings",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),
)

saved_items = Table(
    "saved_items",
    metadata,
    Column("key", Text, primary_key=True),
    Column("type", Text, nullable=False),
    Column("sealed", LargeBinary, nullable=False),
    Column("saved_at", Double, nullable=False),
)

found_values = Table(
    "found_values",
    metadata,
    Column("seq", _Serial, primary_key=True),
    Column("digest", Text, nullable=False, unique=True),
    Column("sealed", LargeBinary, nullable=False),
    sqlite_autoincrement=True,
)

tokens = Table(
    "tokens",
    metadata,
    Column("token", Text, primary_key=True),
    Column("agent", Text, nullable=False),
    Column("digest", Text, nullable=False, index=True),
    Column("used_at", Double, nullable=False, index=True),
)

origins = Table(
    "origins",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("server", Text, primary_key=True),
    Column("place", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("host", Text, primary_key=True),
)

# Where an everyday word was found or restored, and so stays masked.
sightings = Table(
    "sightings",
    metadata,
    Column("place", Text, primary_key=True),
    Column("digest", Text, primary_key=True),
)

reads = Table(
    "reads",
    metadata,
    Column("agent", Text, primary_key=True),
    Column("place", Text, primary_key=True),
)

ledger = Table(
    "ledger",
    metadata,
    Column("seq", _Serial, primary_key=True, autoincrement=False),
    Column("entry", Text, nullable=False),
    Column("hash", Text, nullable=False),
)

requests = Table(
    "requests",
    metadata,
    Column("id", Text, primary_key=True),
    Column("agent", Text, nullable=False),
    Column("call_digest", Text, nullable=False, index=True),
    Column("question_digest", Text, nullable=False),
    Column("state", Text, nullable=False, index=True),
    Column("answer", Text),
    Column("sealed", LargeBinary, nullable=False),
    Column("made_at", Double, nullable=False),
    Column("expires_at", Double, nullable=False),
    Column("seen_at", Double),
    Column("held_until", Double),
)

grants = Table(
    "grants",
    metadata,
    Column("id", Text, primary_key=True),
    Column("request", Text, nullable=False),
    Column("scope", Text, nullable=False),
    Column("sealed", LargeBinary, nullable=False),
    Column("expires_at", Double, nullable=False),
)

hosts = Table(
    "hosts",
    metadata,
    Column("host", Text, primary_key=True),
    Column("tier", Text, nullable=False),
)

# An empty `tool` marks a value that an agent wrote, which no tool can vouch for afterwards.
vouches = Table(
    "vouches",
    metadata,
    Column("fingerprint", Text, primary_key=True),
    Column("tool", Text, primary_key=True),
    Column("seen_at", Double, nullable=False),
)

spending = Table(
    "spending",
    metadata,
    Column("agent", Text, primary_key=True),
    Column("at", Double, primary_key=True),
    Column("call", Text, primary_key=True),
    Column("type", Text, primary_key=True),
    Column("amount", Integer, nullable=False),
)

stand_ins = Table(
    "stand_ins",
    metadata,
    Column("id", Text, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("provider", Text, nullable=False),
    Column("recipient", Text, nullable=False),
    Column("item", Text, nullable=False),
    Column("scope", Text, nullable=False),
    Column("sealed", LargeBinary, nullable=False),
    Column("made_at", Double, nullable=False),
    Column("revoked_at", Double),
)

not_private = Table(
    "not_private",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("sealed", LargeBinary, nullable=False),
)

pins = Table(
    "pins",
    metadata,
    Column("server", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("approved", Text, nullable=False),
    Column("blocked", Boolean, nullable=False),
    Column("sealed", LargeBinary, nullable=False),
)

# What a session has seen and done. The conversation is empty where a door knows none.
session_notes = Table(
    "session_notes",
    metadata,
    Column("agent", Text, primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("digest", Text, primary_key=True),
    Column("conversation", Text, primary_key=True),
    Column("sealed", LargeBinary),
    Column("at", Double, nullable=False),
)

threats = Table(
    "threats",
    metadata,
    Column("id", Text, primary_key=True),
    Column("agent", Text, nullable=False, index=True),
    Column("conversation", Text, nullable=False),
    Column("tool", Text, nullable=False),
    Column("digest", Text, nullable=False),
    Column("hostile", Boolean, nullable=False),
    Column("sealed", LargeBinary, nullable=False),
    Column("at", Double, nullable=False),
)

releases = Table("releases", metadata, Column("digest", Text, primary_key=True))

# What the OAuth client keeps for an upstream: its registration and its tokens.
logins = Table(
    "logins",
    metadata,
    Column("server", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("sealed", LargeBinary, nullable=False),
    Column("expires_at", Double),
)

stderr_tails = Table(
    "stderr_tails",
    metadata,
    Column("server", Text, primary_key=True),
    Column("sealed", LargeBinary, nullable=False),
    Column("at", Double, nullable=False),
)

# The masked form of what a tail's token stands for. The raw form is a found value like any other.
tails = Table(
    "tails",
    metadata,
    Column("token", Text, primary_key=True),
    Column("agent", Text, nullable=False),
    Column("sealed", LargeBinary, nullable=False),
)

agent_keys = Table(
    "agent_keys",
    metadata,
    Column("agent", Text, primary_key=True),
    Column("digest", Text, nullable=False),
    Column("made_at", Double, nullable=False),
)

# This and `footprint` are worked out from the ledger, and can be dropped at any time.
ledger_index = Table(
    "ledger_index",
    metadata,
    Column("seq", _Serial, primary_key=True, autoincrement=False),
    Column("time", Text, nullable=False),
    Column("kind", Text, nullable=False, index=True),
    *(Column(name, Text, nullable=False) for name in ("agent", "conversation", "call", "tool", "verdict")),
    Column("event", Text, nullable=False),
    Column("marks", Text, nullable=False),
    *(Column(name, Integer, nullable=False) for name in ("exact", "approx", "protected", "threats")),
    Index("ix_ledger_index_session", "agent", "conversation", "seq"),
)

footprint = Table(
    "footprint",
    metadata,
    Column("recipient", Text, primary_key=True),
    Column("holdings", Text, nullable=False),
)

addressees = Table(
    "addressees",
    metadata,
    Column("fingerprint", Text, primary_key=True),
    Column("sealed", LargeBinary, nullable=False),
    Column("used_at", Double, nullable=False),
)

deletion_requests = Table(
    "deletion_requests",
    metadata,
    Column("id", Text, primary_key=True),
    Column("recipient", Text, nullable=False),
    Column("law", Text, nullable=False),
    Column("sealed", LargeBinary, nullable=False),
    Column("made_at", Double, nullable=False),
    Column("sent_at", Double),
    Column("confirmed_at", Double),
)
