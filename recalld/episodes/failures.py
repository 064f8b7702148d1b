"""Commands that failed, what tells one error from another, and what mended each."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from difflib import SequenceMatcher

from msgspec.structs import replace

from recalld.agents.actions import Command
from recalld.agents.values import fingerprint, names
from recalld.core.text import head_and_tail, one_line, without_escapes
from recalld.episodes.outcomes import finding
from recalld.episodes.prose import capitalised, closed, plain, sentences, terms, word_count
from recalld.episodes.records import FailedCommand
from recalld.episodes.turns import ToolUse

_READ, _LINE, _TELLING = 32 * 1024, 300, 3
EDITED = "Edited "
_MOST_OPEN = 20
_CORRECTED_WITHIN = 3

# Compilers, test runners and shells write these words whatever language their user speaks.
# Output with none of them is told by its last line.
_CERTAIN = re.compile(
    r"\S+\.\w+(?::\d+:\d+:|\(\d+,\d+\):) (?!warning|note)|--- FAIL|FAILED |E {3}|panic:|fatal:"
    r"|(?:[\w.]*(?:Error|Exception)|error)(?:\[\w+\]| \w+\d)?: |\S+:\d+: error"
)
_LIKELY = re.compile(
    r"error|\berr\b|fail|fatal|panic|exception|cannot|can't|could not|unable|not found|no such"
    r"|denied|invalid|unknown|unrecognized|undefined|refused|timed out|conflict|rejected",
    re.I,
)
_FRAMING = re.compile(
    r"(?:Error: )?Exit [cC]ode|</?\w+>$|Process Group|(?:\[\S+\] )?\$ |=== |--- PASS|ok\s"
    r"|# |Traceback|make(?:\[\d+\])?: \*\*\*"
    r"|npm (?:ERR!|error) (?:A complete|code|path|command|Lifecycle)"
)
_VARYING = re.compile(
    r"(?<!\S)(?:(?!::)\S)*[/\\](?:(?!::)\S)*"  # What follows `::` names a test.
    r"|(?<![\w.-])[\w.-]+\.\w+(?=:\d|\(\d)|^\[\S+\]|\b(?=[a-f]*\d)[0-9a-f-]{7,}\b|\b\d[\w.:]*"
)
_WORD = re.compile(r"\w+")
_GENERIC = names(
    "error errors err fail failed failure failures fatal exit exited status code with non zero "
    "task command process build setup test tests suite suites passed skipped total in of the a "
    "issue issues problem problems warning warnings found too many no output npm finished some "
    "completed returned script job step check checks lint file files and "
    "e assert assertion assertionerror expected received got want to be equal deeply true false "
    "none run ran at for was is has have not zero exitcode elifecycle aborting due previous "
    "unsuccessful unsuccessfully successfully complete execution occurred an something went wrong"
)
_GO_TEST, _GO_DETAIL = "--- FAIL", re.compile(r"\S+_test\.go:\d+: ")
_SUMMING_UP = re.compile(
    r"error: (?:could not compile|test failed, to rerun|failed to push some refs|aborting due to)"
    r"|.{0,40}\b(?:exit(?:ed|ing)?(?: with)?|failed with(?: exit)?) (?:code|status):? \d+\W*$",
    re.I,
)
_CORRECTED = re.compile(r"Ran `(.*)` instead\.")
_NEXT_STEP = re.compile(r"(?:now |first,? )?(?:let me|let's|i'll|i will|i need to) ", re.I)
_EMPTY_TERMS = terms(
    "linter linting these this those that them then with look read check address first issue error"
    " errors tests test failing failure lint warning edited instead again what current code file"
)
_IN_THE_CODE = re.compile(r"FAIL(?::|ED )|Assertion|\.\w+:\d+:\d+")
_STILL_RUNNING = re.compile(r"^(?:Process|Command) running (?:with|in background)", re.M)
_SEPARATOR = re.compile(r"&&|;|\n")
_FILTER = re.compile(r"\|.*|\d?>&\d|\d?> */dev/null")
_LOOKING = re.compile(
    r"(?:cd|ls|cat|head|tail|grep|rg|find|sed -n|wc|echo|pwd|which|nl|diff|tree|stat|sleep"
    r"|git (?:status|diff|log|show|branch|grep|blame))(?: |$)"
)


def telling_lines(output: str) -> list[str]:
    """The few lines of a failed command's output that say what went wrong."""
    lines = [line for line in _lines(output) if not _FRAMING.match(line)]
    lines = [
        _with_detail(lines, at) for at, line in enumerate(lines) if not _SUMMING_UP.match(line)
    ]
    for is_error in (_CERTAIN.match, _LIKELY.search):
        if errors := _distinct(filter(is_error, lines)):
            return errors
    return _distinct(lines[-1:])


def _with_detail(lines: list[str], at: int) -> str:
    """Go names a failing test on one line, and says why on the next, or with `-v` before it."""
    if not lines[at].startswith(_GO_TEST):
        return lines[at]
    near = (*lines[at + 1 : at + 2], *lines[max(at - 1, 0) : at])
    return " ".join([lines[at], *list(filter(_GO_DETAIL.match, near))[:1]])[:_LINE]


def signature(line: str) -> str | None:
    """The same for an error wherever and whenever it is met. None if any failure could say it."""
    words = lasting_words(line)
    particular = " ".join(word for word in words if word not in _GENERIC)
    if word_count(particular) < 2 and len(particular) < 12:
        return None
    return fingerprint(*words)


def lasting_words(text: str) -> list[str]:
    """Without the paths, hashes and numbers that differ each time an error is met."""
    return _WORD.findall(_VARYING.sub(" ", text).lower())


def particular_terms(text: str) -> set[str]:
    words = (word for word in _WORD.findall(text) if word.lower() not in _GENERIC)
    return terms(" ".join(words)) - _EMPTY_TERMS


def is_of_a_test(line: str) -> bool:
    return line.startswith((_GO_TEST, "FAILED "))


def corrected(failure: FailedCommand) -> str | None:
    """The command that was run in its place, if that was the fix."""
    found = _CORRECTED.fullmatch(failure.fix or "")
    return found[1] if found else None


def is_error(line: str) -> bool:
    return bool(_CERTAIN.match(line) or _LIKELY.search(line))


def signatures(output: str) -> tuple[str, ...]:
    """What to look a failed command's output up by, the most telling first."""
    return tuple(filter(None, map(signature, telling_lines(output))))


def _lines(output: str) -> list[str]:
    lines = without_escapes(head_and_tail(output, _READ)).splitlines()
    return [text for line in lines if (text := line.strip().removeprefix("Output: ")[:_LINE])]


def _distinct(lines: Iterable[str]) -> list[str]:
    chosen: dict[str, str] = {}
    for line in lines:
        if key := signature(line):
            chosen.setdefault(key, line)
            if len(chosen) == _TELLING:
                break
    return list(chosen.values())


@dataclass
class _Open:
    """A failure that is not yet mended, and what was done since."""

    index: int
    parts: frozenset[str]
    files: dict[str, None] = field(default_factory=dict)
    commands: list[str] = field(default_factory=list)
    commands_since: int = 0
    remarks: list[str] = field(default_factory=list)
    """What the agent said up to its first edit."""
    showing: bool = True
    """False once the command fails in another way: later changes are for that error."""


class _Ledger:
    def __init__(self) -> None:
        self.failures: list[FailedCommand] = []
        self.open: list[_Open] = []

    def note(self, remark: str, files: list[str]) -> None:
        for item in self.open:
            if item.showing:
                if remark and not item.files:
                    item.remarks = [*item.remarks[-2:], remark]
                item.files.update(dict.fromkeys(files))

    def fail(self, line: str, working: frozenset[str], step: ToolUse) -> None:
        told = telling_lines(step.output)
        keys, repeated = tuple(filter(None, map(signature, told))), False
        for item in self.open:
            item.commands_since += 1
            if item.parts == working:
                item.showing = self.failures[item.index].signatures[:1] == keys[:1]
                repeated |= item.showing
        # A search that finds nothing, and a call that the person refused, are no failures.
        refused = step.result and step.result.exit_code is None and not _is_certain(step.output)
        if repeated or refused or not (working or any(map(_LIKELY.search, told))):
            return
        error = "\n".join(told or _lines(step.output)[-1:])
        self.open = [*self.open[-_MOST_OPEN:], _Open(len(self.failures), working)]
        self.failures.append(FailedCommand(one_line(line, _LINE), error, keys, step.call.id))

    def succeed(self, line: str, working: frozenset[str]) -> None:
        still_open, line = [], one_line(line, _LINE)
        for item in self.open:
            failure = self.failures[item.index]
            item.commands_since += 1
            same = bool(item.parts) and item.parts <= working
            fix: str | None
            if same and (item.files or item.commands):
                fix = _changes(item)
            elif line != failure.command and (same or _corrects(line, failure, item)):
                fix = f"Ran `{line}` instead." if bare(line) != bare(failure.command) else None
            elif same:
                fix = None  # It passed with nothing changed.
            else:
                if working and item.showing:
                    item.commands = [*item.commands[-2:], line]
                still_open.append(item)
                continue
            diagnosis = _diagnosis(item, failure) if fix else ""
            self.failures[item.index] = replace(failure, fix=fix, diagnosis=diagnosis)
        self.open = still_open


def failures(
    steps: Iterable[ToolUse], edited: Callable[[ToolUse], list[str]]
) -> tuple[FailedCommand, ...]:
    ledger = _Ledger()
    for step in steps:
        if ledger.open:
            ledger.note(step.remark, edited(step))
        for action in step.actions:
            if isinstance(action, Command) and step.result:
                working = parts(action.line)
                # A pipe hides the exit code of the command before it.
                if step.failed or (working and "|" in action.line and _is_certain(step.output)):
                    ledger.fail(action.line, working, step)
                elif ledger.open and not _STILL_RUNNING.search(step.output[:300]):
                    ledger.succeed(action.line, working)
    return tuple(ledger.failures)


def _is_certain(output: str) -> bool:
    return any(map(_CERTAIN.match, _lines(output)))


def bare(line: str) -> list[str]:
    pieces = (" ".join(_FILTER.sub("", piece).split()) for piece in _SEPARATOR.split(line[:2000]))
    return list(filter(None, pieces))


def parts(line: str) -> frozenset[str]:
    """The commands of a line that do more than look, without what only filters their output."""
    return frozenset(piece for piece in bare(line) if not _LOOKING.match(piece))


def _corrects(line: str, failure: FailedCommand, item: _Open) -> bool:
    """Whether a command is the failed one put right, and not merely the next one."""
    if item.files or item.commands_since > _CORRECTED_WITHIN or _IN_THE_CODE.search(failure.error):
        return False
    new, old = " ".join(bare(line)), " ".join(bare(failure.command))
    if item.parts and not parts(line):
        return False
    matcher = SequenceMatcher(None, _WORD.findall(old), _WORD.findall(new), autojunk=False)
    return matcher.ratio() >= 0.65


def _diagnosis(item: _Open, failure: FailedCommand) -> str:
    """The agent's last finding before it acted, and what it then set out to do about the error."""
    found = next(filter(None, map(finding, reversed(item.remarks))), "")
    last = sentences(plain(item.remarks[-1][-_LINE:]))[-1:] if item.remarks and item.files else []
    if last and (opening := _NEXT_STEP.match(last[0])):
        step = last[0][opening.end() :]
        if len(particular_terms(step)) >= 2 and (found or terms(step) & terms(failure.error)):
            return f"{found} {closed(capitalised(step))}".strip()
    return found


def _changes(item: _Open) -> str:
    if not item.files:
        return "Ran " + ", then ".join(f"`{command}`" for command in item.commands) + "."
    files = list(item.files)
    more = f" and {len(files) - 5} more" if len(files) > 5 else ""
    return f"{EDITED}{', '.join(files[:5])}{more}."
