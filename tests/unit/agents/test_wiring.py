import json
import subprocess
import tomllib

import pytest

from recalld.agents.hooks import settings_files, wirings
from recalld.agents.hooks.contract import Hookup, Moment
from recalld.agents.hooks.json_text import json_edit
from recalld.cli import connect
from recalld.core.errors import RecalldError

GRACE = "mcp_optional_startup_grace_ms"
THEIRS = {"hooks": [{"type": "command", "command": "echo mine"}]}
SETTINGS = {
    ".claude/settings.json": json.dumps(
        {"model": "é", "hooks": {"SessionStart": [THEIRS], "Stop": [THEIRS]}, "n": 1.50}, indent=4
    ),
    ".claude.json": '{"projects":{"/a":{"x":null}},"mcpServers":{"other":{"command":"x"}}}',
    ".codex/hooks.json": json.dumps({"hooks": {"Stop": [THEIRS]}}, indent="\t") + "\n",
    ".codex/config.toml": '# Mine\nmodel = "m"  # why\n\n[mcp_servers.other]\ncommand = "x"\n',
    ".cursor/hooks.json": '{\r\n  "version": 1\r\n}\r\n',
    ".cursor/mcp.json": '\ufeff{\n  "mcpServers": {\n    "other": {}\n  }\n}',
    ".gemini/settings.json": '{\n  // Mine, see "http://x"\n  "ui": {"a": "//"}\n  /* } */\n}\n',
    ".config/opencode/opencode.jsonc": '{\n  "theme": "x", // mine\n}\n',
}


def hookup(home="/data"):
    hook = ["/bin/sh", f"{home}/hooks/recalld-hook.sh", "agent"]
    return Hookup(hook, ["/python", "-m", "recalld", "mcp"], {"RECALLD_HOME": home})


def rewire(home, wanted, *agents, environ=()):
    for agent in agents or wirings():
        edits = wirings()[agent].edits(home, dict(environ), wanted)
        settings_files.apply(settings_files.plan(edits))


def write(home, files):
    for name, text in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_bytes(text.encode())


def contents(home):
    paths = filter(lambda path: path.is_file(), home.rglob("*"))
    return {str(path.relative_to(home)): path.read_bytes().decode() for path in paths}


def test_connecting_is_idempotent_and_disconnecting_gives_back_every_byte(home):
    write(home, SETTINGS)
    agents = ("claude-code", "codex", "cursor", "gemini-cli", "opencode")

    rewire(home, hookup(), *agents)
    connected = contents(home)
    rewire(home, hookup(), *agents)

    assert contents(home) == connected
    assert len(connected) == len(SETTINGS) + 1
    assert all("/data" in text for text in connected.values())
    assert "// mine" in connected[".config/opencode/opencode.jsonc"]
    assert tomllib.loads(connected[".codex/config.toml"])["mcp_servers"].keys() == {
        "other",
        "recalld",
    }
    rewire(home, None)
    assert contents(home) == SETTINGS


@pytest.mark.parametrize("agent", wirings())
def test_each_agent_is_connected_once_and_disconnected_whole(home, agent):
    rewire(home, hookup(), agent)

    assert "/data" in "".join(contents(home).values())
    assert settings_files.plan(wirings()[agent].edits(home, {}, hookup())) == []
    rewire(home, None, agent)
    assert "/data" not in "".join(contents(home).values())


@pytest.mark.parametrize(
    "theirs", [{}, {".claude.json": "{}\n", ".codex/config.toml": "", ".cursor/hooks.json": ""}]
)
def test_disconnecting_removes_the_files_and_folders_that_connecting_made_and_no_others(
    home, theirs
):
    write(home, theirs)
    (home / ".gemini").mkdir()
    before = set(home.rglob("*"))

    for command in (connect.connect, connect.connect, connect.disconnect):
        command(list(wirings()))

    assert (set(home.rglob("*")), contents(home)) == (before, theirs)


def test_a_file_that_connecting_made_stays_once_the_user_has_added_to_it(home):
    connect.connect(["claude-code"])
    path = home / ".claude/settings.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"model": "mine"}))

    connect.disconnect(["claude-code"])

    assert contents(home) == {".claude/settings.json": '{"model": "mine"}'}


def test_disconnecting_what_was_never_connected_makes_no_file(home):
    rewire(home, None)

    assert list(home.iterdir()) == []


def test_connecting_another_instance_replaces_the_hook_in_its_place(home):
    path = home / ".codex/hooks.json"
    rewire(home, hookup("/old"), "codex")
    settings = json.loads(path.read_text())
    settings["hooks"]["SessionStart"].append(THEIRS)
    settings["hooks"]["PreToolUse"][0]["hooks"] += THEIRS["hooks"]
    path.write_text(json.dumps(settings))

    rewire(home, hookup("/it's new"), "codex")

    hooks = json.loads(path.read_text())["hooks"]
    assert "/old" not in "".join(contents(home).values())
    assert hooks["SessionStart"][1:] == [THEIRS]
    assert hooks["PreToolUse"][0]["hooks"] == THEIRS["hooks"]


@pytest.mark.parametrize(
    ("agent", "name", "text"),
    [
        ("claude-code", ".claude.json", '{"mcpServers": {'),
        ("claude-code", ".claude/settings.json", "[]"),
        ("claude-code", ".claude/settings.json", '{"hooks": []}'),
        ("claude-code", ".claude/settings.json", "{} // It allows no comments."),
        ("codex", ".codex/hooks.json", '{"hooks": {"SessionStart": "x"}}'),
        ("codex", ".codex/config.toml", "model = "),
        ("codex", ".codex/config.toml", "mcp_servers = 1"),
        ("gemini-cli", ".gemini/settings.json", "[" * 100_000),
        ("opencode", ".config/opencode/plugins/recalld.js", "// The user's own."),
    ],
    ids=lambda value: value[:30],
)
def test_a_file_that_cannot_be_parsed_is_named_and_the_agent_is_left_alone(home, agent, name, text):
    write(home, {name: text})

    with pytest.raises(RecalldError, match=f"{name}, so it was left alone"):
        rewire(home, hookup(), agent)

    assert contents(home) == {name: text}


@pytest.mark.parametrize(
    "text",
    [
        'mcp_servers = { other = { command = "x" } }\n',
        'mcp_servers.other.command = "x"\nmodel = "m"\n',
        '[mcp_servers.other]\ncommand = "x"\n[tui]\na = 1\n[mcp_servers.third]\ncommand = "y"\n',
        'model = "m"',
    ],
)
def test_codex_settings_may_be_written_in_any_form(home, text):
    path = home / ".codex/config.toml"
    write(home, {".codex/config.toml": text})

    for instance in ("/old", "/new"):
        rewire(home, hookup(instance), "codex")
        entry = tomllib.loads(path.read_text())["mcp_servers"]["recalld"]
        assert entry["env"] == {"RECALLD_HOME": instance}
    rewire(home, None, "codex")
    assert tomllib.loads(path.read_text()) == tomllib.loads(text)


def test_a_linked_settings_file_stays_linked_and_keeps_its_mode(home):
    write(home, {"dotfiles/claude.json": "{}", "work/.keep": ""})
    (home / "dotfiles/claude.json").chmod(0o644)
    (link := home / "work/settings.json").symlink_to(home / "dotfiles/claude.json")

    rewire(home, hookup(), "claude-code", environ={"CLAUDE_CONFIG_DIR": str(home / "work")})

    assert link.is_symlink()
    assert link.stat().st_mode & 0o777 == 0o644
    assert "recalld-hook" in link.read_text()
    assert (home / "work/.claude.json").stat().st_mode & 0o777 == 0o600


def test_events_that_no_person_typed_and_cursors_use_of_claude_codes_hooks_get_no_answer():
    read, prompt = wirings()["claude-code"].read, {"hook_event_name": "UserPromptSubmit"}

    assert read(prompt | {"prompt": "Hello"}).moment is Moment.PROMPT
    assert read(prompt | {"prompt": "Hello", "cursor_version": "3.20"}) is None
    assert read(prompt | {"prompt": "<task-notification>done"}) is None
    assert read({"hook_event_name": "Stop"}) is None


def test_a_codex_patch_names_its_files_and_is_no_command():
    patch = "*** Begin Patch\n*** Update File: src/cart.py\n+git push --force\n*** End Patch"
    call = {"tool_name": "apply_patch", "tool_input": {"command": patch}}

    event = wirings()["codex"].read({"hook_event_name": "PreToolUse", **call})

    assert (event.files, event.command) == (("src/cart.py",), "")


def test_a_hook_of_the_users_for_the_same_event_stays_as_typed(tmp_path):
    def edited(text, change):
        return json_edit(tmp_path, lambda settings: change(settings["hooks"])).change(text)

    typed = '{"hooks": [{"command":"echo mine", "n": 1.50}]}'
    connected = edited(typed, lambda hooks: hooks.append({"command": "ours"}))

    assert connected.startswith(typed[:-2])
    assert edited(connected, list.pop) == typed


@pytest.mark.parametrize("own", ["", f"{GRACE} = 0\n"])
def test_codex_loses_only_the_start_up_grace_that_the_release_set(tmp_path, own):
    def edited(text, hookup):
        return wirings()["codex"].edits(tmp_path, {}, hookup)[-1].change(text)

    typed = f'{own}[tui]\ntheme = "x"\n'
    connected = edited(typed, hookup())
    released = f"{GRACE} = 5000  # Added by `recalld connect`.\n" * (not own) + connected

    assert tomllib.loads(connected).get(GRACE) == tomllib.loads(typed).get(GRACE)
    assert (edited(released, hookup()), edited(released, None)) == (connected, typed)


@pytest.mark.parametrize(
    ("script", "answer"),
    [(None, {}), ("true", {}), ("cat", {"command": "ls"})],
    ids=["gone", "silent", "echoing"],
)
def test_cursors_hook_reads_a_here_document_and_always_prints_an_object(home, script, answer):
    if script:
        write(home, {"hooks/recalld-hook.sh": script})
    rewire(home, hookup(str(home)), "cursor")
    [hook] = json.loads((home / ".cursor/hooks.json").read_text())["hooks"]["beforeShellExecution"]
    line = hook["command"] + """ <<'EOF'\n{"command": "ls"}\nEOF"""
    done = subprocess.run(line, shell=True, input=b"", env={}, capture_output=True, check=True)
    assert json.loads(done.stdout) == answer


def test_opencode_is_connected_in_the_folder_that_its_variable_names(home):
    moved = {"OPENCODE_CONFIG_DIR": str(home / "work")}
    rewire(home, hookup(), "opencode", environ=moved)
    assert contents(home).keys() == {"work/opencode.json", "work/plugins/recalld.js"}

    rewire(home, hookup(), "opencode")
    rewire(home, None, "opencode", environ=moved)
    assert "recalld" not in "".join(contents(home).values())
