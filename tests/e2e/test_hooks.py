import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from types import SimpleNamespace

import httpx
import psutil
import pytest

from recalld.api.sockets import hook_socket_path
from tests.support.cli import Recalld
from tests.support.hooks import SETTINGS, Hooked
from tests.support.notes import Repo
from tests.support.transcripts import Transcript
from tests.support.waiting import wait_for

PROMPT = "Please npm install left-pad"
RIGHT = "pnpm add, to keep the lockfile whole"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A daemon with one correction and one refusal, whose home is too long for a socket."""
    folder = tmp_path_factory.mktemp("hooks") / f"it's a long name {'x' * 60}"
    with Recalld(folder) as recalld:
        shop = Repo.create(folder / "shop", files={"src/cart.py": "RATE = 19\n"})
        recalld("connect", *SETTINGS)
        recalld("start")
        right = ("--wrong", "npm install", "--right", RIGHT, "--trigger", "npm install")
        note = recalld.json("correct", *right, cwd=shop.path)
        refusal = ("--wrong", "dropdb", "--right", "ask Ada", "--trigger", "dropdb", "--refuse")
        recalld("correct", *refusal, "--severity", "critical", "--confirm", cwd=shop.path)
        recalld("remember", "It is in percent", "--anchor", "file:src/cart.py", cwd=shop.path)
        recalld("brief", PROMPT, cwd=shop.path)

        def hooked(agent="claude-code", place=shop.path):
            (recalld.folder / "hooks/aside").unlink(missing_ok=True)
            return Patient(recalld, agent, place)

        yield SimpleNamespace(recalld=recalld, shop=shop, note=note, hooked=hooked)


class Patient(Hooked):
    """A busy test machine may miss the deadline. What is tested here is the answer."""

    def __init__(self, recalld, *arguments):
        super().__init__(recalld, *arguments)
        self._aside = recalld.folder / "hooks/aside"

    def run(self, *arguments, **options):
        def attempt():
            self._aside.unlink(missing_ok=True)
            output = Hooked.run(self, *arguments, **options)
            return not self._aside.exists() and [output]

        return wait_for(attempt, "an answer in time")[0]


@pytest.mark.parametrize("agent", ["claude-code", "codex", "gemini-cli"])
def test_what_connect_wrote_injects_in_an_empty_environment(site, agent):
    session = site.hooked(agent, site.shop.path / "src")

    assert "ask Ada" in session.start()
    assert RIGHT in session.prompt(PROMPT + " \ud83d\0")
    assert session.prompt(PROMPT) == session.start("resume") == ""


def test_each_agent_is_told_of_tools_in_its_own_way(site):
    def shell(session, event, tool, command):
        return session.fire(event, tool_name=tool, tool_input={"command": command})

    claude, gemini = site.hooked(), site.hooked("gemini-cli")
    refusal = shell(claude, "PreToolUse", "Bash", "dropdb shop")["hookSpecificOutput"]
    assert refusal["permissionDecision"] == "deny"
    assert "ask Ada" in refusal["permissionDecisionReason"]
    advice = shell(claude, "PreToolUse", "Bash", "npm install")["hookSpecificOutput"]
    assert advice.keys() == {"hookEventName", "additionalContext"}
    edit = {"file_path": str(site.shop.path / "src/cart.py")}
    assert "in percent" in claude.inject("PreToolUse", tool_name="Edit", tool_input=edit)
    assert "ask Ada" in claude.inject("SubagentStart", agent_id="a1")

    assert shell(gemini, "BeforeTool", "run_shell_command", "dropdb x")["decision"] == "deny"
    assert shell(gemini, "BeforeTool", "run_shell_command", "npm install") == {}
    assert RIGHT in str(shell(gemini, "AfterTool", "run_shell_command", "npm install"))


def test_cursor_is_answered_in_its_documented_shapes(site):
    cursor = site.hooked("cursor")

    def fire(event, **fields):
        known = {"conversation_id": cursor.session, "workspace_roots": [str(site.shop.path)]}
        return cursor.run(event, json.dumps({"hook_event_name": event} | known | fields).encode())

    assert "ask Ada" in fire("sessionStart")["additional_context"]
    assert fire("beforeSubmitPrompt", prompt="yes") == {"continue": True}
    assert RIGHT in fire("beforeSubmitPrompt", prompt=PROMPT)["additional_context"]
    assert fire("beforeShellExecution", command="dropdb x")["permission"] == "deny"


@pytest.mark.parametrize(
    "data",
    [b"", b"{", b"[]", b"\xff\xfe", b"{}", b"[" * 100_000, b'{"hook_event_name": "Stop"}'],
    ids=lambda data: repr(data[:10]),
)
def test_empty_or_malformed_input_exits_0_and_prints_nothing(site, data):
    assert site.hooked().run("UserPromptSubmit", data) == {}


def test_odd_fields_and_a_huge_prompt_are_answered(site):
    odd = {"session_id": 7, "cwd": ["x"], "prompt": {"a": 1}, "transcript_path": "/\0/projects/x"}

    assert site.hooked().fire("UserPromptSubmit", **odd) == {}
    assert RIGHT in site.hooked().prompt("log line\n" * 400_000 + PROMPT)


def test_recallds_own_model_calls_and_excluded_folders_are_not_answered(site):
    session = site.hooked()
    payload = session.payload("UserPromptSubmit", prompt=PROMPT)
    site.recalld.configure(f"[capture]\nexclude = [{json.dumps(str(site.shop.path / 'src'))}]")

    assert session.run("UserPromptSubmit", payload, {"RECALLD_OWN_CALL": "1"}) == {}
    assert site.hooked(place=site.shop.path / "recalld-own-call").prompt(PROMPT) == ""
    assert site.hooked(place=site.shop.path / "src").prompt(PROMPT) == ""
    site.recalld.configure("[capture]\nexclude = []")
    assert RIGHT in session.prompt(PROMPT)


def test_a_hook_reveals_an_unknown_account_and_its_receipt_shows_in_health_and_why(site):
    recalld, session = site.recalld, site.hooked()
    transcript = Transcript(recalld.home, session.session, site.shop.path, root="elsewhere")
    text = session.inject("UserPromptSubmit", prompt=PROMPT, transcript_path=str(transcript.path))
    attachment = {"type": "hook_additional_context", "content": [text]}
    transcript.say(PROMPT).say("", type="attachment", attachment=attachment)

    wait_for(lambda: recalld.json("sync")["recall"]["injections"]["delivered"] == 1, "the receipt")
    assert recalld.json("why", site.note["id"])["injections"]["delivered"] == 1


def test_a_brief_that_the_hook_did_not_stay_for_is_offered_again(site):
    session = site.hooked()
    payload = session.payload("UserPromptSubmit", prompt=PROMPT)
    with socket.socket(socket.AF_UNIX) as impatient:
        impatient.connect(str(hook_socket_path(site.recalld.folder)))
        impatient.sendall(b"claude-code %d\n%s" % (len(payload), payload))
        assert RIGHT.encode() in impatient.makefile("rb").read()

    assert RIGHT in wait_for(lambda: session.prompt(PROMPT), "the withdrawal")


def test_brief_previews_and_explains_without_leaving_a_receipt(site):
    def offered():
        return site.recalld("sql", "SELECT count(*) FROM injections").stdout

    before = offered()
    brief = site.recalld.json("brief", PROMPT, cwd=site.shop.path)

    assert RIGHT in brief["text"]
    assert [(item["id"], item["why"]) for item in brief["items"]] == [
        (site.note["id"], "the prompt has its trigger 'npm install'")
    ]
    assert offered() == before


def test_containers_and_home_grown_agents_need_only_a_token(site):
    url = site.recalld.json("status")["api_url"]
    token = site.recalld.json("token", "create", "box", "--read-only", "--project", "shop")["token"]

    def post(path, body, token=token):
        headers = {"authorization": f"Bearer {token}"}
        return httpx.post(url + path, json=body, headers=headers, trust_env=False, timeout=60)

    event = {"hook_event_name": "UserPromptSubmit", "cwd": "/workspace", "prompt": PROMPT}
    for query in ("", "?project=shop", "?remote=git@example.com:acme/shop.git"):
        assert RIGHT in str(post(f"/v1/hooks/codex{query}", event).json()["hookSpecificOutput"])
    assert post("/v1/hooks/codex?remote=https://example.com/other.git", event).json() == {}
    assert post("/v1/hooks/codex", event, "wrong").status_code == 401
    assert post("/v1/hooks/codex", []).status_code == 400
    asked = {"prompt": PROMPT, "project": "shop", "session_id": "mine"}
    assert [len(post("/v1/brief", asked).json()["items"]) for _ in range(2)] == [1, 0]


def test_fifty_killed_hooks_leave_no_process_and_no_file_in_the_repository(site):
    session = site.hooked()
    command = session.command("UserPromptSubmit")
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "cwd": site.shop.path}
    shells = [subprocess.Popen(command, shell=True, **options) for _ in range(50)]
    for shell in shells:
        shell.send_signal(signal.SIGKILL)
        shell.wait()

    def running():
        script = str(site.recalld.folder / "hooks/client.py")
        return [p for p in psutil.process_iter(["cmdline"]) if script in (p.info["cmdline"] or ())]

    wait_for(lambda: not running(), "clients whose input never ends to give up")
    for shell in shells:
        shell.stdin.close()
    assert RIGHT in session.prompt(PROMPT)
    assert site.shop.git("status", "--porcelain", "--ignored") == ""


def test_a_daemon_that_never_answers_is_waited_for_once_and_the_user_told_once(recalld, tmp_path):
    recalld("connect", "codex")
    session, path = Hooked(recalld, "codex", tmp_path), hook_socket_path(recalld.folder)
    path.parent.mkdir(exist_ok=True)
    with socket.socket(socket.AF_UNIX) as mute:
        mute.bind(str(path))
        mute.listen()
        mute.setblocking(False)

        assert "too slow" in session.fire("UserPromptSubmit", prompt=PROMPT)["systemMessage"]
        assert session.fire("UserPromptSubmit", prompt=PROMPT) == {}
        mute.accept()[0].close()
        with pytest.raises(BlockingIOError):
            mute.accept()
    os.utime(recalld.folder / "hooks/aside", (0, 0))
    assert session.fire("UserPromptSubmit", prompt=PROMPT) == {}

    failures = recalld.json("health", exits=1)["recall"]["tools"]["codex"]["failures"]
    assert failures == {"timeout": 1, "aside": 1, "unreachable": 1}


def test_the_prompt_goes_ahead_when_the_install_has_been_deleted(recalld, tmp_path):
    recalld("connect", "claude-code")
    session, hooks = Hooked(recalld, "claude-code", tmp_path), recalld.folder / "hooks"
    launcher = hooks / "recalld-hook.sh"
    script = launcher.read_text()

    (hooks / "client.py").unlink()
    assert session.prompt(PROMPT) == ""
    for python in (os.path.realpath(sys.executable), sys.executable):
        script = script.replace(python, "/gone")
    launcher.write_text(script)
    assert "Python has gone" in session.fire("UserPromptSubmit")["systemMessage"]
    assert session.fire("UserPromptSubmit") == {}
    shutil.rmtree(recalld.folder)
    assert session.prompt(PROMPT) == ""


def test_one_broken_agent_does_not_stop_the_others_and_a_dry_run_changes_nothing(recalld):
    (broken := recalld.home / ".gemini/settings.json").parent.mkdir()
    broken.write_text("{")

    assert "+" in recalld("connect", "codex", "--dry-run").stdout
    assert not (recalld.home / ".codex").exists()
    assert not (recalld.folder / "hooks").exists()
    done = recalld("connect", "gemini-cli", "codex", exits=2)

    assert f"Cannot parse {broken}" in done.stderr
    assert "until you trust them" in done.stdout
    assert "trusted_hash" not in (recalld.home / ".codex/config.toml").read_text()


def test_setup_captures_and_connects_only_the_agents_that_the_user_agreed_to(recalld):
    Transcript(recalld.home).say("Hello")
    (recalld.home / ".codex").mkdir()

    done = recalld.json("setup", input="y\n", env={"PATH": "/usr/bin:/bin"})

    assert done["service"]["installed"]
    assert done["health"]["records"]["stored"] == 1
    assert [note["code"] for note in done["health"]["notices"]].count("agent_deletes_history") == 1
    assert [agent["agent"] for agent in done["agents"]] == ["claude-code"]
    assert "codex" in done["unconnected"]
    assert list((recalld.home / ".codex").iterdir()) == []
