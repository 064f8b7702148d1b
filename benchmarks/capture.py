"""The rows for a first capture. The files are in the page cache."""

import hashlib
import shutil
from functools import partial
from pathlib import Path

import msgspec

from benchmarks import meters
from benchmarks.bench import Bench, Corpus
from benchmarks.contender import Contender
from benchmarks.history import History
from benchmarks.meters import BenchmarkError, timed
from benchmarks.report import Figure, breakdown, number


def capture(bench: Bench) -> list[Figure]:
    """From no state and no process until all is searchable."""
    corpus = bench.coding()
    figure = Figure(f"Cold capture of {bench.megabytes} MB, until searchable", "s", 1 / 1.25)
    floor = min(timed(partial(_read_hash_and_decode, corpus)) for _ in range(2))
    figure.notes.append(f"floor (reading, hashing and decoding, on one core): {number(floor, 's')}")
    for kind in bench.contenders * bench.runs:
        with bench.cold(kind, corpus) as contender:
            _time_capture(contender, figure, before={})
            contender.serve()
            corpus.check_whole(contender)
    return [figure]


def real_capture(bench: Bench) -> list[Figure]:
    """Real transcripts arrive at once, after each program has captured an empty history."""
    figure = Figure("Capture of real sessions, with the servers started", "s", 1 / 1.5)
    if bench.sessions is None:
        figure.notes.append("needs `--sessions FOLDER`")
        return [figure]
    if not (transcripts := sorted(bench.sessions.glob("*.jsonl"))):
        raise BenchmarkError(f"{bench.sessions} holds no file named *.jsonl")
    megabytes = sum(path.stat().st_size for path in transcripts) / 1e6
    figure.notes.append(f"{len(transcripts)} files, {number(megabytes, 'MB')}")
    for kind in bench.contenders * bench.runs:
        home = bench.folder / "real"
        waiting, arrived = _lay_out(transcripts, home)
        with bench.cold(kind, Corpus(home, History([], {}))) as contender:
            contender.capture()
            before = _cpu_by_role(contender)
            waiting.rename(arrived)
            _time_capture(contender, figure, before)
            contender.serve()
            if not contender.search("file"):
                raise BenchmarkError(f"{kind.name} does not find `file` in the real sessions")
    return [figure]


def _lay_out(transcripts: list[Path], home: Path) -> tuple[Path, Path]:
    """Copy them into a new home. Return where they wait, and where Claude Code would have them."""
    if home.exists():
        shutil.rmtree(home)
    waiting, projects = home / "waiting", home / ".claude" / "projects"
    projects.mkdir(parents=True)
    waiting.mkdir()
    for path in transcripts:
        shutil.copy2(path, waiting)
    return waiting, projects / "-real-sessions"


def _time_capture(contender: Contender, figure: Figure, before: dict[str, float]) -> None:
    ended = meters.ended_children_cpu_seconds()
    seconds = timed(contender.capture)
    cpu = {"sync command": meters.ended_children_cpu_seconds() - ended}
    cpu |= {role: used - before.get(role, 0) for role, used in _cpu_by_role(contender).items()}
    note = f"{number(seconds, 's')}, CPU {number(sum(cpu.values()), 's')}"
    figure.add(contender.name, seconds, f"{note} ({breakdown(cpu, 's')})")


def _cpu_by_role(contender: Contender) -> dict[str, float]:
    return {role: meters.cpu_seconds(each) for role, each in contender.processes().items()}


def _read_hash_and_decode(corpus: Corpus) -> None:
    for path in corpus.transcripts():
        with path.open("rb", buffering=1 << 20) as file:
            for line in file:
                hashlib.sha256(line).digest()
                msgspec.json.decode(line)
