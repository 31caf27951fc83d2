"""Who may call, and as whom Sayso signs in: agent keys, the owner token, browser sessions and OAuth."""

import hmac
import os
import secrets
from typing import NamedTuple

from sqlalchemy import Connection, select

from sayso.errors import InputError
from sayso.records import AgentEntry, LoginEntry
from sayso.store import ledger
from sayso.store.db.database import drop_setting, get_setting, set_setting
from sayso.store.db.prepared import put
from sayso.store.db.tables import agent_keys, logins, settings
from sayso.store.store import Store
from sayso.terms import AGENT_KEY_PREFIX


def add_agent_key(store: Store, agent: str, now: float) -> str:
    """Make a key for an agent, in place of its last one."""
    key = AGENT_KEY_PREFIX + secrets.token_hex(24)
    row = {"agent": agent, "digest": store.cipher.digest("agent key", key), "made_at": now}
    with store.database.write() as connection:
        put(connection, agent_keys, [row], update=["digest", "made_at"])
        ledger.append(connection, now, AgentEntry(event="key made", agent=agent))
    return key


def revoke_agent_key(store: Store, agent: str, now: float) -> bool:
    with store.database.write() as connection:
        if not connection.execute(agent_keys.delete().filter_by(agent=agent)).rowcount:
            return False
        ledger.append(connection, now, AgentEntry(event="key revoked", agent=agent))
    return True


def agents_with_keys(store: Store) -> list[str]:
    with store.database.read() as connection:
        return list(connection.scalars(select(agent_keys.c.agent).order_by(agent_keys.c.agent)))


def agent_with_key(store: Store, key: str) -> str | None:
    query = select(agent_keys.c.agent).filter_by(digest=store.cipher.digest("agent key", key))
    with store.database.read() as connection:
        holder: str | None = connection.scalar(query)
    return holder


# The token with which the owner calls over HTTP. It is derived, so the store holds nothing that gives it.

OWNER_TOKEN_VARIABLE = "SAYSO_OWNER_TOKEN"
_VERSION = "owner_token_edition"


def owner_token(store: Store) -> str:
    if stated := os.environ.get(OWNER_TOKEN_VARIABLE, "").strip():
        return stated
    with store.database.read() as connection:
        return f"sayso_owner_{store.cipher.digest('owner token', get_setting(connection, _VERSION))[:48]}"


def renew_owner_token(store: Store, now: float) -> None:
    """Change the owner token. The old one stops working at once, on every server."""
    if os.environ.get(OWNER_TOKEN_VARIABLE, "").strip():
        raise InputError(f"The owner token comes from {OWNER_TOKEN_VARIABLE}. Change it there.")
    with store.database.write() as connection:
        set_setting(connection, _VERSION, secrets.token_hex(8))
        ledger.append(connection, now, LoginEntry(event="owner token renewed"))


# One-time codes, and the browsers that have used one.
#
# A browser sends a host's cookies to every port of it, so any local server that the owner visits gets ours.
# A browser therefore also holds a key, in storage that only our own port can read, and needs both. Everything
# is hashed with the owner token, so a new token ends it all.

CODE_SECONDS = 600
BROWSER_SECONDS = 30 * 86_400
_PREFIX = "sign-in "


class Browser(NamedTuple):
    """The two secrets of a signed-in browser."""

    cookie: str
    key: str


def new_sign_in_code(store: Store, now: float) -> str:
    code = secrets.token_urlsafe(24)
    name = _name(store, "code", code)
    with store.database.write() as connection:
        sign_ins = select(settings).where(settings.c.name.startswith(_PREFIX))
        for old, until in connection.execute(sign_ins).all():
            if float(until) <= now:
                drop_setting(connection, old)
        set_setting(connection, name, str(now + CODE_SECONDS))
    return code


def redeem_sign_in_code(store: Store, code: str, now: float) -> Browser | None:
    """Sign a browser in with a one-time code. Returns None if the code is unknown, used or too old."""
    cookie, name = secrets.token_urlsafe(24), _name(store, "code", code)
    with store.database.read() as connection:  # a stranger's guess must not take the write lock
        if not _holds(connection, name, now):
            return None
    browser = _name(store, "browser", cookie)
    with store.database.write() as connection:
        if not _holds(connection, name, now):
            return None
        drop_setting(connection, name)
        set_setting(connection, browser, str(now + BROWSER_SECONDS))
        ledger.append(connection, now, LoginEntry(event="browser signed in"))
    return Browser(cookie, _key(store, cookie))


def knows_browser(store: Store, cookie: str, now: float) -> bool:
    name = _name(store, "browser", cookie)
    with store.database.read() as connection:
        return _holds(connection, name, now)


def admits_browser(store: Store, browser: Browser, now: float) -> bool:
    is_pair = hmac.compare_digest(browser.key.encode(), _key(store, browser.cookie).encode())
    return is_pair and knows_browser(store, browser.cookie, now)


def sign_out(store: Store, cookie: str, now: float) -> None:
    name = _name(store, "browser", cookie)
    with store.database.write() as connection:
        if _holds(connection, name, now):
            drop_setting(connection, name)
            ledger.append(connection, now, LoginEntry(event="browser signed out"))


def cookie_name(store: Store, host: str) -> str:
    """The sign-in cookie's name. It differs by store and port, so that a demo signs nobody out."""
    return f"sayso_{store.cipher.digest('cookie name', host.lower())[:10]}"


def _holds(connection: Connection, name: str, now: float) -> bool:
    return float(get_setting(connection, name) or 0) > now


def _name(store: Store, kind: str, secret: str) -> str:
    return _PREFIX + store.cipher.digest("sign-in", kind, secret, owner_token(store))


def _key(store: Store, cookie: str) -> str:
    return store.cipher.digest("browser key", cookie)


# OAuth registrations and tokens, encrypted, for each upstream.


def exist(store: Store, server: str) -> bool:
    with store.database.read() as connection:
        return connection.execute(select(logins.c.key).filter_by(server=server)).first() is not None


def get(store: Store, server: str, key: str, now: float) -> str | None:
    with store.database.read() as connection:
        return _get(store, connection, server, key, now)


def swap(
    store: Store, server: str, key: str, change: tuple[str | None, str | None], now: float, ttl: int | None
) -> bool:
    """Replace the first value of `change` by the second, if the first is what is stored."""
    expected, value = change
    with store.database.write() as connection:
        if _get(store, connection, server, key, now) != expected:
            return False
        connection.execute(logins.delete().filter_by(server=server, key=key))
        if value is not None:
            sealed, expires = store.cipher.seal(value, f"login {server} {key}"), ttl and now + ttl
            put(connection, logins, [{"server": server, "key": key, "sealed": sealed, "expires_at": expires}])
    return True


def forget_login(store: Store, server: str) -> None:
    with store.database.write() as connection:
        connection.execute(logins.delete().filter_by(server=server))


def _get(store: Store, connection: Connection, server: str, key: str, now: float) -> str | None:
    row = connection.execute(select(logins).filter_by(server=server, key=key)).first()
    if row is None or (row.expires_at is not None and row.expires_at <= now):
        return None
    return str(store.cipher.unseal(row.sealed, f"login {server} {key}"))
