"""What a joined machine says to its hub, redacted by its own rules as its transcripts are.

Every field is redacted unless it is named here, so a new route or tool is safe as it is.
"""

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from recalld.core.events import Repository
from recalld.core.instance import Instance
from recalld.core.redaction import current
from recalld.core.text import storable
from recalld.history.locations import CallerLocation, LocatedFolder

_ID_FIELDS = frozenset({
    "id", "ids", "session", "session_id", "subagent", "around", "supersedes", "withdrawn",
    "revision", "at", "since", "until", "before",
})  # fmt: skip
_ID = re.compile(r"[0-9a-f:.+TZ-]{1,64}|ses_\w{1,64}")


class Outgoing(NamedTuple):
    redact: Callable[[str], str]

    @classmethod
    def of(cls, instance: Instance) -> "Outgoing":
        redactor = current.redactor(instance)
        return cls(lambda text: redactor.text(storable(text)))

    def body(self, body: Mapping[str, Any]) -> dict[str, Any]:
        return {field: self._value(value, field) for field, value in body.items()}

    def spot(self, spot: LocatedFolder) -> LocatedFolder:
        found = spot.repository
        repository = found and Repository(*map(self.redact, msgspec.structs.astuple(found)))
        return LocatedFolder(self.redact(spot.folder), repository)

    def whereabouts(self, given: CallerLocation) -> CallerLocation:
        """The anchors in a glimpse came from the hub, or from a body that is redacted already."""
        glimpse = given.glimpse
        if glimpse:
            branches = {
                name: self._value(glimpse["position"].get(name), name)
                for name in ("branch", "default_branch")
            }
            position = glimpse["position"] | branches
            glimpse = glimpse | {"identity": self.redact(glimpse["identity"]), "position": position}
        here, named = (spot and self.spot(spot) for spot in (given.here, given.named))
        return replace(given, here=here, named=named, glimpse=glimpse)

    def _value(self, value: Any, field: str) -> Any:
        if isinstance(value, dict):
            return {key: self._value(item, key) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self._value(item, field) for item in value]
        if not isinstance(value, str) or (field in _ID_FIELDS and _ID.fullmatch(value)):
            return value
        return self.redact(value)
