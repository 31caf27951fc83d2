"""The process that a client starts for one event. Clients fail open, so every way out of it is an answer."""

import gc
import json
import os
import re
import socket
import sys
import threading
from pathlib import Path
from typing import NamedTuple, NoReturn
from urllib.parse import urlencode
from zlib import crc32

from sayso import __version__
from sayso.doors.hooks import answers
from sayso.doors.hooks.answers import Object
from sayso.errors import InputError, SaysoError

PATH = "/api/gateway/hooks"
_LOOPBACK = re.compile(r"http://((127\.0\.0\.1|localhost|\[::1\]):(\d+))/?")
# With these, the server has turned the event away unjudged.
_TURNED_AWAY = (b"400", b"401", b"403", b"404", b"405", b"409", b"413")


def setup_of(policy: Path) -> str:
    """What a hook and a server must have in common to come to the same answer."""
    store = crc32(os.fsencode(os.environ.get("SAYSO_DATABASE_URL", "")))
    return f"{__version__} {store} {policy.expanduser().resolve()}"


def answer_from_server(client: str, agent: str, config: str | None, event: bytes) -> Object | None:
    """Hand an event to a running `sayso serve`. Returns None only if it is sure not to have been judged.

    Raises:
        SaysoError: The server took the event and gave no answer.
    """
    home = _home()
    try:
        server = json.loads((home / "serve.json").read_bytes())
        key, address = server["door_key"], _LOOPBACK.fullmatch(server["url"])
        if address is None:
            return None
        if os.name == "posix":
            os.kill(server["pid"], 0)  # the port of a server that is gone may be anyone's by now
        connection = socket.create_connection((address[2].strip("[]").encode(), int(address[3])), timeout=2)  # type: ignore[arg-type]
    except (OSError, ValueError, KeyError, TypeError):
        return None
    query = urlencode({"agent": agent, "setup": setup_of(Path(config) if config else home / "policy.yaml")})
    # By hand, since importing http.client takes a fifth of a hook's time.
    head = (
        f"POST {PATH}/{client}?{query} HTTP/1.1\r\nHost: {address[1]}\r\nAuthorization: Bearer {key}\r\n"
        f"Content-Type: application/json\r\nContent-Length: {len(event)}\r\nConnection: close\r\n\r\n"
    )
    with connection, connection.makefile("rb") as reply:
        connection.settimeout(None)
        try:
            connection.sendall(head.encode() + event)
        except OSError:
            return None  # it does not have the whole event
        try:
            status = reply.readline()[9:12]
            if status in _TURNED_AWAY:
                return None
            answer = json.loads(reply.read().partition(b"\r\n\r\n")[2]) if status == b"200" else None
        except (OSError, ValueError):
            answer = None
    if not isinstance(answer, dict):
        raise SaysoError("`sayso serve` took the event and gave no answer.")
    return answer


def _home() -> Path:
    if named := os.environ.get("SAYSO_HOME"):
        return Path(named).expanduser()
    from platformdirs import user_data_path

    return user_data_path("sayso", appauthor=False)


MAX_BYTES = 32_000_000
SECONDS = 25
SECONDS_BEFORE_A_CALL = 80
"""Leaves time to wait for the owner. Both limits are below the one that `sayso adopt` gives the client."""
_OPTIONS = {"--config": "config", "-c": "config", "--agent": "agent", "--home": "home"}
_BLOCKS = 2
_MAY_HAVE_TOKEN = re.compile(r"<vg:|\{\{")


class Options(NamedTuple):
    """The command line of `sayso hook`."""

    client: str
    config: str | None = None
    agent: str | None = None
    home: str | None = None


def options_in(words: list[str]) -> Options | None:
    """Parse the words after `sayso`, if they are a plain hook command. The usual parser is slow to load."""
    if len(words) < 2 or len(words) % 2 or words[0] != "hook" or words[1] not in answers.CLIENTS:
        return None
    if not all(word in _OPTIONS for word in words[2::2]):
        return None
    pairs = zip(words[2::2], words[3::2], strict=True)
    return Options(words[1], **{_OPTIONS[flag]: value for flag, value in pairs})


def run(options: Options) -> NoReturn:
    """Read one event from stdin, print its answer, and end the process."""
    event: Object = {}
    done: list[Object] = []
    has_event = threading.Event()

    def work() -> None:
        try:
            body = sys.stdin.buffer.read(MAX_BYTES + 1)
            event.update(_parsed(body))
            has_event.set()
            done.append(_answer(options, body, event))
        except BaseException as error:  # fail closed
            # Any other exception's text may quote the data.
            cause = str(error) if isinstance(error, SaysoError) else f"It met a {type(error).__name__}."
            done.append(deny(cause))
            has_event.set()

    def deny(cause: str) -> Object:
        reason = f"Sayso: FAIL_CLOSED: this is held back. {cause} Tell the owner, who can run `sayso doctor`."
        if event.get("hook_event_name") != answers.DISPLAY:
            print(reason, file=sys.stderr, flush=True)
        return answers.denial(options.client, event, reason)

    worker = threading.Thread(target=work, daemon=True)
    worker.start()
    if has_event.wait(SECONDS):
        worker.join(SECONDS_BEFORE_A_CALL if event.get("hook_event_name") in answers.BEFORE else SECONDS)
    print(json.dumps(done[0] if done else deny("It took too long.")), flush=True)
    # Without the event's name, only the exit code is sure to be understood. A thread may still be stuck.
    os._exit(0 if event.get("hook_event_name") else _BLOCKS)


def _parsed(body: bytes) -> Object:
    if len(body) > MAX_BYTES:
        raise InputError(f"The event is over {MAX_BYTES // 1_000_000} MB.")
    try:
        event = json.loads(body)
    except (ValueError, RecursionError):
        event = None
    if not isinstance(event, dict):
        raise InputError("The event is not a JSON object.")
    return event


def _answer(options: Options, body: bytes, event: Object) -> Object:
    if event.get("hook_event_name") == answers.DISPLAY and not _MAY_HAVE_TOKEN.search(
        str(event.get("delta"))
    ):
        return {}  # most lines have none, and the screen waits
    if options.home:
        os.environ["SAYSO_HOME"] = options.home
    served = answer_from_server(options.client, options.agent or options.client, options.config, body)
    if served is not None:
        return served
    gc.disable()  # imports make many objects and next to no garbage
    from sayso.doors.hooks.door import answer_locally

    gc.freeze()
    gc.enable()
    return answer_locally(options.client, options.agent, options.config, event)
