"""Keeping a read-only token's briefs from repeating, in memory, as it may store no receipt."""

from functools import lru_cache

from msgspec.structs import replace

from recalld.briefs.calls import Brief, Call
from recalld.briefs.frame import CAP_BYTES, frame


def without_repeats(brief: Brief, call: Call, token: str | None) -> Brief:
    """Leave out what this token's session was given since the daemon started."""
    if call.session is None or brief.refused:
        return brief
    given = _given(token, call.tool, call.session, call.subagent)
    if call.fresh:
        given.clear()
    new = [item for item in brief.items if item.key not in given]
    given.update(item.key for item in new)
    if len(new) == len(brief.items):
        return brief
    shorter = frame(new, min(len(brief.text), CAP_BYTES), more=brief.left_out)
    return replace(shorter, notices=brief.notices, outcome=brief.outcome)


@lru_cache(maxsize=1024)
def _given(*_context: str | None) -> set[str]:
    return set()
