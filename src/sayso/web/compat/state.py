"""The routes that tell how things stand: state, health, metrics and the event stream."""

import json
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Header
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from sse_starlette import EventSourceResponse, ServerSentEvent
from starlette.responses import Response

from sayso import __version__
from sayso.doors.http.context import JsonReply
from sayso.firewall import sessions
from sayso.owner import Owner
from sayso.records import milliseconds
from sayso.terms import DEFAULT_AGENT, JsonObject
from sayso.threads import in_thread
from sayso.web.compat import assistant, connections, policies, reports, shapes, vault
from sayso.web.compat.events import consent_of, follow, position, recent
from sayso.web.context import Here, WebContext

router = APIRouter()
_PING_SECONDS = 15


@router.get("/api/health", tags=["state"])
def health(here: Here) -> JsonObject:
    """Say that the server is up. This needs no token. The status is 503 while the store cannot be read."""
    return {"ok": True, "mode": "server", "version": __version__, "ledger": here.owner.ledger.last_seq()}


@router.get("/api/state", tags=["state"])
async def read_state(here: Here) -> Response:
    """The whole state. Only `pendingConsents` and `chat` hold private values; a first look is recorded."""
    if await in_thread(_has_unseen_upstream, here):
        await here.router.tools(DEFAULT_AGENT)
    return JsonReply(await in_thread(_state, here))


def _has_unseen_upstream(here: WebContext) -> bool:
    unseen = here.firewall.policy.upstreams.keys() - here.owner.tools.servers()
    return bool(unseen - here.router.upstreams.connections.keys())


def _state(here: WebContext) -> JsonObject:
    owner = here.owner
    waiting, known = owner.requests.waiting(), owner.reports.footprint()
    calls = Counter[str]()
    for row in known["rows"]:
        calls |= Counter(row["tools"])
    return {
        "mode": "server",
        "vault": vault.items(owner, known["rows"]),
        "policies": policies.rules(owner),
        "policyFault": here.firewall.policies.fault,
        "recipients": connections.recipients(owner),
        "tools": connections.tools(owner, calls),
        "stats": shapes.stats(known),
        "pendingConsents": [consent_of(request, revealed=True) for request in waiting],
        "ledger": {"count": known["ledger_to"], "head": known["head"]},
        **assistant.state(here, reports.list_receipts(here)),
        "requests": shapes.deletion_requests(owner),
        "privacyScore": known["score"],
    }


@router.get("/api/v1/metrics/summary", tags=["metrics"])
def summarize(here: Here) -> JsonObject:
    figures = _Figures.of(here.owner)
    return {
        "total_events": figures.entries,
        "total_tokens_minted": figures.counts.get("tokenized", 0),
        "blocks_by_reason": figures.blocks,
        "active_sessions_count": figures.sessions,
    }


@router.get("/metrics", tags=["metrics"])
@router.get("/api/v1/metrics", tags=["metrics"])
def scrape(here: Here) -> Response:
    """The metrics, in Prometheus's text format."""
    return Response(generate_latest(_Figures.of(here.owner)), media_type=CONTENT_TYPE_LATEST)


@dataclass(frozen=True)
class _Figures:
    """Figures from the ledger, so that every process and replica gives the same ones."""

    entries: int
    counts: dict[str, int]
    sessions: int
    waiting: int

    @classmethod
    def of(cls, owner: Owner) -> "_Figures":
        owner.ledger.catch_up()
        since, reached = owner.clock() - sessions.RECENT_SECONDS, owner.ledger.totals()
        active = sum(seen.last_at > since for seen in owner.sessions.all())
        return cls(reached.seq, reached.counts, active, owner.requests.count())

    @property
    def blocks(self) -> dict[str, int]:
        return {k.removeprefix("blocked "): n for k, n in self.counts.items() if k.startswith("blocked ")}

    def collect(self) -> Iterator[Metric]:
        yield CounterMetricFamily("sayso_ledger_entries", "Entries in the ledger.", self.entries)
        for key, (name, meaning) in shapes.NAMES["counters"].items():
            yield CounterMetricFamily(f"sayso_{name}", meaning, self.counts.get(key, 0))
        blocked = CounterMetricFamily("sayso_calls_blocked", "Calls that were refused.", labels=["reason"])
        for reason, count in self.blocks.items():
            blocked.add_metric([reason], count)
        yield blocked
        yield GaugeMetricFamily("sayso_requests_waiting", "Requests that wait for the owner.", self.waiting)
        yield GaugeMetricFamily("sayso_sessions_active", "Sessions seen in the last day.", self.sessions)


@router.get("/api/events", tags=["events"], response_class=EventSourceResponse, status_code=200)
async def follow_events(
    here: Here, last_event_id: Annotated[int | None, Header(ge=0)] = None
) -> EventSourceResponse:
    """`hello`, then each `event` as it happens in any process. `Last-Event-ID` goes on after a break."""
    seq, number = await in_thread(position, here)
    seq = seq if last_event_id is None else min(seq, last_event_id)

    def now(name: str, event_id: str | None = None) -> ServerSentEvent:
        data = json.dumps({"ts": milliseconds(here.firewall.clock())})
        return ServerSentEvent(data, event=name, id=event_id)

    async def events() -> AsyncIterator[ServerSentEvent]:
        yield now("hello", str(seq))
        async for reached, event in follow(here, seq, number):
            yield ServerSentEvent(json.dumps(event), event="event", id=str(reached))

    return EventSourceResponse(
        events(), ping=_PING_SECONDS, ping_message_factory=lambda: now("ping"), sep="\n"
    )


@router.get("/api/recent-events", tags=["events"])
def recent_events(here: Here) -> list[JsonObject]:
    """The last 150 events, oldest first."""
    return recent(here)
