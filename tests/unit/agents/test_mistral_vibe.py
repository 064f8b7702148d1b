import json
import shutil
import tomllib

import pytest

from recalld.agents.actions import Command, Edit
from recalld.agents.base import Kind, UnreadableError
from recalld.agents.hooks import settings_files, wirings
from recalld.agents.hooks.contract import Hookup
from recalld.agents.mistral_vibe.reader import AGENT
from tests.agent_cases import SAMPLES, Chat, Record, write_lines
from tests.agent_cases.mistral_vibe import COMPACTED, LINES, PROMPTS, save, version2, write
from tests.support.parsing import actions_in, capture, sources_of, usage_in

RECORDED = SAMPLES / "mistral-vibe-3.0.3"
WIRING = wirings()["mistral-vibe"]


def stored(home):
    return write(home, Chat("a", [Record(1, "prompt", "Look")])).parent


def test_the_recording_gives_its_edits_its_failures_its_subagent_and_its_tokens():
    found = capture(AGENT, RECORDED)

    assert actions_in(AGENT, found)[:3] == [
        Edit("/tmp/dev/shop-api/cart.py", "0.19", "0.21"),
        Edit("/tmp/dev/shop-api/NOTES.md", new="Tax is 21%.\n", whole=True),
        Command("ls missing_dir"),
    ]
    assert [m.exit_code for m in found.messages if m.failed or m.exit_code] == [2, None]
    assert [m.text for m in found.of(Kind.REPLY) if m.subagent] == ["It has 5 lines."]
    assert len({message.session for message in found.messages}) == 1
    assert (100, 10, 30) in usage_in(AGENT, RECORDED)


def test_a_turn_is_read_from_the_journal_while_it_runs_and_is_then_kept_once(home):
    shutil.copytree(RECORDED, home, dirs_exist_ok=True)
    published = capture(AGENT, home)
    entry = {"id": "late", "type": "message", "role": "user", "content": "Go on"}
    for journal in home.glob(".vibe/logs/session/unified/*/journal"):
        *earlier, latest = sorted(journal.iterdir())
        text = "".join(segment.read_text() for segment in earlier)
        delta = json.dumps({"payload": {"delta": [{"op": "append_entry", "entry": entry}]}})
        latest.write_text(f'{text}{delta}\n{{"payl')

    found = capture(AGENT, home)

    assert found.prompts == [*published.prompts, "Go on"]
    assert found.texts(Kind.TOOL_RESULT) == published.texts(Kind.TOOL_RESULT)


def test_a_compaction_gives_the_summary_that_the_model_is_sent(home):
    folder = stored(home)
    entry = {"id": "c", "type": "checkpoint", "details": {"summaryLength": 20}}
    save(folder / "chunks/a.json", [entry])
    manifest = json.loads((path := folder / "generations/1/manifest.json").read_text())
    save(path, manifest | {"checkpoint": {"path": "checkpoint.json"}})
    context = {"messages": [{"message": {"role": "user", "content": [{"text": COMPACTED}]}}]}
    save(folder / "generations/1/checkpoint.json", {"context": context})

    assert capture(AGENT, home).texts(Kind.SUMMARY) == ["The rate was raised."]


def test_a_store_of_another_format_is_refused_by_name(home):
    save(stored(home) / "CURRENT", {"store_format": "v2"})

    with pytest.raises(UnreadableError, match="format is 'v2'"):
        sources_of(AGENT, home)


def test_version_2_gives_its_edit_its_failed_command_its_summary_and_its_subagent(home):
    version2(home)
    version2(home, LINES[:1], "session_20260707_101500_0a1b2c3d/agents/explore_1_99999999")

    found = capture(AGENT, home)

    edit = Edit("cart.py", "RATE = 0.19\n", "RATE = 0.21\n")
    assert actions_in(AGENT, found) == [edit, Command("ls missing_dir")]
    assert [result.exit_code for result in found.messages if result.failed] == [2]
    assert found.texts(Kind.SUMMARY) == ["The rate was raised."]
    assert {(m.session, m.subagent) for m in found.messages} == {
        ("0a1b2c3d-tax", None),
        ("0a1b2c3d-tax", "99999999-tax"),
    }
    assert usage_in(AGENT, home) == [(900, 40, 0)] * 2


def test_lines_that_are_written_again_with_ids_are_kept_once(home):
    version2(home)
    found = capture(AGENT, home)
    [path] = home.rglob("messages.jsonl")
    write_lines(path, [line | {"message_id": f"m{n}"} for n, line in enumerate(LINES)])

    assert capture(AGENT, home, into=found).prompts == PROMPTS


@pytest.mark.parametrize(
    "theirs",
    [
        '# Mine\nactive_model = "m"\n',
        'mcp_servers = []\n\n[tools.bash]\npermission = "ask"\n',
        '[[mcp_servers]]\nname = "other"  # why\n\n[tools.bash]\npermission = "ask"\n',
    ],
)
def test_connecting_adds_one_server_and_disconnecting_gives_back_every_byte(home, theirs):
    (path := home / ".vibe/config.toml").parent.mkdir()
    path.write_text(theirs)

    for program in ("/old", "/new"):
        hookup = Hookup(["/bin/sh"], [program, "mcp"], {"RECALLD_HOME": "/data"})
        settings_files.apply(settings_files.plan(WIRING.edits(home, {}, hookup)))

    servers = tomllib.loads(path.read_text())["mcp_servers"]
    assert [s["command"] for s in servers if s["name"] == "recalld"] == ["/new"]
    settings_files.apply(settings_files.plan(WIRING.edits(home, {}, None)))
    assert path.read_text() == theirs


@pytest.mark.parametrize(("code", "output"), [(2, "No such file"), (0, "")])
def test_the_hook_after_a_command_is_told_only_of_a_failure(code, output):
    payload = {
        "hook_event_name": "post_tool",
        "tool_name": "file_system.bash",
        "tool_input": {"command": "ls missing_dir"},
        "tool_output": {"returncode": code, "stderr": "No such file"},
    }

    assert WIRING.read(payload).output == output
