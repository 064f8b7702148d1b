"""The prompt hook as an agent runs it: the command in its settings, through a shell."""

import json
import statistics
import subprocess
import sys
import time
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.contender import run
from benchmarks.isolation import environment
from benchmarks.meters import BenchmarkError, p95, timed
from benchmarks.report import SUBJECT, Figure, number
from benchmarks.subject import PROGRAM, Recalld
from benchmarks.text import Writer

CORRECTIONS = 50
PAUSES, PAUSE_SECONDS = 5, 12  # As between real prompts, long enough for caches to go cold.


class Hook:
    def __init__(self, recalld: Recalld) -> None:
        settings = recalld.state / "codex"  # Not in the history's home, which is reused.
        self._environment = environment(recalld.home) | {"RECALLD_HOME": str(recalld.state)}
        run([PROGRAM, "connect", "codex"], self._environment | {"CODEX_HOME": str(settings)})
        hooks = json.loads((settings / "hooks.json").read_text())["hooks"]
        self._command = hooks["UserPromptSubmit"][0]["hooks"][0]["command"]
        self.injected = 0

    def ask(self, *arguments: str) -> dict:
        return json.loads(run([PROGRAM, *arguments, "--json"], self._environment))

    def milliseconds(self, folder: str, prompt: str) -> float:
        event = {"hook_event_name": "UserPromptSubmit", "session_id": str(uuid.uuid4())}
        data = json.dumps(event | {"cwd": folder, "prompt": prompt}).encode()
        start = time.perf_counter()
        done = subprocess.run(self._command, shell=True, input=data, env={}, capture_output=True)
        self.injected += b"additionalContext" in done.stdout
        return 1000 * (time.perf_counter() - start)

    def outcomes(self) -> dict[str, int]:
        self.ask("sync")  # Which collects the failures.
        rows = self.ask("sql", "SELECT outcome, count FROM hook_calls")["rows"]
        return dict(rows)


def bare_python() -> float:
    command = [Path(sys.executable).resolve(), "-I", "-S", "-c", ""]
    return 1000 * timed(lambda: subprocess.run(command, input=b"", env={}, capture_output=True))


def hook(bench: Bench) -> list[Figure]:
    """Whole prompts in the largest project, in turn with bare starts of Python. Medians."""
    corpus = bench.prose(bench.passages)
    title = f"Prompt hook at {bench.passages:,} passages, against `python -I -S`"
    steady = Figure(title, "times", 5, absolute=True)
    paused = Figure(f"The same after {PAUSE_SECONDS} s with no prompt", "times", 5, absolute=True)
    first = Figure("The first prompt after a start of the daemon", "ms", 500, absolute=True)
    prompts, writer = corpus.history.queries["whole prompts"], Writer(seed=2)
    with bench.serving(Recalld, corpus, kept=True) as recalld:
        assert isinstance(recalld, Recalld)
        agent = Hook(recalld)
        project = max(agent.ask("projects")["projects"], key=lambda found: found["sessions"])
        for _ in range(CORRECTIONS - recalld.execute("SELECT FROM notes")):
            body = {
                "project": project["name"],
                "wrong": writer.prose(40),
                "right": writer.prose(80),
            }
            recalld.http.post("/v1/corrections", json=body).raise_for_status()
        recalld.settle()
        before = Counter(agent.outcomes())
        for figure, asked, pause in (
            (steady, prompts * bench.runs, 0),
            (paused, prompts[:PAUSES], PAUSE_SECONDS),
        ):
            hooks, floors = [], []
            for prompt in asked:
                time.sleep(pause)
                hooks.append(agent.milliseconds(project["folder"], prompt))
                floors.append(bare_python())
            hooked, floor = statistics.median(hooks), statistics.median(floors)
            note = (
                f"{number(hooked, 'ms')} (p95 {number(p95(hooks))}) against {number(floor, 'ms')}"
            )
            figure.add(SUBJECT, hooked / floor, note)
        for prompt in prompts[: bench.runs]:
            recalld.stop()
            recalld.start()
            first.add(SUBJECT, agent.milliseconds(project["folder"], prompt))
        outcomes = Counter(agent.outcomes()) - before
    if outcomes.keys() != {"answered"} or not agent.injected:
        raise BenchmarkError(f"not every hook was answered in full: {outcomes}")
    steady.notes.append(f"{agent.injected} of {outcomes['answered']} prompts brought something")
    return [steady, paused, first]


def backfill(bench: Bench) -> list[Figure]:
    """Prompts follow one another from the daemon's start until the history is captured."""
    corpus = bench.coding()
    title = f"Slowest prompt hook during a backfill of {bench.megabytes} MB"
    figure, times = Figure(title, "ms", 1000, absolute=True), []
    with corpus.transcripts()[0].open() as lines:
        folder = next(record["cwd"] for record in map(json.loads, lines) if "cwd" in record)
    with bench.cold(Recalld, corpus, embeddings=bench.embeddings) as recalld:
        assert isinstance(recalld, Recalld)
        agent, prompts = Hook(recalld), cycle(corpus.history.queries["whole prompts"])
        agent.ask("start")
        with ThreadPoolExecutor(1) as pool:
            capture = pool.submit(agent.ask, "sync")
            while not capture.done():
                times.append(agent.milliseconds(folder, next(prompts)))
                time.sleep(0.1)
            capture.result()
        outcomes = ", ".join(f"{count} {name}" for name, count in agent.outcomes().items())
    figure.add(SUBJECT, max(times), f"median {number(statistics.median(times), 'ms')}; {outcomes}")
    return [figure]
