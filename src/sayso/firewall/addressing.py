"""Reads who a call goes to: its addressees, their hosts, and the links in its content."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from enum import Enum, auto
from functools import cached_property
from itertools import islice

from sayso.errors import InputError
from sayso.limits import read_json
from sayso.mask.walk import Leaf, leaves_of
from sayso.policy.addressees import addresses_in, host_of, is_date, is_url, linked_hosts, own_domain
from sayso.policy.case import Addressee
from sayso.policy.checks import grants
from sayso.policy.definitions import declared_in, has, has_phrase, properties_of, things_in, words_of
from sayso.policy.policy import Policy
from sayso.policy.rules import Recipient, recipient_of
from sayso.policy.tools import Tool
from sayso.store import Transaction
from sayso.store.repos.grants import verified_hosts
from sayso.store.store import Store
from sayso.terms import Capability, JsonObject, Tier

UNKNOWN_PAGE = "an unknown page"
_LONGEST = 2000
_IDENTIFIERS = ("id", "name", "email", "address", "number", "phone", "list", "account", "jid")
_PHONE = re.compile(r"\+?[\d(][\d ().-]{5,20}\d")
_ONE_ADDRESS = re.compile(r"[^\s@]*@[^\s@/]+")
_MESSAGE_ID = re.compile(r"(?i)in[_-]?reply[_-]?to|references|(?:message|msg|thread)[_-]?ids?$")
_HOLDS_ADDRESS = re.compile(r"\w@\w")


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
        self._arguments = Arguments(tool, capability)
        self.by_leaf = dict(self._named())
        """The addressees that each leaf names."""

    def addressees(self, arguments: JsonObject, page: str | None) -> tuple[Addressee, ...]:
        """`page` is the host that the tool's browser is on."""
        found = [addressee for named in self.by_leaf.values() for addressee in named]
        joined = (joined_value(name, arguments) for name in self._tool.addressing if "/" in name)
        found += [self._addressee(text) for text in joined if text]
        if self._tool.page and self._capability is not Capability.READ:
            found.append(self._host(page or UNKNOWN_PAGE))
        return tuple(dict.fromkeys(sorted(found, key=lambda addressee: addressee.is_incidental)))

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
        for place, leaf in enumerate(self._leaves):
            if found := self._in_leaf(leaf):
                yield place, found

    def _in_leaf(self, leaf: Leaf) -> list[Addressee]:
        keys, text, tool = [key for key in leaf.path if isinstance(key, str)], leaf.text.strip(), self._tool
        if not text or (leaf.is_key and leaf.text.replace("-", "_").isidentifier()) or _describes(leaf):
            return []
        if tool.addressing_is_stated:
            keys = [key for key in keys if key.lower() in tool.addressing]
            reach = Use.ADDRESSED if keys else Use.NONE
        else:
            keys = keys[:-1] if leaf.is_key and keys[-1:] == [leaf.text] else keys
            reach = self._arguments.reach(keys, text)
            if reach is Use.NONE and (inner := _inner_leaves(leaf)):
                return [addressee for each in inner for addressee in self._in_leaf(each)]
        if reach is Use.NONE:
            return []
        if is_url(text) or names_host(keys[-1]):
            found = [self._host(host_of(text))]
        else:
            found = [self._addressee(each) for each in addresses_in(text)]
        return [replace(addressee, is_incidental=reach is Use.INCIDENTAL) for addressee in found]

    def _addressee(self, text: str) -> Addressee:
        domain = own_domain(text)
        whole_domain = (domain, self._fingerprint(f"*@{domain}")) if domain else None
        return Addressee(text, self._fingerprint(text), domain=whole_domain)

    def _host(self, host: str) -> Addressee:
        return Addressee(host, self._fingerprint(host), self._recipient_at(host))


class Use(Enum):
    """Whether a call reaches what one of its arguments holds."""

    NONE = auto()
    INCIDENTAL = auto()
    """It may, though that need not be where the call goes."""
    ADDRESSED = auto()


class Arguments:
    """Tells which arguments address somebody, from their names, descriptions and values."""

    def __init__(self, tool: Tool, capability: Capability) -> None:
        self._tool, self._capability, self._name = tool, capability, things_in(tool.name)
        self._sends = capability in (Capability.SEND, Capability.PAY)
        self._content: dict[tuple[str, ...], bool] = {}

    def reach(self, keys: Sequence[str], text: str) -> Use:
        """`keys` lead to `text`, from the outermost."""
        if keys and (path := tuple(keys)) not in self._content:
            self._content[path] = self._is_content(path)
        if self._content.get(tuple(keys), True):
            return Use.NONE
        if keys[-1].lower() in ("url", "urls") or any(self._addresses(key, text) for key in keys):
            return Use.ADDRESSED
        return Use.INCIDENTAL if self._may_reach(keys, text) else Use.NONE

    def _is_content(self, keys: tuple[str, ...]) -> bool:
        """Whether the keys lead into a row, filter, draft or document, where `to` and `url` are data."""
        *above, last = (word for key in keys for word in things_in(key)[-1:] or [""])
        if (has("content", [last]) and not any(map(_reaches, keys[:-1]))) or _MESSAGE_ID.search(keys[-1]):
            return True
        if self._capability not in (Capability.READ, Capability.WRITE):
            return False
        if "draft" in self._name and self._capability is Capability.WRITE:
            return not names_host(keys[-1])  # it reaches nobody until it is sent, which asks
        if has("tables", above):
            is_argument = any(key in self._declared and _reaches(key) for key in keys[1:])
            return self._capability is Capability.READ or not is_argument
        if not has("documents", above) or has("fetched", above):
            return False
        if keys[-1].lower() in ("to", "url", "urls"):
            return self._tool.tier is Tier.SELF
        return keys[-1] not in self._declared and not any(map(_reaches, keys))

    def _addresses(self, key: str, text: str) -> bool:
        """Whether an argument says who gets the call."""
        words = things_in(key)
        if self._capability is Capability.READ:
            # Nothing is sent to the `to` of a search that also has a `from`, or of a range or a route.
            is_filter = has("lookup_words", self._name) and any(
                has("senders", set(things_in(other)) - {"account"}) for other in self._declared
            )
            is_plain = words in (["to"], ["cc"], ["bcc"], ["recipient"])
            return is_plain and not is_filter and (words != ["to"] or _is_address(key, text))
        if words == ["to"]:
            moves = has("filing_verbs", self._name) or not {"copy", "rename"}.isdisjoint(self._name)
            return self._sends or _is_address(key, text) or not (moves or is_date(text))
        while words[1:] and words[-1] in _IDENTIFIERS:
            words = words[:-1]
        if has("addressing", words[-1:]) or has_phrase("addressing_phrases", words[-2:]):
            # A number of guests is nobody.
            return self._sends and not self._tool.books if text.isdigit() else True
        if not self._sends or self._tool.books:
            return False
        is_place = len(words) == 1 and has("destinations", words) and not _is_sender(key, self._name)
        shares = not {"share", "invite", "sms", "call"}.isdisjoint(self._name)
        return words == ["to"] or is_place or (shares and words[-1:] in (["email"], ["phone"]))

    def _may_reach(self, keys: Sequence[str], text: str) -> bool:
        """Whether an address, number or URL stands where the tool could use it."""
        key, words, reaches = keys[-1], things_in(keys[-1]), any(map(_reaches, keys))
        is_kept = has("record_things", self._name) and has("details", words) and not reaches
        if is_kept and self._capability is Capability.WRITE and not self._is_said_to_reach(key):
            return False
        is_link = has("links", words[-1:]) and bool(linked_hosts(text[:_LONGEST]))
        if is_link or is_url(text) or (has("hosts", words[-1:]) and "." in text):
            return True
        if self._capability is Capability.READ:
            return has("deliveries", words) and _is_address(key, text)
        if reaches:
            return _is_address(key, text) or bool(_HOLDS_ADDRESS.search(text[:_LONGEST]))
        if not _is_address(key, text) or any(_is_sender(each, self._name) for each in keys):
            return False
        # A booking or a payment takes the customer's own details.
        is_service = self._tool.books or self._capability is Capability.PAY
        may_use = self._capability in (Capability.WRITE, Capability.SEND) and not self._tool.client_asks
        return (may_use and not is_service) or self._is_said_to_reach(key)

    def _is_said_to_reach(self, key: str) -> bool:
        return has("reaching_verbs", words_of(self._declared.get(key, "")))

    @cached_property
    def _declared(self) -> dict[str, str]:
        return declared_in(self._tool.input_schema)


def addressing_arguments(tool: Tool) -> list[str]:
    """The declared arguments in which a name or an address would be an addressee."""
    declared, arguments = properties_of(tool.input_schema), Arguments(tool, tool.capability)
    if tool.addressing_is_stated:
        return [name for name in tool.addressing if name in map(str.lower, declared)]
    return [name.lower() for name in declared if arguments.reach([name], "a@b.example") is Use.ADDRESSED]


def names_account(tool: Tool, key: str) -> bool:
    """Whether an argument names the owner's own account, unlike the `from` of a search."""
    is_filter = tool.capability is Capability.READ and not {"user", "account"}.intersection(things_in(key))
    return not (is_filter or tool.public) and _is_sender(key, things_in(tool.name))


def names_host(key: str) -> bool:
    last = things_in(key)[-1:]
    return has("links", last) or has("hosts", last)


def _reaches(key: str) -> bool:
    words = things_in(key)
    return has("reaching", words) or has("addressing", words)


def _is_address(key: str, text: str) -> bool:
    """Whether a text is nothing but mail addresses, a phone number, an @name or a URL."""
    if _PHONE.fullmatch(text) and not is_date(text):
        return text.startswith("+") or has("phones", things_in(key)) or key.lower() == "to"
    is_mail = "@" in text and all(_ONE_ADDRESS.fullmatch(each) for each in addresses_in(text))
    return is_mail or is_url(text)


def _is_sender(key: str, name: Sequence[str]) -> bool:
    """Whether an argument names the account that a call is made from."""
    words = things_in(key)
    is_mailbox = words[:1] == ["user"] and (
        has("providers", words) or has("mail_things", set(name) - {"message"})
    )
    return has("senders", words[:1]) or is_mailbox


def _describes(leaf: Leaf) -> bool:
    """Whether a leaf only describes the holder of an address beside it, as an attendee's name does."""
    if len(leaf.path) < 2 or not leaf.parent or "@" in leaf.text or is_url(leaf.text):
        return False
    is_descriptor = has("descriptors", things_in(str(leaf.path[-1]))[-1:])
    return is_descriptor and any("@" in str(value) for value in islice(leaf.parent.values(), 20))


def _inner_leaves(leaf: Leaf) -> list[Leaf]:
    """The leaves of an argument that is given as JSON in a string."""
    if not leaf.text.lstrip().startswith(("{", "[")) or has(
        "content", set(things_in(leaf.key or "")[-1:]) - {"data"}
    ):
        return []
    try:
        return [replace(each, path=leaf.path + each.path) for each in leaves_of(read_json(leaf.text))]
    except (InputError, ValueError):
        return []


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
