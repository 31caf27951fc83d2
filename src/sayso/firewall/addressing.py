"""Reads who a call goes to: its addressees, their hosts, and the links in its content."""

from collections.abc import Callable, Iterator, Sequence

from sayso.mask.walk import Leaf
from sayso.policy.addressees import addresses_in, host_of, is_date, linked_hosts
from sayso.policy.case import Addressee
from sayso.policy.checks import grants
from sayso.policy.policy import Policy
from sayso.policy.rules import Recipient, recipient_of
from sayso.policy.tools import Tool
from sayso.store import Transaction
from sayso.store.repos.grants import verified_hosts
from sayso.store.store import Store
from sayso.terms import Capability, JsonObject, Tier

UNKNOWN_PAGE = "an unknown page"


class Addressing:
    """The addressees, hosts and links in a call's arguments."""

    def __init__(
        self,
        tool: Tool,
        capability: Capability,
        leaves: Sequence[Leaf],
        fingerprint: Callable[[str], str],
        recipient_at: Callable[[str], Recipient],
    ) -> None:
        """`leaves` hold restored text."""
        self._tool, self._capability, self._leaves = tool, capability, leaves
        self._fingerprint, self._recipient_at = fingerprint, recipient_at
        self.by_leaf = dict(self._named())
        """The addressees that each leaf names."""

    def addressees(self, arguments: JsonObject, page: str | None) -> tuple[Addressee, ...]:
        """`page` is the host that the tool's browser is on."""
        found = [addressee for named in self.by_leaf.values() for addressee in named]
        joined = (joined_value(name, arguments) for name in self._tool.addressing if "/" in name)
        found += [self._addressee(text) for text in joined if text]
        if self._tool.page and self._capability is not Capability.READ:
            found.append(self._host(page or UNKNOWN_PAGE))
        return tuple(dict.fromkeys(found))

    def links(self, addressees: Sequence[Addressee]) -> tuple[Addressee, ...]:
        if not addressees:
            return ()
        content = (leaf.text for place, leaf in enumerate(self._leaves) if place not in self.by_leaf)
        hosts = {host for text in content for host in linked_hosts(text)} - {a.text for a in addressees}
        return tuple(
            Addressee(h, self._fingerprint(h), Recipient(h, Tier.UNKNOWN, host=h)) for h in sorted(hosts)
        )

    def plain_get(self) -> str | None:
        """The URL, if nothing else in the call could be sent along with it."""
        if self._capability is not Capability.READ or len(self.by_leaf) != 1:
            return None
        ((url_place, (addressee, *_)),) = self.by_leaf.items()
        for place, leaf in enumerate(self._leaves):
            is_option = leaf.is_key or leaf.is_number or (leaf.key == "method" and leaf.text.upper() == "GET")
            declared = len(leaf.path) == 1 and self._tool.schema_of(str(leaf.path[0])) is not None
            if place != url_place and not (is_option and declared):
                return None
        return self._leaves[url_place].text if addressee.host else None

    def _named(self) -> Iterator[tuple[int, list[Addressee]]]:
        tool, reads = self._tool, self._capability is Capability.READ
        # In a document stored on the owner's own server, a nested `to` or `url` is just content.
        local = tool.tier is Tier.SELF and (reads or self._capability is Capability.WRITE)
        depth = 1 if local and not tool.addressing_is_stated else None
        for place, leaf in enumerate(self._leaves):
            keys = [
                k.lower() for k in leaf.path[:depth] if isinstance(k, str) and k.lower() in tool.addressing
            ]
            is_name = leaf.is_key and (leaf.text.isidentifier() or leaf.text.lower() in keys)
            if not keys or is_name or not leaf.text.strip():
                continue
            if reads and not tool.addressing_is_stated and is_date(leaf.text):
                continue  # the end of a range
            if keys[-1] in ("url", "urls") or leaf.text.lower().startswith(("http://", "https://")):
                yield place, [self._host(host_of(leaf.text))]
            else:
                yield place, [self._addressee(text) for text in addresses_in(leaf.text)]

    def _addressee(self, text: str) -> Addressee:
        return Addressee(text, self._fingerprint(text))

    def _host(self, host: str) -> Addressee:
        return Addressee(host, self._fingerprint(host), self._recipient_at(host))


def joined_value(names: str, arguments: JsonObject) -> str:
    """The values of arguments such as `owner/repo`, joined the same way. Empty if none is given."""
    by_lower = {name.lower(): value for name, value in arguments.items()}
    values = [str(by_lower.get(name) or "") for name in names.lower().split("/")]
    return "/".join(values).lower() if any(values) else ""


def host_recipient(host: str, policy: Policy, store: Store, connection: Transaction, now: float) -> Recipient:
    """A host is unknown until the owner verifies it. Names are compared exactly."""
    if site := policy.sites.get(host):
        return recipient_of(site, site.tier or Tier.PARTNER, host)
    granted = any(
        host in grant.hosts for grant in grants.live(policy, store.grants.live(connection, now), now)
    )
    tier = verified_hosts(connection).get(host, Tier.PARTNER if granted else Tier.UNKNOWN)
    return Recipient(host, tier, host, host=host)
