import json
import socket

import anyio
import pytest

from sayso.adapters.policy_file import parse
from sayso.errors import InputError
from sayso.home import Home
from sayso.owner import Owner
from sayso.policy.tools import describe
from sayso.showcase.assistant import persona
from sayso.terms import Tier
from sayso.upstreams.builtin import web
from sayso.upstreams.builtin.server import TOOLS, probe
from sayso.upstreams.builtin.tool import BuiltinError
from tests.fake_services import Loopback, Reply

HERE = "39.7,-105.0"


def use(name, **arguments):
    return anyio.run(TOOLS[name].call, arguments)


def fault(name, **arguments):
    with pytest.raises(BuiltinError) as caught:
        use(name, **arguments)
    return str(caught.value)


def test_each_public_tool_reads_its_service_and_says_who_is_asking(services):
    assert [one.fault for one in anyio.run(probe, 30)] == [None] * 12
    assert all(seen.headers["user-agent"].startswith("Sayso/") for seen in services.seen)


def test_offline_each_says_that_its_source_cannot_be_reached():
    assert ["cannot be reached" in one.fault for one in anyio.run(probe, 30)] == [True] * 12


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (Reply({}, 429, (("retry-after", "30"),)), "rate limit"),
        (Reply("down", 503), "HTTP 503"),
        (Reply("<html>"), "does not understand"),
        (Reply([1]), "does not understand"),
        (Reply({"results": 7}), "does not understand"),
        (Reply({}, 302, (("location", "/again"),)), "in a circle"),
    ],
)
def test_a_bad_reply_is_never_taken_for_data(reply, words, monkeypatch):
    with Loopback(lambda _: reply) as server:
        for service in web.SERVICES.values():
            monkeypatch.setenv(service.variable, server.url)
        assert [one.tool for one in anyio.run(probe, 30) if words not in (one.fault or "")] == []


def test_a_service_that_never_answers_is_given_up_on(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("SAYSO_URL_NWS", f"http://127.0.0.1:{silent.getsockname()[1]}")
        monkeypatch.setattr(web, "TIMEOUT_SECONDS", 0.1)
        assert "did not answer" in fault("weather_alerts", location=HERE)


def test_the_proxy_variables_are_heeded(monkeypatch):
    with Loopback(lambda _: Reply({"features": []})) as proxy:
        monkeypatch.setenv("SAYSO_URL_NWS", "http://nws.invalid")
        monkeypatch.setenv("http_proxy", proxy.url)
        assert use("weather_alerts", location=HERE)["count"] == 0
    assert proxy.seen[0].headers["host"] == "nws.invalid"


def test_each_services_way_of_saying_nothing_is_understood(services):
    services.replies["/recalls/recallsByVehicle"] = Reply({"Count": 0, "results": []}, 400)
    services.replies["/fdsnws/event/1/query"] = Reply(None, 204)
    services.replies["/alerts/active"] = Reply({"detail": 'Parameter "point" is invalid: out of bounds'}, 400)
    assert use("drug_recalls", drug="Montelukast 10 mg")["total"] == 0
    assert use("vehicle_recalls", make="A", model="B", year="2020")["count"] == 0
    assert use("recent_earthquakes", location=HERE)["count"] == 0
    assert "only the US" in fault("weather_alerts", location="48.9,2.4")
    assert "no place" in fault("geocode_place", query="Nowhere")
    services.replies["/drug/enforcement.json"] = Reply("a proxy's own page", 404)
    assert "HTTP 404" in fault("drug_recalls", drug="aspirin")


def test_text_cannot_change_the_meaning_of_a_query_or_a_path(services):
    use("food_recalls", term='sésame" OR firm:*&limit=1000')
    use("wiki_summary", topic="../a/b?c#d")
    assert services.seen[0].query["search"] == 'reason_for_recall:"sesame or firm limit 1000"'
    assert services.seen[1].path == "/api/rest_v1/page/summary/..%2Fa%2Fb%3Fc%23d"
    assert "two-letter" in fault("disaster_declarations", state="CA' or state ne 'CA")
    assert "17 letters" in fault("decode_vin", vin="../../../../admin")
    assert "no article" in fault("wiki_summary", topic="..")
    assert "latitude,longitude" in fault("air_quality", location="91,0")
    assert "`days`" in fault("recent_earthquakes", location=HERE, days=-1)
    assert len(services.seen) == 2


def test_replies_are_put_into_plain_figures(services):
    air = use("air_quality", location=HERE)
    assert (air["category"], [day["max_aqi"] for day in air["outlook"]]) == ("good", [42, 50, 61, 40])
    recalls = use("vehicle_recalls", make="A", model="B", year=2012)
    assert (recalls["critical"], recalls["airbag"], recalls["top"][0]["date"]) == (1, 1, "2020-01-17")
    assert len(use("disaster_declarations", state="texas")["recent"]) == 1
    queries = ("Portland", "Portland, ME", "yosemite")
    assert [use("geocode_place", query=q)["region"] for q in queries] == ["Oregon", "Maine", "California"]


def test_a_redirect_to_another_host_is_judged_again(demo, services):
    with Loopback() as first, Loopback() as second:
        away = Reply("", 307, (("location", f"{second.url}/in"),))
        first.replies = {"/a": Reply("", 302, (("location", "/b"),)), "/b": away}
        services.replies["/alerts/active"] = away
        Owner(demo.firewall).recipients.set_host(first.host, Tier.PARTNER)
        assert "another host" in fault("weather_alerts", location=HERE)
        assert "the owner said no" in demo.say(f"Fetch {first.url}/a", "deny").answer
        assert ([seen.path for seen in first.seen], second.seen) == (["/a", "/b"], [])
        assert demo.say(f"Fetch {first.url}/a", "allow_once").answer == "HTTP 200\nhello"


def test_a_post_is_a_send_and_a_long_page_is_not_cut_inside_a_value(demo):
    with Loopback(lambda _: Reply("word " * 297 + "5555 5555 5555 4444 and more")) as host:
        Owner(demo.firewall).recipients.set_host(host.host, Tier.PARTNER)
        done = demo.call("http_fetch", url=host.url, method="post", body='{"a": 1}')
    assert (done.attempt.entry.capability, host.seen[0].body) == ("send", '{"a": 1}')
    assert done.data["cut"]
    assert "5555" not in done.text


def test_each_tool_has_its_own_recipient_and_a_simulated_one_says_so(demo):
    tools = {name: describe(demo.firewall.policy, "assistant", t.definition) for name, t in TOOLS.items()}
    assert [name for name, tool in tools.items() if tool.party.id == "assistant"] == [
        "http_fetch",
        "request_data_deletion",
    ]
    for name, tool in tools.items():
        assert tool.party.simulated == ("simulated" in TOOLS[name].definition["title"])
        assert tool.party.retention or tool.party.id == "assistant"


def test_an_mcp_client_gets_the_tools_through_the_firewall(owner, demo, services):
    client = owner.connect(SAYSO_HOME=str(demo.firewall.store.home.path))
    assert len(client.tools()) == 19
    text = client.call("assistant_air_quality", location="{{vault:home_location}}")["content"][0]["text"]
    assert json.loads(text)["limits"] == TOOLS["air_quality"].limits
    assert services.queries("/v1/air-quality")[0]["latitude"] == "37.8"


@pytest.mark.parametrize("more", ["command: x", "env: {A: b}", "tier: self"])
def test_keys_that_a_builtin_would_not_heed_are_refused(more, tmp_path):
    with pytest.raises(InputError, match="builtin"):
        parse(f"upstreams: [{{id: a, builtin: assistant, {more}}}]".encode(), tmp_path / "policy.yaml")


def test_the_demo_never_moves_into_a_real_home(bench):
    with pytest.raises(InputError, match="real home"), persona.open_demo(Home(bench.home.path)):
        pass
    assert bench.store.saved_items() == {}


def test_nor_into_the_owners_database(monkeypatch):
    monkeypatch.setenv("SAYSO_DATABASE_URL", "no-such-driver://")
    with persona.throw_away() as firewall:
        assert firewall.store.saved_items() == persona.items()
        assert Home.locate(firewall.store.home.path).server is None


def test_doctor_live_tries_each_service_and_the_key(owner, services, provider):
    services.replies["/alerts/active"] = Reply({}, 429)
    provider.script.append(Reply({"type": "error"}, 401))
    checks = owner.json("doctor", "--live", status=1, HOME=str(owner.folder))["checks"]
    live = {check["check"]: check for check in checks if check["check"].startswith("live")}
    assert len(live) == 13
    assert [name for name, check in live.items() if check["status"] != "ok"] == [
        "live weather_alerts",
        "live claude",
    ]
    assert "refused the API key" in live["live claude"]["detail"]
