"""A session as Markdown to share. What people and agents wrote stays text in it."""

import html
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby
from typing import TYPE_CHECKING

from msgspec.structs import replace

from recalld.agents.tags import INJECTION
from recalld.core.text import counted, head_and_tail, one_line, printable
from recalld.episodes.fate import Fate
from recalld.episodes.views import Episode
from recalld.history.sessions import Message
from recalld.service.history import Transcript

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_SYNTAX = re.compile(r"[\\`*\[\]<>&|~$#!@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_CODE_SPAN = re.compile(r"(?<!`)(`[^`\n]+`)(?!`)")
_CALL_CHARACTERS, _SHOWN_CALLS, _SHOWN_NAMES = 120, 30, 8
_PROMPT_CHARACTERS, _OUTPUT_CHARACTERS = 1500, 2000


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").enable("table")


def escaped(text: str) -> str:
    """One line that makes no link, image, tag or emphasis. Names in backticks stay code."""
    pieces = _CODE_SPAN.split(" ".join(printable(text).split()))
    pieces[::2] = (_SYNTAX.sub(r"\\\g<0>", piece) for piece in pieces[::2])
    return "".join(pieces)


def some_of(names: Sequence[str], most: int = _SHOWN_NAMES, between: str = ", ") -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return between.join(names[:most]) + more


def document(transcript: Transcript, *, full: bool = False) -> str:
    """Without `full` it has the reply that ends each turn, and one line for each tool call."""
    return "\n\n".join(_blocks(transcript, full))


def _blocks(transcript: Transcript, full: bool) -> Iterator[str]:
    yield f"# {escaped(transcript.title) or 'Untitled'}"
    day = str(transcript.started_at.astimezone().date())
    facts = (f"Session {transcript.session_id}", transcript.tool, transcript.branch, day)
    yield escaped(", ".join(filter(None, facts)))
    opening = {transcript.starts.get(episode.id): episode for episode in transcript.episodes}
    turn: list[Message] = []
    for place, message in enumerate(transcript.messages, transcript.offset):
        if place in opening or (message.kind == "prompt" and not message.subagent):
            yield from _turn(turn, full)
            turn = []
        if place in opening:
            yield from _heading(opening[place])
        if message.kind not in ("system", "thinking"):
            turn.append(_relative(message, transcript.folder))
    yield from _turn(turn, full)
    if transcript.next_offset:
        yield f"*{counted(transcript.total - transcript.next_offset, 'more message')} left out.*"


def _relative(message: Message, folder: str | None) -> Message:
    """The author's folder means nothing to a reviewer."""
    if message.kind != "tool_call" or not folder:
        return message
    return replace(message, text=message.text.replace(f"{folder}/", ""))


def _heading(episode: Episode) -> Iterator[str]:
    yield f"## {escaped(episode.title) or 'Untitled'}"
    dropped = episode.fate in (Fate.GONE, Fate.NEVER_COMMITTED)
    facts = (
        ("Outcome", episode.outcome),
        ("Did not last", episode.fate_reason * dropped),
        ("Files", some_of(episode.files)),
        ("Commits", some_of(episode.commits)),
    )
    if lines := [f"- **{label}:** {escaped(text)}" for label, text in facts if text]:
        yield "\n".join(lines)


def _turn(messages: list[Message], full: bool) -> Iterator[str]:
    said = [m for m in messages if not m.subagent and m.kind in ("prompt", "reply", "summary")]
    replies = [message for message in said if message.kind == "reply"]
    kept = {m.id for m in said if full or m.kind == "prompt" or m in replies[-1:]}
    for is_said, group in groupby(messages, lambda message: message.id in kept):
        if not is_said:
            yield from _folded(list(group), full)
            continue
        for message in group:
            yield "**Asked**" if message.kind == "prompt" else "**Agent**"
            text = _text(message)
            if message.kind == "prompt" and len(text) > _PROMPT_CHARACTERS and not full:
                yield _fold(one_line(text, 100), _quote(text))
            else:
                yield _quote(text)


def _folded(messages: list[Message], full: bool) -> Iterator[str]:
    calls = [message for message in messages if message.kind == "tool_call"]
    if not calls:
        return
    if full:
        body = "\n\n".join(_fence(head_and_tail(_text(m), _OUTPUT_CHARACTERS)) for m in messages)
    else:
        failed = {message.call for message in messages if message.failed and message.call}
        lines = [
            one_line(_text(call), _CALL_CHARACTERS) + " (failed)" * (call.call in failed)
            for call in calls[:_SHOWN_CALLS]
        ]
        more = [f"… and {len(calls) - len(lines):,} more"] * (len(calls) > len(lines))
        body = _fence("\n".join(lines + more))
    tools = [name for name, _ in Counter(call.tool_name for call in calls).most_common() if name]
    yield _fold(f"{counted(len(calls), 'tool call')}: {some_of(tools, 4)}".rstrip(": "), body)


def _text(message: Message) -> str:
    return printable(INJECTION.sub("", message.text)).strip()


def _fold(summary: str, body: str) -> str:
    label = html.escape(" ".join(printable(summary).split()))
    return f"<details><summary><code>{label}</code></summary>\n\n{body}\n\n</details>"


def _fence(text: str) -> str:
    """Its fence is longer than any run of backticks within."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"


def _quote(text: str) -> str:
    """Plain formatting is kept. A text with a tag, an image or a link is shown as it was typed.

    A block quote ends every fence and list that the text leaves open.
    """
    quote = "\n".join(f"> {line}".rstrip() for line in text.split("\n"))
    references: dict[str, object] = {}
    blocks = _parser().parse(quote, references)
    inline = [token for block in blocks for token in block.children or ()]
    active = {"html_block", "html_inline", "image", "link_open"}
    if references or any(token.type in active for token in (*blocks, *inline)):
        return _fence(text)
    if any(token.type == "text" and re.search(r"(?<!\w)@\w|<", token.content) for token in inline):
        return _fence(text)  # A mention would notify somebody, and parsers differ on tags.
    lines = quote.split("\n")
    for block in blocks:
        if block.type == "heading_open" and block.map:  # Only episodes are headings.
            if not block.markup.startswith("#"):
                return _fence(text)
            lead, _, title = lines[block.map[0]].partition(block.markup)
            lines[block.map[0]] = f"{lead}**{title.strip().replace('**', '')}**"
    return "\n".join(lines)
