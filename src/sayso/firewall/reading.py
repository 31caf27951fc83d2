"""Gathers what the checks need to know about a call: its fields, addressees, resources and origins."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from sqlalchemy import Connection

from sayso.errors import TokenError
from sayso.firewall.addressing import Addressing, host_recipient, joined_value
from sayso.firewall.call import Call
from sayso.firewall.guard import Guard
from sayso.firewall.knowledge import View
from sayso.firewall.resources import resources_of
from sayso.firewall.sessions import page_of
from sayso.limits import within_limit
from sayso.mask.restoring import token_spans, tokens_in
from sayso.mask.setting import Setting, quote_before, setting_of
from sayso.mask.smuggling import disguised
from sayso.mask.tokens import TOKEN, canonical
from sayso.mask.values import Span, splice
from sayso.mask.walk import Leaf, leaves_of, rebuild
from sayso.policy import sql
from sayso.policy.addressees import normal
from sayso.policy.case import Addressee, Case, Field, Provenance, Role
from sayso.policy.plan import Code
from sayso.policy.policy import Policy
from sayso.policy.rules import recipient_of
from sayso.policy.tools import describe, describe_method
from sayso.store.origins import Origin
from sayso.terms import Capability, JsonObject, Purpose, Tier


class Reading:
    """One call, taken apart.

    Raises:
        TokenError: It holds a token that is unknown or damaged.
    """

    def __init__(
        self, call: Call, policy: Policy, view: View, guard: Guard, connection: Connection, now: float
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
