"""Markdown as plain whole sentences, and text as terms, in any language."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

import msgspec
import pyromark

_READ = 6000
"""The characters of a text that are looked at. A paste or a report may have millions."""
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
_HUMP = re.compile(r"[A-Z](?<=[a-z].)")
_STEM = re.compile(r"([^\W\d_]{4,5})[^\W\d_]*")
_ASCII_STEM = re.compile(r"([a-z][a-z]{3,4})[a-z]*")
_BEYOND_ASCII = re.compile(r"[^\x00-\x7f]")
_CODE_NAME = re.compile(r"\b\w{1,60}?(?:[_.][A-Za-z]|[a-z][A-Z])(?:\.?\w)*", re.A)
_CODE_SPAN = re.compile(r"(`+[^`]+`+)")
_LINK = re.compile(r"!?\[([^\[\]]*)\]\([^()\s]*\)")
_EMPHASIS = re.compile(
    # A power, a glob and Python's arguments keep their stars.
    r"(?P<kept>(?<=[A-Za-z\d)])\*\*(?=\d)|(?<= )\*\*(?= )|(?<=/)\*\*(?=/)|\*\*(?=/\*)"
    r"|(?<=[/_])\*(?!\*)|\*\*?(?=(?:kw)?args\b(?!\*)))"
    r"|\*\*+|~~|(?<![\w*])\*(?=\w)|(?<=[\w.)])\*(?![\w*])|^\[[ x]\] "
)
_PICTURE = re.compile("[\u2600-\u27bf\u2b50\u23fa\ufe0f\U0001f300-\U0001faff]")
_LINE_BREAK = re.compile(r"(?<=[`*)])\n(?=[A-Z*])|\n(?=\*\*|\d+\. )")
_TAG_LINE = re.compile(r"^</?[\w-]+>$", re.M)
_BOLD_LINE = re.compile(r"\*\*[^*]+\*\*:?")
_STOP = re.compile(
    r"[`\"(.!?।؟\u3002\uff01\uff1f]"  # The mark comes before its conditions, which is much faster.
    r"(?:(?<=`)[^`]*`|(?<=\")[^\"]{0,300}\"|(?<=\()[^()]{0,300}\)|(?<![`\"(])"
    r"(?P<stop>(?<=[\u3002\uff01\uff1f])|(?<!\b\w\.\w.)(?<!\bvs.)(?<!\..)(?<!^\d.)(?=\s)))"
)
_HEADING = re.compile(r"(?:[^\n`]{1,300}\n+){0,2}?# +(\S.*)(?<!:)\n")
_SHORTEST_DOCUMENT = 120
COLONS, QUESTION_MARKS = (":", "\uff1a"), ("?", "\uff1f", "؟")
STOPS = (".", "!", "।", "\u3002", "\uff01")

_markdown = pyromark.Markdown(options=pyromark.Options.ENABLE_TABLES)
_INLINE = {"Emphasis", "Strong", "Link", "Image"}


class Block(msgspec.Struct, frozen=True):
    kind: str
    """`heading`, `paragraph`, `item`, `row`, `quote` or `code`."""
    text: str
    depth: int = 0
    """How many lists it lies in."""


def terms(text: str) -> set[str]:
    return set(_terms(text))


def term_counts(text: str) -> Counter[str]:
    """Stems of the longer words, which in most languages leaves out the grammatical ones.

    A script without spaces gives each pair of neighbouring characters.
    """
    return Counter(_terms(text))


def _terms(text: str) -> list[str]:
    text = _HUMP.sub(lambda capital: f" {capital[0]}", text[:_READ])
    if text.isascii() or not any(map(_may_be_in_term, _BEYOND_ASCII.findall(text))):
        return _ASCII_STEM.findall(text.lower())
    pairs = [run[at : at + 2] for run in _UNSPACED_RUN.findall(text) for at in range(len(run) - 1)]
    return pairs + _STEM.findall(_UNSPACED_RUN.sub(" ", text).lower())


def _may_be_in_term(character: str) -> bool:
    """Dashes, arrows and emoji are not, and they are all that most English has beyond ASCII."""
    return character.isalnum() or bool(_UNSPACED_RUN.match(character))


def code_names(text: str) -> set[str]:
    """Words such as `snake_case`, `camelCase` and `file.py`."""
    unusual = [word for word in text[:_READ].split() if not (word.isalpha() and word.islower())]
    return set(_CODE_NAME.findall(" ".join(unusual)))


def word_count(text: str) -> int:
    """Two characters of a script without spaces count as a word."""
    text = text[:_READ]
    if text.isascii() or not _UNSPACED_RUN.search(text):
        return len(text.split())
    return (
        len(_UNSPACED_RUN.sub(" ", text).split()) + len("".join(_UNSPACED_RUN.findall(text))) // 2
    )


def share(part: set[str], whole: set[str]) -> float:
    return len(part & whole) / len(part) if part else 0.0


def document_heading(prompt: str) -> str | None:
    """The heading of a plan or an issue that was given as the prompt."""
    found = _HEADING.match(prompt[:1000].lstrip()) if len(prompt) >= _SHORTEST_DOCUMENT else None
    return found[1] if found else None


def blocks(markdown: str) -> tuple[Block, ...]:
    if len(markdown) > _READ:
        markdown = markdown[:_READ].rpartition("\n")[0] or markdown[:_READ].rpartition(". ")[0]
    return _remembered_blocks(markdown)


@lru_cache(maxsize=16)
def _remembered_blocks(markdown: str) -> tuple[Block, ...]:
    """An episode's title and its outcome are made from the same replies."""
    return tuple(_blocks(markdown))


def _blocks(markdown: str) -> Iterator[Block]:
    cells: list[str] = []
    for content, inside in _contents(_TAG_LINE.sub("", markdown)):
        if inside[-1] == "CodeBlock":
            yield Block("code", content.strip())
        elif inside[-1] == "TableRow" and cells:
            yield Block("row", f"{cells[0]}: {', '.join(cells[1:])}", 1)
            cells = []
        elif content and "TableHead" not in inside:
            if inside[-1] == "TableCell":
                cells.append(plain(content))
            else:
                yield from _text_blocks(content, inside)


def _contents(markdown: str) -> Iterator[tuple[str, list[str]]]:
    """The text of each block as it was written, with the blocks that it lies in.

    Emphasis is left to `plain`, since CommonMark finds some in `2*3*4` and `__init__`.
    The parser is shown no `<`, or a line that opens with a tag would swallow the blocks below it.
    """
    source, inside = markdown.encode(errors="replace"), list[str]()
    untagged, start, end = source.decode().replace("<", "%"), -1, -1
    events: Iterable[tuple[Any, Any]] = _markdown.events_with_range(untagged)
    for event, span in events:
        if isinstance(event, str):
            continue
        tag = event.get("Start") or event.get("End")
        name = tag if tag is None or isinstance(tag, str) else next(iter(tag))
        if name is None or name in _INLINE:
            start, end = span["start"] if start < 0 else start, span["end"]
            continue
        if start >= 0 or (name == "TableRow" and "End" in event):
            yield source[start:end].decode() if start >= 0 else "", inside
            start = -1
        if "Start" in event:
            inside.append(name)
        else:
            inside.pop()


def _text_blocks(content: str, inside: list[str]) -> Iterator[Block]:
    if inside[-1] == "Heading":
        yield Block("heading", plain(content))
    elif "BlockQuote" in inside:
        yield Block("quote", plain(content))
    elif depth := inside.count("Item"):
        yield Block("item", plain(content), depth)
    else:
        first, _, rest = content.partition("\n")
        if _BOLD_LINE.fullmatch(first.strip()) and not plain(first).endswith(STOPS):
            yield Block("heading", plain(first))
            content = rest
        # Agents end a line where they mean a break, but commit messages are wrapped.
        for piece in filter(None, _LINE_BREAK.split(content) if "\n" in content else [content]):
            yield Block("paragraph", plain(piece))


def plain(inline: str) -> str:
    """One line without emphasis, links or emoji. Code keeps its backticks."""
    pieces = _CODE_SPAN.split(_LINK.sub(r"\1", inline) if "](" in inline else inline)
    pieces[::2] = map(_undecorated, pieces[::2])
    return " ".join("".join(pieces).split())


def _undecorated(text: str) -> str:
    text = text if text.isascii() else _PICTURE.sub("", text)
    if "*" in text or "~" in text or text.startswith("["):
        text = _EMPHASIS.sub(r"\g<kept>", text)
    return text.replace("`", "")


def straight(text: str) -> str:
    """With the plain apostrophe that patterns are written for. Codex writes a curly one."""
    return text.replace("\u2019", "'")


def sentences(text: str) -> list[str]:
    """A stop inside code, quotation marks or brackets ends nothing."""
    ends = [found.end() for found in _STOP.finditer(text) if found.lastgroup]
    pieces = (text[a:b].strip() for a, b in zip([0, *ends], [*ends, len(text)], strict=True))
    return list(filter(None, pieces))


def opening(said: list[str], limit: int) -> str:
    """The first sentences that fit in `limit` characters, and at least one."""
    while len(said) > 1 and len(" ".join(said)) > limit:
        said = said[:-1]
    return " ".join(said)


def closed(sentence: str) -> str:
    """With a full stop in place of a colon or of nothing."""
    sentence = sentence.rstrip(" ,;:-\uff1a")
    if sentence.removesuffix('"').endswith(STOPS + QUESTION_MARKS):
        return sentence
    return sentence + ("\u3002" if "\u3040" <= sentence[-1:] <= "\u9fff" else ".")


def capitalised(text: str) -> str:
    """A name from the code keeps its spelling."""
    first = text.partition(" ")[0].rstrip(",:").replace("'", "")
    return text[:1].upper() + text[1:] if first.isalpha() and first.islower() else text
