"""The master key, where it is kept, and the store's own key, which it wraps."""

import base64
import os
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection

from sayso.errors import MasterKeyError, StoreError
from sayso.home import Home, write_private
from sayso.store import ledger
from sayso.store.db.database import IDENTITY, Database, drop_setting, get_setting, set_setting
from sayso.store.keys.cipher import KEY_BYTES, Cipher

VARIABLE = "SAYSO_MASTER_KEY"
_SERVICE = "sayso"


class MasterKey(NamedTuple):
    text: str
    source: str

    def __repr__(self) -> str:
        return f"MasterKey(from {self.source})"

    def decode(self) -> bytes:
        try:
            key = base64.b64decode(self.text, validate=True)
        except ValueError:
            key = b""
        if len(key) != KEY_BYTES:
            raise MasterKeyError(
                f"The master key in {self.source} is not {KEY_BYTES} bytes of base64, as `sayso keygen` "
                "prints them. Check that it was copied whole. Nothing was changed."
            )
        return key


def generate() -> str:
    return base64.b64encode(os.urandom(KEY_BYTES)).decode("ascii")


def from_environment() -> MasterKey | None:
    text = os.environ.get(VARIABLE, "").strip()
    return MasterKey(text, VARIABLE) if text else None


def from_file(path: Path) -> MasterKey:
    return MasterKey(path.read_text(encoding="utf-8-sig", errors="replace").strip(), str(path))


def find(home: Home) -> MasterKey | None:
    if key := from_environment():
        return key
    if home.key_file.exists():
        return from_file(home.key_file)
    import keyring

    try:
        kept = keyring.get_password(_SERVICE, str(home.path))
    except keyring.errors.KeyringError:
        return None
    return MasterKey(kept, "the OS keyring") if kept else None


def keep(home: Home, text: str) -> MasterKey:
    """Put a key where `find` looks: in the OS keyring, unless there is none or master.key is in use."""
    if not home.key_file.exists() and _into_keyring(home, text):
        return MasterKey(text, "the OS keyring")
    write_private(home.key_file, text + "\n")
    return MasterKey(text, str(home.key_file))


def _into_keyring(home: Home, text: str) -> bool:
    import keyring

    try:
        keyring.set_password(_SERVICE, str(home.path), text)
        # Some back ends accept a secret and keep nothing.
        return keyring.get_password(_SERVICE, str(home.path)) == text
    except keyring.errors.KeyringError:
        return False


# The key that seals records and signs checkpoints. The master key wraps it.
#
# A new master key therefore means one row to rewrite, and every token stays as it is.

_WRAPPED = "store_key"
NEXT = "store_key_next"
"""The same key under the new master key, while that is being changed."""


@dataclass(frozen=True)
class Unlocked:
    master: MasterKey
    secret: bytes = field(repr=False)
    signed: bool
    """The ledger has had a checkpoint. This is sealed with the key, so deleting both cannot hide it."""


def unlock(database: Database, home: Home, key: MasterKey | None) -> Unlocked | None:
    """None for a store that has no key yet."""
    with database.read() as connection:
        wrapped, following = get_setting(connection, _WRAPPED), get_setting(connection, NEXT)
    if following:
        with suppress(MasterKeyError):
            unlocked = _unwrap(following, home, key)
            with database.write() as connection:  # the new key is in use, so finish the change
                if get_setting(connection, NEXT) == following:
                    promote(connection, time.time())
            return unlocked
    return _unwrap(wrapped, home, key) if wrapped else None


def first_use(database: Database, home: Home, key: MasterKey | None) -> Unlocked:
    # The write lock settles which of several starting processes makes the keys.
    with database.write() as connection:
        if wrapped := get_setting(connection, _WRAPPED):
            return _unwrap(wrapped, home, key)
        key = key or find(home) or keep(home, generate())
        unlocked = Unlocked(key, os.urandom(KEY_BYTES), signed=False)
        wrap(connection, unlocked)
        ledger.append(connection, time.time(), {"kind": "system", "event": "store made"})
    return unlocked


def mark_signed(database: Database, unlocked: Unlocked) -> None:
    with database.write() as connection:
        wrap(connection, Unlocked(unlocked.master, unlocked.secret, signed=True))


def wrap(connection: Connection, unlocked: Unlocked, name: str = _WRAPPED) -> None:
    content = f"{unlocked.secret.hex()} signed" if unlocked.signed else unlocked.secret.hex()
    sealed = Cipher(unlocked.master.decode()).seal(content, _WRAPPED)
    drop_setting(connection, NEXT)
    set_setting(connection, IDENTITY, Cipher(unlocked.secret).public_key)
    set_setting(connection, name, base64.b64encode(sealed).decode("ascii"))


def promote(connection: Connection, now: float) -> None:
    """From here on, only the new master key opens the store."""
    following = get_setting(connection, NEXT)
    assert following
    set_setting(connection, _WRAPPED, following)
    drop_setting(connection, NEXT)
    ledger.append(connection, now, {"kind": "system", "event": "key rotated"})


def _unwrap(wrapped: str, home: Home, key: MasterKey | None) -> Unlocked:
    key = key or find(home)
    if key is None:
        raise MasterKeyError(
            f"The master key for {home.store_name} is missing: it is not in {VARIABLE}, "
            f"{home.key_file} or the OS keyring. Put it back, or unlock the keyring. Nothing was changed."
        )
    try:
        secret, _, signed = Cipher(key.decode()).unseal(base64.b64decode(wrapped), _WRAPPED).partition(" ")
    except StoreError:
        raise MasterKeyError(
            f"The master key in {key.source} is wrong: {home.store_name} was made with another. "
            "Use that key, or begin a new store elsewhere. Nothing was changed."
        ) from None
    return Unlocked(key, bytes.fromhex(secret), bool(signed))
