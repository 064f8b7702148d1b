import io
import json
import re
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from recalld.core.errors import RecalldError
from recalld.importers import claude_mem, documents, export, kinds, long_texts
from recalld.importers.items import FoundMessage, FoundNote, ProjectHint, Skipped
from recalld.notes.drafts import MAX_BYTES, Draft
from tests.unit.producers.test_repositories import create

INSTRUCTIONS = """\
# Shop

The café API is in `api/`.
It is old.

## Testing

Never do these:

- Mock the database
  - not even in CI
- Sleep

Run them with:

```sh
# not a heading

- not an item
```

<!-- ask first -->

## Release

1. Tag
2. Push

@docs/more.md

<claude-mem-context>
# Recent Activity

- generated
</claude-mem-context>

## Keep prices in cents
"""
NOTES = [
    "Shop\nThe café API is in `api/`.\nIt is old.",
    "Shop > Testing\nNever do these:\nMock the database\n- not even in CI",
    "Shop > Testing\nNever do these:\nSleep",
    "Shop > Testing\nRun them with:\n\n```sh\n# not a heading\n\n- not an item\n```",
    "Shop > Release\n1. Tag\n2. Push",
    "Shop\nKeep prices in cents",
]


def texts(found):
    return [item.draft.text for item in found if isinstance(item, FoundNote)]


def reasons(found):
    return [item.reason for item in found if isinstance(item, Skipped)]


@pytest.fixture
def markdown(home):
    def markdown(content, name="CLAUDE.md", redact=str):
        path = home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(documents.read([path], home, redact))

    return markdown


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "  \n"])
def test_markdown_becomes_notes_that_make_sense_alone(markdown, encoding, line_end):
    found = markdown(INSTRUCTIONS.replace("\n", line_end).encode(encoding))
    assert texts(found) == NOTES
    assert len(reasons(found)) == 3


@pytest.mark.parametrize("description", ['"Tests: use a real one"', "Tests: use a real one"])
def test_a_memory_file_is_one_note_with_its_kind_and_date(markdown, description):
    front = f"---\nname: db\ndescription: {description}\ntype: feedback\ndate: 2025-03-04\n---\n"
    [note] = markdown(f"{front}\nDo not mock it.\n\n**Why:** it hid a bug.\n")
    assert note.draft.text == "Tests: use a real one\nDo not mock it.\n\n**Why:** it hid a bug."
    assert (note.draft.kind, note.draft.dated) == ("lesson", datetime(2025, 3, 4, tzinfo=UTC))


def test_text_between_two_rules_is_not_taken_for_front_matter(markdown):
    assert texts(markdown("---\n\nNote: keep this\n\n---\n\nAnd this")) == [
        "Note: keep this",
        "And this",
    ]


def test_what_spans_paragraphs_is_redacted_before_they_are_parted(markdown):
    def redact(text):
        return re.sub("(?s)<private>.*</private>", "[private]", text)

    assert texts(markdown("a <private>b\n\nc\n\nd</private>", redact=redact)) == ["a [private]"]


def test_a_code_block_is_never_cut_and_one_too_long_is_reported(markdown):
    found = markdown("Before:\n```\n" + "x = 1\n" * 4000 + "```\nAfter")
    assert texts(found) == ["Before:", "After"]
    assert reasons(found) == ["a code block is longer than 16 KB"]


@given(
    st.text("aé語 .\n", min_size=1, max_size=30), st.integers(1, 3000), st.sampled_from([1, 20_000])
)
def test_long_text_is_split_to_fit_and_none_of_it_is_lost(unit, times, context):
    body = f"a{unit * times}"
    pieces = texts(long_texts.fitted(FoundNote("", Draft()), "H" * context, body))
    assert all(piece.startswith("H") and long_texts.size(piece) <= MAX_BYTES for piece in pieces)
    assert re.sub(r"[H…\s]", "", "".join(pieces)) == re.sub(r"\s", "", body)


def test_a_memory_folder_belongs_to_the_project_that_its_name_spells(markdown, home):
    repository = create(home.resolve() / "my_work" / "shop-api")
    folder = f".claude/projects/{re.sub('[^A-Za-z0-9]', '-', str(repository))}/memory"
    markdown("Use pnpm", f"{folder}/tools.md")
    markdown("- [Tools](tools.md) - which\n- Deploy on Tuesdays", f"{folder}/MEMORY.md")
    markdown(b"\0", f"{folder}/broken.md")
    markdown("", f"{folder}/picture.png")
    found = list(documents.read([home / folder], home, str))
    assert texts(found) == ["Deploy on Tuesdays", "Use pnpm"]
    assert {item.home for item in found if isinstance(item, FoundNote)} == {
        ProjectHint(folder=repository)
    }
    assert [item.lost for item in found if isinstance(item, Skipped)] == [False, False, True]
    assert markdown("Be brief", ".claude/CLAUDE.md")[0].draft.scope == "global"


def claude_mem_store(path, agent="content_session_id", memory="memory_session_id"):
    path.parent.mkdir(exist_ok=True)
    with closing(sqlite3.connect(path)) as store:
        store.executescript(f"""
            PRAGMA journal_mode = WAL;
            CREATE TABLE sdk_sessions (id INTEGER PRIMARY KEY, {agent}, {memory}, project);
            CREATE TABLE observations (id INTEGER PRIMARY KEY, {memory}, project, type, title,
                narrative, text, facts, files_modified, created_at, created_at_epoch);
            CREATE TABLE session_summaries (id INTEGER PRIMARY KEY, {memory}, request, learned,
                created_at);
            CREATE TABLE user_prompts (id INTEGER PRIMARY KEY, {agent}, prompt_text);
            INSERT INTO sdk_sessions VALUES (1, 'agent-1', 'm1', 'shop');
            INSERT INTO observations VALUES
                (1, 'm1', 'shop', 'decision', 'Use cents', 'Floats drift.', NULL,
                    '["Prices are ints"]', '["cart.py"]', NULL, 1741046400000),
                (2, 'm2', 'blog', 'new-type', NULL, NULL, 'Old style', 'not json', '[]',
                    '2025-03-04T00:00:00.000Z', NULL),
                (3, 'm1', 'shop', 'change', '', NULL, NULL, NULL, NULL, NULL, NULL),
                (4, 'm3', 'observer-sessions', 'change', 'Own', NULL, NULL, NULL, NULL, NULL, NULL);
            INSERT INTO session_summaries
                VALUES (1, 'm1', 'Fix totals', 'Round last', '2025-03-04');
            INSERT INTO user_prompts VALUES (1, 'agent-1', 'hello');
        """)
    return path


@pytest.mark.parametrize("columns", [(), ("claude_session_id", "sdk_session_id")])
def test_claude_mem_reads_the_same_in_old_and_new_columns_and_is_left_untouched(home, columns):
    path = claude_mem_store(home / "store" / "claude-mem.db", *columns)
    before = path.read_bytes()
    found = list(claude_mem.read(path, str))
    notes = [item for item in found if isinstance(item, FoundNote)]
    shop = ProjectHint("shop", session_id="agent-1")
    assert [(note.draft.kind, note.home, note.draft.text) for note in notes] == [
        ("decision", shop, "Use cents\nFloats drift.\n- Prices are ints\nFiles modified: cart.py"),
        ("fact", ProjectHint("blog"), "Old style\n- not json"),
        ("summary", shop, "Fix totals\nLearned: Round last"),
    ]
    assert {note.draft.dated for note in notes} == {datetime(2025, 3, 4, tzinfo=UTC)}
    assert len(reasons(found)) == 3
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], before)


def test_another_database_or_a_damaged_one_is_refused_with_the_cause(home):
    with closing(sqlite3.connect(home / "other.db")) as other:
        other.execute("CREATE TABLE bookmarks (url)")
    (home / "damaged.db").write_bytes(b"SQLite format 3\0" + b"x" * 5000)
    for name, cause in (("other.db", "only bookmarks"), ("damaged.db", "cannot be read")):
        with pytest.raises(RecalldError, match=cause):
            list(claude_mem.read(home / name, str))


MESSAGE = {"type": "message", "id": "a" * 32, "tool": "codex", "session_id": "s", "kind": "prompt"}
MESSAGE |= {"text": "héllo\u2028there", "at": "2025-03-04T01:00:00+01:00", "subagent": None}


def exported(content):
    return list(export.read(io.BufferedReader(io.BytesIO(content)), "dump", b"key"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_bad_line_of_an_export_costs_only_itself(encoding):
    values = [MESSAGE | {"kind": "shout"}, MESSAGE | {"tool": "journal"}, {"type": []}, MESSAGE]
    lines = ['{"type": "no', "", *(json.dumps(value, ensure_ascii=False) for value in values)]
    *skipped, message = exported("\r\n".join(lines).encode(encoding))
    assert [(item.where, item.reason, item.lost) for item in skipped] == [
        ("dump:1", "the line is not JSON", True),
        ("dump:3", 'a message with a missing or wrong "kind"', True),
        ("dump:4", 'a message with a missing or wrong "tool"', True),
        ("dump:5", "the line is no session, message or note", True),
    ]
    assert isinstance(message, FoundMessage)
    assert (message.line.text, message.line.at) == (
        MESSAGE["text"],
        datetime(2025, 3, 4, tzinfo=UTC),
    )


def test_other_json_is_not_taken_for_an_export():
    with pytest.raises(RecalldError, match="not from `recalld export`"):
        exported(b'{"type": "user"}\n' * 100)


def test_the_kind_of_a_path_is_recognised(home, instance):
    store = claude_mem_store(home / ".claude-mem" / "claude-mem.db")
    (home / "dump").write_text(json.dumps(MESSAGE))
    (home / "picture").write_bytes(b"\x89PNG")
    paths = [str(path) for path in (store.parent, home / "dump", home)]
    expected = {"claude-mem": [store], "export": [home / "dump"], "markdown": [home]}
    assert kinds.inputs(paths, instance) == expected
    assert kinds.inputs(["claude-mem"], instance) == {"claude-mem": [store]}
    for arguments, cause in [
        (["markdown"], "Name what to import"),
        ([f"{home}/absent"], "There is no"),
        ([f"{home}/picture"], "is not Markdown"),
        (["markdown", str(store)], "looks like claude-mem"),
    ]:
        with pytest.raises(RecalldError, match=cause):
            kinds.inputs(arguments, instance)
