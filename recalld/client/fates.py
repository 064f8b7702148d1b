"""Judging the episodes in a hub's answer against a checkout that only this machine can see."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast
from uuid import UUID

import msgspec
from msgspec.structs import asdict, replace

from recalld.briefs import fate_labels
from recalld.briefs.calls import Brief
from recalld.core.git.checkout import find_checkout, real
from recalld.episodes import views
from recalld.episodes.fate import EpisodeEdits
from recalld.episodes.views import Episode
from recalld.service.search import Found

T = TypeVar("T")


def judged_here(answer: T, folder: Path, ask: Callable[[list[UUID]], dict[str, EpisodeEdits]]) -> T:
    """`ask` gives the work of those episodes that are of the folder's project."""
    if isinstance(answer, Brief):
        deadline = time.monotonic() + views.SECONDS
        return cast(T, fate_labels.judged_here(answer, folder, ask, deadline))
    held: list[Episode] = []
    _mapped(answer, held.append)
    ids, checkout = [UUID(e.id) for e in held if e.files], find_checkout(real(folder))
    if not (ids and checkout):
        return answer
    works, deadline = ask(ids), time.monotonic() + views.SECONDS
    found = dict(zip(works, views.verdicts(list(works.values()), checkout, deadline), strict=True))

    def judged(episode: Episode) -> Episode:
        verdict = found.get(episode.id)
        return (
            replace(episode, fate=verdict.fate, fate_reason=verdict.reason) if verdict else episode
        )

    return cast(T, _mapped(answer, judged))


def _mapped(value: Any, change: Callable[[Episode], object]) -> Any:
    if isinstance(value, Episode):
        return change(value)
    if isinstance(value, Found) and value.episodes:
        results = _mapped(value.decoded(), change)
        return replace(value, json=msgspec.Raw(msgspec.json.encode(results)))
    if isinstance(value, msgspec.Struct):
        return replace(value, **_mapped(asdict(value), change))
    if isinstance(value, dict):
        return {name: _mapped(item, change) for name, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_mapped(item, change) for item in value)
    return value
