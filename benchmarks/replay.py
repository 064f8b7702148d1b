"""Capture a project's first sessions, and replay the prompts of the rest through the prompt hook.

SET holds `sessions.jsonl` and `queries.jsonl` as `benchmarks.recall` reads them, oldest session
first, with commit subjects as the queries. TRANSCRIPTS holds each session's whole Claude Code
transcript as ID.jsonl, and CLONE is the repository that they worked on. Sessions alternate between
a tuning half and a held-out half, and a query belongs to the half of its session. With `--half
growing`, every session is replayed against all that had ended, in the repository as it then was.
"""

import argparse
import json
import re
import statistics
import subprocess
import sys
import time
import uuid
from collections.abc import Collection, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import httpx

from benchmarks import real_history
from benchmarks.__main__ import positive, scratch
from benchmarks.contender import run
from benchmarks.isolation import environment
from benchmarks.meters import BenchmarkError, p95
from benchmarks.subject import PROGRAM

HALVES = {"tuning": slice(0, None, 2), "held-out": slice(1, None, 2)}
GROWING = "growing"
WORDINGS = {"why": "Remind me why we did this: {}", "done": "Please make this change: {}"}
CITED_CHARACTERS = 13
SHORT_WORDS = 6
TIMED_PROMPTS = 40
LATE_SECONDS, TRIES = 0.5, 4  # A later answer is made without history.
ROUTINE_WORDS = re.compile(
    r"""[a-e]|\d+
    |yes|yeah|yep|no|ok|okay|cool|sure|fine|good|great|looks|thanks|please|hi|hmm|go|ahead|proceed
    |continue|keep|going|stop|wait|retry|try|again|do|done|skip|rest|remaining|next|first|now
    |commit|push|pull|force|merge|rebase|amend|branch|main|create|open|draft|pr|comments?|changes?
    |run|fix|check|review|update|add|lint|linter|format|build|ci|tests?|errors?|failing
    |the|this|that|these|those|it|them|all|both|and|then|with|for|to|from|is|are|what|can|could
    |you|we|me|our|let's|lets""",
    re.VERBOSE,
)


def words(prompt: str) -> list[str]:
    return re.findall(r"\w+(?:'\w+)?", prompt.lower())


def is_routine(prompt: str) -> bool:
    """Only words of assent and of everyday chores, so that it names no subject."""
    return all(map(ROUTINE_WORDS.fullmatch, words(prompt)))


def kind_of(prompt: str | None, labelled_routine: Collection[str]) -> str:
    if prompt is None:
        return "start"
    return "routine" if prompt in labelled_routine or is_routine(prompt) else "prompt"


@dataclass(frozen=True)
class Brief:
    kind: str
    session: str
    prompt: str | None
    text: str
    late: bool
    wanted: Sequence[str] = ()

    @property
    def names_its_session(self) -> bool:
        return any(session[:CITED_CHARACTERS] in self.text for session in self.wanted)


class Instance:
    """A recalld in a scratch home, reached only through its command, its hook and HTTP."""

    def __init__(self, program: Path, folder: Path) -> None:
        self.program, self.folder = program, folder
        self.home, self.state = folder / "home", folder / "state"
        self.checkout = self.home / "project"
        self.environment = environment(self.home, online=True) | {"RECALLD_HOME": str(self.state)}
        self.http = httpx.Client(trust_env=False, timeout=120)

    def ask(self, *arguments: str) -> Any:
        return json.loads(run([self.program, *arguments, "--json"], self.environment))

    def sync(self, *, embeddings: bool) -> Any:
        return self.ask("sync", *(["--embeddings"] if embeddings else []))

    def serve(self) -> None:
        self.http.base_url = self.ask("status")["api_url"]
        token = self.ask("token", "create", f"replay-{uuid.uuid4().hex[:8]}")["token"]
        self.http.headers["Authorization"] = f"Bearer {token}"

    def stop(self) -> None:
        run([self.program, "stop"], self.environment)

    def inject(self, context: str, prompt: str | None) -> tuple[str, bool]:
        """What the hook adds to this prompt or to a start, and whether it gave up for lateness.

        Over HTTP, because the hook's script stands aside for a minute after one timeout, which
        would be counted as choosing to say nothing.
        """
        for _ in range(TRIES):
            answer = self.http.post(
                "/v1/hooks/claude-code",
                params={"project": str(self.checkout)},
                json=self._event(context, prompt),
            ).raise_for_status()
            output = answer.json().get("hookSpecificOutput", {}) if answer.content.strip() else {}
            text = output.get("additionalContext", "")
            if text or answer.elapsed.total_seconds() < LATE_SECONDS:
                return text, False
        return "", True

    def hook_milliseconds(self, prompts: list[str]) -> list[float]:
        """The command in the agent's settings, run through a shell."""
        run([self.program, "connect", "claude-code"], self.environment)
        hooks = json.loads((self.home / ".claude" / "settings.json").read_text())["hooks"]
        command, times = hooks["UserPromptSubmit"][0]["hooks"][0]["command"], []
        for prompt in prompts:
            data = json.dumps(self._event(str(uuid.uuid4()), prompt)).encode()
            start = time.perf_counter()
            subprocess.run(command, shell=True, input=data, env={}, capture_output=True, check=True)
            times.append(1000 * (time.perf_counter() - start))
        return times

    def hook_outcomes(self) -> dict[str, int]:
        self.ask("sync")  # Which collects the failures.
        query = "SELECT outcome, sum(count)::int FROM hook_calls GROUP BY outcome"
        return dict(self.ask("sql", query)["rows"])

    def _event(self, context: str, prompt: str | None) -> dict[str, str]:
        event = {"session_id": context, "cwd": str(self.checkout)}
        if prompt is None:
            return event | {"hook_event_name": "SessionStart", "source": "startup"}
        return event | {"hook_event_name": "UserPromptSubmit", "prompt": prompt}


def read_lines(path: Path) -> list[Any]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def capture(instance: Instance, options: argparse.Namespace, transcripts: list[Path]) -> None:
    earlier = transcripts[: options.captured]
    if not instance.home.exists():
        instance.home.mkdir()
        end = real_history.end_of_work(earlier) if earlier != transcripts else None
        real_history.check_out(options.clone, instance.checkout, end)
        real_history.write_transcripts(earlier, options.clone, instance.checkout, instance.home)
    there = {path.name for path in instance.home.glob(".claude/projects/*/*.jsonl")}
    if there != {path.name for path in earlier}:
        raise BenchmarkError(f"{instance.folder} holds other sessions; give --keep a new folder")
    instance.state.mkdir(exist_ok=True)
    config = (
        f"[notify]\ndesktop = false\n[embeddings]\nenabled = {json.dumps(options.embeddings)}\n"
    )
    (instance.state / "config.toml").write_text(config)
    if options.rebuild:
        instance.ask("rebuild")
    health = instance.sync(embeddings=options.embeddings)
    print(f"{len(earlier)} sessions captured; records: {health['records']}", flush=True)


def replay(instance: Instance, transcripts: list[Path], labelled: Collection[str]) -> list[Brief]:
    """Each run has new session ids, since recalld repeats nothing to a session that it knows."""
    briefs = []
    for transcript in transcripts:
        context = str(uuid.uuid4())
        for prompt in [None, *real_history.typed_prompts(transcript)]:
            kind = kind_of(prompt, labelled)
            briefs.append(Brief(kind, transcript.stem, prompt, *instance.inject(context, prompt)))
    return briefs


def replay_growing(
    instance: Instance,
    options: argparse.Namespace,
    later: list[Path],
    labelled: Collection[str],
    known_until: datetime,
) -> list[Brief]:
    """A session that began before `known_until` is only captured, as it would see its future."""
    spans, briefs = {path: real_history.span(path) for path in later}, []
    waiting = set(later)
    for transcript in sorted(later, key=spans.__getitem__):
        if (start := spans[transcript][0]) < known_until:
            continue
        ended = [path for path in waiting if spans[path][1] < start]
        waiting.difference_update(ended)
        real_history.check_out(options.clone, instance.checkout, start)
        real_history.write_transcripts(ended, options.clone, instance.checkout, instance.home)
        instance.sync(embeddings=options.embeddings)
        briefs += replay(instance, [transcript], labelled)
    return briefs


def question(instance: Instance, kind: str, prompt: str, wanted: list[str]) -> Brief:
    return Brief(kind, "new", prompt, *instance.inject(str(uuid.uuid4()), prompt), wanted)


def measure(instance: Instance, options: argparse.Namespace, half: str) -> list[Brief]:
    sessions = [session["id"] for session in read_lines(options.set / "sessions.jsonl")]
    captured = sessions[: options.captured]
    later = [options.transcripts / f"{name}.jsonl" for name in sessions[options.captured :]]
    labelled = read_lines(options.routine) if options.routine else []
    if half == GROWING:
        end = real_history.end_of_work([options.transcripts / f"{name}.jsonl" for name in captured])
        return replay_growing(instance, options, later, labelled, end)
    briefs = replay(instance, later[HALVES[half]], labelled)
    asked = [(kind, form, options.set / "queries.jsonl") for kind, form in WORDINGS.items()]
    for kind, form, path in asked + [(path.name, "{}", path) for path in options.requests]:
        for query in read_lines(path):
            wanted = [session for session in query["sessions"] if session in captured]
            if wanted and wanted[0] in captured[HALVES[half]]:
                briefs.append(question(instance, kind, form.format(query["query"]), wanted))
    return briefs


def share(results: list[bool]) -> str:
    if not results:
        return "none asked"
    return f"{sum(results)} of {len(results)} ({statistics.mean(results):.0%})"


def figures(briefs: list[Brief]) -> dict[str, str]:
    def of(*kinds: str) -> list[Brief]:
        return [brief for brief in briefs if brief.kind in kinds]

    def answered(group: list[Brief]) -> str:
        return share([bool(brief.text) for brief in group])

    def characters(group: list[Brief]) -> str:
        return f"{statistics.mean(len(brief.text) for brief in group):.0f}"

    def named(kind: str) -> str:
        return share([brief.names_its_session for brief in of(kind)])

    prompts = of("routine", "prompt")
    files = dict.fromkeys(b.kind for b in briefs if b.wanted and b.kind not in WORDINGS)
    chores = [brief for brief in prompts if is_routine(brief.prompt or "")]
    short = [brief for brief in prompts if len(words(brief.prompt or "")) <= SHORT_WORDS]
    return {
        "Routine prompts that get history (at most 5%)": answered(of("routine")),
        "  of those, the ones of chore words alone": answered(chores),
        f"Prompts of up to {SHORT_WORDS} words that get history": answered(short),
        "All prompts that get history": answered(prompts),
        "Characters for the mean prompt (at most 300)": characters(prompts),
        "Characters at a start": characters(of("start")),
        '"Remind me why" names the session (at least 75%)': named("why"),
        "A commit subject asked for again names it (at least 50%)": named("done"),
        **{f"A prompt of {file} names it": named(file) for file in files},
        "Empty and late on every try, which spoils the above": share([b.late for b in briefs]),
    }


def dump(briefs: list[Brief], stem: Path) -> None:
    """One file to read, and one for programs."""
    pages = []
    for brief in briefs:
        verdict = "named" if brief.names_its_session else "MISSED"
        about = f"{verdict} {' '.join(brief.wanted)}" if brief.wanted else brief.session
        prompt = " ".join((brief.prompt or "").split())[:600]
        pages.append(f"=== {brief.kind} {about}\n> {prompt}\n{brief.text or '(nothing)'}\n")
    stem.with_suffix(".txt").write_text("\n".join(pages), "utf-8")
    stem.with_suffix(".jsonl").write_text("".join(json.dumps(asdict(b)) + "\n" for b in briefs))


def report(instance: Instance, options: argparse.Namespace) -> bool:
    """Whether every answer came in time."""
    instance.serve()
    options.briefs.mkdir(parents=True, exist_ok=True)
    briefs = []
    for half in HALVES if options.half == "both" else [options.half]:
        answers = measure(instance, options, half)
        dump(answers, options.briefs / half)
        print(f"\n{half}, with its briefs in {options.briefs / half}.txt")
        for name, figure in figures(answers).items():
            print(f"  {name:<60}{figure}", flush=True)
        briefs += answers
    if options.latency:
        prompts = [brief.prompt for brief in briefs if brief.prompt and not brief.wanted]
        before = instance.hook_outcomes()
        times = instance.hook_milliseconds(prompts[:: max(1, len(prompts) // TIMED_PROMPTS)])
        ended = {name: n - before.get(name, 0) for name, n in instance.hook_outcomes().items()}
        print(f"\nHook: median {statistics.median(times):.0f} ms, p95 {p95(times):.0f}; {ended}")
    return not any(brief.late for brief in briefs)


def parse() -> argparse.Namespace:
    def path(text: str) -> Path:
        return Path(text).absolute()

    parser = argparse.ArgumentParser("python -m benchmarks.replay", description=__doc__)
    add = parser.add_argument
    for name in ("set", "transcripts", "clone"):
        add(name, type=path, metavar=name.upper())
    add("--captured", type=positive, default=90, help="with none left to replay, only capture")
    add("--half", choices=[*HALVES, "both", GROWING], default="tuning")
    add("--requests", type=path, action="append", default=[], help="more queries, sent as they are")
    add("--routine", type=path, help="more prompts to count as routine, a JSON string on each line")
    add("--briefs", type=path, default="briefs", metavar="FOLDER", help="where to write them all")
    add("--keep", type=path, metavar="FOLDER", help="keep the instance here, to capture only once")
    add("--rebuild", action="store_true", help="project a kept instance again first")
    add("--recalld", type=path, default=PROGRAM, metavar="PATH", help="the command to measure")
    add("--no-embeddings", dest="embeddings", action="store_false", help="as with no model")
    add("--latency", action="store_true", help="also time the hook's command")
    options = parser.parse_args()
    if len(read_lines(options.set / "sessions.jsonl")) == options.captured + 1:
        parser.error("--captured leaves one session to replay, and each half needs one")
    return options


def main() -> int:
    options = parse()
    sessions = read_lines(options.set / "sessions.jsonl")
    transcripts = [options.transcripts / f"{session['id']}.jsonl" for session in sessions]
    with scratch(options.keep) as folder, ExitStack() as stack:
        instance = Instance(options.recalld, folder)
        stack.callback(instance.stop)
        capture(instance, options, transcripts)
        return 0 if options.captured >= len(sessions) or report(instance, options) else 2


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BenchmarkError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
