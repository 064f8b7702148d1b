"""An agent that recalld cannot read is named, and fails nothing."""

import pytest

from recalld.agents.unread import unread_agents
from recalld.cli.report import say_health
from recalld.health import fleet
from tests.support.transcripts import Transcript


def touch(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()


@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("Aider", ".aider/installs.json"),
        ("Amp", ".local/share/amp/threads/T-1.json"),
        ("Antigravity", ".gemini/antigravity-cli/conversations/1.db"),
        ("Goose", ".local/share/goose/sessions/sessions.db"),
        ("Hermes", ".hermes/state.db"),
        ("Kimi Code", ".kimi-code/sessions/work/1/state.json"),
        ("Kiro", ".kiro/sessions/cli/1.jsonl"),
        ("OpenClaw", ".openclaw/agents/main/sessions/1.jsonl"),
        ("Zed", "Library/Application Support/Zed/threads/threads.db"),
    ],
)
def test_each_is_found_by_its_files(home, name, path):
    touch(home / path)
    assert list(unread_agents(home, {})) == [name]


def test_an_empty_folder_is_no_history_and_a_moved_one_is_found(home, tmp_path):
    (home / ".kiro/sessions").mkdir(parents=True)
    touch(store := tmp_path / "data [1]/goose/sessions/sessions.db")
    found = unread_agents(home, {"XDG_DATA_HOME": str(tmp_path / "data [1]")})
    assert found == {"Goose": str(store.parent)}


def test_health_names_it_from_the_machines_report_and_does_not_claim_everything(
    pipeline, home, capsys
):
    Transcript(home).say("one")
    touch(home / ".hermes/state.db")

    say_health(pipeline.sync())
    printed = capsys.readouterr().out
    from_the_hub = fleet.survey(pipeline.connection, "another machine")

    assert "Capture is healthy" in printed
    assert "Everything is captured" not in printed
    [note] = [notice.message for notice in from_the_hub.notices if notice.code == "unread_agent"]
    assert "Hermes" in note
    assert "[roots] generic" in note
