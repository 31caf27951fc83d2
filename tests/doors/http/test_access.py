import re

import pytest

from sayso.doors.http.access import Caller
from sayso.store.credentials import Credentials
from sayso.web.server import ROUTERS, needs
from tests.served import Served

OPEN = {"/api/health", "/openapi.json", "/sign-in", "/sign-in/whose", "/sign-in/open", "/static/x"}


def route_table(served):
    paths = served.stranger.get("/openapi.json").json()["paths"]
    for route in (route for router in ROUTERS for route in router.routes):  # they are not in the schema
        paths[route.path] = route.methods
    listed = [(method, re.sub(r"\{\w+\}", "x", path)) for path in paths for method in paths[path]]
    return [
        *listed,
        ("post", "/mcp"),
        ("post", "/llm/anthropic/v1/messages"),
        ("get", "/a/route/of/tomorrow"),
    ]


def test_each_owner_route_refuses_no_token_an_agent_key_a_foreign_origin_and_a_foreign_host(served):
    for_agents = ("/mcp", "/api/gateway/", "/llm/")
    routes = [(m, p) for m, p in route_table(served) if p not in OPEN and not p.startswith(for_agents)]
    assert len(routes) > 25
    for method, path in routes:
        assert served.stranger.request(method, path).status_code == 401, path
        assert served.agent.request(method, path).status_code == 401, path
        for header in ({"origin": "https://evil.example"}, {"origin": "null"}, {"host": "evil.example"}):
            assert served.owner.request(method, path, headers=header).status_code == 403, path


def test_each_agent_route_needs_a_key_and_checks_origin_and_host(served):
    routes = [(method, path) for method, path in route_table(served) if needs(path) is Caller.AGENT]
    assert len(routes) >= 4
    for method, path in routes:
        for client in (served.stranger, served.owner, served.client("sayso_agent_made_up")):
            assert client.request(method, path).status_code == 401, path
        for header in ({"origin": "http://127.0.0.1:1"}, {"host": "evil.example"}):
            assert served.agent.request(method, path, headers=header).status_code == 403, path


@pytest.mark.parametrize(
    "path", ["/api/gateway/%2e%2e/state", "/mcp/%2e%2e/api/state", "/api/health/%2e%2e/state"]
)
def test_an_agent_s_path_does_not_lead_to_an_owner_route(served, path):
    assert served.agent.get(path).status_code in (401, 404)


def test_open_to_local_lets_agents_in_and_not_the_owner_s_routes(bench):
    with Served(bench, open_to_local=True) as served:
        served.policy()

        def call(**more):
            return served.stranger.post("/api/gateway/call", json={"tool": "none", **more})

        assert call(agent="My Bot").status_code == 200
        assert bench.ledger("call")[-1]["agent"] == "My-Bot"
        assert call(agent="bot").status_code == 401
        assert served.stranger.get("/api/state").status_code == 401


def test_a_key_decides_who_calls(served):
    served.agent.post("/api/gateway/call", json={"tool": "none", "agent": "another"})
    assert served.bench.ledger("call")[-1]["agent"] == "bot"


def test_a_renewed_owner_token_ends_the_last_one(served):
    Credentials(served.bench.store).renew_token()
    assert served.owner.get("/api/state").status_code == 401
    assert served.client(Credentials(served.bench.store).token()).get("/api/state").status_code == 200


def test_an_error_does_not_quote_what_was_sent(served):
    reply = served.owner.post("/api/vault", json={"category": "contact.email", "value": ["ada@corp.test"]})
    assert (reply.status_code, list(reply.json())) == (400, ["error"])
    assert "ada@" not in reply.text
