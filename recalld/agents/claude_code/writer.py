"""A transcript that Claude Code can resume, from slimmed records."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from recalld.agents.base import Json, WriteBack
from recalld.agents.claude_code.records import CONTEXT_ATTACHMENTS, COPIES, record_type
from recalld.agents.values import as_dict, as_text

_LONGEST_SLUG = 200
_SKIPPED = {"type": "call-started"}
_LINKS = ("parentUuid", "logicalParentUuid")
_UNSIGNED = ("thinking", "redacted_thinking")
"""The API refuses these without their signatures, which are not kept."""
_MEDIA = ("image", "document")


class TranscriptWriter:
    losses = "thinking, images, attached files, subagents and the checkpoints for /rewind"

    def path(self, recorded: Path, folder: str) -> Path:
        return Path("projects", _slug(folder), recorded.name.removesuffix(".zst"))

    def base(self, values: Sequence[Json | None]) -> None:
        return None

    def lines(self, given: WriteBack) -> Iterator[Json]:
        """The client walks back from the last record, so each must lead to one that is there."""
        stand_ins: dict[str, str | None] = {}
        latest: dict[bool, str | None] = {False: None, True: None}
        for value in given.values:
            line = value and _usable(value)
            if value and (uuid := as_text(value.get("uuid"))):
                side = bool(value.get("isSidechain"))
                links = {
                    link: stand_ins.get(target, latest[side])
                    for link in _LINKS
                    if (target := as_text(value.get(link)))
                }
                stand_ins[uuid] = uuid if line else links.get("parentUuid")
                if line:
                    line, latest[side] = line | links, uuid
            yield line or _SKIPPED


def _usable(value: Json) -> Json | None:
    kind, message = record_type(value), as_dict(value.get("message"))
    if (
        kind in COPIES
        or as_text(as_dict(value.get("attachment")).get("type")) in CONTEXT_ATTACHMENTS
    ):
        return None
    if kind == "attachment":
        attachment = as_dict(value.get("attachment"))
        if "prompt" in attachment:
            return value | {"attachment": attachment | {"prompt": _blocks(attachment["prompt"])}}
    if kind not in ("user", "assistant") or not message:
        return value
    if not (content := _blocks(message.get("content"))):
        return None
    message = message | {"content": content}
    if kind == "assistant":
        usage = {"input_tokens": 0, "output_tokens": 0} | as_dict(message.get("usage"))
        message |= {"type": "message", "usage": usage}
    return {key: item for key, item in value.items() if key != "toolUseResult"} | {
        "message": message
    }


def _blocks(content: object) -> object:
    if not isinstance(content, list):
        return content
    return [_block(b) for b in map(as_dict, content) if b and b.get("type") not in _UNSIGNED]


def _block(block: Json) -> Json:
    if block.get("type") in _MEDIA:
        return {"type": "text", "text": f"[{block['type']} not kept]"}
    return block | {"content": _blocks(block["content"])} if "content" in block else block


def _slug(folder: str) -> str:
    """As the client makes it, in JavaScript: by UTF-16 units, and with a hash if it is long."""
    units = memoryview(folder.encode("utf-16", "surrogatepass")).cast("H")[1:]
    slug = re.sub(r"[^A-Za-z0-9]", "-", "".join(map(chr, units)))
    if len(slug) <= _LONGEST_SLUG:
        return slug
    number, digits = 0, ""
    for unit in units:
        number = (number * 31 + unit + 2**31) % 2**32 - 2**31
    number = abs(number)
    while number:
        number, digit = divmod(number, 36)
        digits = "0123456789abcdefghijklmnopqrstuvwxyz"[digit] + digits
    return f"{slug[:_LONGEST_SLUG]}-{digits}"
