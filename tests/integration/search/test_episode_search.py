"""Search with episodes for results."""

import pytest

from recalld.core.settings import Embeddings
from recalld.history import projects
from recalld.notes.callers import NoteReader
from recalld.search import language
from recalld.search.query import Query
from recalld.search.searcher import Searcher
from recalld.service import repositories
from recalld.service.search_episodes import recall_episodes
from recalld.service.search_results import recall
from tests.support.working import Workshop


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
    assert sessions("zebra") == []
    assert sessions('"totals drift" invoice') == ["old"]
    assert [episode.match for episode in find("ECONNRESET")] == [log["text"]]


def test_the_fix_comes_before_the_dropped_attempt_and_a_pasted_error_finds_it(pipeline, home):
    pipeline.configure("[embeddings]\nenabled = false")
    shop = Workshop(home, home / "shop")
    shop.replace("index.py", "", "import os\n")
    shop.commit()
    error = "fatal: unable to read 4b825dc642cb"
    wrong = shop.session("wrong", f"Fix the corrupt index after a summary: {error}")
    wrong.fail("git status", error).edit("index.py", "", "disable_garbage_collection(index)\n")
    wrong.say("The corrupt index comes from garbage collection during a summary.")
    shop.git("checkout", "index.py")
    right = shop.session("right", "The index is still corrupt after a summary")
    right.edit("index.py", "", "run_outside_the_worktree(summary)\n")
    right.say("The summary ran in the worktree and left the index corrupt.")
    fix = shop.commit('Run it elsewhere\n\nIt caused "fatal: unable to read <sha>".')
    pipeline.sync()
    instance, connection = pipeline.instance, pipeline.connection
    repositories.commits(instance, connection, 60)
    searcher, reader = Searcher(instance), NoteReader(instance)

    pasted = "[10:02:11] /srv/app $ git status\nfatal: unable to read 9f3c1ab77e0d"
    for text in ("corrupt index", pasted):
        first, second = recall_episodes(connection, searcher, Query(text), reader, shop.top).results
        assert (first.session_id, first.fate) == ("right", "standing")
        assert (second.fate, second.superseded_by) == ("never_committed", first.id)
        assert first.score >= second.score
    for sessions in (False, True):
        hit, *_ = recall(connection, searcher, Query(pasted, sessions=sessions), reader).results
        assert (hit.title, hit.session_id, hit.episode) == (fix, "right", first.id)


def test_health_names_the_multilingual_model_when_most_prompts_are_not_english(history):
    def noticed():
        history.sync()
        return language.needs_multilingual_model(history.connection, Embeddings())

    history.add("a", *(f"why is the total of order {n} wrong" for n in range(5)))
    assert not noticed()
    history.add("b", *(f"warum stimmt die Summe von Auftrag {n} nicht" for n in range(6)))
    assert noticed()
    chosen = Embeddings(model=language.MULTILINGUAL_MODEL)
    assert not language.needs_multilingual_model(history.connection, chosen)
