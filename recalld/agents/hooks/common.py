"""The dialect of hooks that Claude Code began, and that others speak with small changes."""

import shlex
from collections.abc import Mapping
from typing import Any, ClassVar

from recalld.agents.base import Json
from recalld.agents.hooks.contract import SERVER, HookEvent, Hookup, Moment, Wiring
from recalld.agents.hooks.launcher import LAUNCHER
from recalld.agents.hooks.results import CommandResult, result_of
from recalld.agents.values import as_dict, as_text, call_text, command_line, files_touched

TIMEOUT_SECONDS = 5
"""The agent's own limit, for a machine too busy to start the client, which allows itself one."""

_KEEPS_CONTEXT = ("resume", "fork")
_NOT_TYPED = ("<task-notification>", "<agent-notification>", "<subagent_notification>")


class CommonWiring(Wiring):
    events: ClassVar[dict[str, Moment]] = {
        "SessionStart": Moment.START,
        "SubagentStart": Moment.SUBAGENT,
        "UserPromptSubmit": Moment.PROMPT,
        "PreToolUse": Moment.TOOL,
    }
    after_command: ClassVar[str | None] = None
    """A further event, only for commands that have run and may have failed."""
    shells: ClassVar[tuple[str, ...]]
    editors: ClassVar[tuple[str, ...]]
    timeout: ClassVar[int] = TIMEOUT_SECONDS

    def read(self, payload: Json) -> HookEvent | None:
        after = event_name(payload) == self.after_command
        moment = Moment.TOOL if after else self.events.get(event_name(payload))
        prompt = as_text(payload.get("prompt")) or ""
        if moment is None or prompt.lstrip().startswith(_NOT_TYPED):
            return None
        source, tool = payload.get("source"), payload.get("tool_name")
        arguments = payload.get("tool_input")
        command = as_dict(arguments).get("command") if tool in self.shells else None
        result = result_of(payload) if command else CommandResult()
        if after and not result.output:
            return None
        changes = not after and tool in self.editors + self.shells
        return HookEvent(
            moment=Moment.COMPACT if moment is Moment.START and source == "compact" else moment,
            session=as_text(payload.get("session_id")),
            subagent=as_text(payload.get("agent_id")),
            folder=as_text(payload.get("cwd")),
            transcript=as_text(payload.get("transcript_path")),
            fresh=moment is Moment.START and source not in _KEEPS_CONTEXT,
            prompt=prompt,
            command=command_line(command) if command else "",
            files=files_touched(arguments) if changes else (),
            tool_name=str(tool) if changes else "",
            tool_text=call_text(str(tool), arguments) if changes else "",
            output=result.output,
            failed=result.failed,
            may_refuse=moment is Moment.TOOL and not after,
        )

    def inject(self, payload: Json, text: str) -> Json:
        output = {"hookEventName": event_name(payload), "additionalContext": text}
        return {"hookSpecificOutput": output} if text else {}

    def refuse(self, payload: Json, reason: str) -> Json:
        decision = {"permissionDecision": "deny", "permissionDecisionReason": reason}
        return {"hookSpecificOutput": {"hookEventName": event_name(payload), **decision}}

    def hooked_events(self) -> list[str]:
        return [*self.events, *filter(None, [self.after_command])]

    def matcher(self, event: str) -> str | None:
        """The tools that the hook is run for. Others cost nothing."""
        if event == self.after_command:
            return "|".join(self.shells)
        tools = self.shells + self.editors
        return "|".join(tools) if self.events[event] is Moment.TOOL else None

    def set_hooks(self, settings: Json, hookup: Hookup | None) -> None:
        groups = {}
        for event in self.hooked_events() if hookup else ():
            assert hookup
            handler = {"type": "command", "command": shell_line(hookup), "timeout": self.timeout}
            matcher = self.matcher(event)
            groups[event] = ({"matcher": matcher} if matcher else {}) | {"hooks": [handler]}
        set_hooks(settings, groups)


def event_name(payload: Json) -> str:
    if name := as_text(payload.get("hook_event_name")):
        return name
    raise ValueError("it has no `hook_event_name`")


def shell_line(hookup: Hookup) -> str:
    """An agent blocks the prompt if its hook exits 2, as `sh` does when its script has gone."""
    return f"{shlex.join(hookup.hook)} || true"


def set_hooks(settings: Json, wanted: Mapping[str, Json]) -> None:
    """Make these recalld's only entries. One that is there keeps its place, which Codex trusts."""
    if not wanted and not isinstance(settings.get("hooks"), dict):
        return
    hooks = _table(settings, "hooks")
    before = dict(hooks)
    for event in dict.fromkeys([*hooks, *wanted]):
        entries = [] if hooks.get(event) is None else hooks[event]
        if isinstance(entries, list):
            if placed := _placed(entries, wanted.get(event)):
                hooks[event] = placed
            elif entries:
                del hooks[event]
        elif event in wanted:
            raise ValueError(f"`hooks.{event}` is not a list")
    if before and not hooks:
        del settings["hooks"]


def _placed(entries: list[Any], ours: Json | None) -> list[Any]:
    placed = []
    for entry in entries:
        handlers = as_dict(entry).get("hooks", [entry])
        if not isinstance(handlers, list) or not any(map(_is_ours, handlers)):
            placed.append(entry)
        elif others := [handler for handler in handlers if not _is_ours(handler)]:
            placed.append(entry | {"hooks": others})
        elif ours:
            placed.append(ours)
            ours = None
    return [*placed, ours] if ours else placed


def _is_ours(handler: object) -> bool:
    return f"/{LAUNCHER}" in (as_text(as_dict(handler).get("command")) or "")


def server(hookup: Hookup | None, **extra: object) -> Json | None:
    if hookup is None:
        return None
    return {"command": hookup.mcp[0], "args": hookup.mcp[1:], "env": hookup.environment, **extra}


def set_server(settings: Json, key: str, entry: Json | None) -> None:
    """What the user has added to the entry, such as a time-out, stays."""
    if entry:
        servers = _table(settings, key)
        servers[SERVER] = as_dict(servers.get(SERVER)) | entry
    elif as_dict(settings.get(key)).pop(SERVER, None) is not None and not settings[key]:
        del settings[key]


def _table(settings: Json, key: str) -> Json:
    if settings.get(key) is None:
        settings[key] = {}
    table = settings[key]
    if not isinstance(table, dict):
        raise ValueError(f"`{key}` is not an object")
    return table
