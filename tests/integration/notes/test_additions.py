import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import msgspec
import pytest
from msgspec.structs import replace

from recalld.auth.access import ForbiddenError
from recalld.cli.notes import remember
from recalld.core.errors import NotFoundError, RecalldError
from recalld.core.journal import Journal
from recalld.history import directory, projects
from recalld.notes import actions, additions, bulk, events, lookup, projection, story, tiers
from recalld.notes.drafts import Draft
from recalld.notes.events import SCOPES, Author
from recalld.notes.tiers import count_reads
from recalld.service.recorder import catch_up
from recalld.store.connection import connect
from tests.support.endpoint import running_endpoint
from tests.support.notes import AGENT, Desk, Repo, verify

LONG_AGO = datetime.now(UTC) - timedelta(days=400)


def journalled(instance):
    return b"".join(path.read_bytes() for path in Journal(instance).files()).decode()


def test_bad_input_is_refused_with_its_cause_and_nothing_is_written(desk):
    for fields, cause in [
        ({"text": " \n\u200b"}, "empty"),
        ({"text": "é" * 8193}, "16 KB"),
        ({"text": "x", "kind": "rumour"}, "no kind 'rumour'"),
        ({"text": "x", "scope": "world"}, "no scope 'world'"),
        ({"text": "x", "scope": "tenant"}, "in no tenant"),
        ({"text": "x", "anchors": ["file:../../etc/passwd"]}, "outside the repository"),
        ({"text": "x", "supersedes": "abc123"}, "no note 'abc123'"),
        ({"text": "x", "supersedes": ""}, "no note"),
        ({"wrong": "x", "right": ""}, "right is empty"),
        ({"wrong": "x", "right": "x"}, "the same"),
        ({"wrong": "x", "right": "y", "severity": "dire"}, "no severity"),
        ({"wrong": "x", "right": "y", "triggers": [" "]}, "trigger"),
        ({"wrong": "x", "right": "y", "refuse": True}, "critical"),
    ]:
        with pytest.raises(RecalldError, match=cause):
            desk.remember(**fields)
    assert journalled(desk.instance) == ""


def test_text_stays_as_it_was_written(desk):
    for text in [
        "'; DROP TABLE notes; -- %(id)s",
        "<b>日本語</b>\n\tsecond line",
        "word " * 3276 + "1234",
    ]:
        assert desk.get(desk.remember(text)).text == text
    assert desk.remember("a\0b \udc80").text == "a\ufffdb \ufffd"


def test_a_secret_reaches_neither_the_journal_nor_the_database(desk):
    secret = "ghp" + "_" + "aB3dE6gH9" * 4
    note = desk.by(AGENT).remember(f"The token is {secret}")
    desk.correct(f"use {secret}", f"never use {secret} again", triggers=[secret])
    verify(desk.connection, desk.writer, note.id, ["echo", secret])
    stored = str(desk.connection.execute("SELECT notes::text FROM notes").fetchall())
    assert secret not in journalled(desk.instance) + stored
    assert desk.remember(f"The token is {secret}").id == note.id
    assert (note.who, note.tool, note.session_id) == ("ada", "codex", "session-1")


def test_a_duplicate_returns_the_existing_note(desk, tmp_path):
    note = desk.remember("We log at DEBUG level.")
    again = desk.remember("  we log at\nDEBUG level", pin=True, anchors=["dep:jest"])
    assert (again.id, again.duplicate, again.pinned) == (note.id, True, True)
    assert "other anchors" in again.notices[0]
    assert not desk.remember("We log at debug level.").duplicate
    assert not desk.at(Repo.create(tmp_path / "blog")).remember(note.text).duplicate
    assert desk.correct("Mcdonald", "McDonald").id != desk.correct("mcdonald", "McDonald").id


def test_writers_of_the_same_thing_at_once_make_one_note(desk, database_url):
    def write(_):
        with connect(database_url) as connection:
            return Desk(desk.instance, connection, desk.repo).remember("Only once").id

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(write, range(4)))) == 1


def test_a_close_note_is_offered_and_once_superseded_stays_in_the_history_alone(desk):
    desk.remember("Invoices are stored in cents")
    old = desk.remember("We use Jest for unit tests")
    new = desk.remember("We use Vitest for unit tests")
    assert [note.id for note in new.similar] == [old.id]

    for _ in range(2):
        assert desk.remember(new.text, supersedes=old.id[:8]).id == new.id
    assert desk.search("unit tests") == [new.id]
    assert desk.get(old).superseded_by == new.id
    assert [n.id for n in story.why(desk.connection, desk.reader, new.id).supersedes] == [old.id]
    with pytest.raises(RecalldError, match=f"superseded by {new.id[:12]}"):
        desk.remember("We use Mocha", supersedes=old.id)
    exported = {row["id"]: row["superseded_by"] for row in lookup.export(desk.connection)}
    assert (exported[old.id], exported[new.id]) == (new.id, None)


def test_a_note_stays_superseded_when_its_successor_is_erased(desk):
    old = desk.remember("The old way")
    new = desk.remember("The zanzibar way", supersedes=old.id)
    desk.connection.execute("INSERT INTO note_vectors SELECT id, digest, 1, '' FROM notes")
    desk.connection.execute("DELETE FROM journal WHERE subject = %s", [new.id])
    projection.refresh(desk.connection, [new.id])
    assert desk.texts() == set()
    assert desk.connection.execute("SELECT note FROM note_vectors").fetchall() == [(old.id,)]
    for table in ("notes", "journal"):
        assert "zanzibar" not in str(desk.connection.execute(f"TABLE {table}").fetchall())


def test_neither_a_wrong_clock_nor_a_rebuild_changes_a_note(desk):
    note = desk.remember("Deploys go out on Fridays", pin=True)
    actions.vote(desk.connection, desk.writer, note.id, helpful=True)
    count_reads(desk.connection, [note.id])
    before = actions.pin(desk.connection, desk.writer, note.id, pinned=False)
    desk.connection.execute("UPDATE journal SET at = '2000-01-01' WHERE body->>'pinned' = 'false'")
    projection.clear(desk.connection)
    projection.refresh(desk.connection, projection.damaged(desk.connection))
    assert desk.get(note) == before
    assert (before.pinned, before.reads, before.helpful) == (False, 1, 1)

    desk.connection.execute("""UPDATE journal SET body = body || '{"kind": "rumour"}'""")
    with pytest.raises(msgspec.ValidationError):
        projection.refresh(desk.connection, [note.id])


def test_with_the_database_away_a_note_waits_in_the_journal(desk):
    offline = Desk(desk.instance, None, desk.repo)
    note = offline.remember("We use Jest", anchors=["dep:jest"], confirm=True)
    assert (note.pending, note.earned_by) == (True, "sign-off")
    assert offline.remember("We use Jest").id == note.id
    catch_up(desk.instance, desk.connection, Journal(desk.instance).files())
    assert desk.search("jest") == [note.id]


def test_each_scope_reaches_its_own_and_no_further(desk, tmp_path):
    billing, blog = (desk.at(Repo.create(tmp_path / name)) for name in ("billing", "blog"))
    desk.join("acme")
    billing.join("acme")
    for scope in SCOPES:
        desk.by(AGENT).remember(f"for the {scope}", scope=scope)
    stranger = desk.by(replace(AGENT, session_id="session-2"))

    assert len(desk.texts()) == len(desk.by(AGENT).texts()) == 4
    assert stranger.texts() == {"for the global", "for the tenant", "for the project"}
    assert billing.texts() == {"for the global", "for the tenant"}
    assert blog.texts() == {"for the global"}
    assert blog.search("tenant") == []

    with pytest.raises(RecalldError, match="is in the tenant 'acme'"):
        billing.join("globex")
    billing.join(None)
    assert billing.texts() == {"for the global"}
    assert directory.projects_of(desk.connection, "acme") == desk.reader.projects


def test_notes_follow_a_project_that_is_merged_or_gains_a_remote(desk, tmp_path):
    young = Repo.create(tmp_path / "young", "jest")
    young.git("remote", "remove", "origin")
    note = desk.at(young).remember("We use Jest", anchors=["dep:jest"])
    young.git("remote", "add", "origin", "https://example.com/acme/young.git")
    young.depend_on()
    assert desk.at(young).get(note).stale

    desk.remember("A note of the shop")
    projects.merge(desk.connection, "young", "shop", tmp_path)
    assert desk.get(note).project == "shop"
    assert desk.remember("We use Jest").duplicate


def test_a_limited_writer_touches_nothing_that_reaches_further(desk, tmp_path):
    billing = desk.at(Repo.create(tmp_path / "billing"))
    desk.join("acme")
    billing.join("acme")
    theirs, shared = billing.remember("Theirs"), desk.remember("Shared", scope="tenant")
    limited = replace(desk.writer, limit=desk.reader.projects)
    assert additions.write(desk.connection, limited, Draft("Mine")).project == "shop"
    for draft in (
        Draft("x", scope="global"),
        Draft("x", scope="tenant"),
        Draft("x", supersedes=shared.id),
    ):
        with pytest.raises(ForbiddenError):
            additions.write(desk.connection, limited, draft)
    with pytest.raises(NotFoundError):
        actions.vote(desk.connection, limited, theirs.id, helpful=False)


def test_age_votes_and_pins_move_notes_between_tiers(desk):
    def vote(note, helpful):
        return actions.vote(desk.connection, desk.writer, note.id, helpful=helpful).tier

    old = desk.remember("Long forgotten", dated=LONG_AGO)
    assert old.tier == 3
    count_reads(desk.connection, [old.id])
    assert desk.get(old).tier == 2
    assert [vote(old, helpful) for helpful in (True, True, *[False] * 4)] == [2, 1, 2, 2, 2, 3]
    assert actions.pin(desk.connection, desk.writer, old.id).tier == 1
    assert desk.correct("a", "b", dated=LONG_AGO).tier == 2
    critical = desk.correct("c", "d", severity="critical")
    first = lookup.current(desk.connection, desk.reader, tier=1)
    assert [note.id for note in first] == [critical.id, old.id]


def test_tier_one_stays_small_and_is_left_by_what_is_no_longer_used(desk):
    drafts = [Draft(f"Fact number {number}") for number in range(tiers.PLACES + 3)]
    ids = [item.id for item in bulk.write_all(desk.connection, desk.writer, drafts)]
    for _ in range(10):
        count_reads(desk.connection, ids)
    tiers.move(desk.connection)
    assert len(lookup.current(desk.connection, desk.reader, tier=1)) == tiers.PLACES
    desk.connection.execute("UPDATE note_use SET used_at = now() - interval '31 days'")
    tiers.move(desk.connection)
    assert lookup.current(desk.connection, desk.reader, tier=1) == []


def test_importing_is_idempotent_unverified_and_goes_to_the_archive(desk):
    def run(**options):
        return [i.outcome for i in bulk.write_all(desk.connection, writer, drafts, **options)]

    writer = desk.by(Author("import", "ada")).writer
    jest = Draft(
        "We use Jest", anchors=["dep:jest"], confirm=True, dated=LONG_AGO, source="CLAUDE.md"
    )
    drafts = [jest, Draft("Fresh"), Draft("Fresh"), Draft("")]
    assert run(dry_run=True) == ["written", "written", "known", "refused"]
    assert desk.texts() == set()
    assert run() == ["written", "written", "known", "refused"]
    fresh, old = lookup.current(desk.connection, desk.reader)
    assert {(note.trust, note.tier) for note in (fresh, old)} == {("unverified", 3)}
    assert old.at == LONG_AGO

    writer.record([events.entry(old.id, events.Superseded(writer.author, fresh.id, step=1))])
    assert run() == ["known", "known", "known", "refused"]
    assert desk.texts() == {"Fresh"}
    assert desk.remember("Fresh").tier == 2

    count_reads(desk.connection, [desk.remember("By hand").id] * 2)
    usage = lookup.usage(desk.connection, desk.reader.projects)
    assert [(u.origin, u.written, u.read) for u in usage] == [("import", 2, 0), ("cli", 1, 1)]


def test_the_console_finds_a_like_note_by_its_meaning(pipeline, database_url, monkeypatch, capsys):
    monkeypatch.setenv("RECALLD_DATABASE_URL", database_url)
    pipeline.instance.folder("state")
    with running_endpoint() as endpoint:
        pipeline.configure(f'[embeddings]\nurl = "{endpoint.url}"\nmodel = "small"')
        for text in ("automobile physician", "car doctor"):
            remember([text], scope="global", as_json=True)
    first, second = map(json.loads, capsys.readouterr().out.splitlines()[-2:])
    assert [note["id"] for note in second["similar"]] == [first["id"]]
