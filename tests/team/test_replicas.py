"""Two real `sayso serve` processes that share nothing but PostgreSQL and the master key."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import count, cycle

import httpx
import pytest

from sayso.home import Home
from sayso.owner.reports.exports import verify
from sayso.store.credentials import Credentials
from tests.bench import Bench
from tests.faults import evidence
from tests.postgres import PASSWORD
from tests.processes import PATIENCE, SAYSO, Owner, Recorder, text_of, tool
from tests.store.filling import INJECTION

SPENDER = {
    "rules": [{"data": "contact", "to": "partner", "effect": "allow"}],
    "budgets": [{"data": "contact", "limit": 3}],
}
AGENTS = ("held", "spender", "misled", "old", "load")


class Replica(Owner):
    def __init__(self, team, name):
        super().__init__(team.bench.folder / name)
        self.folder.mkdir()
        self.policy(
            team.crm, team.mailer, team.news, agents={"spender": SPENDER}, vouched=["desk@example.com"]
        )
        url = self.start(
            *SAYSO,
            *("serve", "--port", 0),
            SAYSO_HOME=str(self.home),
            SAYSO_DATABASE_URL=team.bench.home.server,
            SAYSO_MASTER_KEY=team.bench.store.key.text,
        )
        self._keys = team.keys
        address = httpx.URL(url).copy_with(path="/")
        self._http = self.enter_context(httpx.Client(base_url=address, timeout=PATIENCE, trust_env=False))

    def send(self, who, method, path, headers=(), **options):
        headers = {"authorization": f"Bearer {self._keys[who]}", **dict(headers)}
        return self._http.request(method, path, headers=headers, **options).raise_for_status()

    def call(self, agent, name, /, **args):
        return self.send(agent, "POST", "/api/gateway/call", json={"tool": name, "args": args}).json()

    def token(self, agent, number):
        return evidence.token_in(self.call(agent, "crm.look_up", text=str(number)))

    def next_request(self, call):
        """The request that `call`, a future, waits on."""
        while not (waiting := self.send("owner", "GET", "/api/v1/approvals").json()["items"]):
            assert not call.done(), call.result()
        return waiting[0]

    def decide(self, call, decision):
        request = self.next_request(call)
        self.send("owner", "POST", f"/api/consent/{request['approval_id']}", json={"decision": decision})
        return request


class Team(ExitStack):
    def __init__(self, folder, url):
        super().__init__()
        self.bench = bench = self.enter_context(Bench(folder, url))
        self.crm = evidence.customers(folder)
        self.mailer = Recorder(folder, "mailer", [tool("send_email", ["to", "body"])])
        self.news = Recorder(folder, "news", [tool("get_story", reply=INJECTION)])
        self.keys = {agent: Credentials(bench.store).add_agent_key(agent) for agent in AGENTS}
        self.keys["owner"] = Credentials(bench.store).token()
        self.a, self.b = (self.enter_context(Replica(self, name)) for name in "ab")
        self.threads = self.enter_context(ThreadPoolExecutor(12))


@pytest.fixture(scope="module")
def team(tmp_path_factory, cluster):
    with Team(tmp_path_factory.mktemp("team"), cluster.empty_database()) as team:
        yield team


def test_a_call_held_on_one_replica_is_approved_on_another_and_the_grant_holds_on_both(team):
    mail = {"to": team.b.token("held", 1), "body": team.a.token("held", 2)}
    call = team.threads.submit(team.a.call, "held", "mailer.send_email", **mail)
    team.b.next_request(call)
    before = team.mailer.received
    team.b.decide(call, "allow_always")
    assert call.result()["ok"]
    assert team.b.call("held", "mailer.send_email", **mail)["ok"]
    assert team.mailer.received == before + [{"to": evidence.address(1), "body": evidence.address(2)}] * 2
    for upstream in (team.crm, team.mailer):
        assert PASSWORD not in json.dumps(upstream.events("started"))
    assert PASSWORD.encode() not in team.a.everything_stored()


def test_a_budget_is_spent_once_by_calls_that_race_on_both_replicas(team):
    def share(replica, token):
        return replica.call("spender", "mailer.send_email", to="desk@example.com", body=token).get("code")

    tokens = [team.a.token("spender", number) for number in range(10, 20)]
    codes = list(team.threads.map(share, cycle([team.a, team.b]), tokens))
    assert (codes.count(None), codes.count("BUDGET_SPENT")) == (3, 7)


def test_a_session_turned_hostile_and_a_tool_switched_off_on_one_replica_are_so_on_the_other(team):
    assert team.a.call("misled", "news.get_story")["quarantined"]
    call = team.threads.submit(team.b.call, "misled", "mailer.send_email", to="eve@example.net", body="Hi")
    assert "read an injection" in team.a.decide(call, "deny")["reason"] and call.result()["blocked"]
    assert team.b.call("misled", "news.get_story")["ok"]
    team.a.send("owner", "POST", "/api/tools/news.get_story/toggle", json={"enabled": False})
    assert team.b.call("misled", "news.get_story")["blocked"]


def test_a_client_that_shakes_hands_may_reach_another_replica_each_time(team):
    replicas, headers = cycle([team.a, team.b]), {"accept": "application/json, text/event-stream"}

    def send(method, **more):
        message = {"jsonrpc": "2.0", "method": method, **more}
        reply = next(replicas).send("old", "POST", "/mcp", headers, json=message)
        assert "mcp-session-id" not in reply.headers
        return [json.loads(line[5:]) for line in reply.text.splitlines() if line.startswith("data:")]

    hello = {"protocolVersion": "2025-06-18", "capabilities": {"roots": {}}}
    (said,) = send("initialize", id=1, params=hello | {"clientInfo": {"name": "test", "version": "1"}})
    headers["mcp-protocol-version"] = said["result"]["protocolVersion"]
    send("notifications/initialized")
    assert "crm_look_up" in [each["name"] for each in send("tools/list", id=2)[-1]["result"]["tools"]]
    for number in (3, 4):
        params = {"name": "crm_look_up", "arguments": {"text": str(number)}}
        assert "<vg:EMAIL:" in text_of(send("tools/call", id=number, params=params)[-1]["result"])


def test_a_replica_killed_under_load_loses_nothing(team):
    victim, numbers, tokens = team.enter_context(Replica(team, "c")), count(1000), {}
    busy, cut_off = threading.Semaphore(0), []

    def load(replica):
        """Until the victim is dead, and then a little on the survivor."""
        try:
            while len(cut_off) < 8:
                number = next(numbers)
                tokens[number] = replica.token("load", number)
                busy.release()
        except httpx.TransportError:
            assert replica is victim
            cut_off.append(number)
        number = next(numbers)
        tokens[number] = team.b.token("load", number)

    victim.token("load", 999)
    loads = [team.threads.submit(load, replica) for replica in [victim] * 8 + [team.b] * 4]
    try:
        assert all(busy.acquire(timeout=PATIENCE) for _ in range(150))
    finally:
        victim.started.kill()
    for each in loads:
        each.result()
    evidence.assert_each_call_received_has_one_entry(team.bench, team.crm)
    evidence.assert_each_token_restores(team.bench, tokens, "load")
    assert verify(Home(victim.home, team.bench.home.server))["ok"]
