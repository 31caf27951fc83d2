"""Writes evaluations and overrides to the ledger, and to ConsentGraph's JSON-lines logs."""

import atexit
import json
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from sayso.errors import SaysoError, file_errors
from sayso.graph.config import ConsentGraphConfig
from sayso.home import Home
from sayso.policy.checks.action import graph_action
from sayso.policy.graph import DOUBTED
from sayso.policy.model import Upstream
from sayso.policy.policy import Policy
from sayso.policy.tools import describe
from sayso.records import AnswerEntry, EvaluationEntry, OverrideEntry, PolicyEntry, RequestEntry
from sayso.store import ledger
from sayso.store.store import open_ledger
from sayso.terms import Answer, JsonObject

if TYPE_CHECKING:
    from sayso.firewall import Firewall

DECISIONS = ("approved", "denied", "modified")
_NAME_LENGTH = 200


class LogError(SaysoError, OSError):
    """A log cannot be read or written."""


class _Recorder:
    """Keeps the store open between checks, since opening it costs far more than a check does."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._firewall: Firewall | None = None
        self._opened_for: tuple[int, object] | None = None

    @contextmanager
    def firewall(self) -> Iterator["Firewall"]:
        from sayso.app import open_app  # slow to load, and needless for validating a graph

        with self._lock:
            home = Home.locate()
            # A forked process must not share its parent's connections.
            wanted = (os.getpid(), home)
            if self._firewall is None or self._opened_for != wanted or not home.may_have_store:
                self.close()
                self._firewall, self._opened_for = open_app(home=home).firewall, wanted
            yield self._firewall

    def close(self) -> None:
        with self._lock:
            if self._firewall:
                self._firewall.store.close()
            self._firewall = None


recorder = _Recorder()
atexit.register(recorder.close)


def record_evaluation(
    config: ConsentGraphConfig, domain: str, action: str, confidence: float, tier: str, reason: str
) -> None:
    with recorder.firewall() as firewall:
        names = _redacted(firewall, domain=domain, action=action)
        outcome: JsonObject = {"confidence": float(confidence), "tier": tier, "reason": reason}
        firewall.record(EvaluationEntry(**_cut(names), **outcome))
        _append(Path(config.attempt_log_path()), {**names, **outcome})


def record_override(config: ConsentGraphConfig, domain: str, action: str, reason: str, decision: str) -> None:
    with recorder.firewall() as firewall:
        names = _redacted(firewall, domain=domain, action=action)
        # Detection misses things in prose and the ledger cannot be edited, so it gets no free text at all.
        digest = firewall.store.cipher.digest("override", str(reason)) if reason else None
        answer = next((known for known in DECISIONS if known == decision), "other")
        firewall.record(OverrideEntry(**_cut(names), answer=answer, reason_digest=digest))
        said = _redacted(firewall, reason=reason, operator_decision=decision)
        _append(Path(config.override_log_path()), {**names, **said})


def record_edit(event: str, **names: str) -> None:
    with recorder.firewall() as firewall:
        firewall.record(PolicyEntry(event=event, **_cut(_redacted(firewall, **names))))


def overrides_in(config: ConsentGraphConfig) -> Iterator[tuple[str, str, str]]:
    """Each override's domain, action and decision. A line that is not one is skipped."""
    path = Path(config.override_log_path())
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as lines:
            for line in lines:
                try:
                    entry = json.loads(line)
                    found = entry["domain"], entry["action"], entry["operator_decision"]
                except (ValueError, TypeError, KeyError, RecursionError):
                    continue
                if all(isinstance(part, str) for part in found):
                    yield found
    except FileNotFoundError:
        return
    except OSError as error:
        raise LogError(f"Cannot read {path}: {error.strerror}. Check the log folder.") from None


def _redacted(firewall: "Firewall", **texts: str | None) -> JsonObject:
    # Canonical JSON cannot hold a lone surrogate. An enum member is written as its value.
    return {
        key: text and firewall.redact(str(getattr(text, "value", text)).encode("utf-8", "replace").decode())
        for key, text in texts.items()
    }


def _cut(names: JsonObject) -> JsonObject:
    return {key: name and name[:_NAME_LENGTH] for key, name in names.items()}


def _append(path: Path, entry: JsonObject) -> None:
    # ConsentGraph's stamp is local time with no zone.
    now = datetime.now().astimezone().replace(tzinfo=None).isoformat(timespec="microseconds")
    line = json.dumps({"timestamp": now, **entry}) + "\n"
    with file_errors(f"Cannot write {path}", "Choose another log folder.", LogError):
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists():
            path.touch(mode=0o600)
        # One unbuffered write, so that lines from several processes do not interleave.
        with path.open("ab", buffering=0) as file:
            file.write(line.encode("ascii"))


def answers_in(home: Home, policy: Policy) -> Iterator[tuple[str, str, str]]:
    """The domain, action and decision of each answer in the ledger. Overrides have a log of their own."""
    if not home.may_have_store:
        return
    requests: dict[str, RequestEntry] = {}
    with open_ledger(home) as database, database.read() as connection:
        for entry in map(ledger.typed, ledger.entries(connection)):
            if isinstance(entry, RequestEntry):
                requests[entry.request] = entry
            elif isinstance(entry, AnswerEntry) and (request := requests.pop(entry.request, None)):
                # What the owner lets a delegate do says nothing about its delegator's graph.
                is_delegate = policy.graphs and policy.graphs.chains_to(request.agent or "")
                if not is_delegate and (decision := _decision(entry.answer, list(request.about))):
                    yield *_action_of(request, policy), decision


def _decision(answer: str, about: list[str]) -> str | None:
    if answer == Answer.DENY:
        return "denied" if about == ["action"] else DOUBTED
    if answer in (Answer.ALLOW_ONCE, Answer.ALLOW_ALWAYS) and "action" in about:
        return "approved"
    return None


def _action_of(request: RequestEntry, policy: Policy) -> tuple[str, str]:
    server, tool = request.recipient or "", request.tool or ""
    if server not in policy.upstreams:  # it was wrapped by `sayso run -- COMMAND`; `tools:` still maps it
        upstreams = [Upstream.model_validate({"id": server, "command": server})]
        policy = replace(policy, file=policy.file.model_copy(update={"upstreams": upstreams}))
    return graph_action(describe(policy, server, {"name": tool.removeprefix(f"{server}.")}))
