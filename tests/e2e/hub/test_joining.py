"""Invites, and what a machine brings along."""

import os
import pty
import shutil
import subprocess

import msgspec
import pytest

from recalld.core import invites
from recalld.daemon.access import database
from tests.support import traces
from tests.support.cli import COMMAND, Recalld
from tests.support.hub import Clone, exported, invite, joined, texts
from tests.support.pipeline import dump
from tests.support.transcripts import Transcript
from tests.support.waiting import wait_for


def test_a_joined_machine_runs_no_server_and_holds_no_database_password(hub, laptop):
    status = laptop.json("status")
    assert {name for name, pid in status["pids"].items() if pid} == {"daemon", "producers"}
    assert status["database_url"] is None
    assert not (laptop.folder / "postgres").exists()
    assert laptop.instance.identity.key == hub.instance.identity.key
    hubs_password = hub.json("status")["nats_url"].split(":")[2].partition("@")[0].encode()
    files = {path: path.read_bytes() for path in laptop.folder.rglob("*") if path.is_file()}
    assert not [path for path, content in files.items() if hubs_password in content]
    token = laptop.instance.membership.token.encode()
    assert {p.stat().st_mode & 0o777 for p, content in files.items() if token in content} == {0o600}


def test_a_wrong_used_or_expired_invite_says_which_and_changes_nothing(hub, recalld):
    def refusal(text):
        said = recalld.json("join", text, exits=2)["error"]
        return [word for word in ("wrong", "used", "expired") if word in said]

    brief, good = invite(hub, "brief", "--expires", "1s"), invite(hub, "spare")
    unknown = msgspec.structs.replace(invites.parse(good), secret=bytes(24))
    assert refusal(str(unknown)) == refusal(good[:-5]) == ["wrong"]
    expired = "SELECT count(*) FROM invites WHERE name = 'brief' AND expires_at < now()"
    wait_for(lambda: hub.json("sql", expired)["rows"] == [[1]])
    assert refusal(brief) == ["expired"]
    assert recalld.instance.membership is None
    recalld("join", "-", input=f"{good[:40]}\n  {good[40:]}\n")
    assert refusal(good) == ["used"]
    assert recalld.instance.identity.machine == "spare"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["laptop"], "exists"),
        (["a.b"], "letters, digits"),
        (["*"], "letters, digits"),
        (["x", "--expires", "soon"], "--expires"),
    ],
)
def test_an_invite_that_cannot_be_made_names_the_cause(hub, arguments, cause):
    assert cause in hub("hub", "invite", *arguments, exits=2).stderr


def test_a_hub_cannot_join_itself(hub):
    assert "is the hub" in hub("join", invite(hub, "itself"), exits=2).stderr


def test_at_a_terminal_join_lists_the_projects_and_a_no_sends_nothing(hub, recalld):
    recalld.configure('[capture]\nexclude = ["/work/private"]')
    Transcript(recalld.home, cwd="/work/garden").say("Plant the tulips.")
    Transcript(recalld.home, cwd="/work/private").say("Dear diary.")
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"n\n")
    command = [COMMAND, "join", invite(hub, "asked")]
    done = subprocess.run(command, stdin=terminal, env=recalld.env, capture_output=True, text=True)
    os.close(keyboard), os.close(terminal)
    assert done.returncode == 2
    assert "garden: 1 session" in done.stdout and "private" not in done.stdout.split("The hub")[0]
    assert "The hub can read" in done.stdout and "Join as asked?" in done.stderr
    assert recalld.instance.membership is None
    assert "asked" not in hub("token", "list").stdout


def test_history_and_notes_come_along_once_and_what_was_forgotten_does_not(hub, recalld):
    garden = Clone(recalld, "garden", "https://git.example.com/acme/garden.git").path
    Transcript(recalld.home, "kept", garden).say("Sow the beans.", "The gate code is quince.")
    gone = Transcript(recalld.home, "gone", garden).say("Prune the roses.")
    cut = Transcript(recalld.home, "cut", garden).say("Mow the lawn.", "Rake the leaves.")
    recalld("sync")
    note = recalld.json("remember", "Water at dawn.", "--confirm", cwd=garden)
    recalld("forget", "--matching", "quince", "--yes")
    before = recalld.json("sync")["records"]
    recalld("backups", "replace")
    gone.path.unlink()
    cut.path.write_bytes(cut.path.read_bytes().splitlines(keepends=True)[0])

    answer = recalld.json("join", invite(hub, "desktop"))
    assert [(p["name"], p["sessions"], p["notes"]) for p in answer["projects"]] == [
        ("garden", 3, 1)
    ]
    after = recalld.json("sync")
    assert after["ok"] and after["sessions"] == {"total": 3, "complete": 3}
    assert after["tools"]["claude-code"]["records"]["total"] == 5
    assert after["records"]["erased"] == before["erased"] == 1
    said = [m["text"] for m in exported(hub) if m["session_id"] in ("kept", "gone", "cut")]
    assert sorted(said) == [
        "Mow the lawn.",
        "Prune the roses.",
        "Rake the leaves.",
        "Sow the beans.",
    ]
    [arrived] = hub.json("notes", "--project", "garden")["notes"]
    assert (arrived["id"], arrived["trust"]) == (note["id"], "confirmed")
    with database(hub.instance) as connection:
        assert "quince" not in dump(connection)

    assert traces.in_files(recalld.folder, "the beans") >= {"postgres", "backups"}
    hub("forget", "--matching", "the beans", "--yes"), hub("forget", note["id"], "--yes")
    assert recalld.json("forget", "--matching", "the leaves", "--yes")["messages"] == 1
    for text in ("the beans", "the leaves", "at dawn"):
        assert traces.in_files(recalld.folder, text) == set()
    [fresh] = (recalld.folder / "backups").iterdir()
    assert traces.holds(fresh, "Prune the roses.")
    assert not list((recalld.folder / "postgres").rglob("postmaster.pid"))

    recalld("hub", "leave")
    assert texts(recalld) == ["Mow the lawn.", "Prune the roses."]


def test_two_machines_that_share_a_home_folder_do_not_double_it(hub, laptop, tmp_path):
    logged = "SELECT sum(count) FROM log WHERE tool = 'claude-code'"
    own = laptop.json("sync")
    before = texts(hub), hub.json("sql", logged)
    with Recalld(tmp_path / "twin") as twin:
        shutil.copytree(laptop.home / ".claude", twin.home / ".claude")
        health = joined(hub, twin, "twin").json("sync")
    assert health["ok"] and health["tools"]["claude-code"] == own["tools"]["claude-code"]
    assert (texts(hub), hub.json("sql", logged)) == before
