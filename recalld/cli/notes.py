"""`notes` and `why`: reading notes."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from recalld.cli.common import AllProjects, AsJson, Project, print_json, say
from recalld.cli.note_display import show_note, show_story
from recalld.core.instance import Instance

if TYPE_CHECKING:
    from recalld.backend.http import Hub

app = typer.Typer()

Id = Annotated[str, typer.Argument(metavar="ID", help="A note's id, or a unique prefix of it.")]


@app.command("notes")
def list_notes(
    project: Project = None,
    everything: AllProjects = False,
    kind: Annotated[list[str] | None, typer.Option(help="Only this kind. May be repeated.")] = None,
    tier: Annotated[int | None, typer.Option(min=1, max=3, help="Only this tier.")] = None,
    stale: Annotated[bool, typer.Option("--stale", help="Only those that are stale.")] = False,
    superseded: Annotated[
        bool, typer.Option("--superseded", help="Those that were superseded, instead.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """List the current notes, with their trust checked against this checkout now."""
    from recalld.daemon.access import database
    from recalld.history import projects
    from recalld.notes import lookup
    from recalld.notes.drafts import one_of
    from recalld.notes.events import KINDS
    from recalld.notes.views import Note
    from recalld.service import authors

    kinds = [one_of(name, KINDS, "kind") for name in kind or KINDS]
    instance, here = Instance(), Path.cwd()
    if instance.membership:
        from recalld.backend.http import Hub

        asked = {"project": project, "all": everything, "superseded": superseded}
        found = Hub(instance, here).listed("/v1/notes", "notes", Note, **asked)
    else:
        with database(instance) as connection:
            scope = projects.scope(connection, project, everything=everything, folder=here)
            folder = (
                authors.locate(connection, scope, project, here)[1] if scope and project else here
            )
            reader = authors.reader(
                instance, connection, frozenset([scope]) if scope else None, folder
            )
            found = (lookup.superseded if superseded else lookup.current)(connection, reader)
    found = [n for n in found if n.kind in kinds and tier in (None, n.tier) and n.stale >= stale]
    if as_json:
        print_json({"notes": found, "total": len(found)})
        return
    for note in found:
        show_note(note)
    if not found:
        say("No notes. `recalld remember TEXT` writes one.")


@app.command()
def why(id: Id, as_json: AsJson = False) -> None:
    """Tell who wrote a note, how it earned its trust, and all that happened to it."""
    from recalld.daemon.access import database
    from recalld.notes import story as note_story
    from recalld.service import authors

    instance = Instance()
    if hub := joined_hub():
        story = hub.why(id)
    else:
        with database(instance) as connection:
            story = note_story.why(
                connection, authors.reader(instance, connection, None, Path.cwd()), id
            )
    print_json(story) if as_json else show_story(story)


def joined_hub(*, session: str | None = None, person_to: str | None = None) -> Hub | None:
    """On a joined machine, which has no database."""
    if not (instance := Instance()).membership:
        return None
    from recalld.backend.http import Hub
    from recalld.notes import callers
    from recalld.service import authors

    author = authors.console_author(instance, session)
    if person_to:
        callers.require_person(author, person_to)
    return Hub(instance, Path.cwd(), author)
