"""The tools for tokens behind each door."""

import json

import sayso
from tests.processes import TOKEN_TOOLS, tool

EMAIL = "ana.ruiz@post.example"


def test_a_client_with_several_adopted_servers_gets_them_once_and_is_told(owner):
    owner.policy(*(owner.recorder(name, tool("get_contact", reply=EMAIL)) for name in "ab"))
    first, second = (owner.connect("--only", name) for name in "ab")
    assert [list(each.tools(for_tokens=True)) for each in (first, second, first)] == [
        TOKEN_TOOLS,
        [],
        TOKEN_TOOLS,
    ]
    token = second.text("get_contact")
    assert json.loads(first.text("sayso_find", text="ruiz")) == {"tokens": [token]}
    assert all(name in second.heard for name in TOKEN_TOOLS)


def test_another_server_takes_them_over_once_the_first_has_ended(bench):
    def lists(server, folder="shop", agent="local"):
        return bench.firewall.handoff(agent).lists_token_tools(server, folder)

    assert lists("a") and not lists("b")
    assert lists("b", folder="blog") and lists("b", agent="other")
    bench.now += 61
    assert lists("b") and not lists("a")


def test_the_http_api_has_them(served):
    served.policy(served.recorder("crm", tool("get_contact", reply=EMAIL)))
    listed = served.agent.get("/api/gateway/tools").json()
    assert [each["name"] for each in listed] == ["get_contact", *TOKEN_TOOLS]
    token = served.call("get_contact")["data"]
    assert served.call("sayso_describe", tokens=[token], form="domain")["data"] == {token: "post.example"}
    assert served.call("sayso_show", text=token)["data"]["link"].startswith(served.url)
    assert served.call("sayso_sort")["code"] == "BAD_INPUT"


def test_the_library_has_them(tmp_path):
    with sayso.Firewall(home=tmp_path / "home") as firewall:
        token = firewall.mask(EMAIL)
        assert firewall.call("sayso_find", {"text": "ruiz"}).data == {"tokens": [token]}
        assert "sayso dashboard" in firewall.call("sayso_show", {"text": token}).data["note"]
