"""Gathers what the checks need to know about a call: its fields, addressees, resources and origins."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from sqlalchemy import Connection

from sayso.errors import TokenError
from sayso.firewall.call import Call
from sayso.firewall.self_protection import SelfProtection, resources_of
from sayso.firewall.sessions import page_of
from sayso.firewall.vault_cache import VaultView
from sayso.limits import within_limit
from sayso.mask.restoring import token_spans, tokens_in
from sayso.mask.smuggling import disguised
from sayso.mask.values import Setting, Span, quote_before, setting_of, splice
from sayso.mask.walk import Leaf, leaves_of, rebuild
from sayso.policy import sql
from sayso.policy.addressees import addresses_in, host_of, is_date, linked_hosts, normal
from sayso.policy.case import Addressee, Case, Field, Provenance, Role
from sayso.policy.checks import grants
from sayso.policy.plan import Code
from sayso.policy.policy import Policy
from sayso.policy.rules import Recipient, recipient_of
from sayso.policy.tools import Tool, describe, describe_method
from sayso.store.repos.grants import verified_hosts
from sayso.store.repos.vault import Origin
from sayso.store.store import Store
from sayso.terms import Capability, JsonObject, Purpose, Tier
from sayso.tokens import TOKEN, canonical

# Reads who a call goes to: its addressees, their hosts, and the links in its content.

UNKNOWN_PAGE = "an unknown page"


class Addressing:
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


def host_recipient(host: str, policy: Policy, store: Store, connection: Connection, now: float) -> Recipient:
    """A host is unknown until the owner verifies it. Names are compared exactly."""
    if site := policy.sites.get(host):
        return recipient_of(site, site.tier or Tier.PARTNER, host)
    granted = any(
        host in grant.hosts for grant in grants.live(policy, store.grants.live(connection, now), now)
    )
    tier = verified_hosts(connection).get(host, Tier.PARTNER if granted else Tier.UNKNOWN)
    return Recipient(host, tier, host, host=host)


# Gathers what the checks need to know about a call: its fields, addressees, resources and origins.


class ParsedCall:
    """One call, taken apart.

    Raises:
        TokenError: It holds a token that is unknown or damaged.
    """

    def __init__(
        self,
        call: Call,
        policy: Policy,
        view: VaultView,
        guard: SelfProtection,
        connection: Connection,
        now: float,
    ) -> None:
        self.policy, self.view = policy, view
        self.tool = tool = (
            describe_method(policy, call.server, call.definition, call.arguments)
            if call.is_method
            else describe(policy, call.server, call.definition, call.facts)
        )
        self.call = call = replace(call, recipient=tool.party.id)
        self.leaves = leaves_of(call.arguments)
        values = view.resolve(connection, call.agent, tokens_in(self.leaves))
        try:
            self.tokens = [token_spans(leaf.text, values) for leaf in self.leaves]
        except TokenError:
            self._refuse_smuggling(connection)  # the graver cause
            raise
        # Before any other work, so that a call with too many values is refused quickly.
        raw = map(view.finder.in_argument, self.leaves, self.tokens)
        found = within_limit((n, span, is_raw) for is_raw, lists in ((False, self.tokens), (True, raw))
                             for n, spans in enumerate(lists) for span in spans)  # fmt: skip
        self._refuse_smuggling(connection)
        self.restored = [
            replace(leaf, text=splice(leaf.text, [(s.start, s.end, s.value.plain) for s in spans]))
            for leaf, spans in zip(self.leaves, self.tokens, strict=True)
        ]
        changes = {n: leaf.text for n, leaf in enumerate(self.restored) if self.tokens[n]}
        self.arguments: JsonObject = rebuild(call.arguments, changes)
        """With every token restored: for the checks to look at, and not what is sent."""
        self.sql_leaf, self.statement = self._statement()
        self.capability = self._capability()
        self.places = [view.store.origins.place(call.recipient, name) for name in self._resources()]
        """The resources that the call names, as keyed hashes."""
        store = view.store
        addressing = Addressing(
            tool,
            self.capability,
            self.restored,
            store.fingerprint,
            lambda host: host_recipient(host, policy, store, connection, now),
        )
        self.addressed = addressing.by_leaf
        page = page_of(store, connection, call.agent, call.server) if tool.page else None
        addressees = addressing.addressees(self.arguments, page)
        upstream = policy.upstreams[call.server]
        self.case = Case(
            agent=call.agent,
            tool=tool,
            capability=self.capability,
            purpose=self._purpose(addressees),
            upstream=recipient_of(tool.party, tool.tier),
            addressees=addressees,
            links=addressing.links(addressees),
            plain_get=addressing.plain_get(),
            source=store.sessions.digest(call.recipient, joined_value(tool.published or "", self.arguments)),
            fields=tuple(self._fields(connection, found)),
            has_read=view.store.origins.has_read(connection, call.agent, self.places),
            tenants=self._tenants(),
            reaches=guard.reaches(tool, upstream, self.capability, self.restored),
        )

    def slot(self, place: int, span: Span) -> sql.Slot | None:
        """Where a field stands in the SQL statement; None if it is not in one."""
        if place != self.sql_leaf or self.statement is None:
            return None
        return self._slots.get(span.start, sql.Slot())

    def _refuse_smuggling(self, connection: Connection) -> None:
        texts = [leaf.text for leaf in self.leaves if not leaf.is_key]
        if self.view.resolve(connection, None, disguised(texts)):
            raise TokenError(Code.TOKEN_SMUGGLED, "a token is encoded or split, which is smuggling")

    def _statement(self) -> tuple[int | None, sql.Statement | None]:
        for place, leaf in enumerate(self.leaves):
            if leaf.path != (self.tool.sql,) or leaf.is_key:
                continue
            # A `query` argument of an unknown tool may be a search phrase.
            if self.tool.dialect or self.tool.sql == "sql" or sql.looks_like_sql(leaf.text):
                from sayso.policy.sql_parsing import read_statement  # slow to import

                statement = read_statement(leaf.text, self.tokens[place], self.tool.dialect)
                self._slots = {self.tokens[place][n].start: slot for n, slot in statement.slots.items()}
                return place, statement
        return None, None

    def _capability(self) -> Capability:
        stated = self.tool.capability
        posts = str(self.arguments.get("method")).upper().strip() in ("POST", "PUT", "PATCH", "DELETE")
        if stated is Capability.READ and posts and "url" in self.arguments:
            return Capability.SEND
        if self.statement is None:
            return stated
        floor = (
            stated
            if self.tool.source == "policy" and stated.risk > Capability.WRITE.risk
            else Capability.READ
        )
        return max(floor, self.statement.capability, key=lambda c: c.risk)

    def _resources(self) -> tuple[str, ...]:
        if self.statement is not None:
            return tuple(f"table {table}" for table in self.statement.tables)
        return resources_of(self.tool, self.policy.upstreams[self.call.server], self.arguments)

    def _tenants(self) -> tuple[str, ...]:
        if self.policy.graphs is None:
            return ()
        from sayso.policy.graph import tenants_in

        return tuple(tenants_in(self.arguments))

    def _purpose(self, addressees: Sequence[Addressee]) -> Purpose:
        """The tool's, else its host's. Marketing on either side counts."""
        sites = (self.policy.sites.get(a.text) for a in addressees if a.host)
        stated = [self.tool.purpose, *(site.purpose for site in sites if site and site.purpose)]
        if Purpose.MARKETING in stated:
            return Purpose.MARKETING
        return next(
            (purpose for purpose in stated if purpose is not Purpose.UNSPECIFIED), Purpose.UNSPECIFIED
        )

    def _fields(self, connection: Connection, found: list[tuple[int, Span, bool]]) -> Iterator[Field]:
        view = self.view
        origins = view.store.origins.of(connection, {s.value.text for _, s, _ in found})
        private_keys = {self.leaves[n].text for n, _, _ in found if self.leaves[n].is_key}
        for place, span, is_raw in sorted(found, key=lambda entry: (entry[0], entry[1].start)):
            leaf, value = self.leaves[place], span.value
            token = TOKEN.match(leaf.text, span.start)
            yield Field(
                leaf=place,
                span=span,
                path=_printable(leaf, private_keys),
                role=self._role(place, span, is_raw),
                optional=self.tool.is_optional(str(leaf.path[0])) and place != self.sql_leaf,
                token=canonical(token) if token and not is_raw else view.token_for(self.call.agent, value),
                raw=is_raw,
                fixture=is_raw and not value.item and view.finder.known.get(value.text) is None,
                provenance=self._provenance(place, span, origins.get(value.text, {})),
                item=view.items.get(value.item or ""),
                key=leaf.key,
            )

    def _role(self, place: int, span: Span, is_raw: bool) -> Role:
        leaf = self.leaves[place]
        if addressees := self.addressed.get(place):
            if addressees[0].host:
                return Role.URL
            if normal(span.value.plain) in (addressee.text for addressee in addressees):
                return Role.ADDRESSEE
        if (slot := self.slot(place, span)) is not None:
            return Role.OPERAND if slot.operand and not is_raw else Role.CONTENT
        if leaf.path[0] in self.tool.paths:
            return Role.PATH
        return Role.OPERAND if span.end - span.start == len(leaf.text) else Role.CONTENT

    def _provenance(self, place: int, span: Span, by_server: Mapping[str, set[Origin]]) -> Provenance:
        origins, policy = by_server.get(self.call.recipient, ()), self.policy
        here = {origin for origin in origins if [origin.place] == self.places}
        if not here:
            outside = [s in policy.names and policy.tier(s) is not Tier.SELF for s in by_server]
            return Provenance(bool(origins), outside=bool(outside) and all(outside))
        leaf = self.leaves[place]
        if not span.value.hard_line:
            now = self.view.store.origins.origin(self.places[0], quote_before(leaf.text, span.start))
            return Provenance(True, True, verbatim=now in here)
        if (slot := self.slot(place, span)) is not None:
            setting = Setting(slot.column or "?")
        else:
            setting = setting_of(leaf.text, span.start, span.end, None if self.tool.finds else leaf.key)
        same = self.view.store.origins.origin(self.places[0], setting) in here
        same = same or self._keeps_found_setting(leaf, span, setting)
        return Provenance(True, True, same, verbatim=same)

    def _keeps_found_setting(self, leaf: Leaf, span: Span, setting: Setting) -> bool:
        """An edit may quote less than the line. What it looks for is in the file, so that setting is real."""
        token = leaf.text[span.start : span.end]
        for key in self.tool.finds:
            sought = leaf.parent.get(key) if leaf.parent else None
            if isinstance(sought, str) and (at := sought.find(token)) >= 0:
                return leaf.key == key or setting_of(sought, at, at + len(token)) == setting
        return False


def _printable(leaf: Leaf, private_keys: set[str]) -> str:
    """The leaf's path. A key that is data rather than a name is shown as `*`."""
    parts = [
        f"[{part}]" if isinstance(part, int)
        else f".{part}" if part.isidentifier() and len(part) <= 40 and part not in private_keys
        else ".*"
        for part in leaf.path
    ]  # fmt: skip
    return "".join(parts).removeprefix(".")
