"""Adding recalld's hooks and MCP server to agents' settings, and removing them."""

import shutil
import sys
from collections.abc import Sequence

import msgspec

from recalld.agents import MODULES
from recalld.agents.hooks import additions, launcher, settings_files, wirings
from recalld.agents.hooks.contract import Hookup
from recalld.agents.registry import facts
from recalld.api.sockets import hook_socket_path
from recalld.core.errors import RecalldError
from recalld.core.git.checkout import is_folder
from recalld.core.instance import Instance

NAMES = sorted(MODULES.keys() - {"generic"})


class Rewired(msgspec.Struct, frozen=True):
    agent: str
    changed: list[str] = []
    diff: str = ""
    advice: str = ""
    error: str | None = None


def display_name(name: str) -> str:
    return facts(name).display_name


def installed(instance: Instance) -> list[str]:
    return [
        name
        for name, wiring in wirings().items()
        if is_folder(wiring.folder(instance.user_home, instance.environ))
        or shutil.which(wiring.program, path=instance.environ.get("PATH", ""))
    ]


def rewire(
    instance: Instance, names: Sequence[str], *, connecting: bool, dry_run: bool
) -> list[Rewired]:
    """One agent's trouble does not stop the others."""
    if unknown := [name for name in names if name not in wirings()]:
        raise RecalldError(f"There is no agent {unknown[0]!r}. There are: {', '.join(wirings())}.")
    if names and connecting and not dry_run:
        instance.check_owner()
        launcher.install(instance, hook_socket_path(instance.home))
    mcp, results = [sys.executable, "-P", "-m", "recalld", "mcp"], []
    for name in dict.fromkeys(names):
        wiring = wirings()[name]
        hookup = Hookup(launcher.command(instance, name), mcp, {"RECALLD_HOME": str(instance.home)})
        try:
            undo = wiring.edits(instance.user_home, instance.environ, None)
            edits = (
                wiring.edits(instance.user_home, instance.environ, hookup) if connecting else undo
            )
            changes = settings_files.plan(edits)
            if connecting and not dry_run:
                additions.connect(instance, name, edits, undo)
            elif not dry_run:
                additions.disconnect(instance, name, edits)
        except (RecalldError, OSError) as error:
            results.append(Rewired(name, error=str(error)))
        else:
            paths = [str(change.edit.path) for change in changes]
            diff = "\n".join(change.diff() for change in changes if dry_run)
            results.append(Rewired(name, paths, diff, wiring.advice if connecting else ""))
    return results
