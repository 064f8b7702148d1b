"""What every command shares. Commands import what is slow only when they run."""

import sys
import textwrap
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Annotated, Protocol

import msgspec
import typer

from recalld.core.errors import RecalldError
from recalld.core.invocation import DELEGATED, terminal_columns
from recalld.core.text import printable, time_left

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Yes = Annotated[bool, typer.Option("--yes", help="Do not ask.")]
Project = Annotated[
    str | None,
    typer.Option("--project", "-p", help="A project's name or folder. Default: this folder's."),
]
AllProjects = Annotated[bool, typer.Option("--all", help="Every project.")]
_LINE_SECONDS = 5


def check_scope(project: str | None, everything: bool) -> None:
    if project and everything:
        raise RecalldError("Give either --project or --all, not both.")


def print_json(value: object) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(value) + b"\n")


def say(text: str = "") -> None:
    """Print a result. Stored text cannot reach the terminal as a control sequence."""
    typer.echo(printable(text))


def tell(text: str) -> None:
    """Print progress or a warning, on standard error."""
    typer.echo(printable(text), err=True)


def page(text: str) -> None:
    """Show it in the user's pager. It has been made printable."""
    if given := DELEGATED.get():
        given.streams["pager"].write(text)
    else:
        from recalld.core import pager

        pager.page(text)


def wrapped(text: str, label: str) -> str:
    """A paragraph that hangs after its label. Only a terminal gets line breaks."""
    line = " ".join(printable(text).split())
    if not sys.stdout.isatty():
        return label + line
    return textwrap.fill(
        line,
        min(terminal_columns(), 110),
        initial_indent=label,
        subsequent_indent=" " * len(label),
        break_long_words=False,
        break_on_hyphens=False,
    )


def local_time(at: datetime) -> str:
    return at.astimezone().strftime("%Y-%m-%d %H:%M")


def trust_colour(earned_by: str | None, *, stale: bool) -> str:
    return "red" if stale else "green" if earned_by in ("sign-off", "command") else "yellow"


def say_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns. Nothing is cut or wrapped, so that ids can be copied."""
    lines = [list(headings)]
    lines += [[_cell(value) for value in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for number, line in enumerate(lines):
        text = "  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True))
        typer.secho(text.rstrip(), bold=number == 0)


def _cell(value: object) -> str:
    if isinstance(value, datetime):
        return local_time(value)
    return "-" if value is None else " ".join(printable(str(value)).split())


class ShowProgress(Protocol):
    def __call__(self, done: int, total: int, seconds_left: int | None = None) -> None: ...


@contextmanager
def progress(title: str) -> Iterator[ShowProgress]:
    if not sys.stderr.isatty():
        yield _lines(title)
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    columns = TextColumn(title), BarColumn(), MofNCompleteColumn()
    times = TimeElapsedColumn(), TextColumn("{task.description}")
    with Progress(*columns, *times, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=None)

        def show(done: int, total: int, seconds_left: int | None = None) -> None:
            left = time_left(seconds_left) if seconds_left else ""
            bar.update(task, completed=min(done, total), total=total, description=left)

        yield show


def _lines(title: str) -> ShowProgress:
    told_at = time.monotonic()

    def show(done: int, total: int, seconds_left: int | None = None) -> None:
        nonlocal told_at
        if time.monotonic() - told_at >= _LINE_SECONDS:
            told_at = time.monotonic()
            left = f", {time_left(seconds_left)}" if seconds_left else ""
            tell(f"{title}: {min(done, total):,} of {total:,}{left}")

    return show
