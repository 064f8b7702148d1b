"""`dead`: the records that could not be stored."""

from typing import Annotated

import typer

from recalld.backend import connect
from recalld.cli.common import AsJson, local_time, print_json, say, say_table
from recalld.core.errors import RecalldError
from recalld.core.events import Reason
from recalld.core.instance import Instance
from recalld.core.text import counted
from recalld.service import dead

app = typer.Typer()
commands = typer.Typer(help="List, replay and dismiss dead letters.", no_args_is_help=True)
app.add_typer(commands, name="dead")

Ids = Annotated[list[str] | None, typer.Argument(help="Ids, or unique prefixes.")]
Everything = Annotated[bool, typer.Option("--all", help="Every open one.")]


@commands.command("list")
def list_letters(
    dismissed: Annotated[bool, typer.Option("--dismissed", help="The dismissed ones.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the open dead letters, and the sources that were lost."""
    found = connect().call(dead.list_dead, dismissed=dismissed)
    letters, losses = found.dead, found.lost
    if as_json:
        print_json(found)
    elif letters or losses:
        rows = [(x.id[:12], x.stage, x.reason, x.attempts, _where(x.path, x.line)) for x in letters]
        lost = [(loss.id[:12], None, "lost", None, loss.path) for loss in losses]
        say_table(("id", "stage", "reason", "attempts", "where"), [*rows, *lost])
    else:
        say("No dead letters.")


def _where(path: str, line: int | None) -> str:
    return path if line is None else f"{path}:{line}"


@commands.command()
def show(letter_id: Annotated[str, typer.Argument(metavar="ID")], as_json: AsJson = False) -> None:
    """Show one dead letter, with its redacted payload."""
    letter = connect().call(dead.show_dead, letter_id)
    if as_json:
        print_json(letter)
        return
    attempts = counted(letter.attempts, "attempt")
    say(f"id:       {letter.id} ({letter.state})")
    say(f"where:    {_where(letter.path, letter.line)} on {letter.machine}")
    say(f"failed:   {local_time(letter.at)} at the {letter.stage} stage, {attempts}")
    say(f"reason:   {letter.reason}: {letter.detail}")
    if letter.payload:
        say(f"\n{letter.payload}")


@commands.command()
def replay(ids: Ids = None, everything: Everything = False, as_json: AsJson = False) -> None:
    """Try dead letters again, as after an upgrade. Exits 1 if any fails again."""
    if bool(ids) == everything:
        raise RecalldError("Give either ids or --all. `recalld dead list` shows the ids.")
    result = connect().call(dead.replay_dead, ids or [])
    if as_json:
        print_json(result)
    else:
        replayed = counted(result.replayed, "dead letter")
        say(f"Replayed {replayed}: {result.resolved:,} resolved, {result.still_dead:,} still open.")
    raise typer.Exit(1 if result.still_dead else 0)


@commands.command()
def dismiss(
    ids: Ids = None,
    everything: Everything = False,
    old: Annotated[
        bool, typer.Option("--old", help="This machine's, from before the install.")
    ] = False,
    lost: Annotated[bool, typer.Option("--lost", help="Every lost source.")] = False,
    reason: Annotated[str | None, typer.Option(help="Every one with this reason.")] = None,
    as_json: AsJson = False,
) -> None:
    """Accept dead letters or lost sources, so that `health` stops failing on them."""
    if bool(ids) == bool(everything or old or lost or reason):
        raise RecalldError("Give either ids or --all. `recalld dead list` shows the ids.")
    if reason and reason not in list(Reason):
        raise RecalldError(f"There is no reason {reason!r}. They are: {', '.join(Reason)}.")
    before = Instance().identity.created_at if old else None
    done = connect().call(
        dead.dismiss_dead, ids or [], everything=everything, lost=lost, reason=reason, before=before
    )
    print_json(done) if as_json else say(f"Dismissed {done.dismissed:,}.")


@commands.command()
def reopen(
    ids: Annotated[list[str], typer.Argument(help="Ids, or unique prefixes.")],
    as_json: AsJson = False,
) -> None:
    """Undo the dismissal of dead letters or lost sources."""
    done = connect().call(dead.reopen_dead, ids)
    print_json(done) if as_json else say(f"Reopened {done.reopened:,}.")
