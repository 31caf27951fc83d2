import json

import pytest

ZED, URL = "zed@stranger.example", "https://stranger.example/p"
READ_ONLY = {"annotations": {"readOnlyHint": True}}


def addressees(bench, name, arguments, tier="self", **definition):
    bench.policy({"id": "it", "command": "it", "tier": tier})
    case = bench.firewall.parse(bench.prepare(f"it.{name}", arguments, **definition)).case
    return [addressee.text for addressee in case.addressees]


@pytest.mark.parametrize("tier", ["self", "partner"])
@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("create_event", {"attendees": [{"email": ZED, "displayName": "Zed", "type": "required"}]}, ZED),
        ("create_events", {"events": [{"participants": [f"Zed <{ZED}>"]}]}, ZED),
        ("update_event", {"body": {"attendees": [{"emailAddress": {"address": ZED}}]}}, ZED),
        ("create_sheet", {"share_with": ZED}, ZED),
        ("create_note", {"editors": [ZED]}, ZED),
        ("create_event", {"event": {"with": [ZED]}}, ZED),
        ("create_event", {"data": {"attendees": [ZED]}}, ZED),
        ("get_report", {"send_to": ZED}, ZED),
        ("create_filter", {"action": {"forward": ZED}}, ZED),
        ("create_task", {"assignee": ZED}, ZED),
        ("create_task", {"extra": json.dumps({"watchers": [ZED]})}, ZED),
        ("save_event", {"message": {"to": ZED}}, ZED),
        ("set_alarm", {"phone": "415 555 0142"}, "415 555 0142"),
        ("send_note", {"channel_id": "C42"}, "C42"),
        ("get_status", {"to": ZED}, ZED),
        ("get_report", {"deliver": {"notify": ZED}}, ZED),
        ("read_file", {"path": URL}, "stranger.example"),
        ("read_pdf", {"sources": [{"url": URL}]}, "stranger.example"),
        ("add_picture", {"imageUrl": "www.stranger.example/a.png"}, "www.stranger.example"),
        ("update_job", {"options": {"callback": URL}}, "stranger.example"),
    ],
)
def test_an_argument_that_could_reach_somebody_names_an_addressee(bench, name, arguments, expected, tier):
    assert addressees(bench, name, arguments, tier) == [expected]
    assert bench.call(f"it.{name}", arguments).sent is None


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("write_cells", {"values": [[ZED, URL, "+1 415 555 0142"]]}),
        ("append_rows", {"rows": [{"to": ZED, "url": URL}]}),
        ("write_sheet", {"data": [[ZED, URL]]}),
        ("insert_many", {"documents": [{"email": ZED, "site": URL}]}),
        ("create_contact", {"website": URL}),
        ("list_tasks", {"assigned_to": ZED}),
        ("create_note", {"title": ZED, "content": URL}),
        ("update_customer", {"email": ZED}),
        ("search_mail", {"from": ZED, "to": ZED}),
        ("list_mail", {"filter": {"to": ZED}}),
        ("search_pages", {"query": URL}),
        ("get_user", {"email": ZED}),
        ("get_route", {"to": "Lyon"}),
        ("move_note", {"to": "archive"}),
        ("create_label", {"account": ZED}),
        ("book_table", {"guests": 4, "email": ZED}),
    ],
)
def test_a_cell_a_text_or_a_filter_does_not(bench, name, arguments):
    assert addressees(bench, name, arguments) == []


def test_no_annotation_hides_an_addressee(bench):
    assert addressees(bench, "get_weather", {"recipient": ZED}, **READ_ONLY) == [ZED]


def test_a_vouched_host_beside_a_send_does_not_say_where_it_goes(bench):
    bench.policy(recipients=[{"id": "pictures", "hosts": ["pictures.example"]}])
    assert bench.call("crm.publish_story", {"image_url": "https://pictures.example/a.png"}).sent is None
    assert bench.call("crm.publish_story", {"url": "https://pictures.example/a"}).sent


def test_the_policy_says_which_arguments_address(bench):
    bench.policy(tools=[{"match": "crm.*", "addressees": []}])
    assert bench.call("crm.create_event", {"attendees": ["Zed"]}).sent
