"""The commands of a joined machine: each gets from the hub the Struct that the database gives."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar
from urllib.parse import quote, urlencode

import msgspec

from recalld.client import local
from recalld.core.errors import NotFoundError, RecalldError, UnavailableError
from recalld.core.instance import Instance
from recalld.core.text import storable

if TYPE_CHECKING:
    from recalld.episodes.views import Transcript
    from recalld.history.dead import DeadLetter, Loss
    from recalld.history.sessions import Recent
    from recalld.notes.events import Author

T = TypeVar("T")

_PAGE = 1000
_SLOW_SECONDS = 600


class Hub:
    """`folder` is where the command runs, and so gives the project unless another is named."""

    def __init__(self, instance: Instance, folder: Path | None = None, by: Author | None = None):
        self._instance, self._folder, self._by = instance, folder, by

    @classmethod
    def scoped(cls, instance: Instance, project: str | None, everything: bool) -> Hub:
        if everything and project:
            raise RecalldError("Give either --project or --all, not both.")
        return cls(instance, None if everything else Path.cwd())

    def get(self, path: str, shape: type[T], **parameters: object) -> T:
        given = {name: value for name, value in parameters.items() if value is not None}
        return self._ask(f"{path}?{urlencode(given, errors='replace')}", None, shape)

    def post(self, path: str, shape: type[T], **fields: object) -> T:
        return self._ask(path, msgspec.to_builtins(fields), shape)

    def listed(self, path: str, key: str, shape: type[T], **parameters: object) -> list[T]:
        answer = self.get(path, dict[str, msgspec.Raw], **parameters)
        return msgspec.json.decode(answer[key], type=list[shape])  # type: ignore[valid-type]

    def _ask(self, path: str, body: dict[str, object] | None, shape: type[T]) -> T:
        answer = local.ask(
            self._instance,
            path,
            body,
            folder=self._folder,
            session=self._by.session_id if self._by else None,
            client=(self._by.tool if self._by else None) or "recalld",
            timeout=_SLOW_SECONDS
            if path.endswith(("/replay", "/forget"))
            else local.PATIENCE_SECONDS,
        )
        try:
            return msgspec.json.decode(answer.body, type=shape)
        except msgspec.DecodeError as error:
            raise UnavailableError(
                f"The hub's answer cannot be read ({error}). Upgrade the older of the two."
            ) from error

    def recent(self, project: str | None, limit: int, offset: int) -> Recent:
        from recalld.history.sessions import Recent

        found = Recent([], offset)
        while found.next_offset is not None and (left := limit - len(found.sessions)):
            where = {"project": project, "limit": min(left, _PAGE), "offset": found.next_offset}
            page = self.get("/v1/recent", Recent, **where)
            found = msgspec.structs.replace(page, sessions=found.sessions + page.sessions)
        return found

    def transcript(self, id: str, offset: int, limit: int | None, around: str | None) -> Transcript:
        from recalld.episodes.views import Transcript

        def page(left: int, **start: object) -> Transcript:
            return self.get("/v1/show", Transcript, session=id, limit=min(left, _PAGE), **start)

        limit = limit or 10**9
        whole = page(limit, offset=offset, around=around)
        while whole.next_offset and (left := limit - len(whole.messages)):
            more = page(left, offset=whole.next_offset)
            messages = whole.messages + more.messages
            whole = msgspec.structs.replace(more, offset=whole.offset, messages=messages)
        return whole

    def dead(self, *, dismissed: bool = False) -> tuple[list[DeadLetter], list[Loss]]:
        from recalld.history.dead import DeadLetter, Loss

        found = self.get("/v1/dead", dict[str, list[object]], dismissed=dismissed)
        return msgspec.convert([found["dead"], found["lost"]], tuple[list[DeadLetter], list[Loss]])

    def letter(self, id: str) -> DeadLetter:
        from recalld.history.dead import DeadLetter

        return self.get(f"/v1/dead/{_segment(id, 'dead letter')}", DeadLetter)

    def dismiss(self, ids: list[str]) -> int:
        pages = (ids[start : start + _PAGE] for start in range(0, len(ids), _PAGE))
        return sum(self.post("/v1/dead/dismiss", dict[str, int], ids=p)["dismissed"] for p in pages)

    def export(self) -> Iterator[bytes]:
        from recalld.client.hub import HubConnection

        assert self._instance.membership
        with HubConnection.of(self._instance.membership) as line:
            yield from line.stream("/v1/export", _SLOW_SECONDS)


def _segment(id: str, noun: str) -> str:
    if not id.replace("-", "").isalnum():
        raise NotFoundError(f"There is no {noun} {id[:100]!r}.")
    return quote(storable(id), safe="")
