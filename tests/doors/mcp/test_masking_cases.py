"""Faults that users of similar tools have hit, each through the real proxy."""

import base64
import json

from jsonschema import Draft202012Validator

from tests.processes import TOKEN, text_of, tool


def connect(owner, *tools):
    server = owner.recorder("s", *tools, tier="self")
    owner.policy(server)
    return owner.connect("--only", "s"), server


def test_m1_one_token_for_each_value_and_a_mangled_one_is_reported(owner):
    client, server = connect(
        owner,
        tool("get_one", reply="ana@example.com, bo@example.com, ana@example.com"),
        tool("get_two", reply="cc ana@example.com"),
    )
    tokens = TOKEN.findall(client.text("get_one") + client.text("get_two"))
    assert len(tokens) == 4 and len(set(tokens)) == 2
    assert "TOKEN_MANGLED" in client.refusal("get_one", email=tokens[0][:-2] + ">")
    assert len(server.received) == 2


def test_m2_a_token_in_a_nested_list_is_restored(owner):
    client, server = connect(owner, tool("get", reply="ana@example.com"), tool("save_draft", ["msg"]))
    token = client.text("get")
    assert client.text("save_draft", msg={"to": [token], "cc": None}) == json.dumps(
        {"msg": {"to": [token], "cc": None}}
    )
    assert server.received[-1] == {"msg": {"to": ["ana@example.com"], "cc": None}}


def test_m3_a_password_survives_an_edit_of_its_neighbour(owner):
    config = '{"password":"plum-Tree-91","port":80}'
    client, server = connect(owner, tool("read", ["path"], reply=config), tool("write", ["path", "content"]))
    seen = json.loads(client.text("read", path="c.json"))
    client.text("write", path="c.json", content=json.dumps(seen | {"port": 81}, indent=2))
    assert json.loads(server.received[-1]["content"]) == {"password": "plum-Tree-91", "port": 81}
    assert "plum" not in client.heard


def test_m4_image_bytes_pass_untouched_beside_masked_text(owner):
    data = base64.b64encode(b"\x89PNG\r\n\x1a\n\0").decode() + "/AKIA" + "IOSFODNN7EXAMPLB/AA"
    image = {"type": "image", "data": data, "mimeType": "image/png"}
    client, _ = connect(
        owner, tool("get", reply={"content": [image, {"type": "text", "text": "ana@example.com"}]})
    )
    result = client.call("get")
    assert result["content"][0] == image
    assert TOKEN.fullmatch(text_of(result))


def test_m5_ids_that_resemble_private_values_are_left_alone(owner):
    text = (
        "7c1e0a52-b3d4-4f6a-9202-5550143ab9ef 9fceb02d0ae598e95dc970b74767f19372d61af8\n"
        "Rotate the API token; see task-0123456789abcdef0123"
    )
    assert connect(owner, tool("get", reply=text))[0].text("get") == text


def test_m6_structured_content_is_valid_against_the_advertised_schema(owner):
    email = {"type": "string", "format": "email", "pattern": "^[a-z]+@[a-z.]+$"}
    schema = {
        "type": "object",
        "properties": {"n": {"type": "integer"}, "email": email},
        "required": ["n", "email"],
    }
    reply = {"content": [], "structuredContent": {"n": 2, "email": "a@example.com"}, "x-vendor": [1, None]}
    client, _ = connect(owner, tool("get", outputSchema=schema, reply=reply))
    advertised, result = client.tools()["get"]["outputSchema"], client.call("get")
    assert TOKEN.fullmatch(result["structuredContent"]["email"])
    assert (result["content"], result["structuredContent"]["n"], result["x-vendor"]) == ([], 2, [1, None])
    checker = Draft202012Validator.FORMAT_CHECKER
    Draft202012Validator(advertised, format_checker=checker).validate(result["structuredContent"])
