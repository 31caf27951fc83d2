"""Measures verify, export and the footprint on a long ledger, each as the owner's command.

    python benchmarks/ledger.py [--entries 1000000]

The entries are those of real calls, repeated with other ids. A ledger of a tenth of the length shows whether
memory grows. Exits 1 if a figure misses its target. It needs POSIX, for a child's peak memory.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import anyio

from sayso.adapters.policy_file import PolicySource
from sayso.firewall import Call, Firewall
from sayso.home import Home
from sayso.owner import vault
from sayso.owner.reports import receipts
from sayso.owner.reports.footprint import footprint
from sayso.store import ledger
from sayso.store.keys import master_key
from sayso.store.store import Store
from sayso.terms import JsonObject, SavedItem
from sayso.web.compat import shapes

LEAST_RATE, MOST_GROWTH, MOST_SECONDS = 20_000, 1.25, 1
SERVERS, AGENTS, CALLS_A_CONVERSATION, BATCH = 50, 5, 100, 5000
ITEMS = [
    SavedItem("phone", "contact.phone", "+1 415 555 0142"),
    SavedItem("born", "identity.dob", "1991-04-17"),
    SavedItem("id", "identity.gov_id", "536-90-4399"),
]
# A child inherits its parent's peak memory, so a small process stands between the two.
MEASURING = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10), usage.ru_utime + usage.ru_stime)
"""


def entries_of_a_call(store: Store) -> list[JsonObject]:
    """One value shared, one minimized, one withheld, and one masked in the result."""
    policy = {
        "upstreams": [{"id": "shop", "command": "shop"}],
        "rules": [{"data": "contact.phone", "to": "shop", "effect": "allow"}],
        "approvals": {"notify": False},
    }
    store.home.policy.write_text(json.dumps(policy), encoding="utf-8")
    firewall = Firewall(store, PolicySource(store.home.policy))
    for item in ITEMS:
        vault.OwnerVault(firewall).save(item)

    async def send(_: JsonObject) -> JsonObject:
        return {"content": [{"type": "text", "text": "Ask ann@example.org"}]}

    tool = {"name": "get_quote", "inputSchema": {"type": "object", "properties": {i.key: {} for i in ITEMS}}}
    arguments = {item.key: f"{{{{vault:{item.key}}}}}" for item in ITEMS}
    anyio.run(firewall.call, Call("agent", "shop", tool, arguments), send)
    with store.database.read() as connection:
        return [entry | {"hash": None} for entry in ledger.entries(connection) if "call" in entry]


def grow(store: Store, pattern: list[JsonObject], length: int) -> None:
    """Half of the calls have no conversation, so that there are long sessions and many short ones."""

    def entry(seq: int) -> JsonObject:
        call, step = divmod(seq, len(pattern))
        server, talk = f"shop{call % SERVERS}", call // CALLS_A_CONVERSATION
        session = {"agent": f"agent{talk % AGENTS}", "conversation": f"talk{talk}" if talk % 2 else None}
        return (
            pattern[step] | session | {"call": f"c_{call:010x}", "recipient": server, "tool": f"{server}.get"}
        )

    with store.database.read() as connection:
        start = ledger.last_seq(connection)
    for first in range(start, length, BATCH):
        with store.database.write() as connection:
            ledger.append(connection, time.time(), *map(entry, range(first, min(first + BATCH, length))))
    store.signer.sign()


def run(length: int, *words: str) -> tuple[float, float]:
    """A command's seconds and peak megabytes."""
    began = time.perf_counter()
    said = subprocess.check_output([sys.executable, "-c", MEASURING, sys.executable, "-m", "sayso", *words])
    seconds, (peak, cpu) = time.perf_counter() - began, map(float, said.split())
    name = " ".join(word for word in words if os.sep not in word)
    print(
        f"  {name:<22} {seconds:6.2f} s ({cpu:6.2f} s CPU) {length / seconds:9,.0f} a second {peak:4.0f} MB"
    )
    return seconds, peak


def measure(folder: Path, length: int) -> bool:
    home, export = Home(folder / "home"), str(folder / "ledger.jsonl")
    os.environ |= {"SAYSO_HOME": str(home.path), master_key.VARIABLE: master_key.generate()}
    commands = [
        ("audit", "verify"),
        ("audit", "export", "--output", export),
        ("audit", "verify", "--file", export),
    ]
    with closing(Store(home)) as store:
        pattern, figures = entries_of_a_call(store), []
        for size in (length // 10, length):
            grow(store, pattern, size)
            print(f"{size:,} entries")
            figures.append([run(size, *words) for words in commands])
        print("The footprint: first built, then read")
        run(length, "footprint")
        run(length, "footprint")
        took = []
        for name, read in (
            ("as a function", footprint),
            (
                "in the API's shape",
                lambda store: shapes.footprint(footprint(store), receipts.sessions(store)),
            ),
            ("the latest receipts", receipts.latest),
        ):
            began = time.perf_counter()
            read(store)
            took.append(time.perf_counter() - began)
            print(f"  {name}: {took[-1]:.3f} s")
    short, long = figures
    growth = max(after[1] / before[1] for before, after in zip(short, long, strict=True))
    print(f"Ten times the entries take {growth:.2f} times the memory")
    return (
        length / max(long[0][0], long[2][0]) >= LEAST_RATE
        and growth <= MOST_GROWTH
        and max(took) < MOST_SECONDS
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--entries", type=int, default=1_000_000)
    length = parser.parse_args().entries
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(0 if measure(Path(folder), length) else 1)


if __name__ == "__main__":
    main()
