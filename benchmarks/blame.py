"""How often `blame` names the right session, for commits and for lines, and how long it takes.

KEPT is a folder that `benchmarks.replay --keep` filled with every session. ANSWERS is a JSON list
of `{commit, sessions}`: the commits of that checkout whose sessions are known.
"""

import argparse
import json
import random
import statistics
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from benchmarks.__main__ import positive
from benchmarks.contender import run
from benchmarks.meters import BenchmarkError, p95
from benchmarks.replay import Instance, share
from benchmarks.subject import PROGRAM

SHORTEST_LINE = 12


class Blamer:
    def __init__(self, instance: Instance) -> None:
        self.instance = instance
        self.seconds: list[float] = []
        self.answers: list[dict[str, Any]] = []

    def git(self, *arguments: str) -> str:
        return run(["git", "-C", self.instance.checkout, *arguments], self.instance.environment)

    def session(self, target: str, wanted: list[str], limit: int = 1) -> str | None:
        """The first that it names."""
        asked = {"project": str(self.instance.checkout), "target": target, "limit": str(limit)}
        response = self.instance.http.get("/v1/blame", params=asked).raise_for_status()
        self.seconds.append(response.elapsed.total_seconds())
        found = response.json()["episodes"]
        self.answers.append({"target": target, "wanted": wanted, "episodes": found})
        return found[0]["session_id"] if found else None

    def report(self, what: str, cases: list[tuple[str, list[str]]]) -> None:
        named = [(self.session(target, wanted), wanted) for target, wanted in cases]
        print(f"{what}\n  right session    {share([got in wanted for got, wanted in named])}")
        print(f"  right of answers {share([got in wanted for got, wanted in named if got])}")
        self.report_time()

    def report_answered(self, what: str, targets: list[str], limit: int = 1) -> None:
        answered = [bool(self.session(target, [], limit)) for target in targets]
        print(f"{what}\n  answered         {share(answered)}")
        self.report_time()

    def report_time(self) -> None:
        if times := self.seconds:
            print(f"  seconds          {statistics.median(times):.2f}, p95 {p95(times):.2f}")
        self.seconds = []

    def lines(self) -> list[tuple[str, str]]:
        """Each line of some substance in the checkout, with the commit that git blames."""
        found = []
        for path in self.git("grep", "-I", "-l", "-z", "").split("\0")[:-1]:
            rows = self.git("blame", "-l", "-s", "--root", "--", path).split("\n")[:-1]
            found += [
                (f"{path}:{number}", row.split()[0])
                for number, row in enumerate(rows, 1)
                if len(row.partition(f" {number}) ")[2].strip()) >= SHORTEST_LINE
            ]
        return found


def measure(blamer: Blamer, known: dict[str, list[str]], count: int) -> None:
    chance = random.Random(0)
    blamer.report("Commits that have a session", list(known.items()))
    bots = blamer.git("rev-list", "--fixed-strings", "--author=[bot]", "HEAD").split()
    blamer.report_answered("Commits of bots", bots)
    lines = blamer.lines()
    theirs = [(line, known[commit]) for line, commit in lines if commit in known]
    blamer.report("Lines of those commits", chance.sample(theirs, min(count, len(theirs))))
    every = [line for line, _ in chance.sample(lines, min(count, len(lines)))]
    blamer.report_answered("Any lines, most of which have no captured session", every)
    files = sorted({line.rpartition(":")[0] for line in every})[:: max(count // 40, 1)]
    blamer.report_answered("Files, with their dropped attempts", files, limit=5)
    for line in every[:20]:
        began, words = time.perf_counter(), ["blame", "--project", blamer.instance.checkout]
        run([blamer.instance.program, *words, "--", line], blamer.instance.environment)
        blamer.seconds.append(time.perf_counter() - began)
    print("The whole command, for a line")
    blamer.report_time()


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.blame", description=__doc__)
    parser.add_argument("kept", type=Path, metavar="KEPT")
    parser.add_argument("answers", type=Path, metavar="ANSWERS")
    parser.add_argument("--lines", type=positive, default=200, help="how many to draw")
    parser.add_argument("--dump", type=Path, metavar="FILE", help="write every answer here")
    options = parser.parse_args()
    known = {row["commit"]: row["sessions"] for row in json.loads(options.answers.read_bytes())}
    blamer = Blamer(Instance(PROGRAM, options.kept.absolute() / "recalld-bench"))
    with ExitStack() as stack:
        stack.callback(blamer.instance.stop)
        blamer.instance.ask("sync")
        blamer.instance.serve()
        measure(blamer, known, options.lines)
    if options.dump:
        options.dump.write_text(json.dumps(blamer.answers))


if __name__ == "__main__":
    try:
        main()
    except BenchmarkError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
