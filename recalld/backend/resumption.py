"""Making this machine ready to carry a session on: the folder, the account and the transcript."""

import shutil
from pathlib import Path

import msgspec
from msgspec.structs import asdict, replace

from recalld.agents import registry
from recalld.agents.base import Source, WriteBack
from recalld.backend import Backend
from recalld.core.errors import RecalldError
from recalld.core.git.checkout import find_checkout, is_folder, real
from recalld.core.instance import Instance
from recalld.producers import write_back
from recalld.service import resuming
from recalld.service.resuming import Continuation, Course, TranscriptPlace

_MOST_BASES = 100


class Resumption(Continuation, frozen=True, kw_only=True):
    environment: dict[str, str]
    """To set for the command, if the session is in another of the agent's accounts."""
    notices: list[str]
    """What was written back, and what is not as it was."""
    obstacles: list[str]
    """Why the command cannot be started here."""


def prepare(
    instance: Instance,
    backend: Backend,
    here: Path,
    session: str | None,
    agent: str | None,
    *,
    to_start: bool,
) -> Resumption:
    """With `to_start`, an obstacle is an error, and is raised before anything is written."""
    course = backend.call(resuming.plan_resumption, session, agent)
    planned, module = course.continuation, registry.agent(course.continuation.tool)
    notices: list[str] = []
    obstacles: list[str] = []
    folder = _folder(course, here, notices, obstacles)
    if not shutil.which(planned.command[0], path=instance.environ.get("PATH")):
        obstacles.append(
            f"{module.display_name} is not installed: `{planned.command[0]}` is not on the PATH."
            f" {resuming.takers()}"
        )
    if obstacles and to_start:
        raise RecalldError(" ".join(obstacles))
    files, environment = _Files(instance, backend, planned.tool, folder, notices), {}
    if planned.handoff is None:
        sources = [files.ensure(place.origin.name, place.path) for place in course.transcripts]
        if not (source := next(filter(None, reversed(sources)), None)):
            raise RecalldError(
                f"The transcript of {planned.session_id} is not on this machine, and cannot be"
                f" written back: {files.hindrance}. {resuming.takers()}"
            )
        if module.account_variable and source.root != _usual_root(instance, planned.tool):
            environment[module.account_variable] = str(source.root)
    fields = asdict(replace(planned, folder=folder, restored=files.written))
    return Resumption(**fields, environment=environment, notices=notices, obstacles=obstacles)


def _folder(course: Course, here: Path, notices: list[str], obstacles: list[str]) -> str:
    wanted = course.continuation.folder
    if wanted and Path(wanted).is_absolute() and is_folder(Path(wanted)):
        return wanted
    if wanted and not course.in_project:
        obstacles.append(
            f"The session's folder {wanted} has gone, or is on another machine."
            " Make it again, or run this in a checkout of the same project."
        )
        return wanted
    checkout = find_checkout(real(here))
    folder = str(checkout.top if checkout else here)
    gone = f"The session's folder {wanted} is not here" if wanted else "The session names no folder"
    notices.append(f"{gone}, so it goes on in {folder}.")
    return folder


class _Files(msgspec.Struct):
    instance: Instance
    backend: Backend
    tool: str
    folder: str
    notices: list[str]
    written: bool = False
    hindrance: str = "it was imported, so the agent's own records were never captured"

    def ensure(self, name: str, recorded: str = "", depth: int = 0) -> Source | None:
        """The source whose name ends so, which is written back if it is not on disk."""
        if source := write_back.on_disk(self.instance, self.tool, name, recorded):
            return source
        module = registry.agent(self.tool)
        if module.writer is None:
            self.hindrance = f"recalld does not write into the store of {module.display_name}"
            return None
        logged = self.backend.call(resuming.logged_transcript, self.tool, name)
        if not (logged and logged.records):
            self.hindrance = "the log lacks some of its records, as `recalld health` tells"
            return None
        origin, values = logged.place.origin, write_back.values_of(logged.records)
        base, base_name = None, module.writer.base(values)
        if base_name and depth < _MOST_BASES:
            base = self.ensure(base_name, depth=depth + 1)
        if base_name and not base:
            self.notices.append(f"The turns that it took over from {base_name} are not to be had.")
        below = module.writer.path(Path(logged.place.path), self.folder)
        root = self._root(logged.place, below)
        path = root / below
        ids, records = zip(*logged.records, strict=True)
        given = WriteBack(origin, values, self.folder, base.path if base else None)
        write_back.write(self.instance, module.writer, given, ids, path)
        told = "; ".join(write_back.differences(module.writer, records))
        self.notices.append(f"Wrote {path} back from the log. Not as it was: {told}.")
        self.written = True
        return Source(origin, root, path)

    def _root(self, place: TranscriptPlace, below: Path) -> Path:
        """Its own account if this machine has that, or else the one in use."""
        account = Path(place.account)
        known = account in write_back.roots(self.instance, self.tool)
        if known and Path(place.path).is_relative_to(account / below.parts[0]):
            return account
        return _usual_root(self.instance, self.tool)


def _usual_root(instance: Instance, tool: str) -> Path:
    """The one that the agent uses when it is started from here."""
    return real(registry.facts(tool).roots(instance.user_home, instance.environ)[0])
