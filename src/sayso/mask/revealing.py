"""Restores tokens in an answer that a person reads, so that no value can make a request."""

import json
import re
from collections.abc import Awaitable, Callable

from sayso.tokens import FOUND_TOKEN, UNFINISHED_TOKEN

_JOINED = re.compile(r"[A-Za-z0-9_.@-]{0,80}")
_SPACES = re.compile(r"\s+")
_HOST_AFTER = re.compile(r"[\w@-]*[.@][\w.-]*[A-Za-z]{2}")
# What a client may load or link. Each runs on to the end of the text unless something closes it.
_URL = re.compile(
    r"""
      \][(:] \s* (?: <[^>\n]* | \S* )
    | \b (?: src(?:set)? | href | action | poster | background | style ) \s*=\s* (?: "[^"]* | '[^']* | \S* )
    | \b url\( [^)]*
    | (?: // | \b www\. | \b (?: mailto | https? | (?-i: tel | sms ) ):
        | (?: \w \. [a-z]{2,24} | \d (?: \.\d{1,3} ){3} | \b localhost ) (?: :\d{1,5} )? [/?\#] ) \S*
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
