"""Waiting for Postgres's notifications."""

import threading

import psycopg
import pytest

from recalld.store.connection import connect, hear


def test_a_notification_is_heard_once_whenever_it_comes(connection, database_url):
    connection.execute("LISTEN news")
    assert hear(connection, 0) == []
    connection.execute("NOTIFY news, 'before'")
    assert [note.payload for note in hear(connection, 60)] == ["before"]
    with connect(database_url) as other:
        later = threading.Timer(0.1, other.execute, ["NOTIFY news, 'during'"])
        later.start()
        assert [note.payload for note in hear(connection, 60)] == ["during"]
        later.join()
    assert hear(connection, 0) == []


def test_a_lost_connection_ends_the_wait_with_an_error(connection, database_url):
    with connect(database_url) as listener:
        connection.execute("SELECT pg_terminate_backend(%s, 5000)", (listener.info.backend_pid,))
        with pytest.raises(psycopg.OperationalError):
            hear(listener, 60)
