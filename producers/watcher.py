"""File events. They only ever mean "look now"; the timed scan finds whatever they miss."""

import fnmatch
import os
from collections.abc import Callable
from pathlib import Path

import structlog
from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

from recalld.agents.registry import facts
from recalld.core.inventory import Root
from recalld.producers.finder import TranscriptFile, fixed_part, main_file

# Without a filter our own reads raise events, and with one, lost events must be listed.
_EVENTS: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
    events.EventsLostEvent,
]

log = structlog.get_logger()


class _Handler(events.FileSystemEventHandler):
    def __init__(
        self, root: Root, pattern: str, look: Callable[[TranscriptFile | None], None]
    ) -> None:
        self._root, self._look = root, look
        self._parts = pattern.split("/")

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        path = os.fsdecode(event.dest_path or event.src_path)
        if isinstance(event, events.EventsLostEvent | events.DirMovedEvent):
            self._look(None)
        elif not event.is_directory and not path.endswith("-shm"):
            path = main_file(path)
            names = path.removeprefix(self._root.path + "/").split("/")
            if path == self._root.path or self._matches(names):
                self._look(TranscriptFile(self._root.tool, self._root.path, path))

    def _matches(self, names: list[str]) -> bool:
        fits = len(names) == len(self._parts) or (
            self._parts[-1] == "**" and len(names) > len(self._parts)
        )
        return fits and all(map(fnmatch.fnmatchcase, names, self._parts))


class Watcher:
    """Calls `look` with a file that changed, or with None if anything may have."""

    def __init__(self, look: Callable[[TranscriptFile | None], None]) -> None:
        self._look = look
        self._observer = Observer(timeout=60)
        self._observer.start()
        self._watches: dict[tuple[Root, str, int], ObservedWatch | None] = {}

    def follow(self, roots: list[Root]) -> bool:
        """Watch these roots and no others. Return whether a folder has appeared."""
        wanted = {}
        for root in roots:
            if os.path.isfile(root.path):  # noqa: PTH113
                folder = Path(root.path).parent  # Its write-ahead log is there too.
                wanted[root, "", folder.stat().st_ino] = folder, False
                continue
            for pattern in facts(root.tool).patterns():
                fixed = fixed_part(pattern)
                folder = Path(root.path, fixed)
                if os.access(folder, os.R_OK):
                    deep = "**" in pattern or "/" in pattern.removeprefix(fixed).lstrip("/")
                    wanted[root, pattern, folder.stat().st_ino] = folder, deep
        if wanted.keys() == self._watches.keys() and self._all_alive():
            return False
        self._observer.unschedule_all()
        self._watches = {key: self._watch(*key[:2], *where) for key, where in wanted.items()}
        return True

    def _all_alive(self) -> bool:
        """A watch ends when its folder is deleted, and the new one may reuse the inode."""
        return all(emitter.is_alive() for emitter in self._observer.emitters)

    def _watch(self, root: Root, pattern: str, folder: Path, deep: bool) -> ObservedWatch | None:
        handler = _Handler(root, pattern, self._look)
        try:
            return self._observer.schedule(handler, folder, recursive=deep, event_filter=_EVENTS)
        except OSError as error:
            log.warning("not_watched_only_scanned", folder=str(folder), error=str(error))
            return None

    def close(self) -> None:
        self._observer.stop()
