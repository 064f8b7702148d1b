"""Search and the hook on a team's hub, against the same at a tenth of its size."""

import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from benchmarks import copies
from benchmarks.bench import Bench, Corpus
from benchmarks.contender import run
from benchmarks.hooks import Hook
from benchmarks.meters import BenchmarkError, cpu_seconds, p95, timed
from benchmarks.report import SUBJECT, Figure, number
from benchmarks.subject import Recalld
from benchmarks.text import TRADE_WORDS, Writer, vocabulary

TIMES = 10
OF_A_KIND = 40
FIRST_RECONCILE_SECONDS = 30  # By then it has begun, and it would count as the searches' work.


def hub(bench: Bench) -> list[Figure]:
    """No query is asked twice. With `--keep`, both histories are built only once."""
    corpus = bench.prose(bench.passages)
    small, large = (bench.folder / f"hub-{bench.passages * n}" for n in (1, TIMES))
    built = large.with_suffix(".built")
    if not built.exists():
        with _serving(bench, corpus, small.name) as recalld:
            recalld.capture()
            # Or newer rules would make all episodes of a kept history again, for an hour.
            recalld.execute("UPDATE episodes SET version = 1000000")
        shutil.rmtree(large, ignore_errors=True)
        run(["cp", "-a", small, large], {"HOME": str(corpus.home)})  # With Postgres's owner.
        with _serving(bench, corpus, large.name) as recalld:
            copies.multiply(recalld.database_url, TIMES)
        built.touch()
    readings = []
    for state in (small, large):
        with _serving(bench, corpus, state.name) as recalld:
            readings.append({})
            for name, (slow, cpu) in _measure(recalld):
                print(f"    {name}: p95 {slow:.0f} ms, mean CPU {cpu:.0f} ms", file=sys.stderr)
                readings[-1][name] = slow, cpu
    figures = []
    for name in readings[0]:
        title = f"{name} at {TIMES * bench.passages:,} passages, p95 against {bench.passages:,}"
        (one, one_cpu), (ten, ten_cpu) = (reading[name] for reading in readings)
        figures.append(Figure(title, "times", 3, absolute=True))
        note = f"{number(one)}, then {number(ten, 'ms')}"
        cpu = f"mean CPU {number(one_cpu)}, then {number(ten_cpu, 'ms')}"
        figures[-1].add(SUBJECT, ten / one, f"{note}; {cpu}")
    return figures


@contextmanager
def _serving(bench: Bench, corpus: Corpus, name: str) -> Iterator[Recalld]:
    with bench.running(Recalld, corpus, bench.folder / name, bench.embeddings) as recalld:
        assert isinstance(recalld, Recalld)
        recalld.leave_undistilled()
        recalld.start()
        recalld.serve()
        yield recalld


def _measure(recalld: Recalld) -> Iterator[tuple[str, tuple[float, float]]]:
    """The p95 and the mean CPU time of each measure, in milliseconds."""
    agent, writer = Hook(recalld), Writer(seed=3)
    project = max(agent.ask("projects")["projects"], key=lambda found: found["sessions"])

    def search(query: str, **scope: str) -> float:
        return 1000 * timed(partial(recalld.search, query, **scope))

    def hook(prompt: str) -> float:
        return agent.milliseconds(project["folder"], prompt)

    def cpu() -> float:
        return sum(map(cpu_seconds, recalld.processes().values()))

    def spread(ask: Callable[[str], float], texts: list[str]) -> tuple[float, float]:
        before = cpu()
        slow = p95(map(ask, texts))
        return slow, 1000 * (cpu() - before) / len(texts)

    # This reads the project's episodes, which the start of a session would do.
    asked = {"q": "test", "project": project["name"], "episodes": True}
    recalld.http.get("/v1/search", params=asked, timeout=600).raise_for_status()
    recalld.await_age(FIRST_RECONCILE_SECONDS)
    recalld.settle()
    common = writer.chance.sample(TRADE_WORDS.split()[: 2 * OF_A_KIND], 2 * OF_A_KIND)
    scopes = {"Search of all": {}, "Search of one project": {"project": project["name"]}}
    for turn, (name, scope) in enumerate(scopes.items()):
        rare = writer.chance.sample(vocabulary()[2000:20_000], OF_A_KIND)
        queries = [*rare, *common[turn::2], *_prompts(writer, OF_A_KIND)]
        writer.chance.shuffle(queries)
        _warm(partial(search, **scope), writer)
        yield name, spread(partial(search, **scope), queries)
    prompts = _prompts(writer, 2 * OF_A_KIND)
    _warm(hook, writer)
    time.sleep(1)  # A call is counted just after its answer.
    recalld.execute("DELETE FROM hook_calls")
    yield "Prompt hook", spread(hook, prompts)
    time.sleep(1)
    outcomes = agent.ask("sql", "SELECT outcome, count FROM hook_calls")["rows"]
    if outcomes != [["answered", len(prompts)]]:
        raise BenchmarkError(f"not every hook was answered in full: {outcomes}")


def _warm(ask: Callable[[str], float], writer: Writer) -> None:
    for prompt in _prompts(writer, 3):
        ask(prompt)


def _prompts(writer: Writer, count: int) -> list[str]:
    return [writer.prose(40 + writer.size(100, 0.6)) for _ in range(count)]
