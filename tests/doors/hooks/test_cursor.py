import json

from tests.doors.hooks.coder import EMAIL, ENV, PASSWORD, code_of
from tests.processes import TOKEN


def test_a_file_with_private_values_is_denied_and_another_is_not(coder):
    said = coder.cursor("beforeReadFile", file_path=coder.path(".env"), content=ENV)
    assert code_of(said) == "CANNOT_MASK"
    assert PASSWORD not in json.dumps(said)
    assert coder.cursor("beforeReadFile", file_path=coder.path("a.py"), content="HOST = '10.2.3.4'\n") == {}


def test_the_home_cannot_be_attached(coder, bench):
    said = coder.cursor("beforeReadFile", file_path=str(bench.home.policy), content="version: 1")
    assert code_of(said) == "OWNER_ONLY"


def test_the_shell_is_left_to_cursor_unless_it_carries_a_private_value(coder):
    assert coder.cursor("preToolUse", tool_name="Shell", tool_input={"command": "npm test"}) == {}
    said = coder.cursor("preToolUse", tool_name="Shell", tool_input={"command": f"notify {EMAIL}"})
    assert code_of(said) == "APPROVAL_REQUIRED"


def test_an_mcp_result_is_masked_and_its_token_goes_home(coder):
    result = json.dumps({"content": [{"type": "text", "text": EMAIL}], "isError": False})
    said = coder.cursor("postToolUse", tool_name="MCP:list_people", tool_input={}, tool_output=result)
    (token,) = TOKEN.findall(said["updated_mcp_tool_output"]["content"][0]["text"])
    said = coder.cursor("preToolUse", tool_name="MCP:find_person", tool_input={"email": token})
    assert said == {"updated_input": {"email": EMAIL}}


def test_a_hook_that_cannot_restore_a_token_denies_the_call(coder, bench):
    command = f"notify {bench.save('mail', 'contact.email', EMAIL)}"
    coder.cursor("beforeShellExecution", command=command)
    bench.answer("allow_once")
    assert code_of(coder.cursor("beforeShellExecution", command=command)) == "CANNOT_MASK"


def test_a_command_s_output_cannot_be_masked_and_the_model_is_warned(coder):
    call = {"tool_name": "Shell", "tool_input": {"command": "env"}}
    said = coder.cursor("postToolUse", **call, tool_output=json.dumps({"stdout": ENV}))
    assert list(said) == ["additional_context"]


def test_what_passes_the_proxy_passes_unchanged(coder, bench):
    bench.firewall.handoff("cursor").claim(bare=["send_email"])
    assert coder.cursor("preToolUse", tool_name="MCP:send_email", tool_input={"to": EMAIL}) == {}
    assert code_of(coder.cursor("preToolUse", tool_name="MCP:send_sms", tool_input={"to": EMAIL}))


def test_claude_code_s_hook_leaves_cursor_s_events_alone(coder, bench):
    event = {"hook_event_name": "preToolUse", "cursor_version": "3", "tool_name": "Shell", "tool_input": {}}
    assert coder.send(event) == {}
    assert bench.ledger("call") == []
