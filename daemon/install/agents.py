"""Adding recalld's hooks and MCP server to agents' settings, and removing them."""

import re
import shutil
import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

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
_CALL = re.compile(rf'{re.escape(launcher.LAUNCHER)}|"\w+ToolUse\w*"')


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


def lacking_hooks(instance: Instance) -> list[str]:
    """The agents that run the hook, but not at every event that it now answers."""
    if not (instance.home / launcher.FOLDER).exists():
        return []
    found = []
    for name, wiring in wirings().items():
        hookup = _hookup(instance, name)
        with suppress(OSError, ValueError):  # It is not connected, or `connect` will say why.
            edit = wiring.edits(instance.user_home, instance.environ, hookup)[0]
            text = edit.path.read_text("utf-8-sig")
            if launcher.LAUNCHER in text and _calls(edit.change(text)) - _calls(text):
                found.append(name)
    return found


def _calls(settings: str) -> Counter[str]:
    """How often a file names the hook. A plugin names it once, and then each of its events."""
    return Counter(_CALL.findall(settings))


def _hookup(instance: Instance, name: str) -> Hookup:
    mcp = [sys.executable, "-P", "-m", "recalld", "mcp"]
    return Hookup(launcher.command(instance, name), mcp, {"RECALLD_HOME": str(instance.home)})


def rewire(
    instance: Instance, names: Sequence[str], *, connecting: bool, dry_run: bool
) -> list[Rewired]:
    """One agent's trouble does not stop the others."""
    if unknown := [name for name in names if name not in wirings()]:
        raise RecalldError(f"There is no agent {unknown[0]!r}. There are: {', '.join(wirings())}.")
    if names and connecting and not dry_run:
        instance.check_owner()
        launcher.install(instance, hook_socket_path(instance.home))
    results = []
    for name in dict.fromkeys(names):
        wiring = wirings()[name]
        hookup = _hookup(instance, name)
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
