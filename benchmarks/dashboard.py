"""How quickly the dashboard answers: `python -m benchmarks.dashboard [--entries N]`. Needs Chromium.

It times each page of a real `sayso serve` on a long ledger, then how long a call to a separate `sayso run`
takes to become a card in the browser. It exits 1 if a page or a card is slower than its limit.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import httpx

from benchmarks.ledger import entries_of_a_call, grow
from sayso.adapters.policy_file import PolicySource
from sayso.app import assemble
from sayso.home import Home
from sayso.records import entry_from_json
from sayso.store import ledger
from sayso.store.credentials import Credentials
from sayso.store.keys import master_key
from sayso.store.store import Store
from sayso.web import autostart
from sayso.web.dashboard.rendering import PAGES
from tests.processes import SAYSO, Owner
from tests.web.dashboard.browser import Tab, chromium

PAGE_MS, CARD_MS = 300, 500
ROUNDS, ADDRESSEES = 20, 1000
_MORE = (
    "/ledger?verdict=blocked",
    "/ledger?agent=agent1&recipient=shop7&type=contact.phone",
    "/dashboard/entries/50",
    "/dashboard/requests",
)
_WATCH = """new MutationObserver(() => {
    if (document.querySelector(".card")) window.shownAt ??= Date.now();
}).observe(document.getElementById("requests"), { childList: true })"""


def fill(store: Store, length: int) -> None:
    """Besides the 50 servers, each of many addressees gets a row in the footprint."""
    pattern = entries_of_a_call(store)
    call = next(entry for entry in pattern if entry["kind"] == "call")
    people = (
        {"id": store.fingerprint(str(n)), "kind": "addressee", "tier": "partner"} for n in range(ADDRESSEES)
    )
    with store.database.write() as connection:
        ledger.append(
            connection, time.time(), *(entry_from_json(call | {"parties": [party]}) for party in people)
        )
    grow(store, pattern, length)


def time_pages(client: httpx.Client) -> bool:
    def once(path: str) -> float:
        started = time.perf_counter()
        client.get(path).raise_for_status()
        return (time.perf_counter() - started) * 1000

    client.get("/api/health")
    started, first = time.perf_counter(), {path: once(path) for path in (*PAGES, *_MORE)}
    while "Adding up" in client.get("/footprint").text:
        time.sleep(0.5)
    print(f"The index was built in {time.perf_counter() - started:.0f} s.")
    print(f"{'ms':58}first  median  slowest")
    slowest = max(first.values())
    for path, cold in first.items():
        times = [once(path) for _ in range(ROUNDS)]
        slowest = max(slowest, *times)
        print(f"{path:58}{cold:5.0f}{statistics.median(times):8.0f}{max(times):9.0f}")
    return slowest < PAGE_MS


def time_cards(owner: Owner, url: str, link: str) -> bool:
    agent, times = owner.connect("--agent", "timed"), []
    agent.tools()
    with chromium() as browser:
        tab = Tab(browser.new_context(), url).open(link)
        tab.page.evaluate(_WATCH)
        for n in range(ROUNDS):
            tab.page.evaluate("window.shownAt = null")
            sent = time.time() * 1000
            call = agent.held("mailer_send_email", to=f"to{n}@example.com", body="Hello")
            tab.answer("Allow once")
            times.append(tab.page.evaluate("window.shownAt") - sent)
            assert not agent.reply(call)["result"].get("isError")
    print(f"{'From a call to its card':58}{times[0]:5.0f}{statistics.median(times):8.0f}{max(times):9.0f}")
    return max(times) < CARD_MS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entries", type=int, default=100_000)
    length = parser.parse_args().entries
    for name in [name for name in os.environ if name.startswith("SAYSO_")]:
        del os.environ[name]
    with tempfile.TemporaryDirectory() as folder, Owner(Path(folder)) as owner:
        os.environ.update({"SAYSO_HOME": str(owner.home), master_key.VARIABLE: master_key.generate()})
        store = owner.enter_context(closing(Store(Home(owner.home))))
        fill(store, length)
        owner.policy(owner.mailer())
        url = owner.start(*SAYSO, "serve", "--port", 0, "--no-browser")
        headers = {"authorization": f"Bearer {Credentials(store).token()}"}
        client = owner.enter_context(httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=60))
        held = [
            time_pages(client),
            time_cards(
                owner, url, autostart.new_link(assemble(store, PolicySource(store.home.policy)).owner, url)
            ),
        ]
    sys.exit(0 if all(held) else 1)


if __name__ == "__main__":
    main()
