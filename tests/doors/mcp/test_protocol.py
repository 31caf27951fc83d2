"""All of the protocol, in each pairing of revisions, with a private value in every field."""

import json
import sys
from pathlib import Path

import pytest

from tests.processes import TOKEN, tool, upstream

MAIL, OWN = "ana@example.com", "me@owner.example"
CAN = {
    "sampling": {},
    "elicitation": {"form": {}},
    "roots": {},
    "experimental": {"x": {"of": OWN}},
    "tasks": {},
}
PAIRINGS = [(client, server) for client in ("old", "new") for server in ("old", "new")]


class Talkative:
    def __init__(self, owner, server_id="s", revision="old"):
        self.journal = owner.folder / f"{server_id}.jsonl"
        command = [sys.executable, str(Path(__file__).parents[2] / "talkative_server.py")]
        self.entry = upstream(server_id, command, revision, self.journal)

    @property
    def heard(self):
        return self.journal.read_text(encoding="utf-8")

    def params_of(self, method):
        messages = map(json.loads, self.heard.splitlines())
        return [message.get("params", {}) for message in messages if message.get("method") == method]


def response_to(request):
    """A client whose model repeats what it was shown."""
    if request["method"] == "sampling/createMessage":
        return {"role": "assistant", "model": "m", "content": request["params"]["messages"][0]["content"]}
    return {"roots": []} if request["method"] == "roots/list" else {"action": "accept", "content": {"n": 1}}


def call_and_respond(client, name):
    """The result, and the methods of the requests that came on the way."""
    asked, call = [], client.send("tools/call", name=name)
    while True:
        message = client.until(lambda message: "id" in message)
        if "method" in message:
            asked.append(message["method"])
            client.write(id=message["id"], result=response_to(message))
        elif (result := message["result"]).get("resultType") == "input_required":
            asked += [request["method"] for request in result["inputRequests"].values()]
            responses = {key: response_to(request) for key, request in result["inputRequests"].items()}
            call = client.send(
                "tools/call", name=name, inputResponses=responses, requestState=result["requestState"]
            )
        else:
            assert message["id"] == call
            return result, asked


@pytest.mark.parametrize(("front", "back"), PAIRINGS)
def test_everything_crosses_and_no_private_value_does(owner, front, back):
    server = Talkative(owner, revision=back)
    owner.policy(server)
    client = owner.connect("--only", "s", capabilities=CAN, modern=front == "new")

    def ask(method, **params):
        return client.request(method, **params)["result"]

    assert set(client.hello["capabilities"]) == {"tools", "prompts", "resources", "logging", "completions"}
    assert "talkative" in client.heard and "x-unknown" in client.tools()["get_all"]
    meta = {"progressToken": f"for {OWN}", "baggage": f"user={OWN}", "vendor/id": "7"}
    result = ask("tools/call", name="get_all", _meta=meta, vendorKey="kept")
    token = TOKEN.search(result["x-unknown"])[0]
    assert result["_meta"]["vendor/note"] == result["content"][0]["text"] == f"Ask {token}."
    assert client.notified("notifications/progress")["params"]["message"] == f"Ask {token}."
    assert client.notified("notifications/message")["params"]["data"] == {"to": token}
    (sent,) = server.params_of("tools/call")
    assert (sent["vendorKey"], sent["_meta"]["vendor/id"]) == ("kept", "7")

    index, card = (resource["uri"] for resource in ask("resources/list")["resources"])
    template = ask("resources/templates/list")["resourceTemplates"][0]["uriTemplate"]
    assert index == "people://index" and card == result["content"][1]["uri"] and "<" not in card
    for uri in (card, template.replace("{who}", token)):
        assert ask("resources/read", uri=uri)["contents"] == [{"uri": card, "text": f"Ask {token}."}]
    assert [params["uri"] for params in server.params_of("resources/read")] == [f"people://{MAIL}/card"] * 2

    assert ask("prompts/list")["prompts"][0]["name"] == "greet"
    assert ask("prompts/get", name="greet", arguments={"who": token})["description"] == f"Ask {token}."
    assert server.params_of("prompts/get")[0]["arguments"] == {"who": MAIL}
    for typed, values in (("a", [token]), (OWN, [])):
        argument, ref = {"name": "who", "value": typed}, {"type": "ref/prompt", "name": "greet"}
        assert ask("completion/complete", ref=ref, argument=argument)["completion"]["values"] == values
    assert ask("vendor/lookup", who=token)["x-unknown"] == f"Ask {token}."

    _, asked = call_and_respond(client, "get_input")
    assert asked == ["sampling/createMessage", "elicitation/create", "roots/list"]
    assert f'"content":{{"type":"text","text":"Ask {MAIL}."}}' in server.heard

    if front == "new":
        client.send(
            "subscriptions/listen",
            notifications={"promptsListChanged": True, "resourceSubscriptions": [card]},
        )
        client.notified("notifications/subscriptions/acknowledged")
    else:
        ask("resources/subscribe", uri=card)
    client.call("get_changed")
    client.notified("notifications/prompts/list_changed")
    assert client.notified("notifications/resources/updated")["params"]["uri"] == card

    never = client.send("tools/call", name="get_never", _meta={"progressToken": "never"})
    client.until(lambda message: message.get("params", {}).get("progressToken") == "never")
    client.write(method="notifications/cancelled", params={"requestId": never, "reason": OWN})
    client.tools()
    client.close()
    assert server.params_of("notifications/cancelled")
    assert MAIL not in client.heard + client.stderr and MAIL.encode() not in owner.everything_stored()
    assert OWN not in server.heard and '"sampling"' in server.heard and "tasks" not in server.heard
    assert (
        sum(entry.get("tool") == "s.get_input" and entry["kind"] == "call" for entry in owner.ledger()) == 1
    )


def test_a_rounds_state_is_bound_to_its_call_and_used_once(owner):
    owner.policy(Talkative(owner, revision="new"))
    client = owner.connect(capabilities=CAN, modern=True)
    paused = client.call("s_get_input")
    responses = {key: response_to(request) for key, request in paused["inputRequests"].items()}
    retry = {
        "name": "s_get_input",
        "arguments": {},
        "inputResponses": responses,
        "requestState": paused["requestState"],
    }
    assert "error" in client.request("tools/call", **retry | {"arguments": {"more": 1}})
    assert client.request("tools/call", **retry)["result"]["resultType"] == "complete"
    assert "error" in client.request("tools/call", **retry)


def test_a_response_is_judged_like_any_call(owner):
    server = Talkative(owner)
    owner.policy(server)
    client = owner.connect(capabilities=CAN)
    client.send("tools/call", name="s_get_input")
    sampling = client.notified("sampling/createMessage")
    leak = {"role": "assistant", "model": "m", "content": {"type": "text", "text": "My SSN is 219-09-9999."}}
    client.write(id=sampling["id"], result=leak)
    client.notified("elicitation/create")
    assert "HARD_LINE" in server.heard and "219-09" not in server.heard


def test_among_several_servers_each_hears_only_of_its_own(owner):
    first, second = Talkative(owner, "a"), Talkative(owner, "b")
    owner.policy(
        first, second, owner.recorder("c", tool("get")), tools=[{"match": "b.prompts/get", "allow": False}]
    )
    client = owner.connect()
    assert [p["name"] for p in client.request("prompts/list")["result"]["prompts"]] == ["a_greet", "b_greet"]
    assert "result" in client.request("prompts/get", name="a_greet")
    assert "TOOL_BLOCKED" in client.request("prompts/get", name="b_greet")["error"]["message"]
    assert "result" in client.request("resources/read", uri="people://index")
    assert client.request("resources/read", uri="other://plans")["error"]["code"] == -32002
    assert client.request("vendor/lookup")["error"]["code"] == -32601
    assert [len(server.params_of("resources/read")) for server in (first, second)] == [1, 0]


def test_a_resource_cannot_be_used_to_reach_the_home_or_a_strangers_host(owner):
    server = Talkative(owner)
    owner.policy(server, approvals={"hold_seconds": 0, "notify": False})
    client = owner.connect()
    for uri, code in (
        ((owner.home / "master.key").as_uri(), "OWNER_ONLY"),
        ("https://new.example/", "APPROVAL"),
    ):
        assert code in client.request("resources/read", uri=uri)["error"]["message"]
    assert server.params_of("resources/read") == []
