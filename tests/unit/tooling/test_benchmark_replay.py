import json

import pytest

from benchmarks.real_history import relocated, typed_prompts
from benchmarks.replay import Brief, figures, is_routine


@pytest.mark.parametrize("prompt", ["yes", "B)", "Commit this, then push.", "run the linter"])
def test_assent_and_chores_are_routine(prompt):
    assert is_routine(prompt)


@pytest.mark.parametrize("prompt", ["fix the rewind test", "commit hooks.go", "修复登录"])
def test_a_prompt_that_names_a_subject_is_not_routine(prompt):
    assert not is_routine(prompt)


def test_only_what_the_person_typed_is_replayed(tmp_path):
    def user(content, **fields):
        return json.dumps({"type": "user", "message": {"content": content}, **fields})

    lines = [
        user("first"),
        user("a skill's text", isMeta=True),
        user("<bash-input>pwd</bash-input>"),
        user([{"type": "tool_result", "content": "ok"}]),
        '{"broken',
        user([{"type": "image"}, {"type": "text", "text": "second"}]),
    ]
    (tmp_path / "session.jsonl").write_text("\n".join(lines))

    assert list(typed_prompts(tmp_path / "session.jsonl")) == ["first", "second"]


def test_a_session_in_a_subfolder_moves_with_its_repository_and_no_other(tmp_path):
    (tmp_path / "cmd").mkdir()
    transcript = b'{"cwd":"/ann/cli/cmd","files":["/ann/cli/go.mod","/ann/cli-old/go.mod"]}'

    assert json.loads(relocated(transcript, tmp_path, tmp_path / "here")) == {
        "cwd": f"{tmp_path}/here/cmd",
        "files": [f"{tmp_path}/here/go.mod", "/ann/cli-old/go.mod"],
    }


def test_the_mean_counts_silent_prompts_and_another_session_is_a_miss():
    wanted = ["0bb9a2d9-a51e-4d5a"]
    found = figures(
        [
            Brief("start", "later", None, "s" * 900, late=False),
            Brief("routine", "later", "yes", "", late=False),
            Brief("prompt", "later", "rename the flag", "h" * 100, late=False),
            Brief("why", "new", "why?", "id 0bb9a2d9-a51e", late=False, wanted=wanted),
            Brief("why", "new", "why?", "id 0bb9a2d9-ffff", late=False, wanted=wanted),
        ]
    )

    assert found["Characters for the mean prompt (at most 300)"] == "50"
    assert found["Routine prompts that get history (at most 5%)"] == "0 of 1 (0%)"
    assert found['"Remind me why" names the session (at least 75%)'] == "1 of 2 (50%)"
