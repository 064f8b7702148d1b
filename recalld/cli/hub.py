"""`hub` and `join`: one memory for several machines."""

import re
import sys
from datetime import timedelta
from pathlib import Path
from typing import Annotated

import typer

from recalld.backend import connect
from recalld.cli.common import AsJson, Yes, local_time, print_json, progress, say, tell
from recalld.cli.tokens import OnlyProjects, OnlyTenant
from recalld.core import invites
from recalld.core.errors import RecalldError
from recalld.core.instance import Instance
from recalld.core.invocation import working_folder
from recalld.core.text import counted
from recalld.daemon import control
from recalld.daemon.hub import remote_access
from recalld.daemon.member import handover, membership, preview
from recalld.daemon.member.preview import ProjectPreview
from recalld.service import credentials

app = typer.Typer()
commands = typer.Typer(help="Let other machines share this memory.", no_args_is_help=True)
app.add_typer(commands, name="hub")

Port = Annotated[int | None, typer.Option(min=1, max=65535, help="Default: chosen once.")]

_UNITS = {"": "seconds", "s": "seconds", "m": "minutes", "h": "hours", "d": "days"}
_LONGEST = timedelta(days=30)


@commands.command()
def invite(
    name: Annotated[str, typer.Argument(help="What the other machine is to be called.")],
    expires: Annotated[str, typer.Option(help="After this long: 90s, 10m, 2h or 7d.")] = "1h",
    project: OnlyProjects = None,
    tenant: OnlyTenant = None,
    as_json: AsJson = False,
) -> None:
    """Make an invite that lets one machine join, once."""
    instance, lasts = Instance(), _duration(expires)
    control.require_hub(instance)
    running = control.start(instance, tell)
    made, expires_at = connect(working_folder()).call(
        credentials.invite_machine, name, lasts, project or [], tenant
    )
    if as_json:
        print_json({"invite": str(made), "name": name, "url": made.url, "expires_at": expires_at})
        return
    say(str(made))
    tell(f"On {name}, run `recalld join INVITE` before {local_time(expires_at)}. It works once.")
    reach = f"the tenant {tenant}" if tenant else ", ".join(project or ["all of this memory"])
    tell(f"That machine will be able to read, write and erase {reach}.")
    if not running.hub_url:
        tell("The hub is on loopback only. `recalld hub listen` opens it to other computers.")


def _duration(text: str) -> timedelta:
    found = re.fullmatch(r"([0-9]{1,7}) ?([smhd]?)", text.strip())
    lasts = timedelta(**{_UNITS[found[2]]: int(found[1])}) if found else timedelta()
    if not timedelta() < lasts <= _LONGEST:
        raise RecalldError(f"--expires takes a time from 1s to {_LONGEST.days}d, such as 10m.")
    return lasts


@commands.command()
def listen(
    on: Annotated[str, typer.Argument(metavar="IP", help="One of this machine's.")] = "0.0.0.0",
    address: Annotated[str | None, typer.Option(help="The host name for invites.")] = None,
    api_port: Port = None,
    nats_port: Port = None,
    certificate: Annotated[Path | None, typer.Option(help="Your own, as a PEM file.")] = None,
    key: Annotated[Path | None, typer.Option(help="Its key, as a PEM file.")] = None,
    authority: Annotated[
        Path | None, typer.Option(help="The private authority that signed it.")
    ] = None,
    generate: Annotated[
        bool, typer.Option("--generate", help="Go back to a generated one.")
    ] = False,
    off: Annotated[bool, typer.Option("--off", help="Go back to loopback only.")] = False,
    as_json: AsJson = False,
) -> None:
    """Let other computers reach this hub, over TLS. It restarts the daemon."""
    files = {"certificate": certificate, "key": key, "authority": authority}
    changes = {"address": address, "api_port": api_port, "nats_port": nats_port}
    changes |= {name: str(path.absolute()) for name, path in files.items() if path}
    given = dict.fromkeys(files if generate else ())
    given |= {name: value for name, value in changes.items() if value is not None}
    opened = remote_access.listen(
        Instance(), {"listen": None} if off else {"listen": on, **given}, tell
    )
    if as_json:
        print_json(opened)
    elif opened.hub_url:
        say(f"The hub listens at {opened.hub_url}, and its NATS at {opened.nats_address}.")
        say(f"Both use TLS, with the certificate {opened.certificate}.")
        say("`recalld hub invite NAME` lets a machine join.")
    else:
        say("The hub listens on loopback only.")
    if opened.cut_off:
        tell(
            f"These machines know the hub by another address or certificate now, and must join"
            f" again: {', '.join(opened.cut_off)}. Revoke each, then invite it."
        )


@commands.command()
def leave(as_json: AsJson = False) -> None:
    """Make a joined machine stand alone again. What it sent stays on the hub."""
    left = membership.leave(Instance())
    if as_json:
        print_json({"left": left.hub})
    else:
        say(f"Left {left.hub}. `recalld sync` captures this machine into its own database.")
        say(f"On the hub, run `recalld machines retire {left.identity.machine}`.")


@app.command()
def join(
    invite: Annotated[str, typer.Argument(help="From `recalld hub invite`. `-` reads it.")],
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Make this instance a machine of a hub, and send its history and notes there."""
    parsed = invites.parse(sys.stdin.read(4096) if invite == "-" else invite)
    before = Instance()
    before.check_owner()
    applicant = membership.Applicant(before, parsed)
    hub, machine = applicant.invitation.hub, applicant.invitation.machine
    shares = preview.shares(before)
    (tell if as_json else say)(_disclosure(before, f"{hub} ({parsed.url})", shares))
    if not yes and sys.stdin.isatty() and not typer.confirm(f"Join as {machine}?", err=True):
        raise RecalldError("Nothing was sent, and the invite is still good.")
    joined = applicant.join()

    instance = Instance()
    try:
        membership.check_link(instance)
        with progress("Bringing earlier sessions") as show:
            brought = handover.finish(instance, show)
    finally:
        control.start(instance, tell)  # It goes on trying.
    if as_json:
        print_json({"hub": hub, "machine": machine, "projects": shares, "brought": brought})
        return
    if brought:
        say(f"Brought {counted(brought, 'record')} that only this machine's database held.")
    if (old := instance.home / "postgres").exists():
        say(f"The old database stays in {old}, for `recalld hub leave`.")
    if joined.projects is not None:
        say(f"The invite is limited, so only these are sent: {', '.join(joined.projects)}.")
    say(f"Joined {hub} as {machine}. `recalld sync` waits until all has arrived.")


def _disclosure(instance: Instance, hub: str, shares: list[ProjectPreview]) -> str:
    lines = [f"This machine will send these projects to {hub}:", ""]
    if not shares:
        lines = [f"This machine has no projects to send to {hub} yet."]
    for share in shares:
        counts = ((share.sessions, "session"), (share.notes, "note"))
        amount = ", ".join(counted(count, noun) for count, noun in counts if count)
        lines.append(f"  {share.name or 'No project'}: {amount}  {share.folder or ''}".rstrip())
    return "\n".join(
        [
            *lines,
            "",
            "The hub can read all of it, as can every machine that has joined it: sessions, notes",
            "and commit messages, in later projects too. Secrets are redacted before they leave.",
            f"`exclude` under [capture] holds a project back, in {instance.config_path}.",
        ]
    )
