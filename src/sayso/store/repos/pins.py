"""The definitions that tools were pinned with, and those that they have now."""

import os
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection, Row, bindparam, select

from sayso.store.db.database import drop_setting, get_setting, set_setting
from sayso.store.db.prepared import Prepared, put
from sayso.store.db.tables import pins
from sayso.store.keys.cipher import Cipher
from sayso.terms import Json

_VERSION = "pins_edition"
_ONE = Prepared(select(pins.c.approved, pins.c.blocked).filter_by(server=bindparam("s"), name=bindparam("n")))


@dataclass(frozen=True)
class Pin:
    server: str
    name: str
    approved: Json = field(repr=False)
    """None until a definition has been accepted."""
    seen: Json = field(repr=False)
    signals: tuple[str, ...] = ()
    """What is suspect in the definition last seen."""
    blocked: bool = False

    @property
    def ref(self) -> str:
        return f"{self.server}.{self.name}"

    @property
    def state(self) -> str:
        if self.blocked:
            return "blocked"
        return "pinned" if self.seen == self.approved else "poisoned" if self.signals else "changed"


class Pins:
    def __init__(self, cipher: Cipher) -> None:
        self._cipher = cipher

    def version(self, connection: Connection) -> str | None:
        """Changes when the owner approves or blocks, so that proxies can tell their clients."""
        return get_setting(connection, _VERSION)

    def all(self, connection: Connection, server: str | None = None) -> list[Pin]:
        query = select(pins).order_by(pins.c.server, pins.c.name)
        return [
            self._pin(row)
            for row in connection.execute(query.where(pins.c.server == server) if server else query)
        ]

    def names(self, connection: Connection) -> list[tuple[str, str]]:
        return [(server, name) for server, name in connection.execute(select(pins.c.server, pins.c.name))]

    def admits(self, connection: Connection, server: str, name: str, definition: Json) -> bool:
        """The quick check before each call."""
        row = next(iter(_ONE.rows(connection, s=server, n=name)), None)
        return row is not None and not row.blocked and row.approved == self._cipher.digest("pin", definition)

    def reviewed(self, connection: Connection, ref: str) -> str | None:
        """The digest of the definition that the owner was last shown for review, if they were."""
        return get_setting(connection, self._review_key(ref))

    def set_reviewed(self, connection: Connection, ref: str, digest: str | None) -> None:
        if digest is None:
            drop_setting(connection, self._review_key(ref))
        else:
            set_setting(connection, self._review_key(ref), digest)

    def digest(self, pin: Pin) -> str:
        """Names the definition last seen, so that an approval can say which one it means."""
        return self._cipher.digest("reviewed", pin.seen)

    def _review_key(self, ref: str) -> str:
        return f"reviewed {self._cipher.digest('tool', ref)}"

    def save(self, connection: Connection, pin: Pin, *, by_owner: bool = False) -> None:
        row = {
            "server": pin.server,
            "name": pin.name,
            "approved": self._cipher.digest("pin", pin.approved),
            "blocked": pin.blocked,
            "sealed": self._cipher.seal([pin.approved, pin.seen, pin.signals], f"pin {pin.ref}"),
        }
        put(connection, pins, [row], update=["approved", "blocked", "sealed"])
        if by_owner:
            set_setting(connection, _VERSION, os.urandom(8).hex())

    def _pin(self, row: Row[Any]) -> Pin:
        approved, seen, signals = self._cipher.unseal(row.sealed, f"pin {row.server}.{row.name}")
        return Pin(row.server, row.name, approved, seen, tuple(signals), row.blocked)
