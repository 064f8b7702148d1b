"""Whether a shell command does what a correction's trigger names."""

import math
import re
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import takewhile

from recalld.agents.values import names
from recalld.notes import shell
from recalld.notes.shell import SimpleCommand
from recalld.search.index.terms import fold
from recalld.search.query_text import Phrase

_PARSING_SECONDS = 0.05
"""A command that takes longer is searched as text, so that a hook keeps its deadline."""

_TEXT_TAKERS = names(
    """echo printf grep egrep fgrep rg ag ack sed awk jq man tldr help which whereis type pgrep
    alias recalld"""
)
"""Programs whose arguments are something to print or look for."""
_WITH_MESSAGES = names("git gh glab hg jj svn")
_MESSAGE_OPTION = re.compile(r"-[a-z]*m|-[SG]|--(?:message|grep|title|body|search)|grep")
_DATABASES = names("psql mysql mariadb sqlite3 duckdb mongosh redis-cli clickhouse-client")
_SHORT_OPTIONS = re.compile(r"-[A-Za-z]{1,5}")
_QUOTING = str.maketrans("", "", "\"'\\")


class CommandLine:
    """It is parsed once, and only if it has the words of some trigger."""

    def __init__(self, text: str) -> None:
        self._text = text

    def runs(self, trigger: str) -> bool:
        if not self._text or not all(word in self._bare for word in _needed(trigger)):
            return False
        if self._commands is None:
            return bool(Phrase(trigger).spans(self._folded))
        remaining = iter(self._commands)
        in_order = (any(_is_run(part, c) for c in remaining) for part in _parts(trigger))
        return all(in_order) or any(_is_query(trigger, command) for command in self._commands)

    @cached_property
    def _folded(self) -> str:
        return fold(self._text)

    @cached_property
    def _bare(self) -> str:
        return self._folded.translate(_QUOTING)

    @cached_property
    def _commands(self) -> list[SimpleCommand] | None:
        found = shell.commands(self._text, _PARSING_SECONDS)
        return found and list(map(_without_messages, found))


@lru_cache(maxsize=4096)
def _needed(trigger: str) -> list[str]:
    words = (word for word in trigger.split() if not _SHORT_OPTIONS.fullmatch(word))
    return re.findall(r"\w+", fold(" ".join(words)).translate(_QUOTING))


@lru_cache(maxsize=4096)
def _parts(trigger: str) -> list[SimpleCommand]:
    """A trigger is part of a command, or of several, as in `curl | sh`."""
    parsed = shell.commands(trigger, math.inf) if re.search(r"[|&;<>\"']", trigger) else []
    return parsed or [SimpleCommand(tuple(trigger.strip("<> ").split() or [trigger]))]


def _without_messages(command: SimpleCommand) -> SimpleCommand:
    start = next((at for at, name in command.programs() if name in _WITH_MESSAGES), None)
    if start is None:
        return command
    words = list(command.words[: start + 1])
    for before, word in zip(command.words[start:], command.words[start + 1 :], strict=False):
        words.append("" if _MESSAGE_OPTION.fullmatch(before) else word)
    return command._replace(words=tuple(words))


def _is_run(wanted: SimpleCommand, command: SimpleCommand) -> bool:
    """The words before the trigger's first option follow each other. The rest may be anywhere."""
    words = command.words
    head = list(takewhile(lambda word: not word.startswith("-"), wanted.words))
    taker = next((at for at, name in command.programs() if name in _TEXT_TAKERS), None)
    if not all(any(_is_word(file, own) for own in command.files) for file in wanted.files):
        return False
    if not head:
        return _has_all(wanted.words, words[:taker])
    if len(wanted.words) == 1 and any(_is_word(head[0], file) for file in command.files):
        return True
    starts = range(len(words) if taker is None else taker + 1)
    found = any(_is_word(head[0], words[at]) and _follow(head[1:], words, at) for at in starts)
    return found and _has_all(wanted.words[len(head) :], words)


def _follow(wanted: Sequence[str], words: Sequence[str], at: int) -> bool:
    """Whether they come next, past options and what may be their values, as in `git -C x push`."""
    left = list(wanted)
    for before, word in zip(words[at:], words[at + 1 :], strict=False):
        if left and _is_word(left[0], word):
            del left[0]
        elif not left or not (
            word.startswith("-") or (before.startswith("-") and "=" not in before)
        ):
            break
    return not left


def _has_all(wanted: Sequence[str], words: Sequence[str]) -> bool:
    options = [word for word in takewhile("--".__ne__, words) if word.startswith("-")]
    letters = set("".join(filter(_SHORT_OPTIONS.fullmatch, options)))
    spelled = {*options, *(option.partition("=")[0] for option in options)}

    def has(item: str) -> bool:
        if item == "--" or not item.startswith("-"):
            return any(_is_word(item, word) or word.endswith(f"={item}") for word in words)
        if "=" in item and item not in spelled:
            return all(map(has, item.split("=", 1)))
        return item in spelled or (bool(_SHORT_OPTIONS.fullmatch(item)) and set(item) <= letters)

    return all(map(has, wanted))


def _is_word(wanted: str, word: str) -> bool:
    """A plain word is the whole of one, or a program's name. A path or host may be part of one."""
    folded = fold(word)
    if fold(wanted) in (folded, folded.rpartition("bin/")[2], folded.removeprefix("./")):
        return True
    is_name = not wanted.isalnum() and any(map(str.isalnum, wanted))
    return is_name and " " not in word and bool(Phrase(wanted).spans(folded))


def _is_query(trigger: str, command: SimpleCommand) -> bool:
    """What a database's client is given is run, though it is no shell command."""
    if not any(name in _DATABASES for _, name in command.programs()):
        return False
    return any(Phrase(trigger).spans(fold(text)) for text in (*command.words, *command.input))
