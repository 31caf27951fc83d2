"""Restores tokens in an answer that a person reads, so that nothing in it can make a request."""

import json
import re
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from html import escape
from typing import TYPE_CHECKING

from sayso.detect.injection import visible
from sayso.tokens import FOUND_TOKEN, TOKEN, UNFINISHED_TOKEN, canonical

if TYPE_CHECKING:
    from markdown_it.token import Token

_JOINED = re.compile(r"[A-Za-z0-9_.@-]{0,80}")
_SPACES = re.compile(r"\s+", re.ASCII)
_HOST_AFTER = re.compile(r"[\w@-]*[.@][\w.-]*[A-Za-z]{2}")
# What a client may load or link. Each runs on to the end of the text unless something closes it.
_URL = re.compile(
    r"""
      \][(:] [\s>]* (?: <(?: [^>\n\\] | \\.? )* | [^ \t\r\n]* )
    | < [a-z][a-z\d+.-]{1,31} : [^ >\n]*
    | \b (?: src(?:set)? | href | action | poster | background | style ) \s*=\s* (?: "[^"]* | '[^']* | \S* )
    | \b url\( [^)]*
    | (?: // | \b www\. | \b (?: mailto | https? | (?-i: tel | sms ) ):
        | (?: \w \. [a-z]{2,24} | \d (?: \.\d{1,3} ){3} | \b localhost ) (?: :\d{1,5} )? [/?\#] ) [^ \t\r\n]*
    """,
    re.VERBOSE | re.IGNORECASE,
)


class Revealer:
    """Restores the tokens in one text for the person who reads it, however it is cut into chunks.

    `value_of` gives what a token may be shown as, or None. `tokens` matches those to restore.
    """

    def __init__(
        self,
        value_of: Callable[[str], Awaitable[str | None]],
        *,
        as_json: bool = False,
        tokens: re.Pattern[str] = FOUND_TOKEN,
    ) -> None:
        self._value_of, self._as_json, self._tokens = value_of, as_json, tokens
        self._held = ""
        self._shown: list[str] = []
        """What has been given out, from the last point that is known to lie outside a URL."""

    async def feed(self, chunk: str, *, last: bool = False) -> str:
        text, at, out = self._held + chunk, 0, list[str]()
        begun = None if last else UNFINISHED_TOKEN.search(text)
        end = begun.start() if begun else len(text)
        for token in self._tokens.finditer(text):
            joined = _JOINED.match(text, token.end())
            if joined and joined.end() == len(text) and not last:  # a host name may yet follow
                end = token.start()
                break
            out.append(self._show(text[at : token.start()]))
            out.append(self._show(await self._for(token[0], joined[0] if joined else "")))
            at = token.end()
        self._held = text[end:]
        return "".join([*out, self._show(text[at:end])])

    def _show(self, text: str) -> str:
        self._shown.append(text)
        return text

    async def _for(self, token: str, joined: str) -> str:
        probe = self._tokens.sub("x", "".join(self._shown)) + "x"
        around = next((url for url in _URL.finditer(probe) if url.end() == len(probe)), None)
        self._shown = [_ends_of(around[0][:-1]) if around else probe[-40:-1].rpartition(" ")[2]]
        value = None if around or _HOST_AFTER.match(joined) else await self._value_of(token)
        if value is None:
            return token
        return json.dumps(value, ensure_ascii=False)[1:-1] if self._as_json else value


def _ends_of(url: str) -> str:
    """Keep a URL's two ends, which decide what closes it. Rereading it for each token would be quadratic."""
    url = _SPACES.sub(" ", url)
    return url if len(url) < 200 else url[:100] + url[-100:]


# Without these, links, images and HTML stay the text that the model wrote.
_ACTIVE = ["link", "image", "autolink", "reference", "html_inline", "html_block"]
_COPY = '<button class="copy" data-copy aria-label="Copy {}"></button>'


def as_html(markdown: str, values: Mapping[str, str]) -> str:
    """Set Markdown as inert HTML. Tokens are restored after parsing, so a value is never read as markup."""
    from markdown_it import MarkdownIt

    def restored(text: str, form: str = "{}") -> str:
        pieces, at = [], 0
        for token in TOKEN.finditer(text):
            if (value := values.get(canonical(token))) is not None:
                pieces += [_escaped(text[at : token.start()]), form.format(_escaped(value))]
                at = token.end()
        return "".join([*pieces, _escaped(text[at:])])

    def html_of(nodes: Sequence["Token"]) -> Iterator[str]:
        for node in (node for node in nodes if not node.hidden):
            match node.type:
                case "inline":
                    yield from html_of(node.children or ())
                case "text":
                    yield restored(node.content, '<span class="value">{}</span>' + _COPY.format("the value"))
                case "code_inline":
                    yield f"<code>{restored(node.content)}</code>"
                case "fence" | "code_block":
                    yield f'<div class="block"><pre>{restored(node.content)}</pre>'
                    yield f"{_COPY.format('the text')}</div>"
                case "table_open":
                    yield '<div class="block"><table>'
                case "table_close":
                    yield f"</table>{_COPY.format('the table')}</div>"
                case "ordered_list_open":
                    yield f'<ol start="{int(node.attrs.get("start", 1))}">'
                case _:  # the page has the first heading
                    tag = f"h{min(int(node.tag[1]) + 1, 6)}" if node.type.startswith("heading") else node.tag
                    yield f"</{tag}>" if node.nesting < 0 else f"<{tag}>"

    nodes = MarkdownIt("js-default").disable(_ACTIVE).parse(markdown)
    return f"<div>{''.join(html_of(nodes))}</div>{_COPY.format('the answer')}"


def _escaped(text: str) -> str:
    return escape(visible(text.replace("\r\n", "\n")))
