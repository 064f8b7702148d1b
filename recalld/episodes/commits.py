"""The commits and pull requests that an episode's commands made."""

import re
import shlex
from collections.abc import Iterable, Iterator
from itertools import pairwise

from recalld.agents.actions import HEREDOC, Command
from recalld.episodes.records import AgentCommit, PullRequest
from recalld.episodes.turns import ToolUse

_START = r"(?:^|[;&|(\n]) *(?:\w+=\S* +)*"
_COMMIT = re.compile(_START + r"git(?: +-[cC] +\S+| +--[\w-]+)* +commit(?![\w-])")
_PULL_REQUEST = re.compile(_START + r"(?:gh +pr|glab +mr) +create\b")
_MADE = re.compile(r"^\[[^\]\n]{1,300} ([0-9a-f]{7,64})\] (.*)$", re.M)
_URL = re.compile(r"https?://\S{1,300}/(?:pull|merge_requests)/\d+")
TRAILER = re.compile(r"^(?:[A-Z]\w*(?:-\w+)+: |\W*Generated with \[).*$", re.M)
_MESSAGE_FLAG = re.compile(r"-[a-z]*m|--message")
_LONGEST = 20_000


def made_by(steps: Iterable[ToolUse]) -> list[AgentCommit]:
    made: list[AgentCommit] = []
    for step, line in _commands(steps, "commit", _COMMIT):
        if "git init" in line and "cd " in line:
            continue  # A scratch repository.
        words, document = _words(line, _COMMIT)
        message = document or "\n\n".join(_values(words, _MESSAGE_FLAG))
        subject, _, body = message.strip().partition("\n")
        printed = _MADE.findall(step.output)
        if not printed and subject and step.result and not step.failed:
            printed = [(None, subject)] if {"-q", "--quiet", "-qm", "-qam"} & set(words) else []
        if printed and made and "--amend" in words:
            amended = made.pop()
            subject, body = (subject, body) if subject else (amended.subject, amended.body)
        body = TRAILER.sub("", body).strip()
        made += [
            AgentCommit(name, said.strip(), body if said.strip() == subject else "", step.call.id)
            for name, said in printed
        ]
    return made


def opened_by(steps: Iterable[ToolUse]) -> list[PullRequest]:
    opened = []
    for step, line in _commands(steps, " create", _PULL_REQUEST):
        if not step.failed and (urls := _URL.findall(step.output)):
            words, document = _words(line, _PULL_REQUEST)
            title = " ".join(_values(words, re.compile("-t|--title")))
            body = document or " ".join(_values(words, re.compile("-b|--body|--description")))
            opened.append(PullRequest(urls[-1], title, TRAILER.sub("", body).strip(), step.call.id))
    return opened


def _commands(
    steps: Iterable[ToolUse], word: str, pattern: re.Pattern[str]
) -> Iterator[tuple[ToolUse, str]]:
    for step in steps:
        for action in step.actions:
            if isinstance(action, Command) and word in action.line:
                line = action.line[:_LONGEST]
                if pattern.search(line):
                    yield step, line


def _words(line: str, pattern: re.Pattern[str]) -> tuple[list[str], str]:
    """The arguments of the command that a pattern finds, and the here-document that it is given."""
    line = pattern.split(line, 1)[1]
    document = HEREDOC.search(line)
    lexer = shlex.shlex(HEREDOC.sub(" HEREDOC ", line), posix=True, punctuation_chars=";&|")
    lexer.whitespace_split, lexer.commenters = True, ""
    words = []
    try:
        for word in lexer:
            if word in ("&&", "||", ";", "|"):
                break
            words += word.split("=", 1) if word.startswith("--") else [word]
    except ValueError:
        return words, ""  # A quotation never closes. The output still names the commit.
    return words, document["body"] if document and any("HEREDOC" in w for w in words) else ""


def _values(words: list[str], flag: re.Pattern[str]) -> list[str]:
    return [value for name, value in pairwise(words) if flag.fullmatch(name)]
