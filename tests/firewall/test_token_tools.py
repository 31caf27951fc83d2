import json

import pytest

from sayso.owner import Owner
from sayso.store.maintenance import erasure

EMAIL = "ana.ruiz@post.example"


def shown(bench, text, **keys):
    return Owner(bench.firewall).answers.read(
        bench.use("show", text=text, **keys)["link"].partition("id=")[2]
    )


def test_show_gives_a_link_and_no_value_and_only_a_look_is_a_reveal(bench):
    (email,) = bench.read("a.txt", EMAIL).tokens
    said = bench.use("show", text=f"Write to {email}.")
    assert EMAIL not in json.dumps([said, bench.ledger()]) and bench.ledger("reveal") == []
    assert EMAIL in Owner(bench.firewall).answers.read(said["link"].partition("id=")[2])
    assert [entry["values"][0]["tokens"] for entry in bench.ledger("reveal")] == [[email]]


def test_show_has_saved_items_and_hard_lines_too_and_a_value_is_never_markup(bench):
    html = shown(bench, f"| A |\n|---|\n| {bench.save('pin', 'secret.credential', '<b>a|*b*</b>')} |")
    assert "&lt;b&gt;a|*b*&lt;/b&gt;" in html and html.count("<td>") == 1


def test_show_refuses_bad_input_and_a_token_that_is_damaged_or_another_agents(bench):
    (email,) = bench.read("a.txt", EMAIL).tokens
    assert bench.use("show", text=email[:-3]) == "TOKEN_MANGLED"
    assert bench.use("show", text=email, agent="other") == "TOKEN_UNKNOWN"
    assert bench.use("show", text=5) == bench.use("show") == "BAD_INPUT"


def test_erasing_an_agent_takes_its_answers_along(bench):
    bench.use("show", text="Hello")
    erasure.agent(bench.store, "local", bench.now)
    assert Owner(bench.firewall).answers.latest() == []


@pytest.mark.parametrize(
    ("url", "is_ours"),
    [
        ("http://127.0.0.1:4567/answers?id=1", True),
        ("LOCALHOST.:04567", True),
        ("http://x@2130706433:4567", True),
        ("http://0x7f.1:45\t67", True),
        ("http://[0:0::1]:4567/", True),
        ("view-source:http://%6cocalhost:4567/vault", True),
        ("https://sayso.corp.example/vault", True),
        ("https://sayso.corp.example.org/", False),
        ("http://127.0.0.1:45678/", False),
        ("http://shop.example:4567/", False),
    ],
)
def test_a_call_that_addresses_saysos_own_pages_is_the_owners_alone(bench, url, is_ours):
    served = {"url": "http://127.0.0.1:4567", "hosts": ["127.0.0.1:4567", "sayso.corp.example"]}
    bench.home.serving.write_text(json.dumps(served), encoding="utf-8")
    bench.policy({"id": "browser", "url": "https://browser.example/mcp"})
    assert (bench.call("browser.browser_navigate", {"url": url}).code == "OWNER_ONLY") is is_ours
    assert (bench.call("shell.run_command", {"command": f"curl '{url}'\nls"}).code == "OWNER_ONLY") is is_ours
    assert bench.write("notes.md", f"The dashboard is at {url}").code is None
