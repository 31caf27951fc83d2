"""The one place that assembles a Firewall and an Owner.

`sayso hook` and `sayso run` start through this module, so the owner's side is imported on first use.
"""

import time
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from sayso.adapters.policy_file import PolicySource
from sayso.firewall import Firewall
from sayso.home import Home
from sayso.store.keys.master_key import MasterKey
from sayso.store.repos.recipients import Deletion
from sayso.store.store import Store

if TYPE_CHECKING:
    from sayso.owner import Owner


class App:
    """An open store with its two faces: `firewall` for agents' calls, and `owner` for the person."""

    def __init__(self, firewall: Firewall) -> None:
        self.firewall = firewall

    @cached_property
    def owner(self) -> "Owner":
        from sayso.owner import Owner

        return Owner(self.firewall)

    def close(self) -> None:
        self.firewall.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def open_app(
    policies: PolicySource | Path | None = None,
    *,
    home: Home | None = None,
    key: MasterKey | None = None,
    clock: Callable[[], float] = time.time,
) -> App:
    """Open the store in `home`, making it on first use. The policy is read only when it is needed.

    A policy given as a path must exist. With none, it is the home's policy.yaml, which may be missing.
    """
    home = home or Home.locate()
    if not isinstance(policies, PolicySource):
        policies = PolicySource(policies or home.policy, required=policies is not None)
    return assemble(Store(home, key), policies, clock)


def assemble(store: Store, policies: PolicySource, clock: Callable[[], float] = time.time) -> App:
    """Build on a store that is already open. Closing the result closes that store."""
    firewall = Firewall(store, policies, clock)

    def draft_deletion(company: str) -> Deletion:
        from sayso.owner import deletions

        ids = {name.casefold(): key for key, name in firewall.policy.names.items()}
        return deletions.draft(firewall, ids.get(company.casefold(), company))

    firewall.draft_deletion = draft_deletion
    return App(firewall)
