"""A folder that cannot be listed is never passed over, and costs no other agent its capture."""

import pytest

from recalld.agents.registry import agents, facts
from recalld.producers.finder import find_files, find_roots
from tests.support.permissions import closed
from tests.support.transcripts import Transcript


@pytest.mark.parametrize("mode", [0o000, 0o400])
@pytest.mark.parametrize("module", agents(), ids=lambda module: module.name)
def test_every_folder_on_the_way_to_a_transcript_stands_in_for_it(instance, home, module, mode):
    root = next(iter(module.roots(home, {})), home / "own")
    if module.name == "generic":
        instance.folder("state")
        instance.config_path.write_text(f'[roots]\ngeneric = ["{root}"]')
    for pattern in module.patterns():
        path = root / pattern.replace("**", "a/b-journal/c").replace("*", "x").replace("[0-9]", "1")
        path.parent.mkdir(parents=True, exist_ok=True)
        for folder in path.parents[: path.parents.index(home) + 1]:
            with closed(folder, mode):
                assert list(find_files(find_roots(instance))) == [str(folder)]


def test_a_home_that_hides_the_names_of_accounts_is_reported(instance, home):
    transcript = Transcript(home).say("one")
    with closed(home, 0o300):
        assert find_files(find_roots(instance)).keys() == {str(home), str(transcript.path)}


def test_a_module_that_fails_to_look_for_its_roots_is_reported(instance, home, monkeypatch):
    monkeypatch.setattr(facts("codex"), "roots", lambda *_: list((home / "shut").iterdir()))
    with closed(home / "shut"):
        assert [file.tool for file in find_files(find_roots(instance)).values()] == ["codex"]


def test_health_names_each_agent_whose_folder_is_closed(pipeline, home):
    roots = {module.name: roots[0] for module in agents() if (roots := module.roots(home, {}))}
    for tool, root in roots.items():
        with closed(root):
            named, _, _ = pipeline.sync().problems[0].message.partition(" may go uncaptured")
            assert tool in named.removeprefix("Sessions of ").split(" or ")


def test_one_closed_account_does_not_hide_another(instance, home):
    chat = home / ".gemini-work/tmp/shop/chats/session.jsonl"
    chat.parent.mkdir(parents=True)
    chat.touch()
    with closed(home / ".gemini"):
        assert find_files(find_roots(instance)).keys() == {str(home / ".gemini"), str(chat)}


@pytest.mark.parametrize(
    ("tool", "name", "mode"),
    [
        ("kilo or opencode", ".local", 0),
        ("codex", ".codex", 0),
        ("gemini-cli", ".gemini", 0),
        ("gemini-cli", ".gemini/tmp", 0o400),
        ("gemini-cli", ".gemini/tmp/my shop", 0),
    ],
)
def test_it_is_a_problem_with_its_agent_and_its_fix_while_others_are_captured(
    pipeline, home, tool, name, mode
):
    Transcript(home).say("one")
    with closed(home / name, mode):
        [problem] = pipeline.sync().problems
    assert f"Sessions of {tool} " in problem.message
    assert problem.fix.replace("'", "") == f"chmod u+rX {home / name}"
    assert pipeline.texts() == ["one"]
    assert pipeline.sync().ok
