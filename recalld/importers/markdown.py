"""Markdown as notes: one for each paragraph or list item, under its headings."""

import re
from collections.abc import Callable, Container, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from recalld.agents.values import moment
from recalld.importers.items import FoundNote, ProjectHint, Skipped
from recalld.importers.long_texts import fitted
from recalld.notes.drafts import Draft
from recalld.notes.events import KINDS

_FRONT_MATTER = re.compile(
    r"(?s)\s*---[ \t]*\n(?=[\w#\"'-])(.{0,16384}?)^(?:---|\.\.\.)[ \t]*$", re.M
)
_FIELD = re.compile(r"(?m)^[ \t]*([\w-]+):[ \t]*(.*)$")
_GENERATED = re.compile(r"(?ms)^<(claude-mem-context|recalld[\w-]*)\b.*?(?:</\1>|\Z)")
_COMMENT = re.compile(r"(?s)<!--.*?(?:-->|\Z)")
_MARKER = re.compile(r"[ \t]*(?:[-+*]|\d+[.)])[ \t]*")
_LINK = re.compile(r"\[[^\]\n]*\]\(([^)\n]+)\)[^\n]*")
_IMPORT = re.compile(r"(?:@\S+\s*)+")
_MEMORY_KINDS = {"feedback": "lesson", "project": "state"} | {
    kind: kind for kind in KINDS if kind != "correction"
}
_ATTACHED = ("fence", "code_block", "table", "ordered_list", "blockquote")
_PARSER = MarkdownIt("commonmark").enable("table").disable("reference")
_PARSER.core.ruler.disable("inline")


class MarkdownFile(NamedTuple):
    path: Path
    text: str
    modified_at: datetime
    scope: str
    home: ProjectHint


class _Block(NamedTuple):
    line: int
    context: str
    text: str


def read(
    document: MarkdownFile, redact: Callable[[str], str], companions: Container[Path] = ()
) -> Iterator[FoundNote | Skipped]:
    """`companions` are the files that are imported with this one."""
    path = document.path
    fields, body = _front_matter(document.text)
    if generated := len(_GENERATED.findall(body)):
        yield Skipped(str(path), "a block that a memory tool generated", count=generated)
    # A key or a <private> span may run over several blocks, so it is redacted while it is whole.
    body = redact(_GENERATED.sub(_blanked, body))
    dates = (moment(fields.get(name)) for name in ("date", "created", "modified", "updated"))
    draft = Draft(
        kind=_MEMORY_KINDS.get(fields.get("type", ""), "fact"),
        scope=document.scope,
        dated=next(filter(None, dates), document.modified_at),
        source=str(path),
    )
    title = redact(fields.get("title") or fields.get("description") or fields.get("name") or "")
    if "type" in fields and fields.keys() & {"name", "description"} and body.strip():
        blocks: list[_Block | Skipped] = [_Block(1, title, body.strip())]  # One memory to a file.
    else:
        blocks = list(_blocks(path, body, title)) or ([_Block(1, "", title)] if title else [])
    if not (blocks or generated):
        yield Skipped(str(path), "the file holds no text")
    for block in blocks:
        if isinstance(block, Skipped):
            yield block
            continue
        where, link = f"{path}:{block.line}", _LINK.fullmatch(block.text)
        if link and path.name == "MEMORY.md" and path.parent / link[1] in companions:
            yield Skipped(where, "an index entry for a file that is imported itself")
        elif _IMPORT.fullmatch(block.text):
            yield Skipped(where, "an @ reference to another file, which is not followed")
        else:
            yield from fitted(FoundNote(where, draft, document.home), block.context, block.text)


def _blanked(found: re.Match[str]) -> str:
    return "\n" * found[0].count("\n")


def _front_matter(text: str) -> tuple[dict[str, str], str]:
    """The fields, and the text with blank lines in their place."""
    found = _FRONT_MATTER.match(text)
    if not found or not _FIELD.search(found[1]):
        return {}, text
    fields: Any
    try:
        fields = yaml.load(found[1], yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):  # Agents often leave a colon unquoted.
        fields = {name: value.strip().strip("\"'") for name, value in _FIELD.findall(found[1])}
    if not isinstance(fields, dict):
        return {}, text
    nested = fields.get("metadata")
    fields = (nested if isinstance(nested, dict) else {}) | fields
    plain = {name.lower(): v.strip() for name, v in fields.items() if isinstance(v, str)}
    return plain, _blanked(found) + text[found.end() :]


def _blocks(path: Path, body: str, title: str) -> Iterator[_Block | Skipped]:
    lines = body.split("\n")
    nodes = SyntaxTreeNode(_PARSER.parse(body)).children
    headings: dict[str, str] = {"h0": title} if title else {}
    lead = ""

    def source(node: SyntaxTreeNode) -> str:
        start, end = node.map or (0, 0)
        return "\n".join(line.rstrip() for line in lines[start:end]).strip("\n")

    for node, following in zip(nodes, [*nodes[1:], None], strict=False):
        line, text = _line(node), source(node)
        context = " > ".join(dict.fromkeys(filter(None, headings.values())))
        if node.type == "heading":
            own = node.children[0].content
            if following is None or (following.type == "heading" and following.tag <= node.tag):
                above = [text for tag, text in headings.items() if tag < node.tag]
                yield _Block(line, " > ".join(above), own)  # It has nothing but itself to say.
            headings = {tag: text for tag, text in headings.items() if tag < node.tag}
            headings[node.tag] = own
        elif node.type == "bullet_list":
            for item in node.children:
                entry = _without_marker(source(item))
                if entry:
                    yield _Block(_line(item), "\n".join(filter(None, (context, lead))), entry)
            lead = ""
        elif node.type == "html_block" and not _COMMENT.sub("", text).strip():
            yield Skipped(f"{path}:{line}", "a comment")
        elif node.type == "paragraph" and following and _introduces(text, following):
            lead = text
        elif node.type != "hr":
            yield _Block(line, context, f"{lead}\n\n{text}" if lead else text)
            lead = ""


def _line(node: SyntaxTreeNode) -> int:
    return node.map[0] + 1 if node.map else 1


def _introduces(paragraph: str, following: SyntaxTreeNode) -> bool:
    """ "Never do these:" must stay with every item of its list."""
    if following.type == "bullet_list":
        is_label = paragraph.rstrip("*_").endswith((":", "\uff1a")) or paragraph.endswith("**")
        return is_label and any(item.children for item in following.children)
    return following.type in _ATTACHED


def _without_marker(item: str) -> str:
    marker = _MARKER.match(item)
    if not marker:
        return item
    return re.sub(rf"\n {{1,{marker.end()}}}", "\n", item[marker.end() :]).strip()
