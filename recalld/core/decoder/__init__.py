"""Reading one line of JSON, and saving what can be saved of a damaged one."""

from typing import Any

import msgspec

from recalld.core.decoder.depth import MAX_DEPTH, is_too_deep
from recalld.core.decoder.salvage import no_object, salvage
from recalld.core.events import Fault, Reason
from recalld.core.text import storable

_DECODER = msgspec.json.Decoder()


class Decoded(msgspec.Struct, frozen=True):
    """The whole records of a line. The fault's payload is neither redacted nor cut."""

    values: tuple[dict[str, Any], ...] = ()
    fault: Fault | None = None


def decode(line: bytes) -> Decoded:
    """Never raises, and takes linear time. The values can always be encoded again."""
    if is_too_deep(line):
        detail = f"The record is nested more than {MAX_DEPTH} deep."
        return Decoded(fault=Fault(Reason.TOO_DEEP, detail, storable(_text(line))))
    try:
        value = _DECODER.decode(line)
    except (ValueError, msgspec.DecodeError, RecursionError):
        return Decoded(*salvage(_text(line)))
    return Decoded((value,)) if type(value) is dict else Decoded(fault=no_object(_text(line)))


def is_whole(line: bytes) -> bool:
    """Whether a last line with no newline is complete, so that there is no need to wait."""
    return line.rstrip(b" \t\r\n\x00").endswith(b"}") and decode(line).fault is None


def _text(line: bytes) -> str:
    return line.decode(errors="replace")
