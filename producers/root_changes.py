"""Whether the roots need finding again. Finding them costs thirty times as much as asking this."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from recalld.agents.registry import facts
from recalld.core.instance import Instance
from recalld.core.inventory import Root
from recalld.producers.finder import Signature, fixed_part, remembered_roots, signature

_MOST_SETTINGS = 20


class RootChanges:
    """A root or a folder of transcripts cannot come or go without changing the folder above it."""

    def __init__(self) -> None:
        self._paths: set[str] = set()
        self._seen: dict[str, Signature] | None = None

    def happened(self) -> bool:
        """Since the last call. Ask before finding the roots, so that no change falls between."""
        before, self._seen = self._seen, {path: signature(path) for path in self._paths}
        return self._seen != before

    def follow(self, instance: Instance, roots: list[Root]) -> None:
        self._paths = {str(remembered_roots(instance).path), str(instance.user_home)}
        for root in roots:
            self._paths.update(_existing(root.path), _settings_in(root.path))
            for pattern in facts(root.tool).patterns() if root.path in self._paths else ():
                self._paths.update(_existing(f"{root.path}/{fixed_part(pattern)}"))
        # Folders such as /tmp and /home change all the time, and hold no account.
        self._paths -= set(map(str, instance.user_home.parents)) - {root.path for root in roots}


def _existing(path: str) -> Iterator[str]:
    """Those that exist of a path and the folders above it."""
    return filter(os.path.exists, map(str, (Path(path), *Path(path).parents)))


def _settings_in(root: str) -> list[str]:
    """Some agents' settings can move their transcripts."""
    with suppress(OSError), os.scandir(root) as listing:  # It is absent, or is reported as unread.
        return list(islice((e.path for e in listing if "settings" in e.name), _MOST_SETTINGS))
    return []
