"""A request of a joined machine, which also tells the hub what only this machine can see.

Commands, MCP and hooks all reach the hub through here, where their text is redacted.
"""

import dataclasses
import time
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import msgspec

from recalld.client import local
from recalld.client.hub import GREETING_SECONDS, HubConnection
from recalld.client.local import HttpAnswer, NotRunningError
from recalld.client.outgoing import Outgoing
from recalld.core.errors import UnavailableError
from recalld.core.git.checkout import is_folder, real
from recalld.core.git.identity import repository_of
from recalld.core.instance import Instance, expanded
from recalld.core.text import storable
from recalld.history.locations import Anchors, CallerLocation, LocatedFolder, Wanted
from recalld.service.context import Caller, Context, offline_context
from recalld.service.use_case import P, R, UseCase

_IDLE_SECONDS = 2  # The server hangs up after five.


def ask(
    instance: Instance,
    path: str,
    body: Mapping[str, Any],
    caller: Caller,
    timeout: float = local.PATIENCE_SECONDS,
    *,
    writes: bool = False,
    verbatim: tuple[str, ...] = (),
) -> HttpAnswer:
    """POST `body` to `path`, redacted but for the `verbatim` fields."""
    assert instance.membership
    folder, project = caller.folder, body.get("project")
    named = _named_folder(folder, project) if project and isinstance(project, str) else None
    location = CallerLocation(_located(folder), _located(named))
    checkout, located = named or folder, location.named or location.here
    outgoing = Outgoing.of(instance)
    fields = outgoing.body(body) | {key: body[key] for key in verbatim if key in body}
    with HubConnection.of(instance.membership) as hub:
        if checkout and located and (located.repository or writes):
            wanted = _wanted(hub, outgoing.spot(located), min(timeout, GREETING_SECONDS))
            if wanted or writes:
                from recalld.client.checkouts import look  # Slow to import, and seldom needed.

                began, typed = time.monotonic(), _typed_anchors(fields) if writes else []
                seen = look(instance, checkout, wanted, typed, afresh=writes)
                location = msgspec.structs.replace(location, glimpse=msgspec.to_builtins(seen))
                if time.monotonic() - began > _IDLE_SECONDS:
                    hub.hang_up()
        headers = local.headers_of(dataclasses.replace(caller, folder=None))
        headers[local.WHEREABOUTS] = outgoing.whereabouts(location).encode()
        return hub.ask(path, local.encoded(fields), timeout, headers)


def call(
    instance: Instance, caller: Caller, use_case: UseCase[P, R], /, *args: P.args, **kw: P.kwargs
) -> R:
    """A use case's result, with the fates of its episodes as the caller's checkout has them."""
    body, rules = use_case.encode_arguments(*args, **kw), use_case.rules
    answer = ask(
        instance,
        use_case.path,
        body,
        caller,
        use_case.seconds,
        writes=rules.writes,
        verbatim=rules.verbatim,
    )
    result = use_case.decode_result(answer.body)
    if caller.folder and b'"fate":"' in answer.body:
        from recalld.client import fates  # Slow to import, and most answers have no episode.
        from recalld.service.episode_work import episode_work

        return fates.judged_here(
            result, caller.folder, lambda ids: call(instance, caller, episode_work, ids)
        )
    return result


def checkout_context(instance: Instance, caller: Caller) -> Context:
    """For a use case or tool that reads this machine's checkout, and asks the hub for the rest."""
    here = offline_context(instance, caller, "This machine has joined a hub, and has no database.")
    return dataclasses.replace(here, hub=partial(call, instance, caller))


def _typed_anchors(fields: Mapping[str, Any]) -> list[str]:
    """The `anchors` of a request, or of a draft or the tool arguments in it."""
    own = fields.get("anchors")
    typed = [text for text in own if isinstance(text, str)] if isinstance(own, list | tuple) else []
    return typed + [t for v in fields.values() if isinstance(v, dict) for t in _typed_anchors(v)]


def _named_folder(folder: Path | None, project: str) -> Path | None:
    """The folder of this machine that `project` is, if it is one."""
    path = (folder or Path("/")) / expanded(project)
    return path if "\0" not in project and is_folder(path) else None


def _located(folder: Path | None) -> LocatedFolder | None:
    if folder is None:
        return None
    folder = real(folder)
    return LocatedFolder(storable(str(folder)), repository_of(folder))


def _wanted(hub: HubConnection, located: LocatedFolder, timeout: float) -> list[Wanted]:
    """It also finds a hub that hangs, before a note is sent whose fate would be in doubt."""
    path = "/v1/relay/anchors?" + urlencode({"repository": located.project.identity})
    try:
        return msgspec.json.decode(hub.ask(path, None, timeout).body, type=Anchors).anchors
    except UnavailableError as error:
        raise NotRunningError(str(error)) from error
