"""Codex homes of the shapes that real use has produced, from the files to the tables."""

import shutil

import pytest

from recalld.history import projects
from tests.agent_cases import write_lines
from tests.support.transcripts import Transcript, install
from tests.unit.agents.test_codex import turn


def captured(pipeline):
    assert pipeline.sync().ok
    return [
        (item["tool"], item["title"]) for item in pipeline.export() if item["type"] == "session"
    ]


def test_an_imported_conversation_is_there_once(pipeline, home):
    install("field/codex-imported-claude", home)
    assert captured(pipeline) == [("claude-code", "Why is the ledger slow?")]
    assert pipeline.texts("reply") == ["It lacks an index."]


def test_an_import_whose_original_is_gone_is_kept(pipeline, home):
    install("field/codex-imported-claude", home)
    shutil.rmtree(home / ".claude")
    assert captured(pipeline) == [("codex", "Why is the ledger slow?")]
    assert pipeline.texts("reply") == ["It lacks an index."]
    assert pipeline.texts("tool_call") == ["Bash: command: make profile"]


def test_the_apps_browser_context_is_in_no_prompt_or_title(pipeline, home):
    install("field/codex-browser", home)
    typed = ["Make the heading smaller", "Make the total bold"]
    assert sorted(title for _, title in captured(pipeline)) == sorted(pipeline.texts()) == typed


def test_a_guardian_with_no_link_to_its_parent_is_no_session(pipeline, home):
    install("field/codex-guardian-unlinked", home)
    assert captured(pipeline) == [("codex", "Clear the thumbnail cache")]
    assert pipeline.texts() == ["Clear the thumbnail cache"]


@pytest.mark.parametrize("job", ["review", {"other": "guardian"}])
def test_a_review_titles_its_session_until_the_parents_file_is_there(pipeline, home, job):
    def rollout(name, prompt, **header):
        meta = {"type": "session_meta", "payload": {"id": name, "cwd": "/work/shop", **header}}
        write_lines(home / f".codex/sessions/rollout-{name}.jsonl", [meta, *turn(prompt, "Fine.")])

    rollout("child", "Assess this change", source={"subagent": job}, parent_thread_id="parent")
    assert captured(pipeline) == [("codex", "Assess this change")]
    rollout("parent", "Fix the tax")
    assert captured(pipeline) == [("codex", "Fix the tax")]


def test_every_spelling_of_a_windows_folder_is_one_project(pipeline, home):
    install("field/windows-cwd", home)
    for folder in ("C:/Users/ana/depot/", "/c:/Users/ana/depot", r"c:\users\ANA\depot"):
        Transcript(home, cwd=folder).say("Check the depot")
    assert len(captured(pipeline)) == 6
    assert [(p.name, p.sessions) for p in projects.projects(pipeline.connection)] == [("depot", 6)]
