"""Measure recalld and agentsview in turn, and print a Markdown table.

Exits 1 if a target is missed, and 2 if a row could not be measured.
"""

import argparse
import os
import platform
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.contender import Contender
from benchmarks.history import REAL_MEGABYTES
from benchmarks.isolation import namespace_command, raise_loopback
from benchmarks.meters import BenchmarkError
from benchmarks.peer import VERSION, Agentsview
from benchmarks.report import Figure, table
from benchmarks.rows import BY_NAME_ONLY, ROWS
from benchmarks.subject import Recalld

CONTENDERS: list[type[Contender]] = [Recalld, Agentsview]


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    add = parser.add_argument
    rows = f"{', '.join(ROWS)} (default: all but {', '.join(BY_NAME_ONLY)})"
    add("rows", nargs="*", metavar="ROW", help=rows)
    add("--megabytes", type=positive, default=REAL_MEGABYTES, help="size of the coding history")
    add("--passages", type=positive, default=300_000, help="size of the history for search")
    add("--sessions", type=Path, metavar="FOLDER", help="real Claude Code transcripts to capture")
    add("--runs", type=positive, default=3, help="repeats of capture, freshness and search")
    add("--keep", type=Path, metavar="FOLDER", help="keep the histories and their vectors here")
    add("--only", choices=[kind.name for kind in CONTENDERS], help="measure one program")
    add("--no-embeddings", action="store_true", help="skip the wait for vectors, in every row")
    add("--in-namespace", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.rows) - set(ROWS):
        parser.error(f"no row is called {min(unknown)}; choose from {', '.join(ROWS)}")
    return options


@contextmanager
def scratch(keep: Path | None = None) -> Iterator[Path]:
    if keep:
        (keep / "recalld-bench").mkdir(parents=True, exist_ok=True)
        yield keep.resolve() / "recalld-bench"
        return
    with tempfile.TemporaryDirectory(prefix="recalld-bench-") as name:
        Path(name).chmod(0o711)  # Under root, Postgres runs as another user.
        yield Path(name)


def measure(bench: Bench, rows: list[str], *, isolated: bool) -> int:
    figures: list[Figure] = []
    failures = []
    for row in rows:
        print(row, file=sys.stderr)
        try:
            measured = ROWS[row](bench)
        except BenchmarkError as error:
            failures.append(f"\nNot measured: {row}, because {error}")
            outcome = failures[-1]
        else:
            figures += measured
            outcome = table(measured)
        if row != rows[-1]:  # A whole run is long, so show each row as it ends.
            print(outcome, end="\n\n", file=sys.stderr)
    print(table(figures), *failures, sep="\n")
    network = "a network namespace" if isolated else "proxy variables that lead nowhere"
    print(
        f"\n{platform.system()} {platform.machine()}, {os.cpu_count()} cores, {network};"
        f" agentsview {VERSION}. Repeated rows give the median of {bench.runs}."
    )
    if not bench.embeddings:
        print("Embeddings were off, which favours recalld in search, idle memory and idle CPU.")
    return 2 if failures else int(any(figure.verdict == "missed" for figure in figures))


def main() -> int:
    options = parse()
    contenders = [kind for kind in CONTENDERS if options.only in (None, kind.name)]
    embeddings = not options.no_embeddings
    if options.in_namespace:
        raise_loopback()
    else:
        for kind in contenders:
            print(f"preparing {kind.name}", file=sys.stderr)
            with scratch() as folder:
                kind.download(folder, embeddings=embeddings)
        if namespace := namespace_command():
            again = [sys.executable, "-m", "benchmarks", "--in-namespace", *sys.argv[1:]]
            os.execvp(namespace[0], [*namespace, *again])
    with scratch(options.keep) as folder:
        sizes = options.megabytes, options.passages, options.runs
        bench = Bench(folder, contenders, *sizes, embeddings, options.sessions)
        rows = options.rows or [row for row in ROWS if row not in BY_NAME_ONLY]
        return measure(bench, rows, isolated=options.in_namespace)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BenchmarkError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
