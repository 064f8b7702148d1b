"""On a joined machine, a command works through the hub or says that it belongs there."""

import os
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.hooks import Hooked
from tests.support.hub import over_mcp, texts
from tests.support.notes import Repo
from tests.support.transcripts import Transcript
from tests.support.waiting import wait_for


def test_clones_on_two_machines_are_one_project_that_either_reads_whole(circle, hub, laptop):
    Transcript(laptop.home, "elsewhere", "/work/attic").say("Sort the basket of socks.")
    laptop("sync"), hub("sync")
    here = circle.at_laptop.path / "src"
    found = laptop.json("search", "basket", cwd=here)["results"]
    assert {hit["session_id"] for hit in found} == {"on-the-hub", "on-the-laptop"}
    assert laptop.json("recent", "--project", here) == hub.json("recent", "--project", "shop")
    assert "elsewhere" in laptop("recent", "--all", cwd=here).stdout
    assert laptop.json("show", "on-the-hub") == hub.json("show", "on-the-hub")
    assert laptop("export").stdout == hub("export").stdout
    assert "no project" in laptop("recent", "--project", "nowhere", exits=2).stderr


def test_the_hub_has_the_commits_of_a_joined_machine(hub):
    assert hub.json("sql", "SELECT machine FROM log WHERE tool = 'git'")["rows"] == [["laptop"]]


def test_a_correction_on_one_machine_reaches_the_other_at_its_next_prompt(circle, hub, laptop):
    hub("connect", "claude-code"), laptop("connect", "codex")
    on_hub = Hooked(hub, "claude-code", circle.at_hub.path)
    on_laptop = Hooked(laptop, "codex", circle.at_laptop.path)
    on_hub.start(), on_laptop.start()
    correction = {"wrong": "Deploy with rsync.", "right": "Deploy with the shipit script."}
    over_mcp(laptop, circle.at_laptop.path, ("memory_correct", correction))
    assert "shipit" in on_hub.prompt("Deploy the shop with rsync, please.")
    hub(
        "correct",
        "--wrong",
        "npm",
        "--right",
        "Use pnpm.",
        "--trigger",
        "install",
        cwd=circle.at_hub.path,
    )
    assert "Use pnpm." in on_laptop.prompt("Now install the packages.")
    assert "Use pnpm." in laptop.json("brief", "install it", cwd=circle.at_laptop.path)["text"]
    assert laptop.instance.membership.token not in (laptop.home / ".codex/hooks.json").read_text()


def test_anchors_are_checked_in_the_checkout_of_the_machine_that_asks(circle, hub, laptop):
    here = circle.at_laptop.path / "src"

    def current():
        return {note["id"]: note for note in laptop.json("notes", cwd=here)["notes"]}

    note = laptop.json(
        "remember", "total is in cents.", "--anchor", "symbol:cart.py:total", cwd=here
    )
    assert (note["anchors"], note["trust"]) == (["symbol:src/cart.py:total"], "confirmed")
    assert (note["project"], note["machine"], note["pending"]) == ("shop", "laptop", False)
    (here / "cart.py").write_text("def total(tax):\n    return 1 + tax\n")
    assert current()[note["id"]]["stale"]
    assert not laptop.json("confirm", note["id"], cwd=here)["stale"]
    newer = laptop.json("remember", "Sums are in euros.", "--supersedes", note["id"], cwd=here)
    assert note["id"] not in current()
    verified = laptop.json("verify", newer["id"], "--", "test", "-f", "cart.py", cwd=here)
    assert verified["earned_by"] == "command"
    assert laptop.json("pin", newer["id"])["pinned"]
    assert "laptop" in laptop("why", newer["id"]).stdout
    agent = {"CLAUDECODE": "1"}
    assert "Only a person" in laptop("remember", "x", "--confirm", env=agent, exits=2).stderr


def test_a_note_is_redacted_by_the_rules_of_its_machine_before_it_leaves(hub, laptop):
    laptop.configure('[redaction]\npatterns = ["ACME-[0-9]{6}"]')
    laptop("remember", "The ticket is ACME-123456.")
    [stored] = [text for text in texts(hub, "note") if "ticket" in text]
    assert "123456" not in stored


def test_a_dead_letter_is_seen_and_dismissed_from_its_machine(laptop):
    Transcript(laptop.home, "damaged").say("Before the damage.").write(b"{not json\n")
    assert laptop.json("sync")["records"]["dead"] == 1
    [letter] = laptop.json("dead", "list")["dead"]
    assert laptop.json("dead", "show", letter["id"][:8])["line"] == 2
    assert laptop.json("dead", "replay", letter["id"], exits=1)["still_dead"] == 1
    assert laptop.json("dead", "dismiss", "--all") == {"dismissed": 1}
    assert laptop.json("health")["machine"] == "laptop"


def test_a_store_that_nothing_reads_is_reported_from_a_joined_machine(hub, laptop):
    laptop("sync")
    (laptop.home / ".codex").mkdir(exist_ok=True)
    with closing(sqlite3.connect(laptop.home / ".codex/threads.db")) as store:
        store.execute("CREATE TABLE turns AS SELECT 1")
    [problem] = laptop.json("health", exits=1)["problems"]
    assert "threads.db; the table 'turns' grows" in problem["message"]
    assert [letter["machine"] for letter in hub.json("dead", "list")["dead"]] == ["laptop"]
    laptop(*problem["fix"].split()[1:])
    assert laptop.json("health")["ok"]


def test_old_damage_is_dismissed_only_for_the_machine_that_asks(hub, laptop):
    for machine in (hub, laptop):
        damaged = Transcript(machine.home).say("Long ago.").write(b"{not json\n").path
        draft = damaged.with_suffix(".draft")
        draft.write_bytes(damaged.read_bytes() + b"{nor this\n")
        os.utime(draft, (1e9, 1e9))
        draft.replace(damaged)
        machine("sync")
    laptop("dead", "dismiss", "--old")
    still_open = hub.json("dead", "list")["dead"]
    assert [x["machine"] for x in still_open if x["line"] == 3] == [hub.instance.identity.machine]
    hub("dead", "dismiss", "--all")


def test_an_overview_is_read_through_the_hub(hub, laptop):
    laptop("sync"), hub("sync")
    for command in (["projects"], ["stats", "--all"], ["standup", "--all"]):
        mine, theirs = (machine.json(*command) for machine in (laptop, hub))
        assert {**mine, "since": 0, "until": 0} == {**theirs, "since": 0, "until": 0}
    assert "shop" in [project["name"] for project in laptop.json("projects")["projects"]]
    assert "on-the-hub" in laptop("log", "--limit", "1000", "--json").stdout
    found = laptop.json("sources")["sources"]
    assert {Path(source["path"]).parent for source in found} == {laptop.home}


@pytest.mark.parametrize("command", [["backup", "x"], ["token", "create", "x"]])
def test_what_needs_the_database_says_that_it_belongs_on_the_hub(laptop, command):
    assert "belongs on the hub" in laptop(*command, exits=2).stderr
    assert not (laptop.folder / "postgres").exists()


def test_the_inbox_is_worked_through_from_a_joined_machine(circle, hub, laptop):
    here = circle.at_laptop.path
    rules = ["Never log the card number.", "Always round the tax up.", "Never email on Sundays."]
    session = Transcript(laptop.home, "with-rules", here)
    for rule in rules:
        session.say(rule)
    laptop("sync"), hub("distil", "--project", "shop")
    ids = {c["text"]: c["id"] for c in laptop.json("inbox", cwd=here)["candidates"]}

    signed = laptop.json("inbox", "accept", ids[rules[0]], cwd=here)
    unsigned = laptop.json("inbox", "accept", ids[rules[1]], cwd=here, env={"CLAUDECODE": "1"})
    laptop("inbox", "reject", ids[rules[2]][:12])

    assert (signed["trust"], unsigned["trust"]) == ("confirmed", "unverified")
    assert not {c["text"] for c in hub.json("inbox", "--all")["candidates"]} & set(rules)


def test_a_joined_machine_distils_its_own_clone_and_keeps_its_own_profile(hub, laptop):
    rule = "Never deploy on a public holiday."
    for name in ("barn", "mill"):
        Transcript(laptop.home, f"in-the-{name}", f"/work/{name}").say(rule)
    clone = Repo.create(laptop.home / "unvisited")
    clone.git(
        "commit", "--allow-empty", "-qm", "Use Valkey instead of Redis because of its licence"
    )

    [decision] = laptop.json("scan", cwd=clone.path)["decisions"]
    assert (decision["place"], "Valkey" in decision["text"]) == ("commit", True)

    assert laptop.json("distil", "--all")["waiting"] >= 2
    [proposal] = [p for p in laptop.json("profile")["proposals"] if p["text"] == rule]
    approved = laptop.json("profile", "approve", proposal["id"])
    path = Path(approved["files"][0]["path"])
    assert path.is_relative_to(laptop.folder) and rule in path.read_text()

    laptop("forget", approved["notes"][0]["id"], "--yes")
    assert rule not in path.read_text()


def test_a_fate_is_judged_in_the_checkout_of_the_machine_that_asks(circle):
    path, line = circle.at_laptop.path / "rate.py", "RATE = read_rate(country)"
    write = {"type": "tool_use", "id": "w", "name": "Write"}
    write["input"] = {"file_path": str(path), "content": line}
    session = Transcript(circle.laptop.home, "with-an-edit", circle.at_laptop.path)
    session.say("Read the rate from the table").say([write], role="assistant")
    path.write_text(line)
    circle.laptop("sync")
    [episode] = circle.laptop.json("show", "with-an-edit", cwd=circle.at_laptop.path)["episodes"]
    assert (episode["files"], episode["fate"]) == (["rate.py"], "standing")
    found = circle.laptop.json("search", "--episodes", "rate table", cwd=circle.at_laptop.path)
    assert (found["results"][0]["id"], found["results"][0]["fate"]) == (episode["id"], "standing")
    brief = circle.laptop.json("brief", cwd=circle.at_laptop.path)
    assert [i["fate"] for i in brief["items"] if i["episode"] == episode["id"]] == ["standing"]
    assert "fate standing | session with-an-edit" in brief["text"]
    circle.laptop("connect", "codex")
    hooked = Hooked(circle.laptop, "codex", circle.at_laptop.path)
    told = "fate standing | session with-an-edit"
    wait_for(lambda: told in hooked.start("clear"), "a fate that is known by the hook's deadline")
    session.say("The rate now comes from the table. " * 100, role="assistant")
    circle.laptop("sync")
    ever = "2000-01-01..today"
    searched, read, nothing, listed, reported = over_mcp(
        circle.laptop,
        circle.at_laptop.path,
        ("memory_search", {"query": "rate table"}),
        ("memory_session", {"session_id": "with-an-edit", "query": "rate"}),
        ("memory_search", {"query": "rate", "branch": "no-such-branch"}),
        ("memory_recent", {}),
        ("memory_recent", {"period": ever}),
    )
    assert f"fate standing | episode {episode['id'][:12]}" in searched
    assert f"episode {episode['id'][:12]} | fate standing" in read
    assert "The rate now comes from the table." in read and "For all of them" in read
    assert nothing.startswith("No results in this project.")

    def told_as(report):
        """Other tests' episodes are in the same report."""
        before = report[: report.index("Read the rate from the table")]
        return re.findall(r"- (Done|Dropped|Decided or found|Left open)\n", before)[-1]

    assert "session_id with-an-edit" in listed and told_as(reported) == "Done"
    path.unlink()
    [reported] = over_mcp(circle.laptop, path.parent, ("memory_recent", {"period": ever}))
    assert told_as(reported) == "Dropped"


def test_a_session_of_the_hub_is_resumed_on_a_joined_machine(circle, hub, laptop):
    theirs = Transcript(hub.home, "travelling", circle.at_hub.path).say("Weigh the parcels.")
    hub("sync")
    stored = "SELECT sum(count) FROM log WHERE tool = 'claude-code'"
    before, here = hub.json("sql", stored)["rows"], circle.at_laptop.path
    program = laptop.home / "bin" / "claude"
    program.parent.mkdir()
    program.write_text('#!/bin/sh\necho "$@"\n')
    program.chmod(0o755)

    path = {"PATH": f"{program.parent}:{os.environ['PATH']}"}
    started = laptop("resume", theirs.session, cwd=here, env=path)

    assert started.stdout == "--resume travelling\n"
    [copy] = laptop.home.glob(".claude/projects/*/travelling.jsonl")
    assert "Weigh the parcels." in copy.read_text()
    assert laptop.json("sync")["ok"]
    assert hub.json("sql", stored)["rows"] == before
    assert "parcels" in laptop.json("resume", "--in", "codex", "travelling", cwd=here)["handoff"]
