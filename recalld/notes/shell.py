"""The simple commands that a shell line would run."""

import re
import time
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from recalld.agents.values import names

WRAPPERS = names(
    """sudo doas env command builtin exec time timeout nohup nice ionice stdbuf setsid xargs watch
    find parallel docker podman kubectl ssh su nix-shell flock"""
)
"""Programs that run what follows among their arguments."""
_SHELLS = names("sh bash zsh dash ksh ash fish su nix-shell flock")
_SCRIPT_TAKERS = names("eval ssh watch")
_SCRIPT_OPTION = re.compile(r"-[a-z]*c[a-z]*|--command|--run")
_COMMANDS = ("command", "declaration_command", "unset_command", "ERROR")
_INPUTS = ("heredoc_redirect", "herestring_redirect")
_QUOTED_ESCAPE = re.compile(r'\\(?:\n|([$`"\\]))')
_DEEPEST = 5
_PIECE = 1024


class SimpleCommand(NamedTuple):
    words: tuple[str, ...]
    """Without their quotes, and with the assignments before the program. Nothing is expanded."""
    files: tuple[str, ...] = ()
    """What it is redirected from or to."""
    input: tuple[str, ...] = ()
    """Its here-documents, and the words and here-documents of the command that is piped into it."""

    def programs(self) -> Iterator[tuple[int, str]]:
        """The place and name of its program. After a wrapper, of every word that may be one."""
        for place, word in enumerate(self.words):
            if not re.match(r"\w+=", word):
                yield place, (name := word.rpartition("/")[2])
                if name in WRAPPERS:
                    rest = enumerate(self.words[place + 1 :], place + 1)
                    yield from ((later, word.rpartition("/")[2]) for later, word in rest)
                return


def commands(line: str, seconds: float) -> list[SimpleCommand] | None:
    """In order, with those in substitutions, and in the scripts that it gives to a shell.

    None if that takes more processor time than `seconds`.
    """
    _language()
    deadline = time.thread_time() + seconds
    found = list(_commands(line, lambda: time.thread_time() < deadline, 0))
    return found if time.thread_time() < deadline else None


def _commands(line: str, has_time: Callable[[], bool], depth: int) -> Iterator[SimpleCommand]:
    source = line.encode(errors="replace") + b"\n"
    tree = Parser(_language()).parse(lambda at, _: source[at : at + _PIECE] if has_time() else b"")
    waiting, previous = [tree.root_node], SimpleCommand(())
    while waiting and has_time():
        node = waiting.pop()
        waiting += reversed(node.named_children)
        if node.type in _COMMANDS and (command := _command(node, source)).words:
            before = source[max(node.start_byte - 80, 0) : node.start_byte].rstrip()
            if before.endswith(b"|") and not before.endswith(b"||"):
                piped = (" ".join(previous.words[1:]), *previous.input[-2:])
                command = command._replace(input=(*command.input, *piped))
            yield (previous := command)
            for script in _scripts(command) if depth < _DEEPEST else ():
                yield from _commands(script, has_time, depth + 1)


@cache
def _language() -> Language:
    return Language(tree_sitter_bash.language())


def _command(node: Node, source: bytes) -> SimpleCommand:
    """The grammar hangs a redirection, and the words after it, on the statement around it."""
    unquoted = partial(_unquoted, source)
    words: list[str] = []
    files: list[str] = []
    given: list[str] = []
    parts, last = list(node.children), node
    while (around := last.parent) and around.type in ("pipeline", "list", "redirected_statement"):
        if around.type == "redirected_statement":
            parts += around.children_by_field_name("redirect") or around.named_children[1:]
            break
        if around.end_byte != last.end_byte:
            break
        last = around
    for part in parts:
        if part.type == "file_redirect":
            targets = list(map(unquoted, part.children_by_field_name("destination")))
            files, words = files + targets[:1], words + targets[1:]
        elif part.type in _INPUTS:
            inner = part.named_children
            bodies = [child for child in inner if child.type == "heredoc_body"]
            given += map(unquoted, inner if part.type == "herestring_redirect" else bodies)
            words += map(unquoted, part.children_by_field_name("argument"))
            parts += part.children_by_field_name("redirect")
        elif part.type not in (*_COMMANDS, "comment"):
            words.append(unquoted(part))
    return SimpleCommand(tuple(words), tuple(files), tuple(given))


def _unquoted(source: bytes, node: Node) -> str:
    text = source[node.start_byte : node.end_byte].decode(errors="replace")
    match node.type:
        case "command_name" | "concatenation" | "variable_assignment":
            return "".join(_unquoted(source, child) for child in node.children)
        case "raw_string" | "ansi_c_string":
            return text.removeprefix("$")[1:-1]
        case "string":
            return _QUOTED_ESCAPE.sub(r"\1", text[1:-1])
        case "word":
            return re.sub(r"\\(.)", r"\1", text)
    return text


def _scripts(command: SimpleCommand) -> list[str]:
    for place, program in command.programs():
        rest = command.words[place + 1 :]
        if program in _SCRIPT_TAKERS:
            return [*(word for word in rest if " " in word), *command.input]
        if program in _SHELLS:
            for option, word in enumerate(rest):
                if _SCRIPT_OPTION.fullmatch(word):
                    return [word for word in rest[option:] if not word.startswith("-")][:1]
            reads_input = "-s" in rest or all(word.startswith("-") for word in rest)
            return list(command.input) if reads_input else []
    return []
