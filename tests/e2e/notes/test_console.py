import json
import re

import anyio
import pytest
from mcp import Client, StdioServerParameters

from tests.support.cli import COMMAND, Recalld
from tests.support.notes import Repo
from tests.unit.test_importers import claude_mem_store


@pytest.fixture(scope="module")
def recalld(tmp_path_factory):
    with Recalld(tmp_path_factory.mktemp("notes")) as command:
        command("start")
        yield command


def test_the_jest_note_is_confirmed_goes_stale_at_the_next_read_and_is_superseded(
    recalld, tmp_path
):
    shop = Repo.create(tmp_path / "shop", "jest")

    def run(*arguments):
        return recalld.json(*arguments, cwd=shop.path)

    jest = run("remember", "We use Jest for tests", "--anchor", "dep:jest")
    assert (jest["trust"], jest["earned_by"]) == ("confirmed", "anchor")
    assert "signed off" in run("confirm", jest["id"][:8])["trust_reason"]

    shop.depend_on("vitest")
    [hit] = run("search", "jest")["results"]
    assert (hit["id"], hit["trust"], hit["stale"]) == (jest["id"], "unverified", True)
    [listed] = run("notes")["notes"]
    assert listed["stale"]
    assert "dep:jest" in listed["trust_reason"]

    shop.commit()
    vitest = run(
        "remember", "We use Vitest for tests", "--anchor", "dep:vitest", "--supersedes", jest["id"]
    )
    assert [hit["id"] for hit in run("search", "tests")["results"]] == [vitest["id"]]
    story = [happening["type"] for happening in run("why", jest["id"])["history"]]
    assert story[:2] == ["written", "confirmed"]
    assert "superseded" in story


def test_an_agent_can_write_a_note_but_not_sign_off_verify_or_forget(recalld, tmp_path):
    agent = {"cwd": Repo.create(tmp_path / "agents").path, "env": {"CLAUDECODE": "1"}}
    note = recalld.json("remember", "Agents write too", **agent)
    for command in (
        ("confirm", note["id"]),
        ("verify", note["id"], "--", "touch", tmp_path / "ran"),
        ("forget", note["id"], "--yes"),
        ("remember", "Trust me", "--confirm"),
    ):
        assert "Only a person" in recalld(*command, exits=2, **agent).stderr
    [held] = recalld.json("notes", **agent)["notes"]
    assert (held["trust"], held["tool"]) == ("unverified", "claude-code")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (("remember", " "), "empty"),
        (("remember", "x" * 16385), "16 KB"),
        (("remember", "Outside", "--anchor", "file:../elsewhere"), "outside"),
        (("why", "f00d"), "no note"),
        (("forget", "f00d", "--yes"), "no note, message or session"),
        (("forget", "--matching", "", "--yes"), "empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else value[0],
)
def test_bad_input_exits_2_with_the_cause(recalld, tmp_path, command, cause):
    assert cause in recalld(*command, cwd=Repo.create(tmp_path / "bad").path, exits=2).stderr


def test_markdown_is_imported_once_after_a_dry_run_unverified_and_in_tier_3(recalld, tmp_path):
    rules = "# Rules\n\n- Deploy only from the main branch.\n- Money is kept in whole cents.\n"
    here = {"cwd": Repo.create(tmp_path / "rules", files={"CLAUDE.md": rules}).path}
    assert recalld.json("import", "CLAUDE.md", "--dry-run", **here)["notes"] == 2
    assert recalld.json("import", "CLAUDE.md", **here)["notes"] == 2
    assert recalld.json("import", "CLAUDE.md", **here)["notes"] == 0
    notes = recalld.json("notes", **here)["notes"]
    assert [(note["trust"], note["tier"]) for note in notes] == [("unverified", 3)] * 2
    exported = map(json.loads, recalld("export").stdout.splitlines())
    assert {note["id"] for note in notes} <= {i["id"] for i in exported if i["type"] == "note"}


def test_claude_mems_store_is_found_in_its_usual_place(recalld):
    (recalld.home / ".claude-mem").mkdir()
    claude_mem_store(recalld.home / ".claude-mem" / "claude-mem.db")
    assert recalld.json("import", "claude-mem")["notes"] > 0
    assert "Imported nothing" in recalld("import", "claude-mem").stdout


def test_mcp_writes_corrects_lists_and_votes_but_cannot_sign_off(recalld, tmp_path):
    folder = Repo.create(tmp_path / "tools").path
    server = StdioServerParameters(command=str(COMMAND), args=["mcp"], cwd=folder, env=recalld.env)

    async def converse():
        async with Client(server) as client:
            await client.call_tool("memory_write", {"text": "Ship on Mondays", "kind": "decision"})
            await client.call_tool("memory_correct", {"wrong": "Jon", "right": "John"})
            signed = await client.call_tool("memory_write", {"text": "Trust me", "confirm": True})
            facts = (await client.call_tool("memory_facts", {})).content[0].text
            for id in re.findall(r"note (\w{32})", facts):
                await client.call_tool("memory_feedback", {"id": id, "helpful": True})
            return signed.is_error, facts.count("unverified: nobody")

    assert anyio.run(converse) == (True, 2)
    notes = recalld.json("notes", cwd=folder)["notes"]
    assert sorted((n["kind"], n["origin"], n["trust"], n["helpful"]) for n in notes) == [
        ("correction", "mcp", "unverified", 1),
        ("decision", "mcp", "unverified", 1),
    ]


def test_a_brief_is_previewed_with_no_daemon(tmp_path):
    with Recalld(tmp_path / "alone") as recalld:
        recalld("remember", "Deploys use the pelican script for staging", "--scope", "global")
        preview = recalld("brief", "How do deploys use the pelican script for staging?")
    assert "pelican script" in preview.stdout
    assert "hooks inject nothing" in preview.stderr
