"""Numbered calls that each bring back a new private value, and the proof that none was lost."""

import json
from collections import Counter

from sayso.owner.reports.exports import verify
from tests.processes import TOKEN, Recorder, tool


def address(number):
    return f"customer{number}@example.org"


def customers(folder):
    """An upstream of the owner's own that notes each call, and returns the address for a number."""
    look_up = tool("look_up", ["text"], annotations={"readOnlyHint": True}, template=address("{text}"))
    return Recorder(folder, "crm", [look_up], tier="self", trust="trusted")


def token_in(result):
    (token,) = TOKEN.findall(json.dumps(result["content"]))
    return token


def assert_each_call_received_has_one_entry(bench, upstream):
    recorded = Counter(entry.get("payload_digest") for entry in bench.ledger("call"))
    received = Counter(bench.store.cipher.digest("payload", each) for each in upstream.received)
    assert set(received.values()) == {recorded[digest] for digest in received} == {1}
    bench.store.signer.sign()
    verdict = verify(bench.home)
    assert verdict["ok"] and verdict["breaks"] == [] and verdict["signed"] > len(received)


def assert_each_token_restores(bench, tokens, agent="local"):
    """`tokens` are by the number of their call."""
    bench.policy(rules=[{"data": "contact", "to": "crm", "effect": "allow"}])
    done = bench.call("crm.look_up", {"text": " ".join(tokens.values())}, agent=agent)
    assert done.sent, done.text
    assert done.sent["text"].split() == [address(number) for number in tokens]
