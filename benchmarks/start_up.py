"""`recalld search` and `recalld mcp`, from their start to their first answer."""

import json
import statistics
import subprocess
import time
from collections.abc import Mapping

from benchmarks.bench import Bench
from benchmarks.contender import run
from benchmarks.hooks import bare_python
from benchmarks.meters import BenchmarkError, p95
from benchmarks.report import SUBJECT, Figure, number
from benchmarks.subject import PROGRAM, Recalld


def start(bench: Bench) -> list[Figure]:
    """A new process for each query, in turn with bare starts of Python. Medians."""
    corpus, figures = bench.prose(bench.passages), []
    queries = [query for queries in corpus.history.queries.values() for query in queries[:10]]
    with bench.serving(Recalld, corpus, kept=True) as recalld:
        assert isinstance(recalld, Recalld)
        variables = recalld.environment
        for name, seconds_for in (("search", _search), ("mcp", _mcp)):
            title = f"`recalld {name}` to its first answer, against `python -I -S`"
            times, floors = [], []
            for query in queries * bench.runs:
                times.append(1000 * seconds_for(query, variables))
                floors.append(bare_python())
            taken, floor = statistics.median(times), statistics.median(floors)
            note = f"{number(taken, 'ms')} (p95 {number(p95(times))}) against {number(floor, 'ms')}"
            figures.append(Figure(title, "times", 25, absolute=True))
            figures[-1].add(SUBJECT, taken / floor, note)
    return figures


def _search(query: str, variables: Mapping[str, str]) -> float:
    began = time.perf_counter()
    printed = run([PROGRAM, "search", "--all", "--json", "--", query], variables)
    seconds = time.perf_counter() - began
    if not json.loads(printed)["results"]:
        raise BenchmarkError(f"`recalld search` found nothing for {query!r}")
    return seconds


def _mcp(query: str, variables: Mapping[str, str]) -> float:
    """As an agent does: it greets the server, lists the tools and calls one."""
    greeting = {"protocolVersion": "2025-11-25", "capabilities": {}}
    search = {"name": "memory_search", "arguments": {"query": query, "all_projects": True}}
    messages = [
        (1, "initialize", greeting | {"clientInfo": {"name": "bench", "version": "1"}}),
        (None, "notifications/initialized", {}),
        (2, "tools/list", {}),
        (3, "tools/call", search),
    ]
    began = time.perf_counter()
    pipe = subprocess.PIPE
    with subprocess.Popen([PROGRAM, "mcp"], env=variables, stdin=pipe, stdout=pipe) as server:
        assert server.stdin and server.stdout
        for id, method, params in messages:
            message = {"jsonrpc": "2.0", "method": method, "params": params}
            server.stdin.write(json.dumps(message | ({"id": id} if id else {})).encode() + b"\n")
            server.stdin.flush()
            if id:
                answer = server.stdout.readline()
        seconds = time.perf_counter() - began
    if b"session_id" not in answer:
        raise BenchmarkError(f"`recalld mcp` found nothing for {query!r}: {answer[:300]!r}")
    return seconds
