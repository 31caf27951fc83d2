import pytest

from sayso.owner.reports.sheets import summary


@pytest.mark.parametrize(
    ("entry", "line"),
    [
        ({"kind": "message", "agent": "a", "tool": "db.notice", "outcome": "ok"}, "a db.notice ok"),
        (
            {"kind": "diet", "event": "list", "mode": "search", "tokens_saved": 9},
            "list search: 9 tokens saved",
        ),
        ({"kind": "expand", "agent": "a", "token": "T", "page": 2}, "a page 2 of T"),
        ({"kind": "login", "event": "made", "recipient": "crm"}, "crm made"),
        ({"kind": "agent", "event": "key made", "agent": "a"}, "a key made"),
        ({"kind": "model", "agent": "a", "model": "openai"}, "a openai"),
        ({"kind": "text", "agent": "a"}, "a"),
        ({"kind": "evaluation", "domain": "mail", "action": "send", "tier": "FORCED"}, "mail.send FORCED"),
        ({"kind": "override", "domain": "mail", "action": "send", "answer": "denied"}, "mail.send denied"),
        ({"kind": "reveal", "request": "req_1"}, "req_1"),
        ({"kind": "deletion", "event": "sent", "deletion": "del_1", "recipient": "crm"}, "crm sent del_1"),
        ({"kind": "vault", "event": "expired", "found_values": 3, "records": 0}, "expired: 3 found values"),
        ({"kind": "system", "event": "break accepted", "first_bad": 7}, "break accepted: from entry 7"),
    ],
)
def test_an_entry_reads_as_one_line(entry, line):
    assert summary(entry) == line
