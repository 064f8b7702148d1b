"""A table that grows while nothing reads it keeps `health` from being green."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from recalld.agents import sqlite
from recalld.agents.base import UnreadableError
from recalld.agents.opencode import OpencodeFacts, store
from recalld.core.events import Reason
from recalld.health.reports import sources
from recalld.history import dead
from tests.agent_cases import cursor, sample
from tests.support.transcripts import install

OPENCODE = ".local/share/opencode/opencode.db"


def grow(path, table="turns"):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(f'CREATE TABLE IF NOT EXISTS "{table}" (text)')
        connection.execute(f'INSERT INTO "{table}" VALUES (1)')


@pytest.fixture
def agents(home):
    for name in ("opencode2-upgraded", "codex-0.27.0"):
        install(name, home)
    cursor.every_store(home)


def test_a_new_table_or_store_of_any_agent_is_a_problem_that_names_it(pipeline, home, agents):
    assert pipeline.sync().ok
    (editor,), (cli,) = home.rglob("globalStorage/state.vscdb"), home.rglob("store.db")
    beside = ((home / OPENCODE).with_name("chats.db"), editor.with_name("agent.vscdb"))
    for path in (home / OPENCODE, editor, cli, *beside, home / ".codex/threads.sqlite"):
        grow(path, "new turns")

        [problem], [letter] = pipeline.sync().problems, pipeline.dead()
        assert str(path) in problem.message and "'new turns' grows" in problem.message
        assert (letter.path, letter.reason) == (str(path), "unknown_schema")

        dead.dismiss(pipeline.connection, [letter.id])
        grow(path, "new turns")
        assert pipeline.sync().ok


def test_a_table_that_was_there_is_listed_until_it_grows(pipeline, home, agents):
    grow(home / OPENCODE)
    assert pipeline.sync().ok
    assert sources(pipeline.evidence()).unclaimed_examples == (f"{home / OPENCODE}#turns",)
    grow(home / OPENCODE)
    assert [pipeline.sync().ok, pipeline.sync().ok] == [False, False]


def test_dismissing_one_table_does_not_hide_the_next(pipeline, home, agents):
    pipeline.sync()
    grow(home / OPENCODE)
    pipeline.sync()
    dead.dismiss(pipeline.connection, [letter.id for letter in pipeline.dead()])
    grow(home / OPENCODE, "replies")
    assert not pipeline.sync().ok


def test_a_store_that_sqlite_cannot_read_is_measured_by_its_size(pipeline, home, agents):
    (locked := home / ".codex/threads.db").write_bytes(b"encrypted" * 100)
    assert pipeline.sync().ok
    locked.write_bytes(b"encrypted" * 200)
    assert not pipeline.sync().ok


def test_declared_tables_and_stores_may_grow(pipeline, home, agents):
    pipeline.sync()
    grow(home / OPENCODE, "todo")
    grow(home / ".codex/logs_2.sqlite")
    assert pipeline.sync().ok
    assert sources(pipeline.evidence()).unclaimed == 0


@pytest.mark.parametrize("name", ["opencode-1.19.5", "opencode-2.2.5"])
def test_every_table_that_opencode_makes_is_declared(home, name):
    sample(name).build(home)
    with sqlite.opened(home / OPENCODE) as opened:
        tables = opened.all("SELECT name FROM sqlite_master WHERE type = 'table'")
    assert {name.decode() for (name,) in tables} - OpencodeFacts.tables == set()


def test_the_problem_ends_once_a_module_knows_the_table(pipeline, home, agents, monkeypatch):
    pipeline.sync()
    grow(home / OPENCODE)
    assert not pipeline.sync().ok
    monkeypatch.setattr(OpencodeFacts, "tables", OpencodeFacts.tables | {"turns"})
    assert pipeline.sync().ok


def test_a_store_that_has_not_changed_is_not_opened(pipeline, home, agents, monkeypatch):
    grow(home / ".codex/threads.sqlite")
    pipeline.sync()
    opened, real = [], sqlite.opened
    monkeypatch.setattr(sqlite, "opened", lambda path: opened.append(path) or real(path))
    assert pipeline.health().ok
    assert opened == []


def test_a_store_that_an_older_build_could_not_read_is_read_unasked(pipeline, home, monkeypatch):
    def refuse(*_):
        raise UnreadableError(Reason.UNKNOWN_SCHEMA, "there is no table session")

    install("opencode2-fresh", home)
    with monkeypatch.context() as older:
        older.setattr(store, "sources", refuse)
        older.setattr(OpencodeFacts, "version", 1)
        assert not pipeline.sync().ok
    pipeline.restart()
    assert pipeline.sync().ok
    assert (pipeline.texts(), pipeline.dead()) == (["Add partial refunds"], [])


@pytest.mark.parametrize("named", ["{home}/elsewhere/chats.data", "work.sqlite"])
def test_the_store_that_opencode_db_names_is_read_and_remembered(pipeline, home, named):
    install("opencode2-fresh", home)
    named = named.format(home=home)
    moved = (home / OPENCODE).parent / named
    moved.parent.mkdir(exist_ok=True)
    (home / OPENCODE).rename(moved)
    pipeline.environ["OPENCODE_DB"] = named
    pipeline.restart()
    assert pipeline.sync().ok
    assert pipeline.texts() == ["Add partial refunds"]

    del pipeline.environ["OPENCODE_DB"]
    if Path(named).is_absolute():
        grow(moved.with_name("not-opencodes.db"))
    assert pipeline.sync().ok
    assert [r.path for r in sources(pipeline.evidence()).sources if r.records.total] == [str(moved)]
