"""`distil`, `inbox`, `scan` and `profile` from outside."""

import os
import pty
import select
import subprocess

import httpx
import pytest

from tests.support.cli import COMMAND, Recalld
from tests.support.distilling import EARLIER, LATER
from tests.support.notes import Repo
from tests.support.transcripts import Transcript

RULES = [
    "Never log the card number.",
    "Always write dates in UTC.",
    "From now on, migrations must be reversible.",
    "Never push \x1b]0;owned\x07to the release branch.",
]


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Recalld(tmp_path_factory.mktemp("distilling")) as recalld:
        recalld.configure("[distil]\nbackground = false")
        recalld("start")
        yield recalld


def project(recalld, name, *prompts):
    repo = Repo.create(recalld.home / name, "jest")
    return repo, Transcript(recalld.home, cwd=repo.path).say(*prompts)


def press(recalld, folder, *exchanges):
    """Run `inbox` in a terminal, and type each answer once its cue has been shown."""
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    shown = unread = b""
    with subprocess.Popen([COMMAND, "inbox"], cwd=folder, env=recalld.env, **streams) as process:
        try:
            for cue, keys in exchanges:
                while cue.encode() not in unread:
                    assert select.select([ours], [], [], 60)[0], shown
                    unread += (more := os.read(ours, 4096))
                    shown += more
                unread = unread.partition(cue.encode())[2]
                os.write(ours, keys.encode())
            assert process.wait(60) == 0
        finally:
            process.kill()
            os.close(ours), os.close(theirs)
    return shown


def test_distil_fills_the_inbox_and_leaves_the_sessions_exact(running):
    repo, session = project(running, "shop", EARLIER, LATER)
    repo.depend_on("vitest")
    commit = repo.commit()
    assert running.json("distil", "--project", repo.path, "--dry-run")["calls"] == 4
    assert running.json("inbox", cwd=repo.path)["candidates"] == []
    assert running.json("distil", "--project", repo.path)["waiting"] == 2
    counts = "3. Of those, 1 thrown away (reversed 1), 0 accepted, 0 rejected and 2 waiting."
    assert counts in " ".join(running("distil", cwd=repo.path).stdout.split())
    candidates = running.json("inbox", cwd=repo.path)["candidates"]
    evidence = [found for candidate in candidates for found in candidate["evidence"]]
    assert [(e.get("commit"), e.get("session_id"), e["quote"]) for e in evidence] == [
        (None, session.session, LATER),
        (commit, None, "Change"),
    ]
    assert len(running.json("recent", cwd=repo.path)["sessions"]) == 1
    assert running.json("search", "vitest", cwd=repo.path)["results"][0]["kind"] == "commit"
    assert "only a commit message  1" in running("scan", cwd=repo.path).stdout
    health = running.json("health")
    assert health["tools"].keys().isdisjoint({"git", "distil"})
    running("distil", "--project", "nowhere", exits=2)


def test_sync_gathers_the_commits_of_a_clone_and_counts_them(running):
    repo, _ = project(running, "counted", "What is in here?")
    [clone] = [r for r in running.json("sync")["repositories"] if r["place"] == str(repo.path)]
    assert (clone["total"], clone["missing"]) == (1, 0)


def test_one_key_accepts_edits_or_rejects(running):
    repo, _ = project(running, "keys", *RULES)
    running("distil", cwd=repo.path)
    ranked = [c["text"] for c in running.json("inbox", cwd=repo.path)["candidates"]]
    keys = [("1 of 4", "\x1b[A"), ("\a", "zr"), ("2 of 4", "a"), ("3 of 4", "e")]
    keys += [("> ", "\x15Dates are UTC.\r"), ("4 of 4", "s")]
    assert b"\x1b]0" not in press(running, repo.path, *keys)
    notes = running.json("notes", cwd=repo.path)["notes"]
    assert {(note["text"], note["trust"]) for note in notes} == {
        (ranked[1], "confirmed"),
        ("Dates are UTC.", "confirmed"),
    }
    running("rebuild")
    assert [c["text"] for c in running.json("inbox", cwd=repo.path)["candidates"]] == ranked[3:]


def test_one_key_undoes_a_verdict_or_rejects_the_rest(running):
    repo, _ = project(running, "undoing", *RULES)
    running("distil", cwd=repo.path)
    press(running, repo.path, ("1 of 4", "a"), ("2 of 4", "u"), ("1 of 4", "!"))
    assert running.json("notes", cwd=repo.path)["notes"] == []
    assert len(running.json("inbox", "--rejected", cwd=repo.path)["candidates"]) == 4
    assert len(running.json("inbox", "undo", cwd=repo.path)["ids"]) == 4


def test_accept_supersedes_a_note_that_came_later_only_when_told_to(running):
    repo, _ = project(running, "later", LATER)
    running("distil", cwd=repo.path)
    [candidate] = running.json("inbox", cwd=repo.path)["candidates"]
    running("remember", EARLIER, "--pin", cwd=repo.path)
    accept = "inbox", "accept", candidate["id"], "--anchor", "file:package.json"
    assert "--supersede or --keep-old" in running(*accept, exits=2).stderr
    note = running.json(*accept, "--supersede")
    assert (note["pinned"], note["anchors"]) == (True, ["file:package.json"])


def test_rest_rules_on_candidates_only_within_a_tokens_reach(running):
    repo, _ = project(running, "rest", "Never cache the basket.", "Always sign the webhooks.")
    project(running, "other", "hello")
    running("distil", cwd=repo.path)

    def client(*limits):
        token = running.json("token", "create", f"t{len(limits)}", *limits)["token"]
        url, headers = running.json("status")["api_url"], {"authorization": f"Bearer {token}"}
        return httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=60)

    with client() as owner, client("--project", "other") as stranger:
        listed = owner.get("/v1/inbox", params={"project": "rest"}).json()
        assert listed == running.json("inbox", cwd=repo.path)
        first, second = (f"/v1/inbox/{candidate['id']}" for candidate in listed["candidates"])
        assert stranger.get("/v1/inbox").json()["candidates"] == []
        assert [stranger.post(f"{first}/{act}").status_code for act in ("accept", "reject")] == [
            404
        ] * 2
        assert owner.post(f"{first}/accept", json={"text": " "}).is_client_error
        assert (
            owner.post(f"{first}/accept", json={"text": "Sign hooks."}).json()["project"] == "rest"
        )
        assert [owner.post(f"{second}/reject").status_code for _ in range(2)] == [200, 404]


def test_profile_writes_an_approved_rule_to_a_file_that_an_agent_can_be_pointed_to(running):
    rule = "Always use pnpm instead of npm."
    project(running, "one", rule), project(running, "two", rule)
    running("distil", "--all")
    [proposal] = [p for p in running.json("profile")["proposals"] if p["text"] == rule]
    told = running("profile", "approve", proposal["id"][:8]).stdout
    path = running.folder / "profile/global.md"
    assert f"@{path}" in told
    assert rule in path.read_text()
