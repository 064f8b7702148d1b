"""What `client.ask` does on a joined machine: it tells the hub what only this machine can see.

Commands, MCP and hooks all reach the hub through here, where their text is redacted.
"""

import json
import re
import time
from collections.abc import Mapping
from http.client import HTTPMessage
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlencode, urlsplit

import msgspec

from recalld.client import local
from recalld.client.hub import GREETING_SECONDS, HubConnection
from recalld.client.local import HttpAnswer, NotRunningError
from recalld.client.outgoing import Outgoing
from recalld.core.errors import UnavailableError
from recalld.core.git.checkout import is_folder, real
from recalld.core.git.identity import repository_of
from recalld.core.instance import Instance, Membership, expanded
from recalld.core.text import storable
from recalld.history.locations import CallerLocation, LocatedFolder, Wanted
from recalld.service.context import Caller

_WRITES_NOTES = re.compile("/v1/(notes|corrections|relay/verified|tools/memory_(write|correct))")
_OFFLINE_TOOLS = ("memory_write", "memory_correct")
_IDLE_SECONDS = 2  # The server hangs up after five.


class Anchors(msgspec.Struct, frozen=True):
    anchors: list[Wanted]


def ask(
    instance: Instance,
    path: str,
    body: Mapping[str, Any] | None,
    caller: Caller,
    headers: Mapping[str, str],
    timeout: float,
) -> HttpAnswer:
    """While the hub is away, the tools that write a note are run here."""
    assert instance.membership
    try:
        return ask_hub(instance, instance.membership, path, body, headers, caller.folder, timeout)
    except NotRunningError as away:
        if (tool := path.removeprefix("/v1/tools/")) not in _OFFLINE_TOOLS:
            raise
        from recalld.backend import offline

        text = offline.call(instance, caller, tool, body or {}, away)
        return HttpAnswer(msgspec.json.encode({"text": text}), HTTPMessage())


def ask_hub(
    instance: Instance,
    membership: Membership,
    path: str,
    body: Mapping[str, Any] | None,
    headers: Mapping[str, str],
    folder: Path | None,
    timeout: float,
    *,
    writes: bool = False,
    verbatim: tuple[str, ...] = (),
) -> HttpAnswer:
    fields = body or {}
    writing = writes or (body is not None and bool(_WRITES_NOTES.match(path)))
    project = fields.get("project") or parse_qs(urlsplit(path).query).get("project", [""])[0]
    named = named_folder(folder, project) if project and isinstance(project, str) else None
    whereabouts = CallerLocation(_spot(folder), _spot(named))
    checkout, spot = named or folder, whereabouts.named or whereabouts.here
    outgoing = Outgoing.of(instance)
    path, fields = outgoing.path(path), outgoing.body(path, dict(fields))
    fields |= {name: body[name] for name in verbatim if body and name in body}
    headers = {name: value for name, value in headers.items() if name != local.FOLDER}
    with HubConnection.of(membership) as line:
        if checkout and spot and (spot.repository or writing):
            wanted = _wanted(line, outgoing.spot(spot), min(timeout, GREETING_SECONDS))
            if wanted or writing:
                from recalld.backend.checkouts import look

                began, typed = time.monotonic(), _typed_anchors(fields) if writing else []
                glimpse = look(instance, checkout, wanted, typed, afresh=writing)
                whereabouts = msgspec.structs.replace(
                    whereabouts, glimpse=msgspec.to_builtins(glimpse)
                )
                if time.monotonic() - began > _IDLE_SECONDS:
                    line.hang_up()
        data = None if body is None else storable(json.dumps(fields, ensure_ascii=False)).encode()
        headers[local.WHEREABOUTS] = outgoing.whereabouts(whereabouts).encode()
        return line.ask(path, data, timeout, headers)


def _typed_anchors(fields: Mapping[str, Any]) -> list[str]:
    """The `anchors` of a request, or of a draft or the tool arguments in it."""
    own = fields.get("anchors")
    typed = [text for text in own if isinstance(text, str)] if isinstance(own, list | tuple) else []
    return typed + [t for v in fields.values() if isinstance(v, dict) for t in _typed_anchors(v)]


def named_folder(folder: Path | None, project: str) -> Path | None:
    """The folder of this machine that `project` is, if it is one."""
    path = (folder or Path("/")) / expanded(project)
    return path if "\0" not in project and is_folder(path) else None


def _spot(folder: Path | None) -> LocatedFolder | None:
    if folder is None:
        return None
    folder = real(folder)
    return LocatedFolder(storable(str(folder)), repository_of(folder))


def _wanted(line: HubConnection, spot: LocatedFolder, timeout: float) -> list[Wanted]:
    """It also finds a hub that hangs, before a note is sent whose fate would be in doubt."""
    path = "/v1/relay/anchors?" + urlencode({"repository": spot.project.identity})
    try:
        return msgspec.json.decode(line.ask(path, None, timeout).body, type=Anchors).anchors
    except UnavailableError as error:
        raise NotRunningError(str(error)) from error
