"""Decoding the JSON that msgspec refuses, into values that it can encode."""

import json
import math
import re
from typing import Any

from recalld.core.decoder.depth import is_too_deep
from recalld.core.text import storable

_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")


def _float(literal: str) -> float | str:
    """A number that cannot be encoded again is kept as its text."""
    number = float(literal)
    return number if math.isfinite(number) else literal


def _integer(literal: str) -> int | str:
    return int(literal) if len(literal) <= 4000 else literal


_LENIENT = json.JSONDecoder(
    strict=False, parse_float=_float, parse_int=_integer, parse_constant=lambda _: None
)


def read(text: str, start: int) -> tuple[Any, int]:
    """The value at `start` and where it ends, or a ValueError that gives the cause."""
    try:
        value, end = _LENIENT.raw_decode(text, start)
    except json.JSONDecodeError as error:
        cause = error.msg.removesuffix(" at").removesuffix(" starting").lower()
        raise ValueError(f"{cause} at character {error.pos - start + 1}") from None
    except RecursionError:
        raise ValueError("nested too deeply") from None
    # A fragment before a record can make the first check take its brackets for a string's.
    if is_too_deep(text[start:end].encode()):
        raise ValueError("nested too deeply")
    return (_mended(value) if _SURROGATE_ESCAPE.search(text, start, end) else value), end


def _mended(value: Any) -> Any:
    """Replace each half of a surrogate pair that stands alone."""
    encoded = json.dumps(value, ensure_ascii=False)
    return json.loads(storable(encoded))
