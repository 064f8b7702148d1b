"""From what an agent gave its hook to a call, on the agent's own machine."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from msgspec.structs import asdict, replace

from recalld.agents.base import Json
from recalld.agents.hooks.contract import HookEvent, Moment, Wiring
from recalld.api.hooks import edits
from recalld.briefs.calls import MOST_FILES, Brief, Call, cleaned
from recalld.core.git.checkout import find_checkout, real
from recalld.core.text import storable
from recalld.episodes import repeats


def payload_of(data: bytes) -> Json:
    """Raises ValueError. A prompt may hold half a surrogate pair, which `json` lets through."""
    try:
        payload = json.loads(data.decode("utf-8-sig", "replace"), strict=False)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    if not isinstance(payload, dict):
        raise ValueError("it is not a JSON object")
    return payload


def folder_of(event: HookEvent) -> Path | None:
    folder = event.folder or ""
    return Path(folder) if folder.startswith("/") and storable(folder) == folder else None


def call_of(
    tool: str, event: HookEvent, *, local: bool, redact: Callable[[str], str] | None = None
) -> Call:
    """It names no path of the agent's machine. If that is not this one, the folder is the top.

    `redact` is for a call that leaves this machine: a line's mark would let a secret be guessed.
    """
    folder = folder_of(event)
    files = from_top(event.files[:MOST_FILES], folder, local=local) if folder else event.files
    call = Call(**asdict(event), tool=tool, at=datetime.now(UTC))
    if event.output:
        told = repeats.error_of(event.command, event.output, failed=event.failed)
        call = replace(call, error="\n".join(told))
    elif folder and (made := edits.edits_of(tool, event)[:MOST_FILES]):
        located = [(path, e) for e in made for path in from_top([e.path], folder, local=local)]
        checkout = find_checkout(real(folder / made[0].path).parent) if local else None
        adding = edits.added(located, checkout, before=event.may_refuse, redact=redact)
        call = replace(call, adding=tuple(adding))
    return cleaned(replace(call, files=tuple(files)))


def call_for(
    prompt: str | None,
    command: str | None,
    files: Sequence[str],
    session_id: str | None = None,
    *,
    compacted: bool = False,
    error: str | None = None,
) -> Call:
    """The call of a preview, or of an agent that has no hooks but asks by itself."""
    moment = Moment.COMPACT if compacted else Moment.START if prompt is None else Moment.PROMPT
    if command is not None or error is not None or files:
        moment = Moment.TOOL
    event = HookEvent(
        moment=moment,
        session=session_id,
        fresh=moment in (Moment.START, Moment.COMPACT),
        prompt=prompt or "",
        command=command or "",
        files=tuple(files),
        output=error or "",
        failed=error is not None,
        may_refuse=error is None,
    )
    return call_of("generic", event, local=False)


def output_of(wiring: Wiring, payload: Json, brief: Brief) -> bytes:
    output = (wiring.refuse if brief.refused else wiring.inject)(payload, brief.text)
    return msgspec.json.encode(output) if output else b""


def from_top(files: Sequence[str], folder: Path, *, local: bool) -> Iterator[str]:
    """Paths as anchors have them. Those outside the repository are left out."""
    checkout = find_checkout(real(folder)) if local and files else None
    for file in map(storable, files):
        path = real(folder / file) if local else Path(os.path.normpath(folder / file))
        top = checkout.top if checkout else real(folder) if local else folder
        if checkout and (own := find_checkout(path.parent)) and own.common == checkout.common:
            top = own.top  # Another worktree of the same repository.
        if path.is_relative_to(top):
            yield path.relative_to(top).as_posix()
