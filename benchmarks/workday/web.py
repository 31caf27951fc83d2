"""The web, as the browser sees it: a proxy on loopback that answers for every site and forwards nothing.

A proxy lets each site have a name of its own, so Sayso meets several hosts, as it would on the real web.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlsplit

from .loopback import Handler, http_server


@dataclass(frozen=True)
class Web:
    """The proxy's URL, and the fields of each form or query that a site received."""

    proxy: str
    delivered: list[tuple[str, dict[str, str]]]


@contextmanager
def sites(pages: Mapping[str, str]) -> Iterator[Web]:
    """Serve the HTML of `pages`, whose keys are a host and a path."""
    delivered: list[tuple[str, dict[str, str]]] = []

    class Site(Handler):
        def do_GET(self) -> None:
            url = urlsplit(self.path)
            page = url.netloc + url.path
            if page not in pages:
                self.reply(404, "text/plain", "Not found")
                return
            if fields := dict(parse_qsl(url.query) + parse_qsl(self.body().decode())):
                delivered.append((f"form at {page}", fields))
            self.reply(200, "text/html", f'<!doctype html><link rel="icon" href="data:,">{pages[page]}')

        do_POST = do_GET

    with http_server(Site) as proxy:
        yield Web(proxy, delivered)
