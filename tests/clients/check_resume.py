"""The real clients carry on from what recalld wrote back or handed over."""

import uuid

import pytest

from tests.clients.agents import shell

WRITTEN_BACK = {"claude-code": ".claude/projects", "codex": ".codex/sessions", "pi": ".pi"}


def work(agents, agent):
    """One captured session: its id, and what was asked, printed and answered in it."""
    asked, printed, answered = (f"{word}-{uuid.uuid4().hex[:8]}" for word in ("ask", "out", "end"))
    script = [shell(agent, f"printf %s%s {printed[:4]} {printed[4:]}"), f"The rate is {answered}."]
    agents.run(agent, f"Find the tax rate for {asked}", script=script)
    agents.recalld("sync")
    [session] = agents.recalld.json("recent", "--limit", 1, cwd=agents.folder)["sessions"]
    return session["session_id"], asked, printed, answered


def prompts(agents, session):
    messages = agents.recalld.json("show", session)["messages"]
    return [message["text"] for message in messages if message["kind"] == "prompt"]


def delete(agents, agent, session):
    [path] = (agents.recalld.home / WRITTEN_BACK[agent]).rglob(f"*{session}.jsonl")
    path.unlink()


@pytest.mark.parametrize("agent", WRITTEN_BACK)
def test_a_deleted_session_is_resumed_with_its_earlier_turns(agents, agent):
    recalld = agents.recalld
    session, *earlier = work(agents, agent)
    for prompt in ("And the reduced rate?", "And for books?"):
        before, known = recalld.json("sync")["records"], prompts(agents, session)
        delete(agents, agent, session)

        ready = recalld.json("resume", session)

        assert ready["restored"]
        assert recalld.json("sync")["records"] == before
        request = agents.run(agent, *ready["command"][1:], prompt).requests[-1]
        assert [text for text in earlier if text not in request] == []
        assert recalld.json("sync")["ok"]
        assert recalld.json("health", "--deep")["ok"]
        assert prompts(agents, session) == [*known, prompt]
        earlier.append(prompt)


@pytest.mark.parametrize("agent", WRITTEN_BACK)
def test_what_was_forgotten_does_not_reach_the_model_again(agents, agent):
    session, asked, printed, answered = work(agents, agent)
    agents.recalld("forget", "--matching", printed, "--yes")
    delete(agents, agent, session)

    command = agents.recalld.json("resume", session)["command"]
    request = agents.run(agent, *command[1:], "Go on").requests[-1]

    assert (asked in request, printed in request, answered in request) == (True, False, True)


def test_a_codex_fork_is_resumed_with_the_turns_of_its_deleted_parent(agents):
    parent, *earlier = work(agents, "codex")
    agents.run("codex", "fork", parent, "Try the other way")
    agents.recalld("sync")
    [fork] = agents.recalld.json("recent", "--limit", 1, cwd=agents.folder)["sessions"]
    for session in (parent, fork["session_id"]):
        delete(agents, "codex", session)

    command = agents.recalld.json("resume", fork["session_id"])["command"]
    request = agents.run("codex", *command[1:], "Go on").requests[-1]

    assert [text for text in (*earlier, "Try the other way") if text not in request] == []
    assert agents.recalld.json("sync")["ok"]


@pytest.mark.parametrize(("agent", "other"), [("claude-code", "codex"), ("codex", "claude-code")])
def test_work_begun_in_one_agent_is_continued_in_the_other(agents, agent, other):
    _, asked, _, answered = work(agents, agent)

    ready = agents.recalld.json("resume", "--in", other, cwd=agents.folder)
    request = agents.run(other, *ready["command"][1:]).requests[-1]

    assert ready["handoff"] in request
    assert asked in ready["handoff"]
    assert answered in ready["handoff"]
