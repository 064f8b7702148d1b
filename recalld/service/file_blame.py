"""A file's text, with the episode and the commit behind each line."""

import os
from collections.abc import Callable
from datetime import datetime
from itertools import groupby

import msgspec

from recalld.core.errors import NotFoundError, RecalldError
from recalld.core.git import commands
from recalld.core.git.checkout import Checkout
from recalld.core.redaction.current import redactor
from recalld.episodes import authorship, stored, targets
from recalld.producers.exclusion import Exclusion
from recalld.service import authors, blame
from recalld.service.context import Context
from recalld.service.timeline import SQL, required_project
from recalld.service.use_case import Count, use_case
from recalld.store.connection import fetch

_HIDDEN = "[REDACTED]"


class EditedFile(msgspec.Struct, frozen=True):
    path: str
    episodes: int
    last_at: datetime


class EditedFiles(msgspec.Struct, frozen=True):
    files: list[EditedFile]
    """The latest first."""
    more: bool


class LineAuthor(msgspec.Struct, frozen=True):
    """An episode that wrote lines."""

    title: str
    session_id: str
    tool: str
    at: datetime


class LineCommit(msgspec.Struct, frozen=True):
    subject: str
    author: str
    at: datetime


class LineRun(msgspec.Struct, frozen=True):
    """Lines in a row that one episode wrote or, if none did, that one commit brought."""

    first: int
    last: int
    episode: str | None
    commit: str | None


class FileBlame(msgspec.Struct, frozen=True):
    path: str
    lines: list[str]
    """As the checkout has them now, with secrets redacted."""
    runs: list[LineRun]
    episodes: dict[str, LineAuthor]
    commits: dict[str, LineCommit]
    notices: list[str]


@use_case()
def edited_files(context: Context, project: str, part: str = "", limit: Count = 50) -> EditedFiles:
    """The files that a project's episodes edited, with `part` in their path."""
    with context.connection() as connection:
        found = required_project(context, connection, project)
        wanted = {"project": found, "part": part, "limit": limit + 1}
        files = fetch(connection, EditedFile, SQL["edited_files"], **wanted)
    return EditedFiles(files[:limit], len(files) > limit)


@use_case()
def blame_file(context: Context, project: str, path: str) -> FileBlame:
    """Only of a file that git tracks and no rule excludes: a token must not read `.env`."""
    checkout, _ = blame.checkout_for(context, project)
    if path not in (tracked := _tracked(checkout)):
        raise NotFoundError(f"Git tracks no file {path[:200]!r} in the project's checkout.")
    target = targets.read(checkout, checkout.top, path)
    if target.missing or not target.whole_file:
        raise NotFoundError(f"{path!r} has been deleted from the project's checkout.")
    [file] = target.files
    if file.path not in tracked:
        raise NotFoundError(f"{path!r} is a link to a file that git does not track.")
    exclusion = Exclusion.of(context.instance.current())
    if exclusion.excludes(str(checkout.top / file.path), authors.repository_at(checkout.top)):
        raise NotFoundError(f"{path!r} is excluded under `[capture]` in config.toml.")
    found = blame.edits_for_blame(context, project, *blame.lookup_keys(context, target))
    if len(found.edits) == authorship.MOST_EDITS:
        target.notices.append(f"Only the latest {authorship.MOST_EDITS:,} edits were compared.")
    claims = authorship.claims(target, found.edits)
    with context.connection() as connection:
        known = stored.by_ids(connection, context.access.projects, claims)
    writers = {p: e.id for e in known for wrote in claims[e.id].wrote.values() for _, p in wrote}
    runs, redact = _runs(file, writers), redactor(context.instance).text
    named = {run.commit for run in runs}
    return FileBlame(
        file.path,
        _redacted([line.decode(errors="replace").removesuffix("\r") for line in file.text], redact),
        runs,
        {e.id: LineAuthor(e.title, e.session_id, e.tool, e.ended_at) for e in known},
        {
            commit.hash: LineCommit(redact(commit.subject), commit.author, commit.authored)
            for commit in dict.fromkeys(file.origins.values())
            if commit.hash in named
        },
        target.notices,
    )


def _tracked(checkout: Checkout) -> list[str]:
    try:
        listed = commands.run(checkout.private, "ls-files", "-z")
    except commands.GitError as error:
        raise RecalldError(f"The checkout {checkout.top} cannot be read: {error}") from error
    return os.fsdecode(listed).split("\0")[:-1]


def _runs(file: targets.File, writers: dict[int, str]) -> list[LineRun]:
    def origin(place: int) -> tuple[str | None, str | None]:
        commit = None if place in writers else file.origins.get(place)
        return writers.get(place), commit.hash if commit else None

    groups = ((key, list(places)) for key, places in groupby(range(len(file.text)), origin))
    return [LineRun(places[0] + 1, places[-1] + 1, *key) for key, places in groups]


def _redacted(lines: list[str], redact: Callable[[str], str]) -> list[str]:
    """A secret of several lines, such as a private key, leaves each of them hidden in its place."""
    clean = redact("\n".join(lines)).split("\n")
    if len(clean) == len(lines):
        return clean
    kept = set(clean)
    return [line if line in kept else _HIDDEN for line in lines]
