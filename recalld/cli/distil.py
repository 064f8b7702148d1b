"""`distil`, `inbox` and `scan`."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from recalld.cli.candidates import review, show_candidate, show_figures
from recalld.cli.common import AllProjects, AsJson, Project, print_json, say, say_table, tell
from recalld.cli.note_display import show_saved
from recalld.cli.progress import progress
from recalld.core.errors import UnavailableError
from recalld.core.instance import Instance, expanded
from recalld.core.text import counted, one_line

if TYPE_CHECKING:
    from recalld.backend.http import Hub
    from recalld.notes.additions import Saved
    from recalld.notes.callers import NoteWriter
    from recalld.service.distil import Distilled
    from recalld.store.connection import Connection

app = typer.Typer()
inbox_app = typer.Typer(invoke_without_command=True)
app.add_typer(inbox_app, name="inbox")

Id = Annotated[str, typer.Argument(metavar="ID", help="Its id, or a unique prefix of it.")]
Wording = Annotated[str | None, typer.Option("--text", help="Other words for the note.")]

_PLACES = {
    "document": "a document",
    "pull_request": "a pull request",
    "issue": "an issue",
    "commit": "only a commit message",
    "session": "only a session",
}


@contextmanager
def writing() -> Iterator[tuple[Connection, NoteWriter]]:
    from recalld.daemon.access import database
    from recalld.service import authors

    instance = Instance()
    with database(instance) as connection:
        author = authors.console_author(instance)
        yield connection, authors.writer(instance, connection, author, Path.cwd())


@dataclass(frozen=True)
class _OwnDesk:
    connection: Connection
    writer: NoteWriter

    def accept(self, id: str, text: str | None, *, supersede: bool) -> Saved:
        from recalld.service import distil as distilling

        return distilling.accept(self.connection, self.writer, id, text, supersede=supersede)

    def reject(self, id: str) -> str:
        from recalld.service import distil as distilling

        return distilling.reject(self.connection, self.writer, id)


@contextmanager
def _desk() -> Iterator[_OwnDesk | Hub]:
    from recalld.backend.http import Hub
    from recalld.service import authors

    if (instance := Instance()).membership:
        yield Hub(instance, Path.cwd(), authors.console_author(instance))
    else:
        with writing() as (connection, writer):
            yield _OwnDesk(connection, writer)


def _scope(connection: Connection, project: str | None, everything: bool) -> list[str] | None:
    from recalld.history import projects

    found = projects.scope(connection, project, everything=everything, folder=Path.cwd())
    return [found] if found else None


@contextmanager
def _distilled(
    project: str | None, everything: bool
) -> Iterator[tuple[Connection, list[str] | None, Distilled]]:
    from recalld.core.git.checkout import is_folder
    from recalld.daemon import control
    from recalld.daemon.access import database
    from recalld.daemon.reconcile import checks
    from recalld.service import distil as distilling
    from recalld.service import repositories

    instance = Instance()
    with database(instance) as connection:
        _scope(connection, project, everything)  # A wrong name is refused before any work.
        if control.serving(instance):
            with progress("Capturing") as show:
                checks.sync(instance, show)
        else:
            tell("The daemon is not running, so only the sessions captured so far are read.")
        if is_folder(folder := expanded(project or ".").absolute()):
            repositories.introduce(instance, folder)
        scope = _scope(connection, project, everything)
        with progress("Distilling") as show:
            result = distilling.distil(instance, connection, scope, show)
        if result.dead_letters:
            tell(f"{counted(result.dead_letters, 'bad answer')}: see `recalld dead list`.")
        yield connection, scope, result


@app.command()
def distil(
    project: Project = None, everything: AllProjects = False, as_json: AsJson = False
) -> None:
    """Look for decisions in new sessions, commits and documents, and put them in the inbox."""
    from msgspec.structs import asdict

    from recalld.distil import inbox, status

    with _distilled(project, everything) as (connection, scope, result):
        waiting, figures = inbox.waiting(connection, scope), status.figures(connection, scope)
    if result.model_down:
        raise UnavailableError(" ".join([*result.notices, "Run `recalld distil` to go on."]))
    for notice in result.notices:
        tell(notice)
    if as_json:
        print_json(asdict(result) | {"waiting": waiting, "totals": figures})
        return
    calls = f" in {counted(result.model_calls, 'call')}" if result.model_calls else ""
    left = f" {result.left:,} left for later." if result.left else ""
    read = counted(result.folded, "new or changed source")
    say(f"Read {read} with the judge `{result.judge}`{calls}.{left}")
    show_figures(figures)
    if result.recorded:
        say(f"Recorded {counted(result.recorded, 'note')} without review, as unverified.")
    say(
        f"{counted(waiting, 'candidate')} in the inbox."
        + " Review with `recalld inbox`." * bool(waiting)
    )


@inbox_app.callback()
def inbox(
    context: typer.Context,
    project: Project = None,
    everything: AllProjects = False,
    only_list: Annotated[bool, typer.Option("--list", help="List them, and ask nothing.")] = False,
    as_json: AsJson = False,
) -> None:
    """Accept, edit or reject what distillation found, with one key each."""
    if context.invoked_subcommand:
        return
    from recalld.distil.inbox import Inbox, listing

    with _desk() as desk:
        if isinstance(desk, _OwnDesk):
            scope = _scope(desk.connection, project, everything)
            found, narrowed = listing(desk.connection, scope), bool(scope)
        else:
            hub = desk.scoped(Instance(), project, everything)
            found, narrowed = hub.get("/v1/inbox", Inbox, project=project), not everything
        if as_json:
            print_json(found)
        elif not found.candidates:
            where = " for this project. --all covers every one" if narrowed else ""
            say(f"The inbox is empty{where}. `recalld distil` looks for more.")
        elif only_list or not (sys.stdin.isatty() and sys.stdout.isatty()):
            for candidate in found.candidates:
                show_candidate(candidate)
            say("Decide with `recalld inbox accept ID` or `recalld inbox reject ID`.")
        else:
            review(desk, found.candidates)


@inbox_app.command()
def accept(
    id: Id,
    text: Wording = None,
    keep_old: Annotated[
        bool, typer.Option("--keep-old", help="Do not supersede the note that it contradicts.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Make a candidate a note, signed off by you."""
    with _desk() as desk:
        saved = desk.accept(id, text, supersede=not keep_old)
    print_json(saved) if as_json else show_saved(saved)


@inbox_app.command()
def reject(id: Id, as_json: AsJson = False) -> None:
    """Reject a candidate. It is never proposed again."""
    with _desk() as desk:
        whole = desk.reject(id)
    print_json({"id": whole, "rejected": True}) if as_json else say(f"Rejected {whole[:12]}.")


@app.command()
def scan(
    project: Project = None,
    everything: AllProjects = False,
    listed: Annotated[bool, typer.Option("--list", help="Show each decision too.")] = False,
    as_json: AsJson = False,
) -> None:
    """Count a repository's decisions by where they are written."""
    from recalld.distil.status import scan

    with _distilled(project, everything) as (connection, scope, result):
        found = scan(connection, scope)
    for notice in result.notices:
        tell(f"{notice} The counts may be too low.")
    if as_json:
        print_json(found)
        return
    if not found.total:
        say("No decisions were found.")
        return
    say(f"{counted(found.total, 'decision')} found by the judge `{result.judge}`")
    rows = [(_PLACES[place], n, f"{n / found.total:.0%}") for place, n in found.places.items()]
    say_table(("written in", "decisions", "share"), rows)
    if not Instance().settings.distil.github.repositories:
        say("GitHub was not read: `distil.github.repositories` turns that on.")
    if listed:
        say()
        rows_listed = [(d.place, d.at, one_line(d.text, 120)) for d in found.decisions]
        say_table(("written in", "when", "decision"), rows_listed)
