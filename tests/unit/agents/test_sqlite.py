import sqlite3
from contextlib import closing

import pytest

from recalld.agents.base import BusyError, UnreadableError
from recalld.agents.sqlite import opened
from recalld.core.events import Reason


def connect(path, mode="WAL"):
    connection = sqlite3.connect(path, isolation_level=None)
    connection.executescript(
        f"PRAGMA journal_mode = {mode}; CREATE TABLE IF NOT EXISTS t (a); INSERT INTO t VALUES (1)"
    )
    return closing(connection)


def rows_in(path):
    with opened(path) as store:
        return store.one("SELECT count(*) FROM t")


@pytest.mark.parametrize("mode", ["WAL", "DELETE"])
def test_reading_a_closed_store_leaves_its_folder_as_it_was(home, mode):
    path = home / "café ?#%41&mode=rw.db"
    with connect(path, mode):
        pass
    before = path.read_bytes()
    assert rows_in(path) == 1
    assert (list(home.iterdir()), path.read_bytes()) == ([path], before)


def test_a_live_store_is_read_through_its_log_and_its_writer_never_waits(home):
    with connect(home / "a.db") as agent, opened(home / "a.db") as store:
        agent.execute("PRAGMA busy_timeout = 0")
        assert store.one("SELECT count(*) FROM t") == 1
        agent.execute("INSERT INTO t VALUES (2)")
        assert agent.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone() == (0, 0, 0)
        assert store.one("SELECT count(*) FROM t") == 2


def test_a_locked_store_is_busy_until_it_is_released(home):
    with connect(home / "a.db", "DELETE") as agent:
        agent.execute("BEGIN EXCLUSIVE")
        with pytest.raises(BusyError):
            rows_in(home / "a.db")
        agent.execute("COMMIT")
        assert rows_in(home / "a.db") == 1


def test_a_closed_store_that_is_written_during_a_read_is_busy(home):
    with connect(home / "a.db"):
        pass
    with pytest.raises(BusyError), opened(home / "a.db"), connect(home / "a.db") as agent:
        agent.execute("INSERT INTO t VALUES (zeroblob(50000))")


@pytest.mark.parametrize("damage", [lambda data: b"no database" * 99, lambda data: data[:5000]])
def test_a_corrupt_store_says_so(home, damage):
    path = home / "a.db"
    with connect(path) as agent:
        agent.execute("INSERT INTO t VALUES (zeroblob(50000))")
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(UnreadableError, match="corrupt") as raised:
        rows_in(path)
    assert raised.value.reason is Reason.CORRUPT_STORE


@pytest.mark.parametrize(
    ("wanted", "cause"), [(("chats",), "no table chats, only t"), (("t", "a", "b"), "no column b")]
)
def test_an_unknown_schema_names_what_is_missing(home, wanted, cause):
    with (
        connect(home / "a.db"),
        pytest.raises(UnreadableError, match=cause) as raised,
        opened(home / "a.db") as store,
    ):
        store.require(*wanted)
    assert raised.value.reason is Reason.UNKNOWN_SCHEMA
