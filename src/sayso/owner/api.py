"""`Owner`: the one API behind the commands, the HTTP API and the dashboard."""

from sayso.firewall import Firewall
from sayso.owner import Section
from sayso.owner.connections import OwnerRecipients, OwnerTools
from sayso.owner.consent import OwnerGrants, OwnerRequests, OwnerSessions
from sayso.owner.ledger import OwnerDeletions, OwnerLedger, OwnerReports
from sayso.owner.policy_edits import OwnerPolicy
from sayso.owner.upkeep import OwnerUpkeep
from sayso.owner.vault import OwnerVault
from sayso.store import credentials, history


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
        self.access = OwnerAccess(firewall)
        self.ledger = OwnerLedger(firewall)
        self.reports = OwnerReports(firewall)
        self.deletions = OwnerDeletions(firewall)
        self.upkeep = OwnerUpkeep(firewall)
        self.chat = OwnerChat(firewall)


class OwnerAccess(Section):
    """Who may call over HTTP: agents with keys, the holder of the owner token, and signed-in browsers."""

    BROWSER_SECONDS = credentials.BROWSER_SECONDS

    def agents_with_keys(self) -> list[str]:
        return credentials.agents_with_keys(self._store)

    def agent_with_key(self, key: str) -> str | None:
        return credentials.agent_with_key(self._store, key)

    def add_agent_key(self, agent: str) -> str:
        return credentials.add_agent_key(self._store, agent, self._now())

    def revoke_agent_key(self, agent: str) -> bool:
        return credentials.revoke_agent_key(self._store, agent, self._now())

    def token(self) -> str:
        return credentials.owner_token(self._store)

    def renew_token(self) -> None:
        credentials.renew_owner_token(self._store, self._now())

    def new_sign_in_code(self) -> str:
        return credentials.new_sign_in_code(self._store, self._now())

    def sign_in(self, code: str) -> credentials.Browser | None:
        return credentials.redeem_sign_in_code(self._store, code, self._now())

    def cookie_name(self, host: str) -> str:
        return credentials.cookie_name(self._store, host)

    def knows_browser(self, cookie: str) -> bool:
        return credentials.knows_browser(self._store, cookie, self._now())

    def admits_browser(self, cookie: str, key: str) -> bool:
        return credentials.admits_browser(self._store, credentials.Browser(cookie, key), self._now())

    def sign_out(self, cookie: str) -> None:
        credentials.sign_out(self._store, cookie, self._now())

    def proof(self, challenge: str) -> str:
        """Answer a challenge in a way that only a holder of this store's key can."""
        return self._store.cipher.digest("dashboard proof", challenge)


class OwnerChat(Section):
    """The owner's conversation with the assistant."""

    def turns(self) -> list[history.ChatTurn]:
        return history.chat_turns(self._store)

    def clear(self) -> None:
        history.clear(self._store)
