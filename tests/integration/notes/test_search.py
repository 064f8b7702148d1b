from datetime import UTC, datetime, timedelta
from itertools import product

import numpy as np
import pytest

from recalld.history.directory import Directory
from recalld.notes import bulk, lookup, note_search
from recalld.notes.additions import placed
from recalld.notes.drafts import Draft
from recalld.notes.events import entry
from recalld.search.query import HistoryResults, Hit, Query, QueryError
from recalld.search.searcher import Searcher
from recalld.service.anchor_checks import check_anchors
from recalld.service.search_results import NoteHit, recall
from tests.support.notes import AGENT, Repo

FIRST = ["Dana", "Bob", "Priya", "Chen", "Olga", "Yusuf", "Mei", "Tom", "Ines", "Kofi"]
LAST = ["Okafor", "Smith", "Nair", "Wei", "Berg"]


class Stub(Searcher):
    """A history of five messages, and a model that knows one pair of synonyms."""

    def search(self, connection, query):
        fields = dict.fromkeys(Hit.__struct_fields__) | {"score": 2.0}
        return HistoryResults(False, [Hit(**fields)] * min(5, query.limit))

    def embed(self, texts):
        return np.array([[1.0, 0] if "ship" in t or "eploy" in t else [0, 1.0] for t in texts])


def write_many(desk, texts):
    """Returns the ids. It is one append, where `remember` would make one for each."""
    directory, writer = Directory(desk.connection), desk.writer
    ids = {text: f"{number:032x}" for number, text in enumerate(texts)}
    desk.record([entry(id, placed(directory, writer, Draft(text))) for text, id in ids.items()])
    return ids


def test_among_fifty_similar_notes_the_correction_comes_first_on_its_subject_only(desk):
    def text(first, last):
        return f"The email address of {first} {last} is {first}.{last}@corp.example".lower()

    ids = write_many(desk, [text(*name) for name in product(FIRST, LAST)])
    fix = desk.correct("dana.okafor@corp.example", "dana.okafore@corp.example")
    for query in [
        "What is Dana Okafor's email address?",
        "send an email to Dana Okafor",
        "Dana Okafor",
        "dana.okafor@corp.example",
        "dana.okafore@corp.example",
    ]:
        assert desk.search(query)[0] == fix.id, query
    for first, last in [("Dana", "Smith"), ("Bob", "Okafor"), ("Mei", "Berg")]:
        assert desk.search(f"email address of {first} {last}")[0] == ids[text(first, last)]
    assert desk.search("bob.nair@corp.example") == [ids[text("Bob", "Nair")]]
    assert desk.search("nobody.nair@corp.example") == []


def test_a_correction_comes_with_the_note_that_it_corrects_and_at_its_trigger(desk):
    note = desk.remember("The staging database is on db7.internal")
    moved = desk.correct("db7.internal", "db9.internal")
    pnpm = desk.correct("Using the wrong installer", "Use pnpm", triggers=["npm install"])
    assert desk.search("where is the staging database") == [moved.id, note.id]
    assert desk.search("please run NPM install and then fix the flaky login page") == [pnpm.id]
    assert [n.id for n in lookup.triggered(desk.connection, desk.reader, "npm  install x")] == [
        pnpm.id
    ]
    assert lookup.triggered(desk.connection, desk.reader, "pnpm install") == []


def test_code_and_other_scripts_are_found_as_they_are_in_history(desk):
    cases = {
        "user by id": "getUserById is cached",
        "--force": "Never push with --force",
        "Vec<String>": "Return Vec<String> from the parser",
        "cafe": "The Café menu is static",
        "数据": "不要删除数据库",
        '"blue green"': "Deploys are blue green",
        "=>": "Prefer => in callbacks",
    }
    ids = write_many(desk, [*cases.values(), "A string vec in green and blue, by force"])
    for query, text in cases.items():
        assert desk.search(query)[0] == ids[text], query
    assert desk.search('"green blue"') == desk.search('"') == []


def test_a_bulk_import_does_not_crowd_out_what_was_written_on_purpose(desk):
    note = desk.remember("The cache is warmed by a nightly job before anyone logs in")
    bulk.write_all(desk.connection, desk.writer, [Draft(f"Warmed cache {n}") for n in range(200)])
    found = desk.search("warmed cache")
    assert (found[0], len(found)) == (note.id, 10)
    assert desk.search("warmed cache", archive=False) == [note.id]


def test_meaning_finds_a_note_with_no_word_in_common_and_lateness_is_told(desk):
    searcher = Stub(desk.instance)
    note = desk.remember("Deploys happen on Fridays")
    assert desk.search("when do we ship") == []
    assert desk.search("when do we ship", searcher) == [note.id]

    write_many(desk, [f"Fact number {number}" for number in range(30)])
    assert note_search.search(desk.connection, searcher, desk.reader, "ship it").unembedded > 0
    check_anchors(desk.instance, desk.connection, searcher)
    found = note_search.search(desk.connection, searcher, desk.reader, "ship it now")
    assert (found.unembedded, found.matches[0].cosine, found.matches[0].share) == (0, 1, 0)


def test_notes_go_ahead_of_history_within_the_limit_and_the_filters(desk, tmp_path):
    def ask(reader=None, **fields):
        query = Query("retry policy", ranking="lexical", **fields)
        return recall(desk.connection, Stub(desk.instance), query, reader or desk.reader)

    def ids(**fields):
        return [hit.id for hit in ask(**fields).results if isinstance(hit, NoteHit)]

    write_many(desk, [f"The retry policy of service {number}" for number in range(6)])
    lesson = desk.by(AGENT).remember(
        "A retry policy needs jitter", kind="lesson", anchors=["file:src/cart.py"]
    )
    blog = desk.at(Repo.create(tmp_path / "blog"))
    blog.remember("The blog has no retry policy")

    found = ask(limit=4)
    assert [type(hit) for hit in found.results] == [NoteHit, NoteHit, Hit, Hit]
    assert found.results[0].score > found.results[1].score > found.results[2].score
    assert "More notes match" in found.notices[0]
    assert desk.get(found.results[0]).reads == 1
    assert len(ids(limit=20)) == len(ask(kinds=frozenset(["note"])).results) == 7
    assert (
        ids(tool="codex") == ids(kinds=frozenset(["lesson"])) == ids(file="cart.py") == [lesson.id]
    )
    assert ids(kinds=frozenset(["prompt"])) == ids(sessions=True) == ids(branch="side") == []
    assert ids(until=datetime.now(UTC) - timedelta(days=1)) == []
    assert ids(projects=blog.reader.projects) == []
    with pytest.raises(QueryError, match="no kind 'rumour'"):
        ask(kinds=frozenset(["rumour"]))
