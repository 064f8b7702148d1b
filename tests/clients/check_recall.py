"""The model's requests are the proof: a brief that is not in them did not arrive."""

import shutil
import uuid

import psycopg
import pytest

from recalld.agents.hooks import wirings
from recalld.agents.hooks.contract import Moment
from tests.clients.agents import CLIENTS, shell
from tests.clients.model import Use

HOOKED = [name for name, client in CLIENTS.items() if client.hooks]
PROMPTED = [name for name in HOOKED if CLIENTS[name].prompt_hook]
COUNTING = "Lines are counted by the potoroo"
RIGHT = "Prices are stored as integer cents, says the quokka"
PROMPT = "How are prices stored, as floats?"
PINNED = "The wombat reviews every release"


@pytest.fixture(scope="module")
def untrusted(agents):
    """A correction that Claude Code wrote, and a run of Codex before its hooks are trusted."""
    wrote = Use("mcp__recalld__memory_correct", {"wrong": "Prices are floats", "right": RIGHT})
    triggered = {"wrong": "Use wc", "right": COUNTING, "triggers": ["wc -l"]}
    # It does not wait for its MCP servers, so the model does.
    script = [shell("claude-code", "sleep 20"), wrote, Use(wrote.name, triggered)]
    agents.run("claude-code", "Note that down", script=script)
    recalld, here = agents.recalld, {"cwd": agents.folder}
    assert [n["tool"] for n in recalld.json("notes", **here)["notes"]] == ["claude-code"] * 2
    recalld("remember", PINNED, "--pin", **here)
    recalld("correct", "--wrong", "ls", "--right", "ask the emu", "--trigger", "ls -d", **here)
    refusal = ("--wrong", "touch", "--right", "ask the dingo", "--trigger", "touch forbidden")
    recalld("correct", *refusal, "--severity", "critical", "--refuse", "--confirm", **here)
    run = agents.run("codex", PROMPT)
    notices = recalld.json("sync")["notices"]
    agents.trust_codex_hooks()
    return run, notices


@pytest.fixture
def agents_run(agents, untrusted):
    """Run an agent, and hold the receipts that it leaves to the requests that it made."""

    def receipts():
        url = agents.recalld.json("status")["database_url"]
        with psycopg.connect(url) as connection:
            rows = connection.execute("SELECT id, moment, state FROM injections")
            return {marker: (Moment(moment), state) for marker, moment, state in rows}

    def run(agent, *arguments, **options):
        (agents.recalld.folder / "hooks/aside").unlink(missing_ok=True)
        before = receipts()
        done = agents.run(agent, *arguments, **options)
        tool = CLIENTS[agent].tool
        hooked = agents.recalld.json("sync")["recall"]["tools"]
        failures = hooked[tool]["failures"] if tool in hooked else {}  # It may have fired none yet.
        assert failures == {}, "Is the machine too busy for the hook's deadline?"
        new = {marker: receipt for marker, receipt in receipts().items() if marker not in before}
        assert new.keys() == done.markers - before.keys()
        for moment, state in new.values():
            assert state == ("delivered" if wirings()[tool].stores(moment) else "unverifiable")
        return done

    return run


def test_health_names_codex_while_its_hooks_are_not_trusted(untrusted):
    run, notices = untrusted

    assert run.markers == set()
    assert [n["fix"] for n in notices if n["code"] == "hooks_silent"] == ["recalld connect codex"]


@pytest.mark.parametrize("agent", PROMPTED)
def test_a_correction_written_in_claude_code_reaches_the_model_with_no_tool_call(agents_run, agent):
    last = agents_run(agent, PROMPT).requests[-1]

    assert (last.count(RIGHT), last.count(PINNED)) == (1, 1)


@pytest.mark.parametrize("agent", [name for name in HOOKED if name not in PROMPTED])
def test_with_no_hook_at_the_prompt_it_reaches_the_model_after_a_command(agents_run, agent):
    *_, asked, counted = agents_run(agent, "Go on", script=[shell(agent, "wc -l cart.py")]).requests

    assert (asked.count(COUNTING), counted.count(COUNTING)) == (0, 1)


@pytest.mark.parametrize("agent", HOOKED)
def test_a_command_brings_its_correction_and_a_forbidden_one_does_not_run(
    agents, agents_run, agent
):
    script = [shell(agent, "ls -d ."), shell(agent, "touch forbidden")]

    *_, asked, listed, refused = agents_run(agent, "Go on", script=script).requests

    assert "ask the emu" not in asked
    assert "ask the emu" in listed
    assert "recalld refused this call" in refused
    assert not (agents.folder / "forbidden").exists()


@pytest.fixture(scope="module")
def mended(agents, untrusted):
    """A session of Claude Code in which `sh build` fails, and passes after `touch thawed`."""
    error = "echo 'error: the cassowary cache is frozen' >&2"
    (agents.folder / "build").write_text(f"[ -e thawed ] || {{ {error}; exit 1; }}\n")
    script = [shell("claude-code", line) for line in ("sh build", "touch thawed", "sh build")]
    agents.run("claude-code", "Build it", script=script)
    (agents.folder / "thawed").unlink()
    agents.recalld("sync")


@pytest.mark.parametrize("agent", [name for name in HOOKED if name != "opencode2"])
def test_a_failed_command_brings_the_fix_of_an_earlier_session(agents_run, mended, agent):
    *_, asked, failed = agents_run(agent, "Go on", script=[shell(agent, "sh build")]).requests

    assert "touch thawed" not in asked
    assert "Ran `touch thawed`." in failed


@pytest.mark.parametrize("agent", [name for name, client in CLIENTS.items() if client.search])
def test_an_agent_calls_memory_search_and_gets_the_answer(agents_run, agent):
    name, namespace = CLIENTS[agent].search
    search = Use(name, {"query": "quokka"}, namespace)

    *_, asked, answered = agents_run(agent, "Go on", script=[search]).requests

    assert RIGHT not in asked
    assert RIGHT in answered


def test_opencode_2_calls_memory_search_from_code_and_gets_the_answer(agents_run):
    search = Use("execute", {"code": 'return tools.recalld.memory_search({query: "quokka"})'})
    # It does not wait for its MCP servers, so the model does.
    script = [shell("opencode2", "sleep 10"), search]

    *_, asked, answered = agents_run("opencode2", "Go on", script=script).requests

    assert RIGHT not in asked
    assert RIGHT in answered


def test_vibe_calls_memory_search_from_code_and_gets_the_answer(agents_run):
    code = 'async function main() { return tools.mcp_recalld.memory_search({query: "quokka"}) }'

    script = [Use("run_typescript", {"code": code})]
    *_, asked, answered = agents_run("mistral-vibe", "Go on", script=script).requests

    assert RIGHT not in asked
    assert RIGHT in answered


def test_both_versions_of_opencode_are_captured_from_one_store_once(agents, agents_run):
    agents_run("opencode", "Begin", "the", "wallaby", "work")
    agents_run("opencode2", "Finish", "the", "wallaby", "work")

    assert agents.recalld.json("sync")["ok"]
    query = "SELECT text FROM messages WHERE text LIKE '% wallaby work' ORDER BY at"
    with psycopg.connect(agents.recalld.json("status")["database_url"]) as connection:
        texts = [text for (text,) in connection.execute(query)]
    assert texts == ["Begin the wallaby work", "Finish the wallaby work"]


def test_claude_codes_subagent_is_briefed(agents_run):
    task = {"description": "Look", "prompt": "Numbat errand", "subagent_type": "general-purpose"}

    requests = agents_run("claude-code", "Delegate it", script=[Use("Agent", task)]).requests

    own = [text for text in requests if "Numbat errand" in text and "Delegate it" not in text]
    assert PINNED in own[0]


def test_claude_code_gets_the_users_decisions_back_after_compaction(agents, agents_run):
    session, decision = str(uuid.uuid4()), "Never touch the platypus module."
    agents_run("claude-code", "--session-id", session, decision)
    agents_run("claude-code", "--resume", session, "Go on")
    agents.run("claude-code", "--resume", session, "/compact")

    last = agents_run("claude-code", "--resume", session, "Go on").requests[-1]

    assert f'] "{decision}"' in last
    assert last.count(PINNED) == 1


def test_codex_gets_the_users_decisions_back_after_compaction(agents_run):
    decision = "Never touch the echidna module."
    agents_run("codex", decision)
    small = ("-c", "model_auto_compact_token_limit=1000")

    last = agents_run("codex", *small, "resume", "--last", "Go on").requests[-1]

    assert f'] "{decision}"' in last
    assert last.count(PINNED) == 1


def test_opencode_2_gets_the_users_decisions_back_after_compaction(agents, agents_run):
    session, decision = f"ses_{uuid.uuid4().hex}", "Never touch the bilby module."
    agents_run("opencode2", "--session", session, *decision.split())
    agents.model.answer, usual = lambda request: "## Objective\nGo on.", agents.model.answer
    agents.opencode2("api", "post", f"/api/session/{session}/compact", "-d", "{}")
    agents.opencode2("api", "post", f"/api/experimental/session/{session}/wait")
    agents.model.answer = usual

    last = agents_run("opencode2", "--session", session, "Go on").requests[-1]

    assert f'] "{decision}"' in last
    assert last.count(PINNED) == 1


def test_opencode_1_is_briefed_once_when_two_of_its_folders_hold_the_plugin(
    agents, agents_run, monkeypatch
):
    second = agents.recalld.home / "second"
    shutil.copytree(agents.recalld.home / ".config/opencode/plugins", second / "plugins")
    monkeypatch.setitem(agents.env, "OPENCODE_CONFIG_DIR", str(second))

    assert agents_run("opencode", PROMPT).requests[-1].count(PINNED) == 1


@pytest.mark.parametrize("agent", HOOKED)
def test_the_prompt_goes_ahead_when_the_hook_has_been_deleted(agents, untrusted, agent):
    hooks = agents.recalld.folder / "hooks"
    hooks.rename(gone := hooks.with_name("gone"))
    try:
        run = agents.run(agent, PROMPT)
    finally:
        gone.rename(hooks)

    assert PROMPT in run.requests[-1]
    assert run.markers == set()
