"""The way back for one call's reply: quarantine, mask, and note what the session has now seen."""

import re
from collections.abc import Iterable, Sequence, Set

from sqlalchemy import Connection

from sayso.detect.injection import find_passages
from sayso.firewall import entries
from sayso.firewall.call import Call
from sayso.firewall.inbound import Inbound, Source, structure_of_result
from sayso.firewall.parse import ParsedCall
from sayso.mask.values import PASSAGE, Span, Value
from sayso.mask.walk import leaves_of
from sayso.policy.addressees import anything_in, host_of, urls_in, whole_fields
from sayso.policy.plan import Outcome, Plan
from sayso.policy.tools import shortening, vouches
from sayso.store import ledger
from sayso.store.keys.cipher import Cipher
from sayso.store.repos import grants
from sayso.store.repos.sessions import Kind, StoredPassage
from sayso.terms import Capability, Json, JsonObject, Trust, label_of

# Takes suspected injections out of one reply.


class Quarantine:
    def __init__(
        self, cipher: Cipher, call: Call, source: Sequence[str], released: Set[str], now: float
    ) -> None:
        """`source` names the resources or hosts that the reply comes from."""
        self._cipher, self._call, self._source, self._released, self._now = (
            cipher,
            call,
            source,
            released,
            now,
        )
        self._spans: dict[str, list[Span]] = {}
        self.found: dict[str, StoredPassage] = {}

    def __call__(self, text: str) -> list[Span]:
        if text not in self._spans:
            self._spans[text] = self._scan(text)
        return self._spans[text]

    def _scan(self, text: str) -> list[Span]:
        call, spans = self._call, []
        for passage in find_passages(text):
            words = text[passage.start : passage.end]
            digest = self._cipher.digest("passage", call.server, self._source, words)
            if digest in self._released:
                continue
            spans.append(Span(passage.start, passage.end, Value(words, PASSAGE, "PASSAGE")))
            passage_id = f"p_{self._cipher.digest(digest, call.agent, call.conversation)[:10]}"
            where = (call.agent, call.conversation, call.ref, digest)
            self.found[passage_id] = StoredPassage(
                passage_id, *where, passage.hostile, self._now, passage.signals, passage.score, words
            )
        return spans


# Notes what a call and its result mean for the session.


def note_call(connection: Connection, parsed: ParsedCall, now: float, *, browses: bool) -> None:
    """Before a call leaves."""
    sessions, call = parsed.view.store.sessions, parsed.call
    session = (call.agent, call.conversation)
    if browses:
        sessions.forget(connection, call.agent, Kind.VISIT, now - 60)
        sessions.note(connection, session, Kind.VISIT, [call.id], now)
    if parsed.capability is not Capability.READ:
        sessions.note(connection, session, Kind.WROTE, [""], now)
    if _anyone_browses(parsed):
        links = _link_digests(parsed, (leaf.text for leaf in parsed.restored))
        sessions.note(
            connection,
            session,
            Kind.OWN_LINK,
            links - sessions.having(connection, call.agent, Kind.LINK, links),
            now,
        )
    if parsed.tool.page and parsed.capability is not Capability.READ:
        # The call may lead anywhere, so the page is unknown until its result says.
        sessions.note(connection, (call.agent, ""), Kind.PAGE, [sessions.digest(call.server)], now)


def note_result(connection: Connection, parsed: ParsedCall, reply: Json, masked: Json, now: float) -> None:
    sessions, call, tool = parsed.view.store.sessions, parsed.call, parsed.tool
    session = (call.agent, call.conversation)
    sessions.note(connection, session, Kind.SOURCE, [parsed.case.source], now)
    if tool.trust is Trust.UNTRUSTED:
        sessions.note(connection, session, Kind.EXPOSED, [""], now)
    if _anyone_browses(parsed) and not _may_be_composed(connection, parsed):
        links = _link_digests(parsed, (leaf.text for leaf in leaves_of(masked)))
        sessions.note(
            connection,
            session,
            Kind.LINK,
            links - sessions.having(connection, call.agent, Kind.OWN_LINK, links),
            now,
        )
    if tool.page:
        hosts = {host_of(url) for leaf in leaves_of(reply) for url in re.findall(tool.page, leaf.text)}
        if hosts or parsed.case.hosts:
            # A page can print such a line itself. If two disagree, the page is unknown.
            page = hosts.pop() if len(hosts) == 1 else ""
            sessions.note(connection, (call.agent, ""), Kind.PAGE, [sessions.digest(call.server)], now, page)


def _anyone_browses(parsed: ParsedCall) -> bool:
    return any(upstream.browse for upstream in parsed.policy.file.upstreams)


def _link_digests(parsed: ParsedCall, texts: Iterable[str]) -> set[str]:
    return {parsed.view.store.sessions.digest(url) for text in texts for url in urls_in(text)}


def _may_be_composed(connection: Connection, parsed: ParsedCall) -> bool:
    """On the owner's own servers an agent can build a URL piece by piece, and then read it back."""
    if parsed.statement is not None or parsed.capability is Capability.EXEC:
        return True
    if parsed.tool.trust is Trust.UNTRUSTED:
        return False
    return bool(parsed.view.store.sessions.having(connection, parsed.call.agent, Kind.WROTE, [""]))


# The way back for one call's reply: quarantine, mask, and note what the session has now seen.

# Lists, logs and the like are for the client, and expose no session.
_READ_BY_THE_MODEL = ("resources/read", "prompts/get", "sampling/createMessage")


def receive(
    inbound: Inbound, parsed: ParsedCall, reply: JsonObject, *, failed: bool = False, kind: str = "result"
) -> tuple[JsonObject, list[StoredPassage]]:
    """The reply as the agent gets it, and the passages taken out of it. `failed` marks a JSON-RPC error.

    `kind` is the ledger's: a `result`, or a `message` that the server sent unasked.
    """
    call, now = parsed.call, inbound.now
    store, is_error = inbound.view.store, failed or reply.get("isError") is True
    with store.database.read() as connection:
        where = [*parsed.places, *(host.id for host in parsed.case.hosts)]
        quarantine = Quarantine(store.cipher, call, where, store.threats.released(connection), now)

    def note(connection: Connection, masked: Json) -> None:
        found = list(quarantine.found.values())
        if found or not call.is_method or call.definition["name"] in _READ_BY_THE_MODEL:
            note_result(connection, parsed, reply, masked, now)
        if found:
            store.threats.add(connection, found)
            ledger.append(connection, now, entries.quarantined(call, found))
        if parsed.capability is Capability.READ and not is_error:
            store.origins.note_read(connection, call.agent, parsed.places)
        if (keys := vouches(parsed.policy, call.ref)) and not (is_error or found or call.is_method):
            fields = whole_fields(reply, None if keys is True else keys)
            fields = fields.difference(*(anything_in(leaf.text) for leaf in parsed.restored))
            grants.vouch(connection, call.ref, [store.fingerprint(field) for field in fields], now)

    masked = inbound.receive(
        reply,
        Source(call.recipient, parsed.places, [field.value for field in parsed.case.fields]),
        {**entries.about(call), "kind": kind, "outcome": "error" if is_error else "ok"},
        structure_of_result(call.definition.get("outputSchema")),
        quarantine if inbound.policy.file.injection_scan else None,
        note,
        limit=shortening(inbound.policy, parsed.tool) if call.shortens else None,
        kept_tokens=call.handed,
        delivered=call.masks,
    )
    return masked, list(quarantine.found.values())


def with_changes_told(result: JsonObject, plan: Plan) -> JsonObject:
    """The agent must not believe that the server got what it did not."""
    changed = (p for p in plan.fields if p.outcome in (Outcome.WITHHELD, Outcome.MINIMIZED))
    notes = list(
        dict.fromkeys(
            f"the {label_of(p.field.value.type)} in `{p.field.path}` was {p.outcome}" for p in changed
        )
    )
    if not notes:
        return result
    return {
        **result,
        "content": [*result.get("content", []), {"type": "text", "text": f"Sayso: {'; '.join(notes[:10])}."}],
    }
