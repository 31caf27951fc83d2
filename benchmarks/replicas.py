"""Calls per second through one and two `sayso serve` replicas on PostgreSQL, and the ceiling of one chain.

    python -m benchmarks.replicas

It starts a cluster of its own on loopback, with fsync on. Each call brings back a new private value.
"""

import argparse
import http.client
import json
import os
import statistics
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import count, cycle, islice
from pathlib import Path
from urllib.parse import urlsplit

from sayso.owner.reports.exports import verify
from sayso.store.credentials import Credentials
from tests.bench import Bench
from tests.faults import evidence
from tests.postgres import Cluster
from tests.processes import SAYSO, TOKEN, Owner

NUMBERS = count()


def rate(addresses: list[str], key: str, callers: int, seconds: float) -> float:
    headers = {"authorization": f"Bearer {key}", "content-type": "application/json"}

    def caller(address: str) -> int:
        done = 0
        with closing(http.client.HTTPConnection(address)) as connection:
            while time.perf_counter() < start + seconds:
                body = json.dumps({"tool": "crm.look_up", "args": {"text": str(next(NUMBERS))}})
                connection.request("POST", "/api/gateway/call", body, headers)
                reply = connection.getresponse().read().decode()
                assert TOKEN.search(reply), reply
                done += 1
        return done

    start = time.perf_counter()
    with ThreadPoolExecutor(callers) as threads:
        return sum(threads.map(caller, islice(cycle(addresses), callers))) / (time.perf_counter() - start)


def lock_seconds(bench: Bench, calls: int = 300) -> float:
    """How long one call holds the write lock, in all its transactions, with nothing else running."""
    database, write, held, per_call = bench.store.database, bench.store.database.write, [], []

    @contextmanager
    def timed() -> Iterator[object]:
        with write() as connection:
            start = time.perf_counter()
            yield connection
        held.append(time.perf_counter() - start)

    database.write = timed
    for number in islice(NUMBERS, calls):
        call = bench.prepare("crm.look_up", {"text": str(number)})
        bench.run(call)  # it pins the tool
        held.clear()
        assert bench.run(call, evidence.address(number)).tokens
        per_call.append(sum(held))
    database.write = write
    return statistics.median(per_call)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--callers", type=int, default=16)
    parser.add_argument("--seconds", type=float, default=4)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    with Cluster(durable=True) as cluster, tempfile.TemporaryDirectory() as temporary:
        folder, url = Path(temporary), cluster.empty_database()
        with Bench(folder, url) as bench, Owner(folder / "a") as a, Owner(folder / "b") as b:
            key, upstream = (
                Credentials(bench.store).add_agent_key("bot"),
                evidence.customers(folder),
            )
            shared, both = {"SAYSO_DATABASE_URL": url, "SAYSO_MASTER_KEY": bench.store.key.text}, []
            for replica in (a, b):
                replica.folder.mkdir()
                replica.policy(upstream)
                served = replica.start(*SAYSO, "serve", "--port", 0, SAYSO_HOME=str(replica.home), **shared)
                both.append(urlsplit(served).netloc)
            rate(both, key, options.callers, 1)
            rounds = [
                [rate(both[:replicas], key, options.callers, options.seconds) for replicas in (1, 2)]
                for _ in range(options.rounds)
            ]
            evidence.assert_each_call_received_has_one_entry(bench, upstream)
            entries, held = verify(bench.home)["checked"], lock_seconds(bench)
    print(f"{os.cpu_count()} cores, {options.callers} callers, {entries} entries, all verified")
    for name, rates in zip(("One replica", "Two replicas"), zip(*rounds, strict=True), strict=True):
        print(f"{name}: {statistics.median(rates):.0f} calls/s ({min(rates):.0f} to {max(rates):.0f})")
    print(f"Two against one: {statistics.median(two / one for one, two in rounds):.2f}x")
    print(f"A call holds the lock for {held * 1000:.1f} ms: at most {1 / held:.0f} calls/s on one chain")


if __name__ == "__main__":
    main()
