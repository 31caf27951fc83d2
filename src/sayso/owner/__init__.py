"""Everything that the owner can do or look up. Start at `Owner`, in api.py."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Concatenate, ParamSpec, TypeVar

if TYPE_CHECKING:
    from sayso.firewall import Firewall
    from sayso.owner.api import Owner
    from sayso.store import Transaction

__all__ = ["Owner", "Section"]
P = ParamSpec("P")
T = TypeVar("T")


class Section:
    """Base class of the parts of `Owner`, each of which covers one subject."""

    def __init__(self, firewall: "Firewall") -> None:
        self._firewall, self._store, self._now = firewall, firewall.store, firewall.clock

    def _read(self, query: "Callable[Concatenate[Transaction, P], T]", *args: P.args, **keys: P.kwargs) -> T:
        with self._store.database.read() as connection:
            return query(connection, *args, **keys)


def __getattr__(name: str) -> object:
    """Load `Owner` on first use, so that importing one module of this package stays quick."""
    if name != "Owner":
        raise AttributeError(name)
    from sayso.owner.api import Owner

    return Owner
