"""The measures. To add one, write a function and list it in `ROWS`."""

import shutil
import time
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial

from benchmarks import meters
from benchmarks.bench import Bench, Corpus
from benchmarks.capture import capture, real_capture
from benchmarks.contender import Contender
from benchmarks.history import planted_word
from benchmarks.hooks import backfill, hook
from benchmarks.hub import hub
from benchmarks.meters import BenchmarkError, p95, timed, wait_until
from benchmarks.report import SUBJECT, Figure, breakdown, number
from benchmarks.start_up import start
from benchmarks.subject import Recalld
from benchmarks.text import Writer
from benchmarks.transcript import Transcript

APPENDS = 20
EMBEDDED_MESSAGES = 3000
IDLE_TRANSCRIPTS = 10_000
IDLE_MEMORY_SECONDS = 30
IDLE_CPU_SECONDS = 600  # The longest pause between two reconciles.


def freshness(bench: Bench) -> list[Figure]:
    """A live session gains a line 0.5 to 3 s after its last one was found."""
    corpus = bench.coding()
    figure = Figure("From an appended line to a search hit, p95", "ms", 0.2)
    for kind in bench.contenders:
        with bench.serving(kind, corpus, embeddings=False) as contender:
            delays = _append_delays(contender, APPENDS * bench.runs)
        spread = f"{number(min(delays))} to {number(max(delays), 'ms')}"
        figure.add(kind.name, p95(delays), f"{len(delays)} lines, {spread}")
    return [figure]


def _append_delays(contender: Contender, count: int) -> list[float]:
    writer = Writer(seed=0)
    live = Transcript(writer, "/home/dev/src/live", datetime.now(UTC))
    folder = live.save(contender.home).parent
    delays = []
    try:
        for turn in range(count + 1):
            word = planted_word(writer)
            (live.reply if turn % 2 else live.prompt)(f"Look at {word} next. {writer.prose(100)}")
            time.sleep(writer.chance.uniform(0.5, 3))
            live.save(contender.home)
            found = partial(contender.finds, word)
            delays.append(1000 * timed(partial(wait_until, found, f"{contender.name} to find it")))
    finally:
        shutil.rmtree(folder)
    return delays[1:]  # The first line came with a new file.


def search(bench: Bench) -> list[Figure]:
    """Rare words, common words and whole prompts in equal parts, one at a time."""
    corpus = bench.prose(bench.passages)
    figure = Figure(f"Search over HTTP at {bench.passages:,} passages, p95", "ms", 0.5)
    for kind in bench.contenders:
        with bench.serving(kind, corpus, kept=True) as contender:
            for _ in range(bench.runs):
                times = {
                    sort: [1000 * timed(partial(_answer, contender, query)) for query in queries]
                    for sort, queries in corpus.history.queries.items()
                }
                overall = p95(value for values in times.values() for value in values)
                by_sort = {sort: p95(values) for sort, values in times.items()}
                figure.add(kind.name, overall, breakdown(by_sort, "ms"))
    return [figure]


def _answer(contender: Contender, query: str) -> None:
    if not contender.search(query):
        raise BenchmarkError(f"{contender.name} found nothing for {query!r}")


def embedding(bench: Bench) -> list[Figure]:
    """The CPU of every process from its start, and of the waiting command, after a capture."""
    if not bench.embeddings:
        return []
    corpus = bench.prose(EMBEDDED_MESSAGES)
    figure = Figure("Embedding, for each CPU second", "passages", 80, absolute=True, least=True)
    with bench.cold(Recalld, corpus) as captured:
        captured.capture()
    with bench.running(Recalld, corpus, captured.state, embeddings=True) as recalld:
        assert isinstance(recalld, Recalld)
        recalld.leave_undistilled()
        before = meters.ended_children_cpu_seconds()
        recalld.embed()
        cpu = {"sync command": meters.ended_children_cpu_seconds() - before}
        cpu |= {role: meters.cpu_seconds(ps) for role, ps in recalld.processes().items()}
        made = recalld.execute("SELECT FROM vectors UNION ALL SELECT FROM episode_vectors")
    figure.add(SUBJECT, made / sum(cpu.values()), f"{made:,} vectors; {breakdown(cpu, 's')}")
    return [figure]


def memory(bench: Bench) -> list[Figure]:
    """Every process, half a minute after a capture, the work that follows it, and searches."""
    corpus = bench.coding()
    figure = Figure(f"Idle memory (PSS) with {bench.megabytes} MB captured", "MB", 1.6)
    for kind in bench.contenders:
        with bench.serving(kind, corpus) as contender:
            contender.finish_upkeep()
            for queries in corpus.history.queries.values():
                for query in queries[:5]:
                    _answer(contender, query)
            time.sleep(IDLE_MEMORY_SECONDS)
            sizes = {role: meters.megabytes(ps) for role, ps in contender.processes().items()}
        figure.add(kind.name, sum(sizes.values()), breakdown(sizes, "MB"))
    return [figure]


def idle(bench: Bench) -> list[Figure]:
    """Every process, while no file changes and no work is left over from the capture."""
    corpus = bench.prose(2 * IDLE_TRANSCRIPTS, per_file=2)
    title = f"Idle CPU with {IDLE_TRANSCRIPTS:,} transcripts"
    figure = Figure(title, "% of a core", 0.3, absolute=True)
    for kind in bench.contenders:
        with bench.serving(kind, corpus, kept=True) as contender:
            contender.finish_upkeep()
            figure.add(kind.name, 100 * contender.cores_used(IDLE_CPU_SECONDS))
    return [figure]


def size(bench: Bench) -> list[Figure]:
    """Straight after a capture, with no compaction."""
    corpus = bench.coding()
    figure = Figure(f"Database for {bench.megabytes} MB, without vectors and WAL", "MB", 1.5)
    for kind in bench.contenders:
        with bench.cold(kind, corpus) as contender:
            contender.capture()
            figure.add(kind.name, contender.stored_bytes() / 1e6)
    return [figure]


def growth(bench: Bench) -> list[Figure]:
    """Each program against itself. Peak memory leaves out the database and queue servers."""
    corpora = bench.coding(), bench.coding(times=10)
    slower = Figure("Ten times the history: time", "times", 11, absolute=True)
    larger = Figure("Ten times the history: peak memory", "times", 1.5, absolute=True)
    for kind in bench.contenders:
        small, large = (_time_and_peak(bench, kind, corpus) for corpus in corpora)
        for figure, unit, one, ten in zip((slower, larger), ("s", "MB"), small, large, strict=True):
            figure.add(kind.name, ten / one, f"{number(one, unit)}, then {number(ten, unit)}")
    return [slower, larger]


def _time_and_peak(bench: Bench, kind: type[Contender], corpus: Corpus) -> tuple[float, float]:
    with bench.cold(kind, corpus) as contender:
        with meters.sampling(lambda: meters.megabytes(contender.own_processes())) as sizes:
            seconds = timed(contender.capture_watched)
        if not any(sizes):
            raise BenchmarkError(f"{kind.name} ended before its memory was read; raise --megabytes")
        contender.serve()
        corpus.check_whole(contender)
    return seconds, max(sizes)


ROWS: dict[str, Callable[[Bench], list[Figure]]] = {
    row.__name__: row
    for row in (
        capture,
        real_capture,
        freshness,
        search,
        hook,
        start,
        backfill,
        embedding,
        memory,
        idle,
        size,
        growth,
        hub,
    )
}
BY_NAME_ONLY = ("hub",)
