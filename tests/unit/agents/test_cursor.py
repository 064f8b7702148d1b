import itertools
import json
from datetime import UTC, datetime

import pytest

from recalld.agents import sqlite
from recalld.agents.base import Kind
from recalld.agents.cursor.reader import AGENT, Cursor
from recalld.core.events import Reason
from tests.agent_cases import cursor as cases
from tests.support import cursor
from tests.support.cursor import EditorStore, assistant_line, prompt, reply, timed, user_line
from tests.support.parsing import Capture, capture, sources_of, values_of

SAID = [
    "Why is the total off by a cent?",
    "I will run the tests.",
    "Tax is rounded twice.",
    *["Go on.", "Done."] * 2,
]


def said(captured, session="cents"):
    prose = captured.of(Kind.PROMPT) + captured.of(Kind.REPLY)
    own = [message for message in prose if message.session == session and not message.subagent]
    return [message.text for message in sorted(own, key=lambda message: message.position)]


def folder_of(source):
    return AGENT.place(source, values_of(AGENT, source)[0]).folder


def stamps(home, agent=AGENT):
    return {source.origin.session: source.stamp for source in sources_of(agent, home)}


@pytest.mark.parametrize("case", cases.CASES, ids=lambda case: case.name)
def test_each_store_gives_the_same_conversation(home, case):
    case.build(home)
    captured = capture(AGENT, home)
    assert said(captured) == SAID
    assert ["pytest -q" in text for text in captured.texts(Kind.TOOL_CALL)] == [True]
    assert not captured.dead and not captured.unrecognised


def test_a_chat_in_every_store_is_held_once_whichever_arrives_first(home):
    cases.every_store(home)
    sources = sources_of(AGENT, home)
    helpers = [source for source in sources if source.origin.subagent]
    for order in itertools.permutations(s for s in sources if s not in helpers):
        captured = Capture()
        for source in (*order, *helpers):
            captured.read(AGENT, source.origin, values_of(AGENT, source))
        assert said(captured) == SAID
        (result,) = captured.of(Kind.TOOL_RESULT)
        assert (result.tool_name, result.exit_code) == ("run_terminal_command_v2", 0)
        assert [(m.session, m.text) for m in captured.messages if m.subagent == "helper"] == [
            ("cents", "Count the failures"),
            ("cents", "One."),
        ]


def test_the_stores_still_agree_when_a_prompt_is_redacted(home):
    EditorStore(home).chat("cents", [prompt("Log in with hunter2"), reply("In.")])
    cursor.transcript(home, "cents", [user_line("Log in with hunter2"), assistant_line("In.")])
    captured = Capture()
    for source in sources_of(AGENT, home):
        slimmed = json.dumps([AGENT.slim(value) for value in values_of(AGENT, source)])
        captured.read(AGENT, source.origin, json.loads(slimmed.replace("hunter2", "[password]")))
    assert said(captured) == ["Log in with [password]", "In."]


def test_a_streaming_reply_is_replaced_as_it_grows(home):
    store = EditorStore(home)
    store.chat("cents", [prompt("Why?"), reply("Because")])
    captured = capture(AGENT, home)
    store.update("bubbleId:cents:b1", timed(reply("Because of rounding."), 1))
    assert said(capture(AGENT, home, into=captured)) == ["Why?", "Because of rounding."]


def test_a_reply_that_is_read_before_its_prompt_is_not_repeated(home):
    store = EditorStore(home)
    store.chat("cents", [prompt("Why?"), reply("Rounding."), prompt("Where?"), reply("Here.")])
    store.put("bubbleId:cents:b2", None)
    captured = capture(AGENT, home)
    assert said(captured) == ["Why?", "Rounding.", "Here."]
    store.put("bubbleId:cents:b2", timed(prompt("Where?"), 2))
    assert said(capture(AGENT, home, into=captured)) == ["Why?", "Rounding.", "Where?", "Here."]


def test_a_rewritten_transcript_repeats_nothing_and_keeps_a_turn_that_was_rewound(home):
    first = [user_line("Why?"), assistant_line("Rounding.")]
    cursor.transcript(home, "cents", [*first, user_line("Use floats"), assistant_line("Floats.")])
    captured = capture(AGENT, home)
    cursor.transcript(home, "cents", [*first, user_line("Use cents"), assistant_line("Cents.")])
    assert sorted(said(capture(AGENT, home, into=captured))) == sorted(
        ["Why?", "Rounding.", "Use floats", "Floats.", "Use cents", "Cents."]
    )


def test_bubbles_that_the_chat_does_not_list_are_kept_in_their_place(home):
    store = EditorStore(home)
    store.chat("cents", [prompt("Why?"), timed(reply("Second try."), 5), timed(prompt("Good"), 6)])
    store.put("bubbleId:cents:b2", timed(reply("First try."), 2))
    store.put("bubbleId:cents:b7", timed(reply("Not listed yet."), 7))
    store.put("bubbleId:headless:b0", prompt("No composerData"))
    captured = capture(AGENT, home)
    assert said(captured) == ["Why?", "First try.", "Second try.", "Good", "Not listed yet."]
    assert said(captured, "headless") == ["No composerData"]


def test_a_duplicated_chat_adds_only_what_is_new(home):
    store = EditorStore(home)
    shared = [prompt("Why?"), reply("Rounding.")]
    store.chat("cents", shared)
    store.chat("a-copy", [*shared, timed(prompt("Else?"), 99)], createdAt=cursor.START + 50_000)
    captured = capture(AGENT, home)
    assert (said(captured), said(captured, "a-copy")) == (["Why?", "Rounding."], ["Else?"])


@pytest.mark.parametrize("index", ["table", "table-with-no-uri", "item", "workspace"])
def test_each_index_gives_the_folder_and_a_subagent_inherits_it(home, index):
    store = EditorStore(home)
    store.chat("cents", [prompt("Why?")], "/code/café shop", index=index)
    store.chat("helper", [prompt("Look")], index=None, subagentInfo={"parentComposerId": "cents"})
    assert [(s.origin.session, folder_of(s)) for s in sources_of(AGENT, home)] == 2 * [
        ("cents", "/code/café shop")
    ]
    assert capture(AGENT, home).titles == {"cents": "About cents"}


def test_a_damaged_row_is_passed_on_alone_and_without_the_chats_encryption_key(home):
    store = EditorStore(home)
    store.chat("cents", [prompt("Why?"), reply("Lost"), reply("Kept")])
    store.put("bubbleId:cents:b1", '{"type": 2, "text": "Lo')
    store.put("bubbleId:cents:gone", None)
    store.put("composerData:cents", '{"blobEncryptionKey": "opensesame", "name')
    (source,) = sources_of(AGENT, home)
    rows = {row.key: row.value for row in AGENT.rows(source)}
    assert rows.pop("b1") == b'{"type": 2, "text": "Lo'
    assert rows.pop("composerData") == b'{"blobEncryptionKey": "", "name'
    captured = Capture().read(AGENT, source.origin, map(json.loads, rows.values()))
    assert said(captured) == ["Why?", "Kept"]


def test_a_bubble_of_an_unknown_type_is_counted_or_dead(home):
    EditorStore(home).chat("cents", [{"type": 9, "text": "Hello"}, {"type": 8}])
    captured = capture(AGENT, home)
    assert (captured.dead, captured.unrecognised) == ([Reason.UNKNOWN_TYPE], 1)


def test_only_chat_keys_are_read(home, monkeypatch):
    store = EditorStore(home)
    store.put("cursorAuth/accessToken", "opensesame", "ItemTable")
    store.put("agentKv:blob:1", "opensesame")
    store.chat("cents", [prompt("Why?")], index="item")
    results, read = [], sqlite.Store.all
    monkeypatch.setattr(sqlite.Store, "all", lambda *a: results.append(read(*a)) or results[-1])
    assert capture(AGENT, home).prompts == ["Why?"]
    assert "Why?" in repr(results) and "opensesame" not in repr(results)


def test_drafts_make_no_source_and_editor_state_makes_no_row(home):
    store = EditorStore(home)
    store.chat("draft", [])
    store.chat("cents", [prompt("Why?")])
    (source,) = sources_of(AGENT, home)
    before = list(AGENT.rows(source))
    store.chat("cents", [prompt("Why?") | {"tokenCount": 9}], hasUnreadMessages=True)
    assert list(AGENT.rows(*sources_of(AGENT, home))) == before


CHANGES = {
    "new bubble": lambda store: store.put("bubbleId:old:b3", reply("More")),
    "replaced": lambda store: store.put("bubbleId:old:b1", timed(reply("Two"), 1)),
    "newest updated": lambda store: store.update("bubbleId:old:b2", timed(reply("Fin"), 2)),
    "composerData updated": lambda store: store.update("composerData:old", {"name": "x"}),
    "index updated": lambda store: store.run(
        "UPDATE composerHeaders SET lastUpdatedAt = 1 WHERE composerId = 'old'"
    ),
}


@pytest.fixture
def two_chats(home):
    store = EditorStore(home)
    for chat in ("old", "new"):
        store.chat(chat, [prompt("Why?"), reply("One"), reply("End")])
    return store


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_moves_only_its_chats_stamp_even_beyond_the_recent_chats(
    home, two_chats, monkeypatch, change
):
    monkeypatch.setattr(sqlite, "HOT_BYTES", 0)
    before = stamps(home)
    CHANGES[change](two_chats)
    after = stamps(home)
    assert [chat for chat in before if before[chat] != after[chat]] == ["old"]
    assert stamps(home, Cursor()) == after


def test_in_a_recent_chat_any_update_moves_the_stamp(home, two_chats):
    before = stamps(home)
    two_chats.update("bubbleId:old:b1", timed(reply("Two"), 1))
    after = stamps(home)
    assert [chat for chat in before if before[chat] != after[chat]] == ["old"]


@pytest.mark.parametrize("name", ["my-shop/api", "my.shop/my api", ".hidden/café_2", "工作/api"])
def test_a_transcripts_folder_is_found_from_its_slug(home, name):
    (home / "my").mkdir()
    (home / name).mkdir(parents=True)
    cursor.transcript(home, "cents", [user_line("Why?")], home / name)
    assert folder_of(*sources_of(AGENT, home)) == str(home / name)


@pytest.mark.parametrize("index", ["table", "workspace"])
def test_a_folder_that_is_gone_comes_from_the_editor_and_never_joins_a_neighbour(home, index):
    (home / "api/.git").mkdir(parents=True)
    EditorStore(home).chat("other", [], "/gone/my shop", index=index)
    cursor.transcript(home, "a", [user_line("Why?")], "/gone/my shop")
    cursor.transcript(home, "b", [user_line("Why?")], home / "api-old")
    assert set(map(folder_of, sources_of(AGENT, home))) == {"/gone/my shop", f"{home}/api-old"}


def test_what_surrounds_a_query_is_its_time_and_system_text(home):
    around = "<timestamp>Monday, Jun 1, 2026, 2:33 PM (UTC-4)</timestamp>\nInjected\n"
    cursor.transcript(home, "cents", [user_line("Why?", around), assistant_line()])
    at = datetime(2026, 6, 1, 18, 33, tzinfo=UTC)
    assert [(m.kind, m.text, m.at) for m in capture(AGENT, home).messages] == [
        (Kind.PROMPT, "Why?", at),
        (Kind.SYSTEM, "Injected", at),
    ]


def test_a_text_transcript_reads_the_same_from_windows_and_may_quote_a_speaker(home):
    text = cases.TEXT.replace("Go on.", "Go on.\nassistant:\nquoted", 1)
    path = cursor.transcripts(home) / "cents.txt"
    path.write_text(text, encoding="utf-8-sig", newline="\r\n")
    captured = capture(AGENT, home)
    assert said(captured) == [*SAID[:3], "Go on.\nassistant:\nquoted", *SAID[4:]]
    assert captured.texts(Kind.THINKING) == ["Rounding, most likely."]


def test_a_cli_store_names_its_folder_by_a_digest(home):
    (home / "shop").mkdir()
    cursor.transcripts(home, home / "shop")
    cursor.cli_store(home, "cents", cases.CLI_MESSAGES[2:], home / "shop")
    assert folder_of(*sources_of(AGENT, home)) == str(home / "shop")


def test_a_cli_store_with_only_protobuf_is_not_claimed(home):
    assert AGENT.sources(home / ".cursor", cursor.cli_store(home, "cents", [])) is None


def test_variables_and_sibling_accounts_are_roots(home):
    (home / ".cursor-work").mkdir()
    environ = {"XDG_CONFIG_HOME": "/x", "CURSOR_DATA_DIR": "/d", "CURSOR_CONFIG_DIR": "/c"}
    roots = set(map(str, AGENT.roots(home, environ)))
    assert roots >= {"/x/Cursor", "/x/cursor", "/d", "/c", f"{home}/.cursor-work"}


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        (
            "Cache\n\nImplement the plan as specified, it is attached for your reference. Do NOT",
            Kind.SYSTEM,
        ),
        (
            "Briefly inform the user about the task result and perform any follow-up actions.",
            Kind.SYSTEM,
        ),
        ("<manually_attached_skills>tidy</manually_attached_skills>", Kind.SYSTEM),
        ("[Previous conversation summary]: Tax was rounded twice.", Kind.SUMMARY),
        ("Implement the plan as specified, but skip step 2", Kind.PROMPT),
    ],
)
def test_what_cursor_sends_in_the_persons_name_is_no_prompt_and_keeps_its_key(home, text, kind):
    EditorStore(home).chat("chat", [prompt(text)])
    cursor.transcript(home, "chat", [user_line(text)])
    [message] = capture(AGENT, home).messages
    assert (message.kind, message.key.rpartition(":")[2]) == (kind, "prompt.1")


def test_a_plan_is_one_summary_though_two_stores_hold_it(home):
    plan = {"plan": "# Cache"}
    tool = {"name": "create_plan", "params": json.dumps(plan)}
    EditorStore(home).chat("chat", [prompt("Plan it"), reply("") | {"toolFormerData": tool}])
    call = {"type": "tool_use", "name": "CreatePlan", "input": plan}
    cursor.transcript(
        home, "chat", [user_line("Plan it"), {"role": "assistant", "content": [call]}]
    )
    assert capture(AGENT, home).texts(Kind.SUMMARY) == ["# Cache"]


def test_results_name_their_calls_and_only_errors_have_failed(home):
    tools = [
        {"name": "edit", "status": "error", "error": "no such file"},
        {"name": "shell", "status": "error", "result": json.dumps({"rejected": True})},
    ]
    EditorStore(home).chat("editor", [reply("") | {"toolFormerData": tool} for tool in tools])
    call = {"type": "tool-call", "toolCallId": "c", "toolName": "Read", "args": {}}
    result = call | {"type": "tool-result", "result": "no such file", "isError": True}
    lines = [{"role": "assistant", "content": [call]}, {"role": "tool", "content": [result]}]
    cursor.cli_store(home, "cli", lines)
    captured = capture(AGENT, home)
    asked = {message.call: message.tool_name for message in captured.of(Kind.TOOL_CALL)}
    results = captured.of(Kind.TOOL_RESULT)
    assert {asked[m.call]: m.failed for m in results} == {
        "edit": True,
        "shell": False,
        "Read": True,
    }


def test_the_editors_token_counts_are_kept_with_the_model(home):
    used = {"tokenCount": {"inputTokens": 90, "outputTokens": 4}, "modelInfo": {"modelName": "m"}}
    unused = {"tokenCount": {"inputTokens": 0, "outputTokens": 0}}
    EditorStore(home).chat("chat", [prompt("Hi") | unused, reply("Hello") | used])
    [source] = sources_of(AGENT, home)
    parser = AGENT.parser(source.origin, None)
    found = [u for v in values_of(AGENT, source) for u in parser.feed(AGENT.slim(v)).usage]
    assert [(usage.model, usage.input, usage.output) for usage in found] == [("m", 90, 4)]
