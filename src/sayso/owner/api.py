"""`Owner`: the one API behind the commands, the HTTP API and the dashboard."""

from sayso.firewall import Firewall
from sayso.owner import Section
from sayso.owner.connections import OwnerRecipients, OwnerTools
from sayso.owner.consent import OwnerGrants, OwnerRequests, OwnerSessions
from sayso.owner.deletions import OwnerDeletions
from sayso.owner.ledger import OwnerLedger, OwnerReports
from sayso.owner.policy_edits import OwnerPolicy
from sayso.owner.upkeep import OwnerUpkeep
from sayso.owner.vault import OwnerVault
from sayso.store import history
from sayso.store.credentials import Credentials

__all__ = ["Credentials", "Owner"]


class Owner:
    """Everything that the owner can do or look up in an open store, by subject.

    What needs no master key, or no store, is a plain function in `ledger`, `upkeep`, `reports` or `adopt`.
    """

    def __init__(self, firewall: Firewall) -> None:
        self.home, self.clock, self.redact = firewall.store.home, firewall.clock, firewall.redact
        self.requests = OwnerRequests(firewall)
        self.grants = OwnerGrants(firewall)
        self.sessions = OwnerSessions(firewall)
        self.vault = OwnerVault(firewall)
        self.policy = OwnerPolicy(firewall)
        self.tools = OwnerTools(firewall)
        self.recipients = OwnerRecipients(firewall)
        self.access = Credentials(firewall.store, firewall.clock)
        self.ledger = OwnerLedger(firewall)
        self.reports = OwnerReports(firewall)
        self.deletions = OwnerDeletions(firewall)
        self.upkeep = OwnerUpkeep(firewall)
        self.chat = OwnerChat(firewall)


class OwnerChat(Section):
    """The owner's conversation with the assistant."""

    def turns(self) -> list[history.ChatTurn]:
        return history.chat_turns(self._store)

    def clear(self) -> None:
        history.clear(self._store)
