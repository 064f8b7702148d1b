"""The pieces of earlier sessions that bear on a prompt: what was said, never tool output."""

from recalld.briefs.calls import Call
from recalld.briefs.items import SHORT_ID, Item, Section, label
from recalld.briefs.relevance import Topic, history_evidence
from recalld.core.text import one_line
from recalld.search.query import Hit, Query
from recalld.search.searcher import Searcher
from recalld.store.connection import Connection
from recalld.store.queries import queries

SQL = queries("briefs")
LONGEST_BYTES = 30_000
"""A longer message was pasted or generated, and matches anything."""

_SPOKEN = frozenset({"prompt", "reply"})
_LOOKED_AT = 8
_CHARACTERS = 400
_TRUST = "said in a session, never checked"


def pieces(
    connection: Connection, searcher: Searcher, project: str, call: Call, topic: Topic
) -> list[Item]:
    """The best first. A prompt comes with its answer, which is the part worth having."""
    query = Query(
        call.prompt,
        frozenset([project]),
        _LOOKED_AT,
        kinds=_SPOKEN,
        exclude_session=call.session,
        quotes=False,
    )
    hits = searcher.search(connection, query).results
    reasons = {hit.id: why for hit in hits if (why := history_evidence(topic, hit))}
    if not reasons:
        return []
    where = call.context | {"ids": list(reasons), "longest": LONGEST_BYTES}
    answers = {id: (reply, text) for id, reply, text in connection.execute(SQL["exchanges"], where)}
    found = [
        _piece(hit, reasons[hit.id], *answers[hit.id])
        for hit in hits
        if hit.id in answers and (answers[hit.id][0] or hit.text.strip() != call.prompt.strip())
    ]
    return list({item.text: item for item in found}.values())


def _piece(hit: Hit, why: str, reply: str | None, answer: str | None) -> Item:
    speaker = "User" if hit.kind == "prompt" and not hit.subagent else "Agent"
    text = f'{speaker}: "{one_line(hit.text, _CHARACTERS * 3 // 4 if answer else _CHARACTERS)}"'
    if answer:
        text += f' Answer: "{one_line(answer, _CHARACTERS * 3 // 4)}"'
    ids = f"id {hit.id[:SHORT_ID]}", f"session {hit.session_id}"
    return Item(
        "message",
        hit.id,
        Section.HISTORY,
        text,
        why,
        label(hit.tool, hit.at, f"unverified: {_TRUST}", *ids),
        hit.kind,
        hit.at,
        "unverified",
        _TRUST,
        tool=hit.tool,
        quotes=(reply,) if reply else (),
    )
