import json

import pytest

from sayso.owner import Owner
from sayso.store.maintenance import erasure
from tests.doors.hooks.coder import INJECTION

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


def column(bench, header, *cells):
    rows = "".join(f'{n},"{cell}"\n' for n, cell in enumerate(cells))
    tokens = bench.read("people.csv", f"id,{header}\n{rows}").tokens
    assert len(tokens) == len(cells)
    return tokens


def test_find_gives_this_agents_tokens_that_hold_the_text_and_records_no_text(bench):
    maria, turned, _ = column(bench, "full name", "María Gonzalez", "Gonzalez, Maria", "Yuki Tanabe")
    (phone,) = column(bench, "phone", "(617) 555-0143")
    assert bench.use("find", text="maria gonzalez") == {"tokens": sorted([maria, turned])}
    assert bench.use("find", text="+1 617 555 0143") == bench.use("find", text="0143") == {"tokens": [phone]}
    assert bench.use("find", text="maria", agent="other") == {"tokens": []}
    assert [entry["event"] for entry in bench.ledger("token-tool")] == ["find"] * 4
    assert "maria" not in json.dumps(bench.ledger()).lower()


@pytest.mark.parametrize(
    ("header", "groups"),
    [
        (
            "full name",
            [["Yuki Åberg"], ["Dr. Zoe van Dijk"], ["Maria Gonzalez", "GONZALEZ, Maria"], ["Al Zorn"]],
        ),
        ("email", [["a.b@post.example"], ["Zofia.K@post.example", "zofia.k@POST.example"]]),
        ("phone", [["+44 20 7946 0958", "020 7946 0958"], ["(978) 555-0111", "+1 978 555 0111"]]),
        ("date of birth", [["4/17/1958"], ["2/11/1984"], ["11/2/1984", "1984-11-02"]]),
        ("date of birth", [["17/4/1958"], ["11/2/1984"], ["2/11/1984"]]),
        ("address", [["7 Orchard Lane, Natick, MA 01760"], ["12 Beacon Street, Boston, MA 02116"]]),
    ],
)
def test_sort_orders_values_and_groups_their_spellings(bench, header, groups):
    cells = [cell for group in reversed(groups) for cell in group]
    tokens = dict(zip(cells, column(bench, header, *cells), strict=True))
    assert bench.use("sort", tokens=[*tokens.values()]) == {
        "groups": [[tokens[c] for c in g] for g in groups]
    }


@pytest.mark.parametrize(
    ("header", "cell", "form", "fact"),
    [
        ("email", "ana@Post.example", "domain", "post.example"),
        ("email", "ana@post.example", "age", None),
        ("date of birth", "4/17/1958", "age", 68),
        ("date of birth", "1/6/1990", "age", "36-37"),
        ("address", "12 Beacon Street, Boston, MA 02116", "town", "Boston, MA"),
        ("address", "12 Beacon Street, Boston, MA 02116", "country", "US"),
        ("address", "Lindenstrasse 4, 10969 Berlin, Deutschland", "country", "DE"),
        ("phone", "+44 20 7946 0958", "country", "GB"),
        ("full name", "Maria Gonzalez", "initial", "M. G."),
    ],
)
def test_describe_gives_one_fact(bench, header, cell, form, fact):
    (token,) = column(bench, header, cell)
    assert bench.use("describe", tokens=[token], form=form) == {token: fact}


def spelled(bench, token, alphabet):
    """What an agent learns by adding one character at a time to its search, and the refusal that ends it."""
    known = ""
    while True:
        for character in alphabet:
            if isinstance(said := bench.use("find", text=known + character), str):
                return known, said
            if token in said["tokens"]:
                known += character
                break
        else:
            return known, None


def test_an_agent_spells_out_nothing_of_a_saved_item_or_an_id_card_credential_or_health_value(bench):
    (earlier,) = column(bench, "full name", "Odile Marchetti")
    tokens = [earlier, bench.save("me", "identity.name", "Odile Marchetti")]
    cells = {"ssn": "529-41-7736", "card number": "4556 7375 8689 9855", "password": "plum-Tree-91"}
    tokens += [column(bench, header, cell)[0] for header, cell in cells.items()]
    tokens += [
        bench.save("ill", "health.condition", "asthma"),
        *column(bench, "diagnosis", "bipolar disorder"),
    ]
    tokens += column(bench, "address", "12 Elm Road 4556 7375 8689 9855, Salem")
    for token in tokens:
        assert spelled(bench, token, "oabp451") == ("", None)
        assert bench.use("sort", tokens=[token]) in ("HARD_LINE", "RULE_DENIES")
        assert bench.use("describe", tokens=[token], form="initial") in ("HARD_LINE", "RULE_DENIES")


def test_spelling_out_a_name_runs_out_of_budget_for_life_and_the_owner_is_told_once(bench, monkeypatch):
    told = []
    monkeypatch.setattr(bench.firewall, "notify", lambda title, body: told.append(body))
    (name,) = column(bench, "full name", "Wendell Okafor")
    assert spelled(bench, name, ["w", "e", "n", "d", "l", " o", "k"]) == ("wendell", "BUDGET_SPENT")
    Owner(bench.firewall).sessions.reset("local", None)
    respelled = column(bench, "full name", "WENDELL OKAFOR", "Wendell Okafor Lee")
    for token in (name, *respelled):
        assert bench.use("sort", tokens=[token]) == "BUDGET_SPENT"
    assert bench.use("find", text="okafor") == bench.use("find", text="zzz") == "BUDGET_SPENT"
    assert name in bench.use("find", text="wendell")["tokens"]  # it has had this answer
    assert len(told) == 1 and "name" in told[0]
    assert sum(entry["event"] == "budget spent" for entry in bench.ledger("token-tool")) == 1
    assert "Wendell Okafor" in shown(bench, name)


def test_guessing_runs_out_too_but_sorting_a_growing_list_does_not(bench, monkeypatch):
    names = column(bench, "full name", *(f"Maria {letter}ollander" for letter in "BCDFGHJKLMNP"))
    for count in range(1, len(names)):
        assert len(bench.use("sort", tokens=names[:count])["groups"]) == count
    monkeypatch.setattr("sayso.firewall.questions.MOST_MISSES", 2)
    assert [bench.use("find", text=guess) for guess in "xyz"] == [*[{"tokens": []}] * 2, "BUDGET_SPENT"]


@pytest.mark.parametrize(
    "keys",
    [
        {"rules": [{"data": "identity.name", "to": "llm", "effect": "deny"}]},
        {"extends": ["recommended", "hipaa"]},
        {"extends": "strict"},
    ],
)
def test_a_rule_or_a_pack_closes_the_questions(bench, keys):
    (name,) = column(bench, "full name", "Maria Gonzalez")
    bench.policy(**keys)
    assert bench.use("sort", tokens=[name]) == bench.use("find", text="Maria") == "RULE_DENIES"


def test_a_hostile_session_may_only_show(bench):
    (name,) = column(bench, "full name", "Maria Gonzalez")
    bench.call("web.get_page", {}, INJECTION)
    assert bench.use("find", text="Maria") == bench.use("sort", tokens=[name]) == "SESSION_HOSTILE"
    assert bench.use("describe", tokens=[name], form="initial") == "SESSION_HOSTILE"
    assert "Maria Gonzalez" in shown(bench, name)


def test_a_bad_question_is_refused(bench):
    (name,) = column(bench, "full name", "Maria Gonzalez")
    assert {bench.use("sort", tokens=bad) for bad in (name, [1], ["Maria"], [f"{name} "], [""])} == {
        "BAD_INPUT"
    }
    assert {bench.use("find", text=bad) for bad in (name, "-", "a" * 501)} == {"BAD_INPUT"}
    assert bench.use("describe", tokens=[name], form="value") == "BAD_INPUT"
    assert bench.use("sort", tokens=[name], agent="other") == "TOKEN_UNKNOWN"


def test_each_different_search_is_paid_for(bench):
    bench.read("a.csv", "phone\n(617) 555-0143")
    guesses = [
        "".join(d if n < length else "⁰¹²³⁴⁵⁶⁷⁸⁹"[int(d)] for n, d in enumerate("6175550143"))
        for length in range(2, 10)
    ]
    assert [bench.use("find", text=guess) for guess in guesses][-1] == "BUDGET_SPENT"


def test_a_hidden_value_is_not_sorted_among_those_that_the_agent_chose(bench):
    hidden = bench.read("a.csv", "phone\n(617) 555-0143").tokens
    chosen = "phone\n" + "".join(f"({area}) 555-0000\n" for area in range(200, 900, 100))
    assert bench.write("b.csv", chosen).sent
    assert bench.use("sort", tokens=hidden + bench.read("b.csv", chosen).tokens) == "BUDGET_SPENT"


def test_a_password_tells_nothing_under_another_label(bench):
    bench.read("a.csv", "password\nSunshine")
    (name,) = bench.read("b.csv", "last_name\nSunshine").tokens
    assert bench.use("describe", tokens=[name], form="initial") == "RULE_DENIES"


def test_letters_with_a_stroke_are_found_and_sorted_as_their_base(bench):
    zola, soren, king, junior = bench.read(
        "a.csv", "full_name\nEmile Zola\nSøren Østergaard\nMartin King\nMartin King Jr."
    ).tokens
    assert bench.use("find", text="ostergaard") == {"tokens": [soren]}
    assert bench.use("sort", tokens=[zola, soren, king, junior])["groups"] == [
        [king],
        [junior],
        [soren],
        [zola],
    ]
