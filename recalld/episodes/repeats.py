"""Whether a command that has just run met an earlier failure's error, and its fix would apply."""

import re
from itertools import takewhile
from typing import NamedTuple

from recalld.episodes import failures
from recalld.episodes.records import FailedCommand

_PATH = re.compile(r"[\w@.~-]*(?:/[\w@.~-]+)+")
_PLACE = re.compile(r"^\S+?(?::\d+|\(\d+,\d+\))+:? ")
_NUMBER = re.compile(r"[0-9a-f]{7,}|\d+")
_ONLY_OF_A_PATH = re.compile(
    r"no such file|not found|cannot (?:find|access|open|stat)|does(?: not|n't) exist|did not match"
    r"|permission denied|is a directory|not a directory|imported and not used|could not import",
    re.I,
)
_OWN_COMPLAINT = re.compile(r"(?:fatal|error|usage): ", re.I)
_NOT_KNOWN = re.compile(
    r"\b(?:unknown|unrecogni[sz]ed|invalid|illegal|unexpected|bad|no such|missing)"
    r" (?:\w+ )?(?:flag|option|argument|switch|command|subcommand|choice|script|task)"
    r"|flag provided but not defined|is not a \w+ command|command not found|no rule to make target",
    re.I,
)
_NAME = re.compile(r"-{0,2}\w[\w:.-]*\w|-\w")
_SUBCOMMAND = re.compile(r"[a-z][a-z-]*")


class Misuse(NamedTuple):
    """A flag, a subcommand or a program that does not exist."""

    command: str
    """The program and its subcommands. Empty if the program itself is wrong."""
    word: str


def misuse(failure: FailedCommand) -> Misuse | None:
    complaint = next(filter(_NOT_KNOWN.search, failure.error.split("\n")), "")
    named = _NAME.findall(_NOT_KNOWN.sub(" ", complaint))
    found = []
    for words in map(str.split, failures.bare(failure.command) if named else ()):
        for place, word in enumerate(word.partition("=")[0] for word in words):
            if word in named and (place or "command not found" in complaint):
                before = [*words[:1], *takewhile(_SUBCOMMAND.fullmatch, words[1:place])][:place]
                found.append(Misuse(" ".join(before[:3]), word))
    # The error may repeat the subcommand too, which stands before what is wrong.
    return max(reversed(found), key=lambda each: each.word.startswith("-"), default=None)


def error_of(command: str, output: str, *, failed: bool) -> list[str]:
    """Where the agent does not say that it `failed`, a command may have only shown an error."""
    told = failures.telling_lines(output)
    if failed:
        return told
    if failures.parts(command):
        return list(filter(failures.is_error, told))
    program = next(iter(command.split(maxsplit=1)), "")
    first = output.lstrip()[:200]
    complains = first.startswith(f"{program}: ") or (
        program == "git" and _OWN_COMPLAINT.match(first)
    )
    return told if complains else []


def shared_line(failure: FailedCommand, met: list[str]) -> str | None:
    """A line that both have, and that one of them leads with: later lines often only sum up."""
    earlier = list(zip(failure.signatures, failure.error.split("\n"), strict=False))
    for place, line in enumerate(met):
        signature = failures.signature(line)
        for other, then in earlier[: 1 if place else None]:
            if other == signature and _subjects(then) == _subjects(line):
                return then
    return None


def _subjects(line: str) -> list[str]:
    """Where a path is all that an error is about, its last part tells one error from another."""
    if not _ONLY_OF_A_PATH.search(line):
        return []
    paths = _PATH.findall(_PLACE.sub("", line))
    return [_NUMBER.sub("", path.rpartition("/")[2]) for path in paths[-1:]]


def applies(failure: FailedCommand, command: str) -> bool:
    """A corrected command helps only a command that has the same fault."""
    if not (command and (corrected := failures.corrected(failure))):
        return True
    wrong, right, now = map(arguments, (failure.command, corrected, command))
    return bool((wrong - right) & now) or (bool(wrong & right & now) and not right - wrong <= now)


def arguments(command: str) -> set[str]:
    """Its words, without those that differ each time, such as hashes and numbers."""
    words = (word.strip("'\"") for piece in failures.bare(command) for word in piece.split())
    return {word for word in words if not _NUMBER.fullmatch(word)}
