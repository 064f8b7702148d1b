"""Telling what a model judge would cost, and offering the user's own agent as one."""

import shutil
from collections.abc import Callable

import tomlkit

from recalld.backend import connect
from recalld.cli.common import tell
from recalld.core.instance import Instance
from recalld.core.state import write_atomically
from recalld.core.text import counted
from recalld.distil.status import Estimate
from recalld.service.distil import estimate_calls

_PROGRAMS = ("claude", "codex")


def cost(estimate: Estimate) -> str:
    if not estimate.calls:
        return "A model has nothing new to read."
    days = f"over {counted(estimate.days, 'day')}" if estimate.days else "once `daily_calls` is set"
    return (
        f"A model would read {counted(estimate.sources, 'source')} in up to"
        f" {counted(estimate.calls, 'call')} and about {estimate.tokens:,} tokens, {days}."
    )


def offer_judge(instance: Instance, agrees: Callable[[str], bool]) -> None:
    """It spends the user's money, so nothing but a yes to this very question turns it on."""
    settings, path = instance.settings.distil, instance.environ.get("PATH", "")
    programs = [name for name in _PROGRAMS if shutil.which(name, path=path)]
    if settings.judge != "rules" or not programs or instance.membership:
        return
    tell(
        f"Your own `{'` or `'.join(programs)}` can find decisions for the inbox in place of the"
        f" rules. {cost(connect().call(estimate_calls, everything=True))} After that it is about"
        f" two calls for each session, and {settings.daily_calls:,} a day at most. They count"
        " against your plan or API key, and send redacted sessions and commits of every agent to"
        " that provider."
    )
    for name in programs:
        if agrees(f"Have `{name}` judge what goes into the inbox?"):
            _configure(instance, name)
            tell(f"Set `judge` under [distil] in {instance.config_path}.")
            return
    tell(f'The rules go on judging. To change that, set `judge = "{programs[0]}"` under [distil].')


def _configure(instance: Instance, judge: str) -> None:
    path = instance.config_path.resolve()
    document = tomlkit.parse(path.read_text("utf-8-sig") if path.exists() else "")
    document.setdefault("distil", {})["judge"] = judge
    write_atomically(path, tomlkit.dumps(document).encode())
