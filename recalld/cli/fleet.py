"""`health --all` and `machines`: every machine of the hub."""

import sys
from typing import Annotated, NoReturn

import typer

from recalld.backend import connect
from recalld.cli.common import AsJson, Yes, print_json, say, say_table, tell
from recalld.cli.report import COVERAGE_HEADINGS, coverage_cells, say_findings
from recalld.core.errors import RecalldError
from recalld.core.text import counted
from recalld.health.fleet import Fleet
from recalld.service.machines import check_fleet, discard_events, retire_machine

app = typer.Typer()
machines = typer.Typer(help="List and retire the machines of this hub.", no_args_is_help=True)
app.add_typer(machines, name="machines")

Name = Annotated[str, typer.Argument(help="As `recalld machines list` prints it.")]


def health_of_all(as_json: bool) -> NoReturn:
    fleet = connect().call(check_fleet)
    print_json(fleet) if as_json else _say_health(fleet)
    raise typer.Exit(0 if fleet.ok else 1)


@machines.command("list")
def list_machines(as_json: AsJson = False) -> None:
    """List every machine, with when it last reported."""
    fleet = connect().call(check_fleet)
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

    def confirm(owed: int) -> None:
        tell(f"{name} has {counted(owed, 'record')} that the hub has not stored.")
        _confirm("Retire it all the same?", "Run `recalld sync` there first, or add --yes.", yes)

    done = connect().call(retire_machine, name, confirm)
    ended = ", and its credentials are ended" if done.revoked else ""
    print_json(done) if as_json else say(f"{name} is retired{ended}. Its sessions and notes stay.")


@machines.command()
def discard(name: Name, yes: Yes = False, as_json: AsJson = False) -> None:
    """Drop a machine's events from a newer version, in place of upgrading the hub."""

    def confirm(count: int) -> None:
        tell(f"Of {counted(count, 'event')}, {name} sends again only what it still has.")
        _confirm("Drop them?", "Add --yes to drop them.", yes)

    count = connect().call(discard_events, name, confirm)
    print_json({"discarded": count}) if as_json else say(f"Dropped {counted(count, 'event')}.")


def _confirm(question: str, otherwise: str, yes: bool) -> None:
    if not (yes or (sys.stdin.isatty() and typer.confirm(question, err=True))):
        raise RecalldError(f"Nothing was changed. {otherwise}")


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
    say_findings(fleet.notices, fleet.problems)
