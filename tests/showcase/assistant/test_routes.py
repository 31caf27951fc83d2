from types import SimpleNamespace

import httpx
import pytest

from tests.fake_services import Reply, streamed
from tests.processes import SAYSO
from tests.served import Served


@pytest.fixture
def api(demo):
    firewall = demo.firewall
    with Served(SimpleNamespace(firewall=firewall, store=firewall.store, now=firewall.clock())) as served:
        yield served


def test_a_chat_asks_its_question_and_ends_with_a_receipt(api, demo):
    with api.events() as next_event:
        run = api.post("chat", message="Book dinner for 3 at 8. My SSN is 219-09-9999")["runId"]
        started = next_event("run.start")
        assert (started["runId"], started["agent"]) == (run, "autopilot")
        assert next_event("agent.step")["text"] == "Find a restaurant (simulated)"
        request = next_event("consent.request")["request"]
        assert (request["runId"], request["recipientName"], request["simulated"]) == (run, "TableTap", True)
        api.post(f"consent/{request['id']}", decision="minimize")
        answer, receipt = next_event("agent.message")["text"], next_event("run.end")["receipt"]
    assert "for 3, 8:00 PM" in answer
    assert [call["recipientId"] for call in receipt["calls"]] == ["bitefinder", "tabletap"]
    state = api.get("state")
    assert [(m["role"], m["text"]) for m in state["chat"]] == [("user", started["prompt"]), ("agent", answer)]
    assert receipt in state["receipts"]
    assert "219-09" not in str([state, api.get("recent-events")])
    assert api.post("chat/clear") == {"ok": True}
    assert api.get("state")["chat"] == []


def test_settings_choose_the_agent_and_keep_the_key_in_the_vault(api, provider):
    def put(**body):
        return api.owner.put("/api/settings", json=body)

    saved = put(apiKey="key-from-the-page", model="claude-haiku-4-5", effort="low").json()
    assert (saved["hasApiKey"], saved["keySource"], saved["agentMode"]) == (True, "vault", "auto")
    assert api.get("state")["settings"] == saved
    assert "key-from" not in str(api.get("state"))
    provider.script.append(streamed("Hello {{vault:full_name}}, and welcome."))
    with api.events() as next_event:
        api.post("chat", message="I am Noor Castellane")
        assert next_event("llm.egress")["sanitized"] == "I am {{vault:full_name}}"
        assert next_event("agent.draft")["text"].startswith("Hello")
        assert next_event("agent.message")["text"].startswith("Hello Noor Castellane, and welcome.")
    assert "key-from-the-page" in str(provider.seen[0].headers)
    assert '"claude-haiku-4-5"' in provider.seen[0].body
    assert put(apiKey="").json()["keySource"] == "env"
    assert [put(**bad).status_code for bad in ({"effort": "x"}, {"consentTimeoutSec": 1}, {"x": 1})] == [
        400
    ] * 3


def test_only_the_owner_may_chat_and_a_message_has_a_limit(api):
    assert api.agent.post("/api/chat", json={"message": "hi"}).status_code in (401, 403)
    for message in (" ", "x" * 4001):
        assert "1 to 4000" in api.owner.post("/api/chat", json={"message": message}).json()["error"]


def test_the_red_team_leaves_the_servers_own_ledger_alone(api):
    assert len(api.get("redteam")) == 5
    before = api.get("health")["ledger"]
    assert api.post("redteam/tamper")["contained"]
    assert (api.post("ledger/verify")["ok"], api.get("health")["ledger"]) == (True, before)
    assert api.owner.post("/api/redteam/nope").status_code == 400


def test_health_has_a_row_for_each_public_recipient(api, services):
    services.replies["/food/enforcement.json"] = Reply({}, 503)
    health = api.get("health/apis")
    assert len(health) == 7
    assert {name: row["status"] for name, row in health.items() if not row["ok"]} == {"openfda": 503}


def test_the_air_quality_example_works_against_the_demo(owner, services):
    url = owner.start(*SAYSO, "serve", "--demo", "--open-to-local", "--port", 0)
    call = {"tool": "air_quality", "agent": "my-bot", "args": {"location": "{{vault:home_location}}"}}
    with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
        reply, tools = (
            client.post("/api/gateway/call", json=call).json(),
            client.get("/api/gateway/tools").json(),
        )
    assert (reply["ok"], reply["verdict"], reply["data"]["us_aqi"]) == (True, "minimized", 42)
    (query,) = services.queries("/v1/air-quality")
    assert (query["latitude"], query["longitude"]) == ("37.8", "-122.4")
    assert (len(tools), sum("limits" in tool for tool in tools)) == (19 + 4, 13)  # with the four for tokens
    assert not owner.home.exists()
