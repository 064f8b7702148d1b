import shutil

import pytest

from recalld.agents.base import Kind
from recalld.agents.claude_code.reader import AGENT
from recalld.core.events import Origin, Reason
from tests.agent_cases import SAMPLES, write_lines
from tests.support.parsing import Capture, capture, sources_of, values_of

HEADLESS = SAMPLES / "claude-code-2.1.358-headless"
ORIGIN = Origin("claude-code", "s", "s")
IMAGE = {"type": "image", "source": {"type": "base64", "data": "QUJD" * 5000}}


def read(*values):
    return Capture().read(AGENT, ORIGIN, values, resume=True)


def user(content, **fields):
    return {"type": "user", "message": {"role": "user", "content": content}, **fields}


def assistant(content="Done.", **fields):
    return {"type": "assistant", "message": {"role": "assistant", "content": content}, **fields}


def text(words):
    return {"type": "text", "text": words}


def queued(operation, content=None):
    record = {"type": "queue-operation", "operation": operation, "content": content}
    return record | {"timestamp": "2026-01-05T10:00:00Z"}


def attached(kind, **fields):
    return {"type": "attachment", "attachment": {"type": kind, **fields}}


@pytest.mark.parametrize("version", ["1.0.128", "2.0.76", "2.1.76", "2.1.358-headless"])
def test_a_session_has_its_tools_summary_branch_and_subagent(version):
    captured = capture(AGENT, SAMPLES / f"claude-code-{version}")
    calls, results = captured.of(Kind.TOOL_CALL), captured.of(Kind.TOOL_RESULT)
    assert sorted(m.tool_name for m in calls) == sorted(m.tool_name for m in results)
    assert [m.files for m in calls if m.tool_name == "Edit"] == [("/tmp/dev/shop-api/cart.py",)]
    assert [m.exit_code for m in results if m.text == "5 cart.py"] == [0]
    failed = [m.exit_code for m in results if "missing_dir" in m.text]
    assert failed == [None if version == "1.0.128" else 2]
    assert len(captured.of(Kind.SUMMARY)) == 1
    assert captured.texts(Kind.REPLY).count("It adds tax to a net price.") == 1
    assert {m.branch for m in captured.messages} == {"main"}
    prompts = {m.text: m for m in captured.of(Kind.PROMPT)}
    task = prompts["Count the lines of cart.py"]
    assert task.session == prompts["Delegate a review of cart.py."].session
    assert {m.subagent for m in captured.messages} == {None, task.subagent}
    assert task.subagent is not None


@pytest.mark.parametrize("run", ["headless", "interactive"])
def test_a_fork_marks_what_it_copied_and_nothing_else(run):
    home = SAMPLES / f"claude-code-2.1.358-{run}"
    sessions = [source for source in sources_of(AGENT, home) if not source.origin.subagent]
    parent, fork = (Capture().read(AGENT, s.origin, values_of(AGENT, s)) for s in sessions[:2])
    assert not any(m.copied for m in parent.messages)
    assert {key for key, m in fork.held.items() if m.copied} == fork.held.keys() & parent.held


def test_a_fork_with_no_pointer_and_no_queue_is_told_by_its_prompt_ids():
    captured = read(
        user("old", promptId="b", turnPromptId="a"),
        assistant(),
        user("new", promptId="b", turnPromptId="b"),
        assistant(),
    )
    assert [m.copied for m in captured.messages] == [True, True, False, False]


def test_each_injection_is_kept_once_and_a_memory_result_names_its_tool():
    captured = capture(AGENT, HEADLESS)
    injections = {
        (value["uuid"], item)
        for source in sources_of(AGENT, HEADLESS)
        for value in values_of(AGENT, source)
        if value.get("attachment", {}).get("type") == "hook_additional_context"
        for item in value["attachment"]["content"]
    }
    assert injections
    assert sum("<recalled-memory>" in t for t in captured.texts(Kind.SYSTEM)) == len(injections)
    recalled = [m.tool_name for m in captured.messages if "MARK_mcp_stdio" in m.text]
    assert recalled == ["mcp__memory__recall"]


GO, AGAIN = queued("enqueue", "go"), attached("queued_command", prompt="go")


@pytest.mark.parametrize(
    ("records", "prompts"),
    [
        ([GO], ["go"]),
        ([GO, queued("remove"), assistant()], ["go"]),
        ([GO, queued("remove", "go"), AGAIN], ["go"]),
        ([GO, queued("remove", "go"), assistant(), AGAIN], ["go"]),
        ([GO, assistant(), queued("dequeue"), user("go")], ["go"]),
        ([GO, queued("popAll", "go")], ["go"]),
        ([GO, queued("popAll", "go"), assistant(), user("go")], ["go"]),
        ([GO, queued("popAll", "go"), GO, queued("remove")], ["go"]),
        ([GO, queued("remove"), assistant(), user("go")], ["go", "go"]),
        ([GO, queued("remove"), assistant(), GO, queued("remove")], ["go", "go"]),
        ([GO, queued("remove"), GO, queued("dequeue"), user("go")], ["go", "go"]),
        ([GO, GO, queued("remove"), queued("remove"), AGAIN, AGAIN], ["go", "go"]),
        ([user("go"), GO, queued("remove")], ["go", "go"]),
        ([GO, queued("enqueue", "on"), queued("dequeue"), user("go\non")], ["go\non"]),
        ([GO, queued("dequeue"), user("go away")], ["go", "go away"]),
        ([queued("enqueue", [text("go"), IMAGE]), user([IMAGE, text("go")])], ["go"]),
        ([queued("enqueue", "/compact"), queued("remove")], []),
        ([queued("enqueue", "/usr/bin is full")], ["/usr/bin is full"]),
        ([queued("enqueue", "<task-notification>done</task-notification>")], []),
    ],
)
def test_a_prompt_typed_in_mid_turn_is_kept_as_often_as_it_was_typed(records, prompts):
    assert read(*records).prompts == prompts


@pytest.mark.parametrize("tag", ["ide_selection", "system-reminder", "user-prompt-submit-hook"])
def test_a_block_around_a_prompt_is_kept_apart_from_it(tag):
    block = f"<{tag}>context</{tag}>"
    for content in ([text(block), text("why?")], f"{block}\nwhy?", f"why?\n{block}"):
        captured = read(user(content))
        assert (captured.prompts, captured.texts(Kind.SYSTEM)) == (["why?"], [block])
    assert read(user(f"is {block} valid?")).prompts == [f"is {block} valid?"]


def test_what_a_hook_prints_as_plain_text_is_kept():
    assert read(attached("hook_success", content="hi", stdout="hi")).texts(Kind.SYSTEM) == ["hi"]


def test_interleaved_inline_subagents_stay_apart_and_a_warmup_yields_nothing():
    def side(make, words, uuid, parent=None):
        return make(words, isSidechain=True, uuid=uuid, parentUuid=parent)

    captured = read(
        side(user, "one", "a"),
        side(user, "Warmup", "w"),
        side(user, "two", "b"),
        side(assistant, "first", "a2", "a"),
        side(assistant, "ready", "w2", "w"),
        user("Warmup"),
    )
    found = [(m.text, m.subagent) for m in captured.messages]
    assert found == [("one", "a"), ("two", "b"), ("first", "a"), ("Warmup", None)]


def test_a_summary_of_another_session_is_not_the_title():
    own, other = ({"type": "summary", "summary": leaf, "leafUuid": leaf} for leaf in ("own", "x"))
    turn = assistant(uuid="own")
    assert read(other, turn, other).titles == {}
    assert read(other, turn, own, other).titles == {"s": "own"}


def test_a_chosen_title_outranks_a_generated_one():
    chosen = {"type": "custom-title", "customTitle": "mine"}
    assert read(chosen, {"type": "ai-title", "aiTitle": "its"}).titles == {"s": "mine"}


def test_nothing_unknown_vanishes():
    captured = read(
        {"type": "new-counter", "count": 3},
        attached("new_listing", content="tools"),
        assistant([{"type": "poem", "verse": "roses"}]),
        user("hello") | {"type": "user_v9"},
        attached("spoken_command", prompt="hello"),
    )
    assert (captured.unrecognised, captured.dead) == (3, [Reason.UNKNOWN_TYPE] * 2)
    assert "roses" in captured.messages[0].text


def test_slimming_drops_copies_and_images_and_keeps_the_unknown():
    result = {"type": "tool_result", "tool_use_id": "t", "content": [IMAGE]}
    slimmed = AGENT.slim(user([result, IMAGE], toolUseResult={"stdout": "x" * 9999}, novel="kept"))
    assert len(str(slimmed)) < 500
    assert slimmed["novel"] == "kept"


def test_a_command_sent_to_the_background_has_no_exit_code():
    call = {"type": "tool_use", "id": "t", "name": "Bash", "input": {"command": "make"}}
    result = {"type": "tool_result", "tool_use_id": "t", "content": "Started"}
    captured = read(assistant([call]), user([result], toolUseResult={"backgroundTaskId": "b"}))
    assert [m.exit_code for m in captured.of(Kind.TOOL_RESULT)] == [None]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("p/notes é.jsonl", [("notes é", None)]),
        ("p/s/subagents/workflows/w1/agent-a1.jsonl", [("s", "a1")]),
        ("p/agent-a2.jsonl", [("parent", "a2")]),
        ("p/s/subagents/workflows/w1/journal.jsonl", []),
        ("p/s/tool-results/out.jsonl", []),
        ("p/memory/MEMORY.md", []),
        ("p/sessions-index.json", []),
        ("p/.DS_Store", []),
        ("p/s.sqlite", None),
        ("p/s/threads/t.jsonl", None),
    ],
)
def test_a_file_is_a_transcript_a_side_file_or_unclaimed(home, name, expected):
    path = write_lines(home / "projects" / name, [user("hi", sessionId="parent")])
    found = AGENT.sources(home, path)
    assert (found and [(s.origin.session, s.origin.subagent) for s in found]) == expected


def test_an_old_subagent_file_waits_until_it_names_its_session(home):
    path = write_lines(home / "projects/p/agent-a1.jsonl", [])
    assert AGENT.sources(home, path) == []
    path.write_text('{"isSidechain":true,"sess')
    assert AGENT.sources(home, path) == []


def test_every_account_is_a_root(home):
    for name in (".claude-work", ".claude-mem"):
        (home / name).mkdir()
    (home / ".claude.json").touch()
    roots = AGENT.roots(home, {"CLAUDE_CONFIG_DIR": "~/other"})
    desktop = [home / "Library/Application Support/Claude", home / ".config/Claude"]
    assert roots == [home / "other", home / ".claude", home / ".claude-work", *desktop]


def test_history_mentions_only_sessions_with_a_prompt(home):
    history = home / "history.jsonl"
    assert not list(AGENT.mentions(home))
    shutil.copy(SAMPLES / "claude-code-2.1.358-interactive/.claude/history.jsonl", history)
    assert len(list(AGENT.mentions(home))) == 3
    with history.open("a") as file:
        file.write('{"display":"/exit","timestamp":1798177367889,"sessionId":"idle"}\ndamaged\n')
        file.write('{"display":"hi","timestamp":1798177367889,"sessionId":"real"}\n')
    assert [mention.session for mention in AGENT.mentions(home)][3:] == ["real"]


def test_a_summary_and_a_caveat_are_no_prompts_even_without_their_flags():
    [source] = [
        source
        for source in sources_of(AGENT, SAMPLES / "claude-code-1.0.128")
        if source.origin.name.startswith("10ac68fb")
    ]
    flags = {"isMeta": None, "isCompactSummary": None}
    captured = read(*(value | flags for value in values_of(AGENT, source)))
    assert (captured.prompts, len(captured.of(Kind.SUMMARY))) == ([], 1)


def test_every_line_of_a_reply_and_its_copy_in_a_fork_name_one_request():
    counts = {"input_tokens": 3, "output_tokens": 9, "cache_read_input_tokens": 70}
    usage = counts | {"cache_creation_input_tokens": 0, "service_tier": "standard"}

    def line(uuid, request="r1", **fields):
        message = {"id": "m", "model": "opus", "content": [], "usage": usage}
        return AGENT.slim(assistant(uuid=uuid, requestId=request, **fields) | {"message": message})

    lines = [line("a"), line("b"), line("a", forkedFrom={}), line("c", request="r2")]
    first, second, copy, other = (AGENT.parser(ORIGIN, None).feed(v).usage[0] for v in lines)
    assert lines[0]["message"]["usage"] == counts
    assert (first.model, first.input, first.output, first.cache_read) == ("opus", 3, 9, 70)
    assert first.key == second.key == copy.key != other.key
    assert (first.copied, copy.copied) == (False, True)


def test_a_copy_that_ends_at_a_dequeue_leaves_the_prompt_to_the_original():
    other = {"sessionId": "original"}
    sent = [queued("enqueue", "Second") | other, queued("dequeue") | other]
    assert read(user("First", **other), *sent).prompts == ["First"]
    assert read(user("First", **other), *sent, user("Second")).prompts == ["First", "Second"]
