"""For agents whose hooks are JavaScript: one file, made of `plugin.js` and the agent's own part."""

import json
from collections.abc import Sequence
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path

from recalld.agents.hooks.contract import FileEdit, Hookup

_SIGNATURE = "// Written by `recalld connect`"


def plugin_edit(
    path: Path, own: Traversable, hookup: Hookup | None, tools: Sequence[str]
) -> FileEdit:
    """`own` may use `runHook` and `TOOLS`."""

    def change(old: str) -> str:
        if old and not old.startswith(_SIGNATURE):
            raise ValueError("recalld did not write it")
        if hookup is None:
            return ""
        shared = files(__package__).joinpath("plugin.js").read_text("utf-8")
        shared = shared.replace("__TOOLS__", json.dumps(tools))
        return f"{shared.replace('__HOOK__', json.dumps(hookup.hook))}\n{own.read_text('utf-8')}"

    return FileEdit(path, change)
