"""The extension was never run: its task is built from its source and from published files."""

import json

from tests.agent_cases import Case, samples

PROMPTS = ["Raise the tax rate to 21%", "Only in cart.py"]
DIFF = "------- SEARCH\nRATE = 0.19\n=======\nRATE = 0.21\n+++++++ REPLACE"
DETAILS = "<environment_details>\n# Current Working Directory (/code/my shop) Files\ncart.py"


def request(text):
    return json.dumps({"request": f"{text}\n\n{DETAILS}", "tokensIn": 9, "tokensOut": 4})


TASK = [
    {"type": "say", "say": "text", "text": PROMPTS[0]},
    {"type": "say", "say": "checkpoint_created"},
    {"type": "say", "say": "api_req_started", "text": request(f"<task>\n{PROMPTS[0]}\n</task>")},
    {"type": "say", "say": "reasoning", "text": "It is in cart.py."},
    {
        "type": "ask",
        "ask": "tool",
        "text": json.dumps({"tool": "editedExistingFile", "path": "cart.py", "content": DIFF}),
    },
    {"type": "say", "say": "user_feedback", "text": PROMPTS[1]},
    {
        "type": "say",
        "say": "api_req_started",
        "text": request(
            f"[replace_in_file for 'cart.py'] Result:\nOK\n<feedback>\n{PROMPTS[1]}\n</feedback>"
        ),
    },
    {"type": "ask", "ask": "command", "text": "ls missing_dirREQ_APP"},
    {"type": "ask", "ask": "command_output", "text": "No such file"},
    {
        "type": "say",
        "say": "api_req_started",
        "text": request(
            "[execute_command for 'ls missing_dir'] Result:\n"
            "Command failed with exit code 2.\nOutput:\nNo such file"
        ),
    },
    {"type": "say", "say": "task_progress", "text": "- [x] Edit\n- [ ] Test"},
    {"type": "say", "say": "completion_result", "text": "It is 21% now.HAS_CHANGES"},
]


def save(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value, indent=2))
    return path


def task(home, entries=TASK):
    folder = home / ".config/Code/User/globalStorage/saoudrizwan.claude-dev/tasks/1780000000000"
    save(folder / "api_conversation_history.json", [])
    timed = [entry | {"ts": 1_780_000_000_000 + n // 2} for n, entry in enumerate(entries)]
    save(folder / "ui_messages.json", timed)


def session(home, name, messages, parent=None):
    folder = home / ".cline/data/sessions" / (parent or name)
    return save(folder / f"{name}.messages.json", {"version": 1, "messages": messages})


CASES = [*samples("cline-"), Case("cline-task", task, PROMPTS)]


def write(home, chat):
    def messages(record):
        own = {"id": record.id, "ts": record.milliseconds}
        if record.kind != "call":
            role = "user" if record.kind == "prompt" else "novel"
            return [own | {"role": role, "content": [{"type": "text", "text": record.text}]}]
        call = {"type": "tool_use", "name": "run_commands", "input": {"commands": [record.text]}}
        result = {"type": "tool_result", "content": [{"result": record.text, "success": True}]}
        return [
            own | {"role": "assistant", "content": [call]},
            own | {"id": f"r{record.id}", "role": "user", "content": [result]},
        ]

    listed = [message for record in chat.history for message in messages(record)]
    path = session(home, chat.id, listed, chat.parent)
    about = {"title": chat.title, "git": {"url": chat.remote}}
    if not chat.parent:
        save(path.with_name(f"{chat.id}.json"), {"cwd": chat.folder, "metadata": about})
    return path
