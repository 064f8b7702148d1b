"""`health --all` and `machines`: every machine of the hub."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, NoReturn

import msgspec
import typer

from recalld.cli.common import AsJson, Yes, print_json, say, say_table, tell
from recalld.cli.report import COVERAGE_HEADINGS, coverage_cells
from recalld.core.errors import NotFoundError, RecalldError
from recalld.core.instance import Instance
from recalld.core.text import counted, printable

if TYPE_CHECKING:
    from recalld.health.fleet import Fleet
    from recalld.store.connection import Connection

app = typer.Typer()
machines = typer.Typer(help="List and retire the machines of this hub.", no_args_is_help=True)
app.add_typer(machines, name="machines")

Name = Annotated[str, typer.Argument(help="As `recalld machines list` prints it.")]


def health_of_all(*, deep: bool, as_json: bool) -> NoReturn:
    """This machine's disk is read now. The others' are as they last reported."""
    from recalld.daemon import control
    from recalld.daemon.reconcile import checks

    instance = Instance()
    if "producers" in control.roles_of(instance):
        checks.health(instance, deep=deep)
    fleet = _survey(instance)
    print_json(fleet) if as_json else _say_health(fleet)
    raise typer.Exit(0 if fleet.ok else 1)


@machines.command("list")
def list_machines(as_json: AsJson = False) -> None:
    """List every machine, with when it last reported."""
    fleet = _survey(Instance())
    rows = [(m.name, m.state.value, m.reported_at, m.records.stored) for m in fleet.machines]
    rest = [(name, "unheard", None, None) for name in fleet.unheard]
    rest += [(name, "retired", None, None) for name in fleet.retired]
    if as_json:
        keys = ("name", "state", "reported_at", "stored")
        print_json({"machines": [dict(zip(keys, row, strict=True)) for row in [*rows, *rest]]})
    else:
        say_table(("machine", "state", "last report", "stored"), [*rows, *rest])


@machines.command()
def retire(name: Name, yes: Yes = False, as_json: AsJson = False) -> None:
    """End a machine's credentials and stop expecting it. All that it sent stays."""
    from recalld.daemon.hub import admission
    from recalld.health import fleet, machines

    instance = Instance()
    with _hubs_database(instance) as connection:
        machines.find(connection, name)
        if name == instance.identity.machine:
            raise RecalldError(f"{name} is this hub itself, and cannot be retired.")
        known = fleet.survey(connection, instance.identity.machine).machines
        if owed := sum(m.records.missing + m.records.pending for m in known if m.name == name):
            tell(f"{name} has {counted(owed, 'record')} that the hub has not stored.")
            _confirm(
                "Retire it all the same?", "Run `recalld sync` there first, or add --yes.", yes
            )
        try:
            admission.revoke(instance, connection, name)
            revoked = True
        except NotFoundError:  # It never joined, or its token was revoked before.
            revoked = False
        machines.retire(connection, name)
    if as_json:
        print_json({"retired": name, "revoked": revoked, "not_stored": owed})
    else:
        ended = ", and its credentials are ended" if revoked else ""
        say(f"{name} is retired{ended}. Its sessions and notes stay.")


@machines.command()
def discard(name: Name, yes: Yes = False, as_json: AsJson = False) -> None:
    """Drop a machine's events from a newer version, in place of upgrading the hub."""
    from recalld.health import machines

    with _hubs_database(Instance()) as connection, connection.transaction():
        if count := machines.discard_waiting(connection, name):
            tell(f"Of {counted(count, 'event')}, {name} sends again only what it still has.")
            _confirm("Drop them?", "Add --yes to drop them.", yes)
        else:
            machines.find(connection, name)
    print_json({"discarded": count}) if as_json else say(f"Dropped {counted(count, 'event')}.")


def _confirm(question: str, otherwise: str, yes: bool) -> None:
    if not (yes or (sys.stdin.isatty() and typer.confirm(question, err=True))):
        raise RecalldError(f"Nothing was changed. {otherwise}")


@contextmanager
def _hubs_database(instance: Instance) -> Iterator[Connection]:
    from recalld.daemon.access import database

    if instance.membership:
        raise RecalldError(f"Run this on the hub, {instance.membership.hub}.")
    with database(instance) as connection:
        yield connection


def _survey(instance: Instance) -> Fleet:
    from recalld.health import fleet

    if instance.membership:
        from recalld.client.local import ask

        return msgspec.json.decode(ask(instance, "/v1/fleet").body, type=fleet.Fleet)
    with _hubs_database(instance) as connection:
        return fleet.survey(connection, instance.identity.machine)


def _say_health(fleet: Fleet) -> None:
    away = [machine.name for machine in fleet.machines if machine.state != "reporting"]
    if fleet.ok:
        stored = counted(fleet.records.stored, "record")
        whole = "All that was reported is captured" if away else "Capture is healthy"
        headline = f"{whole}: {stored} from {counted(len(fleet.machines), 'machine')}."
        typer.secho(headline, fg="green", bold=True)
    else:
        typer.secho(f"Capture has {counted(len(fleet.problems), 'problem')}.", fg="red", bold=True)
    rows = [[m.name, m.state.value, m.reported_at, *coverage_cells(m)] for m in fleet.machines]
    rows += [[name, "unheard", *[None] * (1 + len(COVERAGE_HEADINGS))] for name in fleet.unheard]
    if len(rows) > 1:
        rows.append(["all", "", "", *coverage_cells(fleet)])
    if rows:
        say()
        say_table(("machine", "state", "last report", *COVERAGE_HEADINGS), rows)
    day = fleet.last_24h
    say(f"\nLast 24 hours: {counted(day.ok, 'record')} stored, {counted(day.errors, 'error')}.")
    if away:
        say(f"Not known: what was written since the last report of {', '.join(away)}.")
    if fleet.retired:
        say(f"Retired: {', '.join(fleet.retired)}.")
    for label, colour, items in (
        ("note", "yellow", fleet.notices),
        ("problem", "red", fleet.problems),
    ):
        for item in items:
            typer.echo(f"\n{typer.style(label, fg=colour)}: {printable(item.message)}")
            if item.fix:
                say(f"  run: {item.fix}")
