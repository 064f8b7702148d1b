"""A period's work as Markdown. What people and agents wrote stays text in it."""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import timedelta

import msgspec

from recalld.core.text import counted, printable
from recalld.service.overview import ProjectWork, Standup, Work

_SHOWN_FILES = 8
_SYNTAX = re.compile(r"[\\`*_\[\]<>&|~$#!@]|:(?=//)|(?<=www)\.")


class Digest(Standup, frozen=True):
    markdown: str


def digest(standup: Standup) -> Digest:
    return Digest(**msgspec.structs.asdict(standup), markdown="\n".join(_lines(standup)))


def days(standup: Standup) -> str:
    first = standup.since.astimezone().date()
    last = (standup.until - timedelta(microseconds=1)).astimezone().date()
    return str(first) if first == last else f"{first} to {last}"


def some_of(names: list[str]) -> str:
    more = f" and {len(names) - _SHOWN_FILES:,} more" if len(names) > _SHOWN_FILES else ""
    return ", ".join(names[:_SHOWN_FILES]) + more


def _lines(standup: Standup) -> Iterator[str]:
    yield f"# Digest, {days(standup)}\n"
    sessions = [work for project in standup.projects for work in project.sessions]
    if not sessions:
        yield "No sessions in this period."
        return
    tools = Counter(work.tool for work in sessions).most_common()
    agents = ", ".join(f"{_escaped(tool)} {count:,}" for tool, count in tools)
    yield (
        f"{counted(len(sessions), 'session')} ({agents}) in"
        f" {counted(len(standup.projects), 'project')}, with"
        f" {counted(sum(work.prompts for work in sessions), 'prompt')}."
    )
    for project in standup.projects:
        yield from _project(project)


def _project(project: ProjectWork) -> Iterator[str]:
    yield f"\n## {_escaped(project.project or 'No project')}\n"
    if edited := Counter(file for work in project.sessions for file in work.edited):
        yield f"Edited: {_escaped(some_of([file for file, _ in edited.most_common()]))}\n"
    for work in project.sessions:
        yield from _session(work)


def _session(work: Work) -> Iterator[str]:
    facts = [work.tool, work.branch, counted(work.prompts, "prompt"), f"session {work.session_id}"]
    yield (
        f"- {work.first_at.astimezone():%a %d %b}: **{_escaped(work.title) or 'Untitled'}**"
        f" ({_escaped(', '.join(filter(None, facts)))})"
    )
    if work.resumed_with:
        yield f"  - Resumed with: {_escaped(work.resumed_with)}"
    if work.last_reply:
        yield f"  - Last reply: {_escaped(work.last_reply)}"


def _escaped(text: str) -> str:
    """One line that makes no link, image, tag or emphasis."""
    return _SYNTAX.sub(r"\\\g<0>", " ".join(printable(text).split()))
