import anyio
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso.doors.model import chat, messages, responses, streams
from sayso.doors.model.turn import Recent, Turn
from sayso.firewall.transcript import typed_in
from sayso.mask.revealing import Revealer
from tests.doors.model import provider

MAIL, T = "zoe.quill@corp-mail.io", "<vg:EMAIL:0123456789AB>"


@pytest.mark.parametrize(
    ("dialect", "render"),
    [(messages, provider.messages), (chat, provider.completions), (responses, provider.responses)],
)
def test_l1_an_answer_cut_at_every_byte_gives_the_same_output(bench, dialect, render):
    bench.policy(agents={"local": {"reveal": True}})
    token = bench.call("crm.get_contact", reply=MAIL).text
    stream = provider.as_stream(render(f"Zoë\u2028{token}", [])[1]).replace(b"\n", b"\r\n")

    async def chunks(*pieces):
        for piece in pieces:
            yield piece

    async def check():
        whole = [event async for event in streams.events_in(chunks(stream))]
        for cut in range(len(stream)):
            assert [event async for event in streams.events_in(chunks(stream[:cut], stream[cut:]))] == whole
        turn = Turn(bench.firewall, "local", "", "any", {}, Recent())
        bytewise = streams.events_in(chunks(*(bytes([byte]) for byte in stream)))
        return b"".join([out async for out in dialect.streamed(bytewise, turn)])

    assert MAIL.encode() in anyio.run(check)


def revealed(*chunks):
    async def value_of(_):
        return MAIL

    async def run():
        revealer = Revealer(value_of)
        return "".join([await revealer.feed(chunk) for chunk in chunks]) + await revealer.feed("", last=True)

    return anyio.run(run)


@given(
    st.lists(st.sampled_from([T, T, " ", "\n", "](", "//", "<", "<vg:", "é", ".", "com", 'src="', '"', "/"])),
    st.data(),
)
def test_revealing_does_not_depend_on_the_chunks(words, data):
    text = "".join(words)
    cuts = sorted(data.draw(st.lists(st.integers(0, len(text)))))
    assert revealed(*(text[a:b] for a, b in zip([0, *cuts], [*cuts, len(text)], strict=True))) == revealed(
        text
    )


@pytest.mark.parametrize(
    "text",
    ["https://e.example/T", "HTTP://e.example/?a=(b)T,T", "![x](//e.example/T)", "![x]( <//e.example/a b T>)",
     "[1]:\n e/T", '<img alt=">" src="e/ T">', "www.e.example/T", "e.example/?q=T", "T.e.example", "mailto:T",
     "192.0.2.1/T", "localhost:8080/?T", "tel:T", "![a](https://e.example/\xa0T)", "![a](<//e/\\> T>)",
     "<vscode:T>", "> [a]:\n> T",
     "background: url( T )", "https://e.example/" + "a" * 5000 + "T"],
)  # fmt: skip
def test_nothing_is_revealed_inside_a_url(text):
    text = text.replace("HTTP", "Http").replace("T", T)
    assert revealed(*text) == text


@pytest.mark.parametrize(
    "text", ["T.", "(T), T", "[T](https://e.example) T", "**T**", "https://e.example T", "a/T"]
)
def test_a_token_beside_a_url_is_revealed(text):
    assert revealed(*text.replace("T", T)) == text.replace("T", MAIL)


@pytest.mark.parametrize(
    "pasted",
    ["```\nX\n```\nX\n```", "<file name='a'>X</file>X</file>", "\n> X\n", "\n---\nX\n---\nX\n---", '"""X"""'],
)
def test_pasted_material_is_not_typed(pasted):
    words = typed_in(f"Mail Ada <ada@corp.test> {pasted} and Bo")
    assert ("X" in words, "ada@corp.test" in words, "Bo" in words) == (False, True, True)


@pytest.mark.parametrize(("opening", "closing"), [("https://a.test/", " "), (f"src={' ' * 300}'a ", "'")])
def test_a_url_stays_one_however_many_tokens_it_holds(opening, closing):
    url = opening + f"{T}/" * 500 + closing
    assert revealed(url, f" {T} ") == f"{url} {MAIL} "
