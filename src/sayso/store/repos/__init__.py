"""Reads and writes each kind of record, inside a transaction that the caller holds."""

from sayso.store.keys.cipher import Cipher


class Repository:
    """Base class for the keepers of records that are encrypted or found by a keyed hash."""

    def __init__(self, cipher: Cipher) -> None:
        self._cipher = cipher
