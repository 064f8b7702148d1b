"""A note that is yet to be written, and what is refused in one."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import TypeVar

import msgspec

from recalld.core.errors import RecalldError
from recalld.core.text import one_line, printable, storable
from recalld.notes.events import KINDS, SCOPES, SEVERITIES, Author, Correction, Evidence, Written

T = TypeVar("T", bound=str)

MAX_BYTES = 16 * 1024
MAX_ANCHORS = MAX_TRIGGERS = 20
_TRIGGER_CHARACTERS = 200
_INVISIBLE = "\ufeff\u200b\u200c\u200d\u2060\ufffd"


class Draft(msgspec.Struct, frozen=True):
    """Give `text`, or for a correction `wrong` and `right`."""

    text: str = ""
    kind: str = "fact"
    scope: str = "project"
    anchors: Sequence[str] = ()
    supersedes: str | None = None
    pin: bool = False
    confirm: bool = False
    wrong: str | None = None
    right: str | None = None
    severity: str = "normal"
    triggers: Sequence[str] = ()
    refuse: bool = False
    dated: datetime | None = None
    source: str | None = None
    evidence: Sequence[Evidence] = ()
    keep_anchors: bool = True
    """With no `anchors`, it takes over the symbols of the note that it supersedes."""

    def check(self) -> None:
        """Refuse what is wrong whatever is stored, before anything slow is done."""
        one_of(self.kind, KINDS, "kind")
        one_of(self.scope, SCOPES, "scope")
        one_of(self.severity, SEVERITIES, "severity")
        texts = {"The note": self.text}
        if self.wrong is not None or self.right is not None:
            texts = {"What was wrong": self.wrong or "", "What is right": self.right or ""}
        size = sum(len(text.encode(errors="replace")) for text in texts.values())
        if size > MAX_BYTES:
            raise RecalldError(
                f"The note has {size:,} bytes, and the limit is 16 KB ({MAX_BYTES:,})."
                " Split it, or keep the text in a file and anchor a short note to that."
            )
        for name, text in texts.items():
            if _is_blank(text):
                raise RecalldError(f"{name} is empty. Give some text.")
        if self.wrong and self.right and self.wrong.strip() == self.right.strip():
            raise RecalldError("What was wrong and what is right are the same.")
        if len(self.anchors) > MAX_ANCHORS or len(self.triggers) > MAX_TRIGGERS:
            raise RecalldError(f"A note has at most {MAX_ANCHORS} anchors and as many triggers.")
        if any(len(t) > _TRIGGER_CHARACTERS or _is_blank(t) for t in self.triggers):
            raise RecalldError(f"A trigger is 1 to {_TRIGGER_CHARACTERS} characters of text.")
        if self.refuse and not (self.severity == "critical" and self.triggers):
            raise RecalldError("Only a critical correction with a trigger can refuse a command.")

    def content(self, author: Author, redact: Callable[[str], str]) -> Written:
        """The draft as it would be stored, redacted, but not yet placed in its scope."""

        def clean(text: str) -> str:
            return redact(storable(text).replace("\r\n", "\n").removeprefix("\ufeff").strip())

        kind, text, correction = one_of(self.kind, KINDS, "kind"), clean(self.text), None
        if self.wrong and self.right:
            triggers = tuple(dict.fromkeys(map(clean, self.triggers)))
            severity = one_of(self.severity, SEVERITIES, "severity")
            wrong, right = clean(self.wrong), clean(self.right)
            correction = Correction(wrong, right, severity, triggers, self.refuse)
            kind, text = "correction", redact(f"Wrong: {wrong}\nRight: {right}")
        return Written(
            author,
            kind,
            "global",
            text,
            correction=correction,
            dated=self.dated.astimezone() if self.dated else None,
            source=self.source,
            evidence=tuple(self.evidence),
        )


def one_of(value: str, allowed: Sequence[T], noun: str) -> T:
    for choice in allowed:
        if choice == value:
            return choice
    raise RecalldError(f"There is no {noun} {one_line(value, 40)!r}. Use {', '.join(allowed)}.")


def _is_blank(text: str) -> bool:
    return not "".join(printable(text).split()).strip(_INVISIBLE)
