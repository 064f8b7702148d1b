"""Search with episodes for results."""

import pytest

from recalld.history import projects
from recalld.notes.callers import NoteReader
from recalld.search.query import Query
from recalld.service.search_episodes import recall_episodes


def reply(text):
    return {"kind": "reply", "text": text}


@pytest.fixture
def find(history):
    def find(text, **options):
        history.sync()
        scope = frozenset([projects.scope(history.connection, "shop")])
        query, reader = Query(text, scope, **options), NoteReader(history.instance, scope)
        return recall_episodes(history.connection, history.searcher, query, reader, None).results

    return find


def test_episodes_are_found_within_the_scope_and_the_filters(history, find):
    drift = "Why do invoice totals drift?", reply("Each line was rounded apart, so they drifted.")
    log = {"kind": "tool_result", "text": "ECONNRESET from the quokka gateway"}
    history.add("old", *drift, days_ago=30)
    history.add("new", "Send each invoice by mail", log, reply("Mail goes out through the relay."))
    history.add("elsewhere", *drift, project="other")

    def sessions(text, **options):
        return [episode.session_id for episode in find(text, **options)]

    first, second = find("invoice rounding")
    assert (first.session_id, second.session_id) == ("old", "new")
    assert (first.outcome, first.fate) == (drift[1]["text"], "no_edits")
    assert first.score > second.score
    assert sessions("invoice rounding", limit=1) == ["old"]
    assert sessions("invoice rounding", since=second.started_at) == ["new"]
    assert sessions("invoice rounding", tool="codex") == []
    assert sessions("invoice rounding", file="a.py", branch="main") == []
    assert sessions("invoice mail", kinds=frozenset(["reply"])) == ["new"]
    assert sessions('"totals drift" invoice') == ["old"]
    assert [episode.match for episode in find("ECONNRESET")] == [log["text"]]
