"""`dead`: the records that could not be stored."""

from typing import Annotated

import typer

from recalld.cli.common import AsJson, local_time, print_json, say, say_table
from recalld.core.errors import RecalldError
from recalld.core.instance import Instance
from recalld.core.text import counted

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
    from recalld.daemon.access import database
    from recalld.history import dead

    if (instance := Instance()).membership:
        from recalld.backend.http import Hub

        letters, losses = Hub(instance).dead(dismissed=dismissed)
    else:
        with database(instance) as connection:
            letters = dead.letters(connection, dismissed=dismissed)
            losses = [] if dismissed else dead.losses(connection)
    if as_json:
        print_json({"dead": letters, "lost": losses})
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
    from recalld.daemon.access import database
    from recalld.history import dead

    if (instance := Instance()).membership:
        from recalld.backend.http import Hub

        letter = Hub(instance).letter(letter_id)
    else:
        with database(instance) as connection:
            letter = dead.find(connection, letter_id)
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
    from recalld.daemon.access import database
    from recalld.daemon.reconcile import replay
    from recalld.history import dead

    if bool(ids) == everything:
        raise RecalldError("Give either ids or --all. `recalld dead list` shows the ids.")
    instance = Instance()
    if instance.membership:
        from recalld.backend.http import Hub

        result = Hub(instance).post(
            "/v1/dead/replay", replay.Replayed, ids=ids or [], all=everything
        )
    else:
        with database(instance) as connection:
            letters = [dead.find(connection, prefix) for prefix in ids or ()] or dead.letters(
                connection
            )
            result = replay.replay(instance, connection, list({x.id: x for x in letters}.values()))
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
    from recalld.core.events import Reason
    from recalld.daemon.access import database
    from recalld.history import dead

    if bool(ids) == bool(everything or old or lost or reason):
        raise RecalldError("Give either ids or --all. `recalld dead list` shows the ids.")
    if reason and reason not in list(Reason):
        raise RecalldError(f"There is no reason {reason!r}. They are: {', '.join(Reason)}.")
    instance = Instance()

    def open_ones(letters: list[dead.DeadLetter], losses: list[dead.Loss]) -> list[str]:
        own = instance.identity  # Its install date says nothing of another machine's damage.
        wanted = [
            x.id
            for x in letters
            if everything
            or x.reason == reason
            or (old and x.machine == own.machine and x.written_at < own.created_at)
        ]
        return wanted + [loss.id for loss in losses if everything or lost]

    if instance.membership:
        from recalld.backend.http import Hub

        count = Hub(instance).dismiss(ids or open_ones(*Hub(instance).dead()))
    else:
        with database(instance) as connection:
            chosen = [dead.resolve_id(connection, prefix) for prefix in ids or ()]
            chosen = chosen or open_ones(dead.letters(connection), dead.losses(connection))
            dead.dismiss(connection, chosen)
        count = len(set(chosen))
    print_json({"dismissed": count}) if as_json else say(f"Dismissed {count:,}.")
