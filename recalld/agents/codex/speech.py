"""Prompts, replies and reasoning. Codex writes each twice: as an event, and for the model."""

import re

import msgspec

from recalld.agents.base import Json, Kind
from recalld.agents.codex.records import block_kinds
from recalld.agents.parts import Part, blocks_of
from recalld.agents.tags import peel
from recalld.agents.values import as_dict, as_list, as_text, fingerprint, names, text_of

_TEXT_BLOCKS = names("text Text input_text output_text")
_MEDIA_BLOCKS = names("image local_image input_image audio local_audio input_audio")
_POINTER_BLOCKS = names("skill mention")
_MEDIA_FRAME = re.compile(r"</?(?:image|audio)(?: [^<>\n]*)?>")
_CONTEXT_TAGS = names(
    """environment_context user_instructions turn_aborted user_shell_command user_action skill
    subagent_notification hook_prompt goal_context codex_internal_context recommended_plugins"""
)
_CLIENT_WARNINGS = (
    "Warning: apply_patch was requested via",
    "Warning: The maximum number of unified exec",
    "Warning: Your account was flagged",
)
_SUMMARY_PREFACE = "Another language model started to solve this problem"
_EDITOR_CONTEXT = ("# Context from my IDE setup:", "# Files mentioned by the user:")
_REQUEST_HEADING = re.compile(r"^## My request(?: for Codex)?:", re.M)
_UNPAIRED = 32


class Twins(msgspec.Struct, array_like=True):
    """Lets the first copy of a message through, whichever it is, so that either may be absent."""

    waiting: list[tuple[Kind, bool, str]] = []

    def is_first(self, part: Part, *, event: bool) -> bool:
        digest = fingerprint("".join(part.text.split()))
        if (twin := (part.kind, not event, digest)) in self.waiting:
            self.waiting.remove(twin)
            return False
        self.turn_to(part.kind)
        self.waiting = [*self.waiting[-_UNPAIRED:], (part.kind, event, digest)]
        return True

    def turn_to(self, kind: Kind) -> None:
        """Once the other side has spoken, the same words are a new message."""
        by_person = kind == Kind.PROMPT
        self.waiting = [entry for entry in self.waiting if (entry[0] == Kind.PROMPT) == by_person]


def message_parts(kind: Kind, content: object) -> list[Part]:
    """A message as one part of this kind, after any context and unknown blocks in it."""
    parts, said, media = [], [], []
    for block_type, block in blocks_of(content):
        if block_type in _MEDIA_BLOCKS:
            media.append("[image]" if "image" in block_type else "[audio]")
        elif block_type in _TEXT_BLOCKS:
            text, context = _without_context(kind, text_of(block))
            parts += [Part(Kind.SYSTEM, block) for block in context]
            if text.strip() and not _MEDIA_FRAME.fullmatch(text):
                said.append(text)
        elif block_type not in _POINTER_BLOCKS:
            parts.append(Part(Kind.SYSTEM, text_of(block), unknown=True))
    if said and media:
        parts.append(Part(Kind.SYSTEM, "\n".join(media)))
    return [*parts, Part(kind, "\n".join(said or media))]


def _without_context(kind: Kind, text: str) -> tuple[str, list[str]]:
    if kind == Kind.REPLY:
        return peel(text, ("oai-mem-citation",))
    if text.startswith(_CLIENT_WARNINGS):
        return "", [text]
    text, context = peel(text, _CONTEXT_TAGS)
    if text.lstrip().startswith(_EDITOR_CONTEXT) and (heading := _REQUEST_HEADING.search(text)):
        context.append(text[: heading.start()].strip())
        text = text[heading.end() :].strip()
    return text, [block for block in context if not block.startswith("<environment_context>")]


def response_parts(payload: Json) -> list[Part]:
    """A message as the model saw it, where much of role `user` was typed by nobody."""
    role, content = payload.get("role"), payload.get("content")
    if role == "assistant":
        return message_parts(Kind.REPLY, content)
    if role != "user":
        return message_parts(Kind.SYSTEM, content)
    kinds = iter(block_kinds(payload))
    typed: list[Json] = []
    context: list[Json] = []
    for _, block in blocks_of(content):
        is_typed = next(kinds, "unknown").startswith(("user.", "unknown"))
        (typed if is_typed else context).append(block)
    parts = message_parts(Kind.SYSTEM, context) + message_parts(Kind.PROMPT, typed)
    if parts[-1].text.startswith(_SUMMARY_PREFACE):
        parts[-1].kind = Kind.SUMMARY
    return parts


def event_parts(kind: Kind, payload: Json) -> list[Part]:
    images = as_list(payload.get("images")) + as_list(payload.get("local_images"))
    content = payload.get("message", payload.get("text"))
    blocks = [block for _, block in blocks_of(content)] + [{"type": "image"}] * len(images)
    return message_parts(kind, blocks)


def thinking_parts(*sections: object) -> list[Part]:
    """One part for each section, as that is how events have them."""
    blocks = (block for section in sections for _, block in blocks_of(section))
    return [Part(Kind.THINKING, text_of(block)) for block in blocks]


def agent_mail(payload: Json, *, to_subagent: bool) -> Part:
    """A message from one agent to another. A subagent's task is its prompt."""
    pieces = []
    for block_type, block in blocks_of(payload.get("content")):
        sealed = as_text(block.get("encrypted_content")) if "encrypted" in block_type else None
        is_cipher = sealed is not None and sealed.startswith("gAAAA")
        pieces.append("[encrypted]" if is_cipher else sealed or text_of(block))
    text = "".join(pieces)
    if to_subagent and text.startswith("Message Type: NEW_TASK"):
        return Part(Kind.PROMPT, text.partition("Payload:\n")[2] or text)
    return Part(Kind.SYSTEM, text)


def older_agent_mail(payload: Json, *, to_subagent: bool) -> Part:
    """The same as a record of its own, where a task is what starts a turn of an agent below."""
    sealed = {"type": "encrypted_content", "encrypted_content": payload.get("encrypted_content")}
    content = [payload.get("content"), sealed if sealed["encrypted_content"] else None]
    part = agent_mail({"content": content}, to_subagent=to_subagent)
    downward = text_of(payload.get("recipient")).startswith(f"{payload.get('author')}/")
    if to_subagent and downward and payload.get("trigger_turn"):
        part.kind = Kind.PROMPT
    return part


def voice_part(payload: Json) -> Part | None:
    """What was said aloud in a `realtime_item`, if it is a transcript."""
    said = as_dict(as_dict(payload.get("channels")).get("voice_transcript", payload))
    kind = {"user": Kind.PROMPT, "assistant": Kind.REPLY}.get(text_of(said.get("role")))
    return Part(kind, text_of(said["text"])) if kind and "text" in said else None
