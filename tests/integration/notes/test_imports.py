import io
from pathlib import Path

import msgspec
import pytest

from recalld.consumers import projector
from recalld.consumers.projections import reset_everything
from recalld.importers import claude_mem, export
from recalld.notes import lookup
from recalld.service import authors, forget
from recalld.service.export import lines
from recalld.service.imports import Importer
from recalld.store.connection import connect
from recalld.store.migrate import migrate
from tests.support.isolation import scratch_environment
from tests.support.notes import Desk
from tests.support.pipeline import Pipeline
from tests.support.transcripts import Transcript, install
from tests.unit.test_importers import claude_mem_store

SAMPLE = "claude-code-2.1.358-headless"
KEPT = ("type", "id", "session_id", "tool", "project", "kind", "text", "at", "subagent", "title")


@pytest.fixture
def elsewhere(tmp_path, empty_database_url):
    with connect(empty_database_url) as connection:
        migrate(connection)
        yield Pipeline(scratch_environment(tmp_path / "elsewhere"), connection)


def exported(pipeline):
    return b"".join(lines(pipeline.connection))


def essence(data):
    items = map(msgspec.json.decode, data.splitlines())
    return sorted(repr([item.get(name) for name in KEPT]) for item in items)


def take(pipeline, found, *, dry_run=False):
    if isinstance(found, bytes):
        stream = io.BufferedReader(io.BytesIO(found))
        found = export.read(stream, "export", pipeline.instance.identity.key)
    here = authors.repository_at(pipeline.instance.user_home)
    importer = Importer(pipeline.instance, pipeline.connection, here, None, dry_run=dry_run)
    report = importer.run(found, lambda *_: None)
    return report.notes, report.sessions, report.messages


def test_no_reader_can_find_a_line_break_inside_an_exported_object(pipeline, home):
    text = "one\u2028two\u2029three\x85four\x9bfive, café"
    Transcript(home, "separators").say(text)
    pipeline.sync()
    _session, message = map(msgspec.json.decode, exported(pipeline).decode().splitlines())
    assert message["text"] == text


def test_an_export_is_imported_whole_once_and_without_its_trust(pipeline, home, desk, elsewhere):
    install(SAMPLE, home)
    pipeline.sync()
    old = desk.remember("We use Mocha")
    desk.remember("total adds up", anchors=["symbol:src/cart.py:total"], confirm=True)
    desk.correct("Mocha", "Jest", supersedes=old.id)
    data = exported(pipeline)

    expected = take(elsewhere, data, dry_run=True)
    assert exported(elsewhere) == b""
    assert take(elsewhere, data) == expected
    assert take(elsewhere, data) == take(pipeline, data) == (0, 0, 0)
    assert elsewhere.sync().ok
    reset_everything(elsewhere.connection)
    projector.drain(elsewhere.connection)
    assert essence(exported(elsewhere)) == essence(data)
    reader = Desk(elsewhere.instance, elsewhere.connection, desk.repo).reader
    current = lookup.current(elsewhere.connection, reader)
    assert [(n.trust, n.stale, n.tier) for n in current] == [("unverified", False, 3)] * 2

    install(SAMPLE, elsewhere.instance.user_home)
    assert elsewhere.sync().ok
    assert essence(exported(elsewhere)) == essence(data)


def test_an_import_does_not_bring_back_what_was_forgotten(
    pipeline, home, desk, elsewhere, monkeypatch
):
    monkeypatch.setattr("recalld.service.vacuum.clear", lambda *_: [])
    install(SAMPLE, home)
    pipeline.sync()
    text = "What does cart.py do?"
    desk.remember(f"They asked: {text}")
    data = exported(pipeline)
    take(elsewhere, data)
    for place in (pipeline, elsewhere):
        plan = forget.plan(place.connection, None, text, None, Path("/"))
        forget.forget(place.instance, place.connection, plan)
        assert take(place, data) == (0, 0, 0)
        assert text.encode() not in exported(place)
    install(SAMPLE, elsewhere.instance.user_home)
    elsewhere.sync()
    assert text.encode() not in exported(elsewhere)


def test_claude_mem_is_imported_once(pipeline, home):
    claude_mem_store(path := home / "claude-mem.db")
    found = list(claude_mem.read(path, str))
    written, _, _ = take(pipeline, found)
    assert take(pipeline, found) == (0, 0, 0)
    shown = [(note["trust"], note["tier"]) for note in lookup.export(pipeline.connection)]
    assert shown == [("unverified", 3)] * written != []
