import json
import sqlite3
from contextlib import closing

import pytest

from recalld.agents import sqlite
from recalld.agents.base import Kind, UnreadableError
from recalld.agents.opencode.reader import AGENT
from recalld.core.events import Origin, Reason
from tests.agent_cases import sample
from tests.agent_cases.opencode import CASES
from tests.support.parsing import capture, sources_of, values_of

FIRST, FORK = "ses_d5445d096ffe7ImicpXXFditSe", "ses_d5444dad4ffeTYvqKNRKq7NFeZ"
BOTH = "ses_d3b71215bffe6mxzn3OCAQI52J"
CART = "/tmp/dev/shop-api/cart.py"
REPLY = "prt_2abba65d5001ixVkL2D170aC4W"


@pytest.fixture
def run(home):
    CASES[0].build(home)
    with closing(sqlite3.connect(home / ".local/share/opencode/opencode.db")) as connection:
        connection.isolation_level = None
        yield connection.execute


@pytest.fixture
def upgraded(home):
    """A session that version 1 began, version 2 took over and forked, and version 1 added to."""
    sample("opencode-2.2.5").build(home)
    with closing(sqlite3.connect(home / ".local/share/opencode/opencode.db")) as connection:
        connection.isolation_level = None
        yield connection.execute


def parsed(home):
    for source in sources_of(AGENT, home):
        yield from map(AGENT.parser(source.origin, None).feed, values_of(AGENT, source))


def set_reply(run, part):
    run("UPDATE part SET data = ? WHERE id = ?", (part, REPLY))


def stamps(home):
    return {source.origin.name: source.stamp for source in sources_of(AGENT, home)}


def test_a_fork_owns_only_what_is_new_and_a_subagent_belongs_to_its_parent(home, run):
    captured = capture(AGENT, home)
    prompts = captured.of(Kind.PROMPT)
    assert [m.text for m in prompts if m.session == FORK] == ['"Check the status on this fork."']
    assert [(m.session, m.text) for m in prompts if m.subagent] == [
        (FIRST, "Count the lines of cart.py")
    ]
    assert [m.exit_code for m in captured.messages if m.exit_code] == [2]
    assert captured.titles == {FIRST: "Cart tax work", FORK: "Cart tax work (fork #1)"}


def test_deleting_the_original_does_not_make_its_fork_repeat_it(home, run):
    captured = capture(AGENT, home)
    before = captured.messages
    run("PRAGMA foreign_keys = ON")
    run("DELETE FROM session WHERE id = ?", (FIRST,))
    assert capture(AGENT, home, into=captured).messages == before


def test_a_part_that_changes_in_place_moves_its_stamp_and_replaces_its_message(home, run):
    captured, before = capture(AGENT, home), stamps(home)
    set_reply(run, json.dumps({"type": "text", "text": "It adds VAT."}))
    assert [name for name, stamp in stamps(home).items() if stamp != before[name]] == [FIRST]
    replies = capture(AGENT, home, into=captured).texts(Kind.REPLY)
    assert "It adds VAT." in replies and "It adds tax to a net price." not in replies


def test_a_new_part_is_noticed_beyond_the_recent_sessions(home, run, monkeypatch):
    monkeypatch.setattr(sqlite, "HOT_BYTES", 0)
    before = stamps(home)
    copy = "INSERT INTO part SELECT 'prt_z', message_id, session_id, 0, 0, data FROM part"
    run(copy + " WHERE id = ?", (REPLY,))
    assert [name for name, stamp in stamps(home).items() if stamp != before[name]] == [FIRST]


def test_damaged_rows_are_passed_on_and_their_neighbours_keep_their_roles(home, run):
    set_reply(run, '{"type": "te')
    run(
        "UPDATE message SET data = '{' WHERE id = (SELECT message_id FROM part WHERE id = ?)",
        [REPLY],
    )
    (source,) = (source for source in sources_of(AGENT, home) if source.origin.name == FIRST)
    values = [row.value for row in AGENT.rows(source)]
    assert [value for value in values if not value.endswith(b"}")] == [b'{"type": "te', b"{"]
    assert json.loads(values[values.index(b"{") - 1])["role"] == "assistant"


@pytest.mark.parametrize(
    ("part", "dead", "unrecognised"),
    [({"type": "voice", "text": "Hi"}, [Reason.UNKNOWN_TYPE], 0), ({"type": "tick"}, [], 1)],
)
def test_an_unknown_part_is_counted_or_dead(home, run, part, dead, unrecognised):
    set_reply(run, json.dumps(part))
    captured = capture(AGENT, home)
    assert (captured.dead, captured.unrecognised) == (dead, unrecognised)


def test_text_that_opencode_wrote_itself_is_system_text(home, run):
    set_reply(run, json.dumps({"type": "text", "text": "Reminder", "synthetic": True}))
    assert capture(AGENT, home).texts(Kind.SYSTEM) == ["Reminder"]


def test_a_session_of_a_preview_of_version_2_is_read(home, run):
    run("DELETE FROM message WHERE session_id = ?", (FORK,))
    run("INSERT INTO session_message VALUES ('m', ?, 'user', 1, 1, 1, ?)", (FORK, '{"text": "Hi"}'))
    assert [m.text for m in capture(AGENT, home).messages if m.session == FORK] == ["Hi"]


def test_an_unknown_schema_names_the_column(home, run):
    run("ALTER TABLE part RENAME data TO body")
    with pytest.raises(UnreadableError, match="table part has no column data"):
        capture(AGENT, home)


def test_the_store_follows_xdg_data_home(home):
    CASES[0].build(home / "elsewhere")
    roots = AGENT.roots(home, {"XDG_DATA_HOME": f"{home}/elsewhere/.local/share"})
    assert len(sources_of(AGENT, home, roots)) == 3


def test_the_keys_of_stored_messages_do_not_change(home, run):
    first, *_ = (m for m in capture(AGENT, home).of(Kind.PROMPT) if m.session == FIRST)
    assert first.key == "b6b01a4515:1798177436037.1:text.1"


def test_a_session_that_both_versions_wrote_reads_once_and_in_order(home, upgraded):
    captured = capture(AGENT, home)
    own = [m for m in captured.messages if m.session == BOTH and not m.subagent]
    own.sort(key=lambda message: message.position)
    assert [m.text.split()[:2] for m in own if m.kind in (Kind.PROMPT, Kind.SUMMARY)] == [
        ['"What', "does"],
        ['"Check', "the"],
        ['"Fix', "the"],
        ['"Delegate', "a"],
        ["##", "Objective"],
        ['"Thanks', "from"],
    ]
    assert [(m.session, m.text) for m in captured.of(Kind.PROMPT) if m.subagent] == [
        (BOTH, "Count the lines of cart.py")
    ]
    assert {file for m in own if m.tool_name == "edit" for file in m.files} == {CART}
    assert (captured.dead, captured.unrecognised) == ([], 0)
    assert not any(message.copied for message in captured.messages)


def test_a_prompt_that_the_migration_reworded_is_not_repeated(home, upgraded):
    upgraded("UPDATE session_message SET data = replace(data, 'cart.py do', 'it') WHERE seq = 0")
    assert [p for p in capture(AGENT, home).prompts if "What" in p] == ['"What does cart.py do?"']


def test_nothing_is_repeated_once_the_tables_of_version_1_are_dropped(home, upgraded):
    captured = capture(AGENT, home)
    before = set(captured.held)
    for table in ("part", "message", "session"):
        upgraded(f"DROP TABLE {table}")
    assert set(capture(AGENT, home, into=captured).held) == before
    assert '"What does cart.py do?"' in capture(AGENT, home).prompts


def test_a_reply_that_grows_in_either_table_moves_its_stamp_and_is_replaced(home, upgraded):
    captured, before = capture(AGENT, home), stamps(home)
    last = "SELECT id FROM session_message WHERE session_id = ? AND seq = 90"
    upgraded(
        f"UPDATE session_message SET data = replace(data, '5', '6') WHERE id = ({last})", [BOTH]
    )
    assert [name for name, stamp in stamps(home).items() if stamp != before[name]] == [BOTH]
    part = json.dumps({"type": "text", "text": "It has 7 lines."})
    insert = f"INSERT INTO session_part VALUES (({last}), ?, 0, 'text', NULL, 0, 0, ?)"
    upgraded(insert, (BOTH, BOTH, part))
    assert "It has 7 lines." in capture(AGENT, home, into=captured).texts(Kind.REPLY)


def test_what_was_said_before_a_session_moved_stays_in_its_folder(home, upgraded):
    move = {"location": {"directory": "/new"}, "previous": {"location": {"directory": "/old"}}}
    insert = "INSERT INTO session_message VALUES ('m', ?, 'location-switched', 76, 0, 0, ?)"
    upgraded(insert, (BOTH, json.dumps(move)))
    (source,) = (source for source in sources_of(AGENT, home) if source.origin.name == BOTH)
    values = values_of(AGENT, source)
    assert [v["cwd"] for v in values if v.get("part", {}).get("type") == "user"] == ["/old", "/new"]


def test_results_are_tied_to_their_calls_and_marked_when_they_failed(home, upgraded):
    captured = capture(AGENT, home)
    calls = {m.call: m.text.split("\n")[0] for m in captured.of(Kind.TOOL_CALL)}
    assert len(calls) == len(captured.of(Kind.TOOL_CALL)) and None not in calls
    assert {calls[m.call] for m in captured.of(Kind.TOOL_RESULT) if m.failed or m.exit_code} == {
        "read: /tmp/dev/shop-api/cart.pyx",
        "shell: ls missing_dir",
        "shell: ls nowhere",
        "mcp__memory__recall: tax",
    }


def test_each_request_counts_once_through_upgrade_and_fork(home, upgraded):
    usage = [request for each in parsed(home) for request in each.usage]
    own = [request for request in usage if not request.copied]
    assert len(own) == len({request.key for request in usage}) == 22
    assert {(r.model, r.input, r.output, r.cache_read) for r in own} == {
        ("claude-sonnet-4-5", 1200, 42, 300)
    }


def feed(part, role="user"):
    value = AGENT.slim({"name": "n", "role": role, "part": part})
    return AGENT.parser(Origin("opencode", "s", "s"), None).feed(value)


@pytest.mark.parametrize(("total", "output"), [(17, 7), (15, 5), (None, 7)])
def test_reasoning_is_counted_once_in_the_output(total, output):
    tokens = {"total": total, "input": 10, "output": 5, "reasoning": 2}
    assert feed({"type": "step-finish", "tokens": tokens}).usage[0].output == output


def refusal(error):
    return {"type": "tool", "state": {"status": "error", "error": error}}


REVIEW = (
    "You are a code reviewer. Your job is to review.\n\n---\n\nInput: {}\n\n---\n\n## Determining"
)
SKILL = (
    "Steps.\n\nBase directory for this skill: /s\nRelative paths in this skill"
    " (e.g., scripts/, references/) are relative to this base directory."
)
GOAL = "A goal is now active for this session.\n<untrusted_objective>\n{}\n</untrusted_objective>"
COMMENT = "The user made the following comment regarding lines 1 through 3 of a.py: Use: cents"
REJECTED = "The user rejected permission to use this specific tool call"
UNATTENDED = "This non-interactive run cannot ask the user for permission"
QUESTION = {
    "input": {"questions": [{"options": [{"label": "npm"}]}] * 2},
    "output": 'User has answered your questions: "A"="npm", "B"="Only pnpm".',
    "metadata": {"answers": [["npm"], ["Only pnpm"]]},
}


@pytest.mark.parametrize(
    ("part", "typed"),
    [
        ({"type": "text", "text": REVIEW.format("main")}, ["/review main"]),
        ({"type": "text", "text": REVIEW.format("")}, []),
        ({"type": "subtask", "prompt": REVIEW.format("main")}, ["/review main"]),
        ({"type": "text", "text": f"{SKILL}\n\nShip it"}, ["Ship it"]),
        ({"type": "text", "text": SKILL}, []),
        ({"type": "text", "text": COMMENT, "synthetic": True}, ["Use: cents"]),
        ({"type": "synthetic", "text": GOAL.format("a &lt; b")}, ["/goal a < b"]),
        ({"type": "synthetic", "text": "<subagent>Done</subagent>"}, []),
        ({"type": "skill", "text": "Steps."}, []),
        ({"type": "user", "text": "Check CI", "metadata": {"schedule": {"run": 2}}}, []),
        ({"type": "user", "text": 'See\n\n<file name="a">\nx\n</file>'}, ["See"]),
        ({"type": "user", "text": "See\n\n[Attachment unavailable after migration: a]"}, ["See"]),
        ({"type": "user", "text": 'Is <file name="a"> valid?'}, ['Is <file name="a"> valid?']),
        (refusal(f"{REJECTED} with the following feedback: Never npm"), ["Never npm"]),
        (refusal(f"{REJECTED}."), []),
        (refusal({"type": "permission.rejected", "message": "Never npm"}), ["Never npm"]),
        (refusal({"type": "permission.rejected", "message": "Permission denied: shell"}), []),
        (refusal({"type": "permission.rejected", "message": UNATTENDED}), []),
        ({"type": "tool", "tool": "question", "state": QUESTION}, ["Only pnpm"]),
    ],
)
def test_only_the_users_own_words_are_a_prompt(part, typed):
    messages = feed(part).messages
    assert messages and [m.text for m in messages if m.kind is Kind.PROMPT] == typed
    assert all(sum(words in m.text for m in messages) == 1 for words in typed)


@pytest.mark.parametrize(("overflow", "times"), [(True, 1), (False, 2)])
def test_a_prompt_that_opencode_repeats_after_an_overflow_was_typed_once(
    home, run, overflow, times
):
    prompt = '"Recall the tax decision."'
    parts = [{"type": "compaction", "overflow": overflow}, {"type": "text", "text": prompt}]
    for at, part in enumerate(parts, 2 * 10**12):
        run("INSERT INTO message VALUES (?, ?, ?, 0, ?)", (at, FIRST, at, '{"role": "user"}'))
        run("INSERT INTO part VALUES (?, ?, ?, 0, 0, ?)", (at, at, FIRST, json.dumps(part)))
    assert capture(AGENT, home).prompts.count(prompt) == times
