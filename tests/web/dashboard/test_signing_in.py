import re

import pytest

from sayso.owner import Owner
from sayso.store import credentials
from sayso.store.credentials import Credentials
from sayso.web import autostart
from sayso.web.dashboard.rendering import PAGES
from tests.bench import Bench
from tests.served import Served


def new_link(served):
    return autostart.new_link(Owner(served.bench.firewall), served.url)


def signed_in(served, link=None):
    """A client that does what the page's script does."""
    client = served.client(None)
    page = client.get(link or new_link(served)).raise_for_status()
    client.headers["x-sayso-browser"] = re.search(r'name="browser-key" content="(\w+)"', page.text)[1]
    return client


def test_a_link_works_once_and_for_ten_minutes(served):
    used, old = new_link(served), new_link(served)
    assert signed_in(served, used).get("/api/state").status_code == 200
    served.bench.now += credentials.CODE_SECONDS
    for link in (used, old, f"{served.url}/sign-in?code=guessed"):
        reply = served.stranger.get(link)
        assert (reply.status_code, "set-cookie" in reply.headers) == (401, False)
        assert "has been used, or is too old" in reply.text
    assert [entry["event"] for entry in served.bench.ledger("login")] == ["browser signed in"]


def test_the_cookie_is_hidden_from_scripts_and_other_sites_and_is_not_in_the_store(served):
    link = new_link(served)
    cookie = served.stranger.get(link).headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=strict" in cookie
    stored = b"".join(path.read_bytes() for path in served.bench.home.path.iterdir())
    for secret in (link.partition("=")[2], re.search("=(.*?);", cookie)[1]):
        assert secret.encode() not in stored


def test_a_cookie_that_another_port_has_caught_opens_nothing(served):
    served.bench.save("home_town", "location.coarse", "Ludlow")
    browser, catcher, other = signed_in(served), served.client(None), signed_in(served)
    catcher.cookies = browser.cookies
    assert "home_town" in browser.get("/vault").text
    assert "home_town" not in catcher.get("/vault").raise_for_status().text
    for key in ({}, {"x-sayso-browser": "guessed"}, {"x-sayso-browser": other.headers["x-sayso-browser"]}):
        assert catcher.get("/api/vault/home_town/reveal", headers=key).status_code == 401
    browser.cookies.clear()
    assert browser.get("/vault").status_code == 401


@pytest.mark.parametrize(
    "end",
    [
        lambda served, _: Credentials(served.bench.store).renew_token(),
        lambda served, _: setattr(served.bench, "now", served.bench.now + credentials.BROWSER_SECONDS),
        lambda _, browser: browser.post("/dashboard/sign-out"),
    ],
    ids=["a new token", "30 days", "signing out"],
)
def test_a_sign_in_ends(served, end):
    browser = signed_in(served)
    cookies = dict(browser.cookies)
    end(served, browser)
    browser.cookies = cookies
    assert browser.get("/api/state").status_code == 401


def test_a_new_token_ends_unused_links_too(served):
    link = new_link(served)
    Credentials(served.bench.store).renew_token()
    assert served.stranger.get(link).status_code == 401


def test_replicas_share_links_and_sign_ins(served):
    host = {"host": served.url.removeprefix("http://")}
    with Served(served.bench) as replica:
        browser = signed_in(replica, new_link(served).replace(served.url, replica.url))
        # As behind one name, where the cookie has one name too.
        name = Credentials(served.bench.store).cookie_name(host["host"])
        browser.cookies = {name: next(iter(browser.cookies.values()))}
        assert browser.get(f"{served.url}/api/state").status_code == 200


def test_each_page_tells_a_stranger_how_to_sign_in_and_may_not_be_framed(served):
    for path in PAGES:
        reply = served.stranger.get(path)
        assert (reply.status_code, "sayso dashboard" in reply.text) == (401, True)
        for headers in (reply.headers, served.owner.get(path).raise_for_status().headers):
            policy = headers["content-security-policy"]
            assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
            assert "unsafe" not in policy and headers["cache-control"] == "no-store"


@pytest.mark.parametrize("path", ["app.py", "..%2fapp.py", "%2e%2e/api/state", "../templates/shell.html"])
def test_only_the_assets_are_open(served, path):
    assert served.stranger.get(f"/static/{path}").status_code in (401, 404)


def test_no_link_goes_to_a_port_that_another_home_has_taken(served, tmp_path):
    assert autostart.running_url(Owner(served.bench.firewall)) == served.url
    with Bench(tmp_path / "other") as other:
        other.home.serving.write_bytes(served.bench.home.serving.read_bytes())
        assert autostart.running_url(Owner(other.firewall)) is None
