"""What a query finds. Each promise holds by words alone and with the real model."""

import random
import string
from datetime import UTC, datetime, timedelta

import pytest

from recalld.search.query import QueryError
from tests.support.transcripts import Transcript

CODE = {
    "/deploy": "Run /deploy once the tests pass.",
    "rm -rf": "Never run rm -rf on the data folder.",
    "--force": "Push with --force after a rebase.",
    "Vec<String>": "It returns a Vec<String> of names.",
    "user by id": "Call getUserById for that.",
    "get_user_by_id": "Call getUserById for that.",
    "invoice.py": "The bug is in src/billing/invoice.py, line 9.",
    "billing/invoice.py": "The bug is in src/billing/invoice.py, line 9.",
    "C++": "The engine is in C++ now.",
    "=>": "Arrow functions use => here.",
    '"': 'A lone " broke the parser.',
    "9fceb02": "Reverted 9fceb02d0ae598e95dc970b74767f19372d61af8 today.",
    "CAFE resume": "Le café du résumé.",
    "ПАРОЛЬ": "Смените пароль сегодня.",
    "数据": "我们把数据库迁移到了新的服务器",
    "移行": "データベースを新しいサーバーに移行しました",
    "to be or not": "To be or not to be.",
}
NEAR_MISSES = (
    "We deploy on Fridays, and force nobody.",
    "The rf module has an rm helper, in C.",
    "A String holds a Vec of bytes.",
    "The invoice for billing went out.",
)


@pytest.fixture(params=["words", "model"])
def ready(request, history):
    """Call it once the history is written."""
    if request.param == "words":
        return history.sync
    history.use()
    return history.embed


def test_code_paths_and_unspaced_scripts_are_found_first(history, ready):
    for number, text in enumerate(sorted({*CODE.values(), *NEAR_MISSES})):
        history.add(f"s{number}", text)
    ready()
    assert {query: history.texts(query)[:1] for query in CODE} == {
        query: [text] for query, text in CODE.items()
    }
    for query in ("'", "\\", "%", "_", "a & | ! (", '"" ""', "x:*", "🎉", "\u0301", "\ud800", "-"):
        history.search(query)
    assert history.texts("qzxwvk") == history.texts("getOrderByDate") == history.texts("火山") == []


def test_phrases_and_identifiers_match_exactly(history, ready):
    history.add("exact", "The Connection\npool is full.", "Set MAX_RETRY_COUNT to 3.")
    history.add("loose", "Pool every connection.", "Connection pooling", "Count each max retry.")
    ready()
    assert history.texts('"connection pool"') == ["The Connection\npool is full."]
    assert history.texts("“connection pool” size") == ["The Connection\npool is full."]
    assert history.texts("MAX_RETRY_COUNT") == ["Set MAX_RETRY_COUNT to 3."]
    assert history.texts('"full connection"') == []


def test_a_project_is_searched_alone_and_no_project_means_all(history, ready):
    history.add("a", "The ledger is slow.")
    history.add("b", "The ledger is wrong.", "Accounting books are off.", project="vault")
    ready()
    assert sorted(history.sessions("ledger accounts")) == ["a", "b"]
    assert history.sessions("ledger accounts", project="shop") == ["a"]


def test_one_turn_sessions_that_quote_others_do_not_crowd_them_out(history):
    decision = "We chose advisory locks for the migration runner."
    history.add("real", "How do we stop two migrations?", {"kind": "reply", "text": decision})
    quotation = f"{decision} " + "An observer watched the next step of the run. " * 2000
    for number in range(12):
        history.add(f"observer{number}", f"{quotation} Run {number}.")
    assert history.texts("advisory locks migration")[0] == decision
    assert history.texts('"advisory locks"')[0] == decision
    history.use()
    history.embed()
    assert history.texts("why did we choose advisory locks")[0] == decision


def test_nor_do_the_replies_of_such_sessions(history):
    decision = "We chose advisory locks for the migration runner, since two may start at once."
    history.add("real", "How do we stop two of them?", {"kind": "reply", "text": decision})
    quotation = f"{decision} " * 1500
    summary = "Observed: advisory locks guard the migration, as was said in the session. " * 8
    for number in range(4):
        reply = {"kind": "reply", "text": f"{summary} Run {number}."}
        history.add(f"observer{number}", f"{quotation} Run {number}.", reply)
    for query in ("advisory", "advisory locks migration", '"advisory locks"'):
        assert history.texts(query)[0] == decision
    assert len(history.sessions("advisory")) == 5


def test_each_filter_narrows_the_results_and_one_that_passes_nothing_says_so(history):
    edit = {"kind": "tool_call", "text": "Edit cache", "files": ["/src/app/cache.py"]}
    history.add("old", {"text": "cache keys", "branch": "feature"}, edit, days_ago=10)
    history.add("new", {"kind": "reply", "text": "cache size"})
    Transcript(history.home, "claude").say("cache warming", timestamp="2020-01-01T00:00:00Z")
    week, machine = datetime.now(UTC) - timedelta(7), history.instance.identity.machine
    for options, expected in (
        ({"tool": "claude-code"}, ["claude"]),
        ({"machine": machine}, ["claude", "new", "old"]),
        ({"branch": "feature"}, ["old"]),
        ({"file": "app/cache.py"}, ["old"]),
        ({"file": "ache.py"}, []),
        ({"kinds": frozenset(["reply"])}, ["new"]),
        ({"since": week}, ["new"]),
        ({"until": week, "tool": "generic"}, ["old"]),
        ({"exclude_session": "old"}, ["claude", "new"]),
    ):
        assert sorted(history.sessions("cache", **options)) == expected, options
    nothing = history.search("cache", machine="elsewhere")
    assert not nothing.results and "filter on machine" in nothing.notices[0]


def test_recency_breaks_a_tie_but_does_not_beat_a_better_match(history):
    for days in (30, 1, 300):
        history.add(f"{days} days", "Rotate the signing key.", days_ago=days)
    history.add("today", "Rotate the logs.")
    assert history.sessions("rotate signing key") == ["1 days", "30 days", "300 days", "today"]
    assert history.sessions("rotate signing key 30 days ago")[0] == "30 days"


def test_a_match_deep_in_a_long_session_is_shown_and_highlighted(history):
    turns = [f"Routine turn {number}." for number in range(400)]
    turns[333] = "Padding hére. " * 5000 + "Ünïcode then Quokkas appear. " + "More. " * 500
    history.add("long", *turns)
    for query, marked in (("quokka", "Quokkas"), ('"unicode then"', "Ünïcode then")):
        [hit] = history.search(query).results
        assert [hit.text[start:end] for start, end in hit.highlights] == [marked]
        assert len(hit.text) < 700 and hit.title == "Routine turn 0."


def test_a_100_kb_query_is_answered_from_its_rarest_terms(history, ready):
    chance = random.Random(1)
    common = ["".join(chance.choices(string.ascii_lowercase, k=7)) for _ in range(50)]
    for number in range(20):
        history.add(f"s{number}", " ".join(chance.sample(common, 20)))
    history.add("wanted", "The quokka escaped.")
    ready()
    found = history.search(" ".join(chance.choices(common, k=13_000)) + " quokka", limit=3)
    assert found.results[0].session_id == "wanted"
    assert "rarest" in found.notices[0]


def test_an_empty_query_is_refused_and_a_damaged_index_is_not_silence(history):
    history.add("s", "The quokka escaped.")
    with pytest.raises(QueryError, match="empty"):
        history.search(" \n")
    history.connection.execute("DELETE FROM index_blocks")
    history.use()
    history.embed()
    found = history.search("quokka")
    assert found.degraded and "index" in found.reason
