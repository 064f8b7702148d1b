"""The commands as a person or a script meets them."""

import json

import pytest

from tests.support.cli import Recalld
from tests.support.transcripts import Transcript, install

TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "F6g7H8"


@pytest.fixture(scope="module")
def captured(tmp_path_factory):
    with Recalld(tmp_path_factory.mktemp("captured")) as recalld:
        install("damaged", recalld.home)
        Transcript(recalld.home).say(f"deploy with {TOKEN}").write(b'{"cut %s\n' % TOKEN.encode())
        recalld("sync")
        yield recalld


def test_dead_letters_fail_health_until_they_are_dismissed(captured):
    health = captured.json("health", "--deep", exits=1)
    assert health["records"] == {
        "total": 46, "stored": 42, "pending": 0, "dead": 4, "missing": 0, "erased": 0,
    }  # fmt: skip
    assert health["last_24h"] == {"ok": 42, "errors": 4}
    letter = captured.json("dead", "list")["dead"][0]
    assert letter["reason"] in captured("dead", "show", letter["id"][:10]).stdout
    assert captured.json("dead", "replay", letter["id"], exits=1)["still_dead"] == 1
    assert captured.json("dead", "list")["dead"][0]["attempts"] == 2
    captured("dead", "dismiss", exits=2)
    captured("dead", "dismiss", "--reason", "unknown", exits=2)
    assert captured.json("dead", "dismiss", "--reason", "unknown_type") == {"dismissed": 1}
    captured(*health["problems"][0]["fix"].split()[1:])
    assert "Capture is healthy" in captured("health").stdout
    assert captured.json("dead", "reopen", letter["id"][:10]) == {"reopened": 1}
    assert captured.json("dead", "dismiss", "--all") == {"dismissed": 1}


def test_a_secret_is_in_no_file_of_the_instance(captured):
    files = [path for path in captured.folder.rglob("*") if path.is_file()]
    assert any(b"deploy with" in path.read_bytes() for path in files)
    assert [path for path in files if TOKEN.encode() in path.read_bytes()] == []


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM messages",
        "COMMIT; DELETE FROM messages",
        "WITH gone AS (DELETE FROM messages RETURNING 1) SELECT * FROM gone",
        "COPY messages TO PROGRAM 'true'",
    ],
)
def test_sql_reads_and_cannot_write(captured, statement):
    captured("sql", statement, exits=2)
    assert captured.json("sql", "SELECT count(*) FROM messages")["rows"] == [[43]]


def test_errors_exit_2_and_name_the_cause(captured):
    assert "nonesuch" in captured.json("recent", "--project", "nonesuch", exits=2)["error"]
    assert "QUERY" in captured.json("search", exits=2)["error"]
    assert "recalld dead list" in captured("dead", "show", "nonesuch", exits=2).stderr
    assert "More than one" in captured("show", "1f", exits=2).stderr


def test_sources_projects_and_log_say_what_was_captured(captured):
    [root] = captured.json("sources")["sources"]
    assert (root["tool"], root["records"]["total"]) == ("claude-code", 46)
    captured("projects", "rename", "shop", "store")
    assert {p["name"] for p in captured.json("projects")["projects"]} == {"store", "shop-api"}
    assert {"captured", "dead_letter"} <= {e["event"] for e in captured.json("log")["events"]}


def test_with_the_daemon_stopped_the_store_can_be_read_rebuilt_and_rescrubbed(recalld):
    transcript = Transcript(recalld.home).say("ticket ACME-4711 is done")
    recalld("sync")
    recalld("stop")
    transcript.path.unlink()
    before = recalld("export").stdout
    recalld("rebuild")
    assert recalld("export").stdout == before
    assert [p["code"] for p in recalld.json("health", exits=1)["problems"]] == ["daemon_stopped"]

    recalld.configure("[redaction]\npatterns = ['ACME-\\d+']")
    assert recalld.json("rescrub")["changed"] == 1
    recalld("rebuild")
    session, message = map(json.loads, recalld("export").stdout.splitlines())
    assert session["title"] == message["text"]
    assert message["text"].startswith("ticket [REDACTED")
    assert recalld.json("status", exits=1)["pids"]["postgres"] is None


def test_a_mistake_in_the_settings_names_the_key_and_the_nearest(recalld):
    recalld.configure("[capture]\nexlude = []")
    assert "`capture.exlude`. Did you mean `capture.exclude`?" in recalld("sync", exits=2).stderr


def test_with_no_history_the_first_run_points_to_a_demo_that_touches_nothing(recalld):
    output = recalld("first-run").stdout
    assert f"{recalld.home}/.claude" in output
    assert "recalld demo" in output
    shown = recalld("demo").stdout
    assert all(part in shown for part in ("invalid_json", "integer cents", "[REDACTED"))
    assert (recalld("export").stdout, list(recalld.home.iterdir())) == ("", [])
