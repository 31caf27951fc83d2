"""`Owner`: everything that the owner can do or look up."""

from sayso.firewall import Firewall


class Owner:
    """The owner's side of an open store."""

    def __init__(self, firewall: Firewall) -> None:
        self._firewall = firewall
