import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso.policy.model import PolicyFile
from sayso.policy.policy import Policy
from sayso.policy.tools import describe_call

DESTRUCTIVE = {"readOnlyHint": False, "destructiveHint": True, "openWorldHint": True}


def read(name, description="", arguments=(), annotations=None, **keys):
    """Describe a call. `arguments` are names, or names with this call's values."""
    policy = Policy(PolicyFile.model_validate({"upstreams": [{"id": "x", "command": "x"}], **keys}))
    schema = {"properties": {argument: {} for argument in arguments}}
    definition = {"name": name, "description": description, "inputSchema": schema, "annotations": annotations}
    return describe_call(policy, "x", definition, None, arguments if isinstance(arguments, dict) else {})


@pytest.mark.parametrize(
    ("name", "annotations", "expected"),
    [
        ("get_post", None, "read"),
        ("slack_post_message", None, "send"),
        ("mail_search", None, "read"),
        ("listInvoices", None, "read"),
        ("update_customer", None, "write"),
        ("create_issue", None, "send"),
        ("create_payment", None, "pay"),
        ("find_and_delete", None, "delete"),
        ("run_script", None, "exec"),
        ("frobnicate", None, "send"),
        ("frobnicate", {"readOnlyHint": True}, "read"),
        ("frobnicate", {"readOnlyHint": False}, "send"),
        ("frobnicate", {"readOnlyHint": False, "openWorldHint": False}, "write"),
        ("delete_all", {"readOnlyHint": True}, "delete"),
        ("get_page", {"readOnlyHint": False, "openWorldHint": True}, "send"),
        ("write_cells", DESTRUCTIVE, "write"),
        ("message_get", None, "read"),
        ("order_history", None, "read"),
        ("post_update", None, "send"),
        ("mark_message_read", None, "write"),
        ("create_reply_draft", None, "write"),
        ("take_payment", None, "pay"),
        ("send_funds", None, "pay"),
        ("close_position", None, "pay"),
        ("run_report", None, "read"),
        ("run_command", {"readOnlyHint": True}, "exec"),
        ("browser_fill_form", None, "send"),
    ],
)
def test_a_name_and_annotations_say_what_a_tool_does(name, annotations, expected):
    assert read(name, annotations=annotations).capability == expected


@pytest.mark.parametrize(
    ("name", "description", "arguments", "expected"),
    [
        ("tides", "Use this tool to look up the tides.", [], "read"),
        ("tides", "获取潮汐", [], "read"),
        ("API-post-card", "Boards | Creates a card", [], "write"),
        ("shout", "Creates a new post in the feed.", [], "send"),
        ("table", "Find a table and book it.", [], "send"),
        ("update_digest", "Sends the digest to its readers.", [], "send"),
        ("run_tests", "Returns the output of the tests.", [], "exec"),
        ("add_standing_rule", "", ["payee", "amount"], "pay"),
        ("add_job", "Adds a job.", ["command"], "exec"),
        ("convert_photo", "", ["output_path"], "write"),
    ],
)
def test_so_do_a_description_and_a_schema(name, description, arguments, expected):
    assert read(name, description, arguments).capability == expected


def test_a_name_and_description_that_agree_outrank_blanket_annotations():
    assert read("query_rows", "Queries the rows.", annotations=DESTRUCTIVE).capability == "read"


@pytest.mark.parametrize(
    ("name", "action", "expected"),
    [
        ("manage_tasks", "list", "read"),
        ("manage_tasks", "create", "write"),
        ("manage_tasks", "delete", "delete"),
        ("manage_tasks", "frobnicate", "send"),
        ("manage_comments", "create", "send"),
        ("update_task", "delete", "delete"),
        ("delete_task", "list", "delete"),
    ],
)
def test_an_argument_may_choose_the_action(name, action, expected):
    assert read(name, "List, create or update.", {"action": action}).capability == expected


def test_no_argument_overrides_the_policy():
    stated = [{"match": "x.*", "capabilities": "exec"}]
    assert read("manage_tasks", arguments={"action": "list"}, tools=stated).capability == "exec"


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("change_password", {}, True),
        ("create_share_link", {}, True),
        ("add_inbox_rule", {}, True),
        ("update_album", {"visibility": "public"}, True),
        ("update_album", {"settings": {"isPublic": True}}, True),
        ("update_album", {"visibility": "private"}, False),
        ("list_permissions", {}, False),
    ],
)
def test_a_change_of_access_is_seen_and_asks(bench, name, arguments, expected):
    assert read(name, arguments=arguments).changes_access is expected
    bench.policy({"id": "own", "command": "own", "tier": "self"})
    assert (bench.call(f"own.{name}", arguments).sent is None) is expected


def test_the_policy_has_the_last_word_on_access():
    assert not read("set_role", tools=[{"match": "x.*", "capabilities": "write"}]).changes_access
    assert read("set_mode", tools=[{"match": "x.*", "changes_access": True}]).changes_access


@pytest.mark.parametrize("name", ["reserve_room", "create_booking"])
def test_a_booking_asks_until_it_is_allowed(bench, name):
    assert bench.call(f"crm.{name}", {"guests": 2}).sent is None
    bench.answer("allow_always")
    assert bench.call(f"crm.{name}", {"guests": 3}).sent


@pytest.mark.parametrize(
    ("name", "description", "arguments", "expected"),
    [
        ("search_contacts_by_name", "", {}, "contacts"),
        ("contacts_list", "", {}, "contacts"),
        ("list_contacts", "Lists the contacts of a marketing audience.", {}, None),
        ("get_contact_details_for_hotels", "", {}, None),
        ("create_contact", "", {}, None),
        ("get_sent_messages", "", {}, "sent-mail"),
        ("list_emails", "", {"mailbox": "Sent Items"}, "sent-mail"),
        ("list_emails", "", {"mailbox": "Consent"}, None),
        ("list_team_members", "", {}, "members"),
        ("search_users", "", {}, None),
    ],
)
def test_a_list_of_the_owners_people_is_seen(name, description, arguments, expected):
    assert read(name, description, arguments).lists == expected


JSON = st.recursive(
    st.none() | st.booleans() | st.text(max_size=8),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["properties", "action", "enum"]), inner),
    max_leaves=8,
)
WORDS = st.lists(st.sampled_from(["and", "get", "post", "run", "contact", "mail", "search", "", "é"])).map


@given(WORDS("_".join), WORDS(" ".join) | JSON, JSON, JSON)
def test_any_definition_can_be_read(name, description, schema, action):
    policy = Policy(PolicyFile.model_validate({"upstreams": [{"id": "x", "command": "x"}]}))
    definition = {"name": name, "description": description, "inputSchema": {"properties": schema}}
    assert describe_call(policy, "x", definition, None, {"action": action}).name == name
