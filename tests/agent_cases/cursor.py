from tests.agent_cases import Case, write_lines
from tests.support import cursor
from tests.support.cursor import assistant_line, command, prompt, reply, thought, user_line

PROMPTS = ["Why is the total off by a cent?", "Go on.", "Go on."]
BUBBLES = [
    prompt(PROMPTS[0]),
    thought("Rounding, most likely."),
    reply("I will run the tests."),
    command("pytest -q", "1 failed"),
    reply("Tax is rounded twice."),
    prompt(PROMPTS[1]),
    reply("Done."),
    prompt(PROMPTS[2]),
    reply("Done."),
]
LINES = [
    user_line(PROMPTS[0], "<hooks_context>MARK_cmd prices are in cents</hooks_context>\n"),
    assistant_line("I will run the tests.", shell="pytest -q"),
    assistant_line("Tax is rounded twice."),
    user_line(PROMPTS[1]),
    assistant_line("Done."),
    user_line(PROMPTS[2]),
    assistant_line("Done."),
    {"type": "turn_ended", "status": "success"},
]
TEXT = (
    f"""user:
<user_query>
{PROMPTS[0]}
</user_query>

assistant:
[Thinking] Rounding, most likely.
I will run the tests.
[Tool call] Shell
  command: pytest -q

[Tool result] Shell
  1 failed

assistant:
Tax is rounded twice.
"""
    + 2 * "\nuser:\n<user_query>\nGo on.\n</user_query>\n\nassistant:\nDone.\n"
)
CLI_MESSAGES = [
    {"role": "system", "content": "You are a coding assistant."},
    {"role": "user", "content": "<user_info>\nWorkspace Path: /code/shop\n</user_info>"},
    {"role": "user", "content": user_line(PROMPTS[0])["message"]["content"]},
    {
        "role": "assistant",
        "content": [
            {"type": "text", "text": "I will run the tests."},
            {"type": "tool-call", "toolName": "Shell", "args": {"command": "pytest -q"}},
        ],
    },
    {
        "role": "tool",
        "content": [{"type": "tool-result", "toolName": "Shell", "result": "1 failed"}],
    },
    {"role": "assistant", "content": [{"type": "text", "text": "Tax is rounded twice."}]},
    *2
    * [
        {"role": "user", "content": user_line("Go on.")["message"]["content"]},
        {"role": "assistant", "content": [{"type": "text", "text": "Done."}]},
    ],
]


def editor(home):
    store = cursor.EditorStore(home)
    store.chat("cents", BUBBLES, subagentComposerIds=["helper"])
    store.chat("helper", [prompt("Count the failures"), reply("One.")], index=None)


def old_editor(home):
    store = cursor.EditorStore(home, "Library/Application Support/Cursor")
    store.chat("cents", BUBBLES, index="workspace", inline=True)


def transcript(home):
    path = cursor.transcript(home, "cents", LINES)
    helper = [user_line("Count the failures"), assistant_line("One.")]
    write_lines(path.parent / "subagents/helper.jsonl", helper)


def text_transcript(home):
    (cursor.transcripts(home) / "cents.txt").write_text(TEXT)


def cli(home):
    cursor.cli_store(home, "cents", CLI_MESSAGES)


def every_store(home):
    for build in (editor, transcript, text_transcript, cli):
        build(home)


CASES = [
    Case(f"cursor-{build.__name__}", build, PROMPTS)
    for build in (editor, old_editor, transcript, text_transcript, cli, every_store)
]

FORKS = False
"""Only the editor duplicates a chat, and `write` makes a transcript."""


def write(home, chat):
    def line(record):
        if record.kind == "unknown":
            return {"type": "novel", "text": record.text}
        is_call = record.kind == "call"
        return assistant_line("On it.", shell=record.text) if is_call else user_line(record.text)

    name = f"{chat.parent}/subagents/{chat.id}" if chat.parent else f"{chat.id}/{chat.id}"
    path = home / f".cursor/projects/code-shop/agent-transcripts/{name}.jsonl"
    return write_lines(path, map(line, chat.records))
