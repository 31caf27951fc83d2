"""The assistant's settings, and the owner's policy as the assistant runs under it."""

import os
from dataclasses import replace
from typing import Annotated, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from sayso.adapters.policy_file import PolicySource
from sayso.firewall import Firewall
from sayso.policy.model import Upstream
from sayso.policy.policy import Policy
from sayso.records import SettingsEntry
from sayso.store import ledger
from sayso.store.db.database import get_setting, set_setting
from sayso.store.store import Store
from sayso.terms import JsonObject

KEY_ITEM = "anthropic_api_key"
KEY_VARIABLE = "ANTHROPIC_API_KEY"
_NAME = "assistant_settings"
Mode = Literal["auto", "autopilot", "claude"]
Model = Annotated[str, Field(pattern=r"^[A-Za-z0-9_.:@-]{1,100}$")]
Effort = Literal["low", "medium", "high"]
Patience = Annotated[int, Field(ge=30, le=86_400)]


class Settings(BaseModel):
    """The assistant's settings, as the store keeps them."""

    model_config = ConfigDict(
        alias_generator=to_camel, populate_by_name=True, extra="forbid", use_attribute_docstrings=True
    )

    agent_mode: Mode = "auto"
    """`auto` takes Claude if there is a key."""
    model: Model = "claude-opus-5-5"
    effort: Effort = "medium"
    compromised_agent: bool = False
    """Autopilot does what a planted review tells it to."""
    poison_partners: bool = False
    """A simulated review carries an injection."""
    consent_timeout_sec: Patience = 180
    """How long a run over HTTP waits for an answer."""


class Key(NamedTuple):
    """An Anthropic API key, and where it was found."""

    text: str
    source: Literal["vault", "env"]

    def __repr__(self) -> str:
        return f"Key(from {self.source})"


def current(store: Store) -> Settings:
    with store.database.read() as connection:
        return Settings.model_validate_json(get_setting(connection, _NAME) or "{}")


def change(firewall: Firewall, changes: JsonObject) -> None:
    with firewall.store.database.write() as connection:
        before = Settings.model_validate_json(get_setting(connection, _NAME) or "{}")
        after = Settings.model_validate(before.model_dump(exclude_unset=True) | changes)
        set_setting(connection, _NAME, after.model_dump_json(exclude_unset=True))
        ledger.append(connection, firewall.clock(), SettingsEntry(event="changed", keys=sorted(changes)))


def key_source(firewall: Firewall) -> str | None:
    key = api_key(firewall.store)
    return key.source if key else None


def api_key(store: Store | None) -> Key | None:
    if store and (item := store.saved_items().get(KEY_ITEM)):
        return Key(item.value.strip(), "vault")
    text = os.environ.get(KEY_VARIABLE, "").strip()
    return Key(text, "env") if text else None


class OwnToolsOnly(PolicySource):
    """The owner's current policy with the builtin server as its only upstream. Every rule holds."""

    def __init__(self, source: PolicySource, approvals: JsonObject | None = None, **sections: object) -> None:
        """Each of `approvals` replaces a key of that section. Each of `sections` replaces a whole section."""
        self._source, self._approvals, self._sections = source, approvals or {}, sections
        self.path, self.fault = source.path, None
        self._narrowed: tuple[Policy, Policy] | None = None

    def current(self) -> Policy:
        whole = self._source.current()
        if self._narrowed is None or self._narrowed[0] is not whole:
            listed = (upstream for upstream in whole.file.upstreams if upstream.builtin)
            name = "sayso-assistant" if "assistant" in whole.names else "assistant"
            changes = self._sections | {
                "upstreams": [next(listed, Upstream(id=name, builtin="assistant"))],
                "approvals": whole.file.approvals.model_copy(update=self._approvals),
            }
            self._narrowed = (whole, replace(whole, file=whole.file.model_copy(update=changes)))
        return self._narrowed[1]
