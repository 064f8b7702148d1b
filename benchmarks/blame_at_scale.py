"""`blame` when the sessions of KEPT are copied until the project has 300,000 prompts and replies.

The copies are made in a transaction that is rolled back. Every copy writes the same lines, and one
in ten writes them to the same files. It prints the plan of the main query, and the times.
"""

import argparse
import os
import random
import statistics
import time
from contextlib import ExitStack, nullcontext
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import psutil
import psycopg

from benchmarks.blame import Blamer
from benchmarks.replay import Instance
from benchmarks.subject import PROGRAM
from recalld.auth.access import Access
from recalld.core import instance as core
from recalld.episodes import authorship, lines, stored
from recalld.service.blame import blame
from recalld.service.context import Caller, Context, Services

PASSAGES, APART = 300_000, 10**9
NEW_ID = "md5({} || ':' || copy)::uuid"
EARLIER = "{} - copy * interval '30 days'"
ELSEWHERE = "CASE WHEN copy % 10 = 0 THEN {} ELSE {} END"
CHANGES = {
    "sessions": {"number": f"number + copy * {APART}::bigint", "session_id": "session_id || copy"},
    "messages": {
        "id": NEW_ID.format("id"),
        "number": f"number + copy * {APART}::bigint",
        "text": "left(text, 300)",
    },
    "episodes": {
        "id": NEW_ID.format("id"),
        "number": f"number + copy * {APART}::bigint",
        "keys": ELSEWHERE.format("keys", "ARRAY(SELECT key # copy FROM unnest(keys) key)"),
    },
    "episode_edits": {
        "episode": NEW_ID.format("episode"),
        "message": NEW_ID.format("message"),
        "path": ELSEWHERE.format("path", "copy || '/' || path"),
    },
}
SHARED = {name: EARLIER.format(name) for name in ("at", "started_at", "ended_at")}
SHARED["session"] = f"session + copy * {APART}::bigint"
PROSE = "kind IN ('prompt', 'reply')"


def multiply(connection: psycopg.Connection[Any]) -> None:
    [(prose,)] = connection.execute(f"SELECT count(*) FROM messages WHERE {PROSE}")
    for table, changes in CHANGES.items():
        columns = [c.name for c in connection.execute(f"TABLE {table} LIMIT 0").description or ()]
        values = ", ".join((SHARED | changes).get(name, f'"{name}"') for name in columns)
        needed = f"{PROSE} OR id IN (SELECT message FROM episode_edits)"
        connection.execute(
            f"INSERT INTO {table} OVERRIDING SYSTEM VALUE SELECT {values}"
            f" FROM {table}, generate_series(1, {PASSAGES // prose}) copy"
            f" WHERE {needed if table == 'messages' else 'true'}; ANALYZE {table}".encode()
        )
        [(count,)] = connection.execute(f"SELECT count(*) FROM {table}".encode())
        print(f"{count:,} {table}", flush=True)


def explain(connection: psycopg.Connection[Any], checkout: Path) -> None:
    busiest = "SELECT path FROM episode_edits GROUP BY path ORDER BY count(*) DESC"
    path = next(p for (p,) in connection.execute(busiest) if (checkout / p).exists())
    [(project,)] = connection.execute("SELECT mode() WITHIN GROUP (ORDER BY project) FROM sessions")
    marks = [m for m in lines.marks((checkout / path).read_bytes()) if lines.length(m) > 40][:13]
    asked = {"keys": [stored.key("file", path)], "paths": [path], "marks": marks, "until": None}
    asked |= {"project": project, "limit": authorship.MOST_EDITS}
    query = b"EXPLAIN (ANALYZE, COSTS OFF, TIMING OFF, BUFFERS OFF)\n" + authorship.SQL["edits"]
    print(*(row[:150] for (row,) in connection.execute(query, asked)), sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.blame_at_scale", description=__doc__)
    parser.add_argument("kept", type=Path, metavar="KEPT")
    instance = Instance(PROGRAM, parser.parse_args().kept.absolute() / "recalld-bench")
    with ExitStack() as stack:
        stack.callback(instance.stop)
        instance.ask("sync")
        connection = psycopg.connect(instance.ask("status")["database_url"], prepare_threshold=None)
        stack.callback(connection.close)
        edited = "SELECT path FROM episode_edits ORDER BY message"
        paths = [p for (p,) in connection.execute(edited) if (instance.checkout / p).exists()]
        multiply(connection)
        explain(connection, instance.checkout)
        chance = random.Random(0)
        files = chance.sample(paths, 20)
        sizes = [(instance.checkout / path).read_bytes().count(b"\n") for path in files]
        commits = Blamer(instance).git("log", "--format=%h", "--no-merges", "--", *files).split()
        pool: Any = SimpleNamespace(connection=lambda: nullcontext(connection))
        services = Services(core.Instance(instance.environment), pool, pool)
        context = Context(services, Access(), Caller(folder=instance.checkout))
        for kind, targets in {
            "line": [f"{p}:{chance.randint(1, n)}" for p, n in zip(files, sizes, strict=True)],
            "commit": chance.sample(commits, 20),
            "file": files[:10],
        }.items():
            times = [timed(context, target) for target in targets]
            for name, column in zip(("seconds", "CPU"), zip(*times, strict=True), strict=True):
                print(f"{kind}: {name} {statistics.median(column):.2f}, most {max(column):.2f}")


def timed(context: Context, target: str) -> tuple[float, float]:
    """On the clock, and the CPU time of this process, git and Postgres."""
    with context.connection() as connection:
        server = psutil.Process(connection.info.backend_pid)

    def used() -> float:
        return sum(os.times()[:4]) + sum(server.cpu_times()[:2])

    began, before = time.perf_counter(), used()
    blame(context, target)
    return time.perf_counter() - began, used() - before


if __name__ == "__main__":
    main()
