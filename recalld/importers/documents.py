"""Finding Markdown files, and the project that each belongs to."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

from recalld.agents.registry import agents
from recalld.core.git.checkout import children, is_folder, real
from recalld.importers import markdown
from recalld.importers.items import Found, ProjectHint, Skipped
from recalld.notes import anchors
from recalld.notes.anchors.files import decoded

SUFFIXES = (".md", ".markdown", ".mdc", ".mdx", ".cursorrules", ".windsurfrules", ".clinerules")
LARGEST_FILE = 4 << 20

_UNSEARCHED = {".git", "node_modules", ".venv", "venv", "__pycache__"}


def read(paths: Sequence[Path], user_home: Path, redact: Callable[[str], str]) -> Iterator[Found]:
    files: dict[Path, None] = {}
    for path in paths:
        for found in _below(real(path)) if is_folder(path) else [real(path.parent) / path.name]:
            if isinstance(found, Skipped):
                yield found
            else:
                files[found] = None
    for path in files:
        try:
            with path.open("rb") as file:
                content = file.read(LARGEST_FILE + 1)
                modified_at = datetime.fromtimestamp(os.fstat(file.fileno()).st_mtime, UTC)
        except OSError as error:
            yield Skipped(str(path), f"the file cannot be read ({error.strerror})", lost=True)
            continue
        text = decoded(content)
        if len(content) > LARGEST_FILE:
            yield Skipped(str(path), f"the file is larger than {LARGEST_FILE >> 20} MB", lost=True)
        elif "\0" in text:
            yield Skipped(str(path), "the file is not text", lost=True)
        else:
            document = markdown.MarkdownFile(
                path, text, modified_at, *_placed(path, real(user_home))
            )
            yield from markdown.read(document, redact, files)


def _below(top: Path) -> Iterator[Path | Skipped]:
    errors: list[OSError] = []
    for folder, folders, names in os.walk(top, onerror=errors.append):
        for name in sorted(folders):
            if name in _UNSEARCHED or Path(folder, name).is_symlink():
                folders.remove(name)
                yield Skipped(f"{folder}/{name}", "a linked, installed or .git folder")
        folders.sort()
        for path in (Path(folder, name) for name in sorted(names)):
            if not (path.name.lower().endswith(SUFFIXES) and path.is_file()):
                yield Skipped(str(path), "not a Markdown file")
            elif not real(path).is_relative_to(top):
                yield Skipped(str(path), "a link to a file outside the folder")
            else:
                yield path
    for error in errors:
        yield Skipped(error.filename, f"the folder cannot be read ({error.strerror})", lost=True)


def _placed(path: Path, user_home: Path) -> tuple[str, ProjectHint]:
    """The scope and the project. Instructions that an agent reads everywhere are global."""
    for folder in path.parents:
        if folder.name == "memory" and folder.parent.parent.name == "projects":
            encoded = folder.parent.name
            if encoded.startswith("-"):
                return "project", ProjectHint(folder=_spelled_out(Path("/"), encoded))
    for folder in (real(user_home / a.instructions) for a in agents() if a.instructions):
        if path.parent == folder or path.is_relative_to(folder / "rules"):
            return "global", ProjectHint()
    return "project", ProjectHint(folder=anchors.top(path.parent))


def _spelled_out(folder: Path, encoded: str) -> Path | None:
    """Claude Code names a project by its path, with a dash for all but letters and digits."""
    if not encoded:
        return folder
    for child in children(folder):
        start = re.sub("[^A-Za-z0-9]", "-", f"/{child.name}")
        is_next = f"{encoded}-".startswith(f"{start}-") and is_folder(child)
        if is_next and (found := _spelled_out(child, encoded.removeprefix(start))):
            return found
    return None
