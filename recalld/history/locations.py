"""The folder and repository of a caller on another machine, as that machine reports them."""

from __future__ import annotations

import base64
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import msgspec

from recalld.core.errors import RecalldError
from recalld.core.events import Repository
from recalld.core.git.identity import of_folder
from recalld.store.queries import queries

if TYPE_CHECKING:
    from recalld.store.connection import Connection


class LocatedFolder(msgspec.Struct, frozen=True, omit_defaults=True):
    """A folder, and the repository that holds it."""

    folder: str
    repository: Repository | None = None

    @property
    def project(self) -> Repository:
        """A folder that is in no repository is a project of its own."""
        return self.repository or of_folder(Path(self.folder))


class Wanted(NamedTuple):
    """An anchor that the hub would have checked."""

    anchor: str
    baseline: str | None
    seen_at: str | None
    """The commit of the default branch at which it was last seen to change."""


class Anchors(msgspec.Struct, frozen=True):
    anchors: list[Wanted]


class CallerLocation(msgspec.Struct, frozen=True, omit_defaults=True):
    here: LocatedFolder | None = None
    named: LocatedFolder | None = None
    """What the request's `project` is if it is taken for a folder."""
    glimpse: dict[str, Any] | None = None
    """The checkout as a `RemoteCheckout`, which is slow to import."""

    def encode(self) -> str:
        return base64.b64encode(msgspec.json.encode(self)).decode()

    @classmethod
    def decode(cls, text: str) -> Self:
        try:
            data = base64.b64decode(text, validate=True)
            if b"\\u0000" in data:
                raise ValueError("it holds a NUL")
            return msgspec.json.decode(data, type=cls)
        except (ValueError, RecursionError, msgspec.DecodeError) as error:
            raise RecalldError(f"The header Recalld-Whereabouts is malformed: {error}") from error

    def project(self, connection: Connection, name: str | None) -> str | None:
        """As `projects.scope`, without a look at this machine's disk."""

        def look_up(query: str, **parameters: str) -> str | None:
            row = connection.execute(queries("members")[query], parameters).fetchone()
            return str(row[0]) if row else None

        if name and (found := look_up("project_named", name=name)):
            return found
        spot = (self.named or LocatedFolder(name)) if name else self.here
        if spot and spot.repository:
            identity = spot.repository.identity
            return look_up("project_named", name=identity) or identity
        return look_up("project_in_folder", folder=spot.folder) if spot else None
