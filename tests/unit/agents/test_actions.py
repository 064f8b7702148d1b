from pathlib import Path

import pytest

from recalld.agents.actions import Checklist, Command, Edit, Plan
from recalld.agents.base import Kind
from recalld.agents.registry import agent
from recalld.agents.values import call_text, files_touched
from tests.support.parsing import capture

SAMPLES = Path(__file__).parents[2] / "samples"
PATCH = """*** Begin Patch
*** Update File: a.py
*** Move to: b.py
@@ def total():
 context
-old
+new
*** Add File: c.py
+first
*** Delete File: d.py
*** End Patch"""
PATCHED = [
    Edit("a.py", "old\n", "new\n", moved_to="b.py"),
    Edit("c.py", "", "first\n", whole=True),
    Edit("d.py", whole=True),
]


def actions(name, tool, arguments):
    return agent(name).actions(tool, call_text(tool, arguments), files_touched(arguments))


@pytest.mark.parametrize(
    ("name", "sample"),
    [
        ("claude-code", "claude-code-1.0.128"),
        ("claude-code", "claude-code-2.1.358-headless"),
        ("codex", "codex-0.27.0"),
        ("codex", "codex-0.130.0"),
        ("codex", "codex-0.177.3-headless"),
        ("gemini-cli", "gemini-cli-0.72.0"),
        ("opencode", "opencode-1.19.5"),
    ],
)
def test_the_edit_and_the_command_are_read_from_what_each_real_client_wrote(name, sample):
    calls = capture(agent(name), SAMPLES / sample).of(Kind.TOOL_CALL)
    done = [a for call in calls for a in agent(name).actions(call.tool_name, call.text, call.files)]
    edit = next(action for action in done if isinstance(action, Edit))
    assert edit.path.endswith("cart.py")
    assert edit.old.strip().endswith("0.19") and edit.new.strip().endswith("0.21")
    assert Command("ls missing_dir") in done


@pytest.mark.parametrize(
    ("name", "tool", "arguments"),
    [
        ("codex", "apply_patch", PATCH),
        ("codex", "shell", {"command": ["apply_patch", PATCH]}),
        ("codex", "exec_command", {"cmd": f"apply_patch <<'EOF'\n{PATCH}\nEOF", "tty": False}),
        ("opencode", "apply_patch", {"patchText": PATCH}),
        ("cursor", "ApplyPatch", PATCH),
    ],
)
def test_a_patch_reads_the_same_however_it_is_applied(name, tool, arguments):
    assert actions(name, tool, arguments) == PATCHED


@pytest.mark.parametrize(
    ("name", "tool", "arguments"),
    [
        ("claude-code", "Write", {"content": "a: 1\nb\n", "file_path": "x.yml"}),
        ("claude-code", "Bash", {"command": "cat > x.yml <<'EOF'\na: 1\nb\nEOF"}),
        ("codex", "exec_command", {"cmd": "cat <<EOF > x.yml\na: 1\nb\nEOF"}),
        ("cursor", "Write", {"path": "x.yml", "contents": "a: 1\nb\n"}),
        ("gemini-cli", "write_file", {"file_path": "x.yml", "content": "a: 1\nb\n"}),
        ("opencode", "write", {"filePath": "x.yml", "content": "a: 1\nb\n"}),
    ],
)
def test_a_whole_file_is_read_with_its_lines(name, tool, arguments):
    assert actions(name, tool, arguments)[0] == Edit("x.yml", new="a: 1\nb\n", whole=True)


def test_several_edits_in_one_call_are_all_read():
    edits = [{"old_string": "a", "new_string": "b\nc"}, {"old_string": "d", "new_string": ""}]
    assert actions("claude-code", "MultiEdit", {"file_path": "x", "edits": edits}) == [
        Edit("x", "a", "b\nc"),
        Edit("x", "d", ""),
    ]


def test_an_edit_whose_text_cursor_keeps_elsewhere_still_names_its_file():
    arguments = {"relativeWorkspacePath": "notes.md", "noCodeblock": True}
    assert actions("cursor", "edit_file_v2", arguments) == [Edit("notes.md")]


def test_plans_and_checklists_are_read():
    assert actions("claude-code", "ExitPlanMode", {"plan": "# A\nb"}) == [Plan("# A\nb")]
    steps = [{"step": "a", "status": "completed"}, {"step": "b", "status": "pending"}]
    assert actions("codex", "update_plan", {"plan": steps}) == [Checklist(("b",))]
