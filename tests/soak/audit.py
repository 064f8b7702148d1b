"""The calm after a round: recalld has to heal unasked, and then everything is checked."""

import json
import time
from contextlib import suppress

import psycopg

from tests.soak import traces
from tests.soak.oracle import Item, Violation, is_green, marks_in
from tests.soak.subject import RefusedError

HEALING_SECONDS = 180
_SEARCHES = 20


def audit(subject, oracle, person, random, patience=HEALING_SECONDS):
    found = list(_healing(subject, oracle, patience))
    try:
        if found:  # To tell what is late from what is lost.
            subject.run("sync")
        person.resolve_doubts()
        found += _answers(subject, oracle, random)
        found += _traces(subject, oracle)
    except (RefusedError, psycopg.OperationalError) as error:
        found.append(Violation("stuck", f"with no fault in force, {error}"))
    return found


def _healing(subject, oracle, patience):
    """`health` only looks, so this waits for the tailer and the scheduled reconciler."""
    deadline, moment, state = time.monotonic() + patience, oracle.now(), "there is no database"
    while time.monotonic() < deadline:
        with suppress(psycopg.OperationalError):
            absent = oracle.owed(moment) - marks_in(traces.items(subject.database_url))
            try:
                health = subject.ask("/v1/health")
            except RefusedError as error:
                state = error
            else:
                items = traces.items(subject.database_url)
                if lies := oracle.judge_health(health, items, moment):
                    yield from lies
                    return
                if is_green(health):
                    return
                state = f"{len(absent)} marks are absent, and health has {health['problems']}"
                state += f"; waiting for locks: {traces.waits(subject.database_url)}"
        time.sleep(1)
    yield Violation("stuck", f"after {patience} seconds of calm, {state}")


def _answers(subject, oracle, random):
    moment = oracle.now()
    lines = map(json.loads, subject.run("export").split("\n")[:-1])
    items = [
        Item(line["session_id"] if line["type"] == "message" else None, line["text"])
        for line in lines
        if line["type"] in ("message", "note")
    ]
    yield from oracle.judge(items, moment, settled=True)
    yield from oracle.judge_letters(subject.ask("/v1/dead", limit=1000)["dead"])
    for marks, wanted in ((oracle.owed(moment), 1), (oracle.gone(moment), 0)):
        for mark in random.sample(sorted(marks), min(len(marks), _SEARCHES)):
            results = subject.ask("/v1/search", q=f'"{mark}"')["results"]
            hits = sum(mark in result["text"] for result in results)
            if hits != wanted:
                kind = "resurrected" if not wanted else "doubled" if hits else "lost"
                yield Violation(kind, f"a search for {mark} has {hits} hits")


def _traces(subject, oracle):
    """Backups and the servers' free space may hold what was erased, but never a secret."""
    moment = oracle.now()
    yield from oracle.judge_traces(traces.tables(subject.database_url), moment)
    for path, text in traces.files(subject.volume):
        journal = path.startswith(str(subject.folder / "journal"))
        yield from oracle.judge_traces({path: text}, moment if journal else 0)
