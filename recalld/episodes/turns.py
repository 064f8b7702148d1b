"""A session's messages as turns: a prompt, the tool calls that followed, and the last reply."""

import math
import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property

import msgspec

from recalld.agents.actions import Action, Edit
from recalld.agents.base import Agent, Kind
from recalld.episodes.paths import Paths, is_document
from recalld.episodes.prose import code_names, document_heading, straight, term_counts
from recalld.episodes.records import StoredMessage, WrittenLines

_LONGEST_CALL = timedelta(minutes=10)
_MOST_PENDING = 64
_TEST_FILE = re.compile(r"(?:^|[/_.])(?:tests?|spec)[/_.]")
_NO_FOLDER = Paths(None, (), ())


class ToolUse(msgspec.Struct):
    """A tool call with its result."""

    call: StoredMessage
    actions: list[Action]
    remark: str
    """What the agent said just before."""
    result: StoredMessage | None = None

    @property
    def failed(self) -> bool:
        return self.result is not None and (self.result.failed or bool(self.result.exit_code))

    @property
    def output(self) -> str:
        return self.result.text if self.result else ""

    @property
    def edits(self) -> list[Edit]:
        """A command that writes a file and then fails has still written it."""
        if not self.actions:
            return []
        edits = [action for action in self.actions if isinstance(action, Edit) and action.path]
        return [] if self.failed and len(edits) == len(self.actions) else edits


@dataclass
class Turn:
    entries: list[StoredMessage] = field(default_factory=list)
    steps: list[ToolUse] = field(default_factory=list)
    reply: StoredMessage | None = None
    """The main agent's conclusion. Words that a tool call follows are narration."""
    paths: Paths = _NO_FOLDER

    @cached_property
    def prompt(self) -> str:
        """A session may open with a plan that another handed over, in place of a prompt."""
        if _is_prompt(self.entries[0]):
            return self.entries[0].text
        first = next((entry for entry in self.entries if entry.kind != Kind.TOOL_RESULT), None)
        handed = first.text if first and first.kind == Kind.SUMMARY else ""
        return handed[handed.index("# ") :] if document_heading(handed) else ""

    @property
    def conclusion(self) -> str:
        return straight(self.reply.text) if self.reply else ""

    @cached_property
    def asked(self) -> set[str]:
        return set(self._prompt_counts)

    @cached_property
    def _prompt_counts(self) -> Counter[str]:
        return term_counts(self.prompt)

    @cached_property
    def answered(self) -> Counter[str]:
        return term_counts(self.conclusion)

    @cached_property
    def said(self) -> Counter[str]:
        counts = self._prompt_counts.copy()
        counts.update(self.answered)
        return counts

    @cached_property
    def subject(self) -> set[str]:
        """The terms that the turn says most often."""
        return set(sorted(self.said, key=self.said.__getitem__, reverse=True)[:8])

    @cached_property
    def names(self) -> set[str]:
        return code_names(self.prompt) | code_names(self.conclusion)

    @cached_property
    def file_names(self) -> set[str]:
        return {name for name in map(posixpath.basename, self.touched) if "." in name}

    @cached_property
    def edited(self) -> set[str]:
        return {edit.path for step in self.steps for edit in step.edits}

    @cached_property
    def only_tests(self) -> bool:
        """Whether it edited tests and nothing else. Folders above the repository do not count."""
        names = (
            self.paths.relative(edit.path, step.call.branch) or _with_its_folder(edit.path)
            for step in self.steps
            for edit in step.edits
        )
        return bool(self.edited) and all(map(_TEST_FILE.search, names))

    @cached_property
    def touched(self) -> set[str]:
        return {path for step in self.steps for path in step.call.files} | self.edited


def turns(
    entries: Iterable[StoredMessage], agent: Agent, paths: Paths = _NO_FOLDER
) -> Iterator[Turn]:
    turn, pending, remarks = Turn(paths=paths), list[ToolUse](), dict[str | None, str]()
    for entry in entries:
        if entry.kind == Kind.TOOL_CALL:
            actions = agent.actions(entry.tool_name or "", entry.text, entry.files)
            turn.steps.append(ToolUse(entry, actions, remarks.pop(entry.subagent, "")))
            pending = [*pending[-_MOST_PENDING:], turn.steps[-1]]
            if not entry.subagent:
                turn.reply = None
        elif entry.kind == Kind.TOOL_RESULT:
            for index, step in enumerate(pending):
                if _answers(entry, step.call):
                    pending.pop(index).result = entry
                    break
        elif entry.kind == Kind.REPLY:
            remarks[entry.subagent] = entry.text
            # A short reply straight after a long one adds to it, and does not replace it.
            if not entry.subagent and len(entry.text) * 3 > len(turn.conclusion):
                turn.reply = entry
        elif entry.kind == Kind.SYSTEM:
            continue
        elif _is_prompt(entry) and turn.entries and not _steers(entry, turn, pending):
            yield turn
            turn, pending, remarks = Turn(paths=paths), [], {}
        turn.entries.append(entry)
    if turn.entries:
        yield turn


def work_of(turns: Sequence[Turn], written: Sequence[WrittenLines]) -> list[int]:
    """For each turn, the lines that it changed for good, or that a later turn only moved.

    Tests and documents are long, and seldom the point.
    """
    kept, lasting = Counter[str](), {mark for row in written for mark in row.added}
    for row in written:
        lines = len(row.added) + len(row.removed) / 2 + len(lasting.intersection(row.taken_back))
        aside = _TEST_FILE.search(row.path) or is_document(row.path)
        kept[row.message] += math.ceil(lines / (5 if aside else 1))
    work = [sum(kept[step.call.id] for step in turn.steps) for turn in turns]
    for at, turn in enumerate(turns):
        if turn.only_tests and any(earlier.edited for earlier in turns[:at]):
            work[at] = 0  # They check the work before them.
    return work


def _with_its_folder(path: str) -> str:
    return "/".join(path.split("/")[-2:])


def _is_prompt(entry: StoredMessage) -> bool:
    return entry.kind == Kind.PROMPT and entry.subagent is None


def _steers(prompt: StoredMessage, turn: Turn, pending: list[ToolUse]) -> bool:
    """Words that are typed while a tool runs, or as the answer to one, belong to that turn."""
    last = turn.entries[-1]
    if prompt.call or (last.kind == Kind.TOOL_RESULT and last.at == prompt.at):
        return True
    return turn.reply is None and any(prompt.at - step.call.at < _LONGEST_CALL for step in pending)


def _answers(result: StoredMessage, call: StoredMessage) -> bool:
    if result.call and call.call:
        return result.call == call.call
    return result.subagent == call.subagent and result.tool_name in (None, call.tool_name)
