"""Fifty machines on one hub: the throughput of one consumer and of two, and the way back to 100%.

Run `python -m benchmarks.fleet`. The hub is the one in docs/scaling.md, on this computer. A machine
is the real tailer and reconciler, with its own history and NATS user; they share one process.
"""

import argparse
import asyncio
import logging
import os
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec
import structlog

from benchmarks.history import write_coding_history
from recalld.auth import members
from recalld.core.errors import RevokedError, UnavailableError
from recalld.core.instance import Endpoints, Instance
from recalld.daemon.hub import admission
from recalld.daemon.reconcile.probe import Probe
from recalld.daemon.reconcile.reconciler import reconcile, surveying
from recalld.daemon.reconcile.remote_ledger import RemoteLedger
from recalld.daemon.servers import users
from recalld.daemon.servers.postgres import Postgres
from recalld.health import fleet
from recalld.producers import service
from recalld.store.connection import Connection, connect
from tests.support.cluster import Cluster
from tests.support.isolation import scratch_environment
from tests.support.prometheus import Metrics
from tests.support.waiting import wait_for

PATIENCE_SECONDS = 900
LOSERS = 5
"""One machine in so many has its records deleted from the log, for its reconciler to find."""


class Machine(NamedTuple):
    instance: Instance
    url: str

    def probe(self) -> Probe:
        return Probe(self.url, self.instance.identity.machine, remote=True)

    def has_published(self) -> bool:
        with suppress(UnavailableError, RevokedError), self.probe() as probe:  # Asked again.
            while (answer := probe.ask().producers) and answer.busy:
                time.sleep(0.2)
            return answer is not None
        return False

    def has_reported(self, *, repair: bool) -> bool:
        with suppress(UnavailableError), self.probe() as probe, surveying(self.instance) as survey:
            reconcile(survey, RemoteLedger(probe), probe, repair=repair)
            return True
        return False


class Result(NamedTuple):
    consumers: int
    records_a_second: float
    coverage_after_loss: float
    seconds_to_mend: float
    coverage: float
    health_seconds: float
    scrape_seconds: float


def admit(hub: Instance, connection: Connection, home: Path, folder: Path, url: str) -> Machine:
    secret, _ = members.invite(connection, home.name, timedelta(hours=1))
    name, _, password = members.admit(connection, secret)
    instance = Instance(scratch_environment(folder / name) | {"HOME": str(home)})
    instance.identity_file.save(msgspec.structs.replace(hub.identity, machine=name))
    return Machine(instance, url.replace("hub:SECRET", f"{users.user_of(name)}:{password}"))


@contextmanager
def tailing(machines: list[Machine]) -> Iterator[None]:
    loop, stop = asyncio.new_event_loop(), asyncio.Event()

    async def serve() -> None:
        await asyncio.gather(
            *(service.serve(m.instance, Endpoints("", m.url, "", ""), stop) for m in machines)
        )
        for task in asyncio.all_tasks() - {asyncio.current_task()}:
            task.cancel()

    thread = threading.Thread(target=loop.run_until_complete, args=(serve(),), daemon=True)
    thread.start()
    try:
        yield
    finally:
        loop.call_soon_threadsafe(stop.set)
        thread.join()


def measure(folder: Path, homes: list[Path], consumers: int, records: int) -> Result:
    with ExitStack() as stack, ThreadPoolExecutor(8) as pool:
        postgres = Postgres(Instance(scratch_environment(folder / "postgres")))
        stack.enter_context(postgres.in_use())
        postgres.ensure()
        cluster = stack.enter_context(Cluster(folder / "nats"))
        hub = cluster.daemon(folder / "api", "api", postgres.url())
        hub("start")
        for number in range(consumers):
            cluster.daemon(folder / f"consumer-{number}", "consumers", postgres.url())("start")
        connection = stack.enter_context(connect(postgres.url()))
        machines = [admit(hub.instance, connection, home, folder, cluster.url) for home in homes]
        admission.enforce(hub.instance, connection)

        def logged() -> tuple[int, int]:
            query = "SELECT coalesce(sum(count), 0), count(*) FILTER (WHERE pending) FROM log"
            return connection.execute(query).fetchall()[0]

        def drained() -> bool:
            return not (logged()[1] or cluster.stream().state.messages or logged()[1])

        def reported(*, repair: bool) -> fleet.Fleet:
            reports = [partial(machine.has_reported, repair=repair) for machine in machines]
            list(pool.map(partial(wait_for, what="a report", timeout=PATIENCE_SECONDS), reports))
            return fleet.survey(connection, "")

        # The consumers are held until all is queued, so that the machines' work is not timed.
        with connection.transaction():
            connection.execute("LOCK log IN SHARE MODE")
            stack.enter_context(tailing(machines))
            for machine in machines:
                wait_for(machine.has_published, "a machine to publish", PATIENCE_SECONDS)
        began = time.monotonic()
        wait_for(drained, "the queue to be searchable", PATIENCE_SECONDS)
        speed = logged()[0] / (time.monotonic() - began)

        losers = [home.name for home in homes[::LOSERS]]
        connection.execute("DELETE FROM log WHERE machine = ANY (%s)", (losers,))
        after_loss = reported(repair=False).records
        began = time.monotonic()
        wait_for(lambda: reported(repair=True).ok, "full coverage", PATIENCE_SECONDS)
        mending, began = time.monotonic() - began, time.monotonic()
        whole = hub.json("health", "--all")
        health_seconds, url = time.monotonic() - began, hub.json("status")["metrics_url"]
        began = time.monotonic()
        wait_for(lambda: Metrics.at(url)("records", state="stored") == records, "the metrics")
        scrape_seconds = time.monotonic() - began
        found = len(whole["machines"]), whole["records"]["total"], logged()[0]
        if found != (len(homes), records, records):
            raise SystemExit(
                f"Of {len(homes)} machines and {records} records, the hub has {found}."
            )
        return Result(
            consumers,
            speed,
            after_loss.stored / records,
            mending,
            whole["records"]["stored"] / records,
            health_seconds,
            scrape_seconds,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--machines", type=int, default=50)
    parser.add_argument("--megabytes", type=float, default=4, help="of history on each machine")
    options = parser.parse_args()
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.ERROR))
    with tempfile.TemporaryDirectory(
        prefix="recalld-fleet-", ignore_cleanup_errors=True
    ) as scratch:
        homes = [Path(scratch, "homes", f"machine-{n:02}") for n in range(options.machines)]
        for seed, home in enumerate(homes):
            write_coding_history(home, options.megabytes, seed)
        files = Path(scratch, "homes").rglob("*.jsonl")
        records = sum(path.read_bytes().count(b"\n") for path in files)
        size = options.machines * options.megabytes
        print(f"{len(homes)} machines, {size:g} MB, {records:,} records, {os.cpu_count()} cores\n")
        print("| Consumers | Records a second | Against one | Coverage after the loss", end=" ")
        print("| Back to | In | `health --all` | A scrape |\n" + "|---" * 8 + "|")
        alone = None
        for consumers in (1, 2):
            result = measure(Path(scratch, f"with-{consumers}"), homes, consumers, records)
            alone = alone or result.records_a_second
            print(
                f"| {consumers} | {result.records_a_second:,.0f}"
                f" | {result.records_a_second / alone:.2f} | {result.coverage_after_loss:.1%}"
                f" | {result.coverage:.1%} | {result.seconds_to_mend:.1f} s"
                f" | {result.health_seconds:.1f} s | {result.scrape_seconds:.1f} s |",
                flush=True,
            )


if __name__ == "__main__":
    main()
