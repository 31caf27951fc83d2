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
from sayso.policy.policy import Policy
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


class DeferredPolicy(PolicySource):
    """A policy that is first read when it is used, for work that must go on while the file is broken."""

    def __init__(self, path: Path) -> None:
        self.path, self.fault = path.expanduser().resolve(), None

    @cached_property
    def _source(self) -> PolicySource:
        return PolicySource(self.path, required=False)

    def current(self) -> Policy:
        return self._source.current()


def open_app(
    policies: PolicySource | Path | None = None,
    *,
    home: Home | None = None,
    key: MasterKey | None = None,
    clock: Callable[[], float] = time.time,
) -> App:
    """Open the store in `home`, making it on first use. A broken policy raises.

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
        from sayso.owner.deletions import OwnerDeletions

        ids = {name.casefold(): key for key, name in firewall.policy.names.items()}
        return OwnerDeletions(firewall).write(ids.get(company.casefold(), company))

    firewall.draft_deletion = draft_deletion
    return App(firewall)
