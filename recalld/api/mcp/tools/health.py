"""`memory_health`."""

import msgspec

from recalld.api.mcp.tools.tool import Arguments, Tool
from recalld.core.text import one_line
from recalld.service.context import Context


def health(context: Context, _: Arguments) -> str:
    """Check that everything the agents wrote has been captured. Use it when a search misses
    something that should be there.
    """
    from recalld.service import capture

    report = capture.check_health(context) if context.access.projects is None else None
    ok = report.ok if report else capture.is_healthy(context)
    lines = ["Capture is ok." if ok else "Capture has problems, so memory may have gaps."]
    if report is None:
        return f"{lines[0]} The details concern other projects too, so this token is not told them."
    records = msgspec.structs.asdict(report.records)
    lines.append("Records: " + ", ".join(f"{count} {state}" for state, count in records.items()))
    lines.append(f"Sessions: {report.sessions.complete} of {report.sessions.total} complete")
    for label, found in (("Problem", report.problems), ("Notice", report.notices)):
        for item in found:
            fix = f" The user can run: {item.fix}" if item.fix else ""
            lines.append(one_line(f"{label} ({item.code}): {item.message}.{fix}", 1000))
    return "\n".join(lines)


TOOLS = (Tool("memory_health", Arguments, health),)
