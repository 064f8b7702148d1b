"""Version 2 was never run: its lines are built from the client's source and published files."""

import json

from tests.agent_cases import Case, samples, write_lines

SESSIONS = ".vibe/logs/session"
PROMPTS = ["Raise the tax rate to 21%", "Go on", "Go on"]
BLOCK = "<<<<<<< SEARCH\nRATE = 0.19\n=======\nRATE = 0.21\n>>>>>>> REPLACE"
COMPACTED = "Go on from here.\n<compaction_summary>\nThe rate was raised.\n</compaction_summary>"
FAILED = "<tool_error>bash failed: Command failed: 'ls missing_dir'\nReturn code: 2</tool_error>"


def call(name, **given):
    return {"id": name, "function": {"name": name, "arguments": json.dumps(given)}}


CALLS = [
    call("search_replace", file_path="cart.py", content=BLOCK),
    call("bash", command="ls missing_dir"),
]
LINES = [
    {"role": "user", "content": PROMPTS[0]},
    {"role": "assistant", "reasoning_content": "It is in cart.py.", "tool_calls": CALLS},
    {"role": "tool", "name": "search_replace", "tool_call_id": "search_replace", "content": "ok"},
    {"role": "tool", "name": "bash", "tool_call_id": "bash", "content": FAILED},
    {"role": "user", "content": "Manual `!` command result: MARK_cmd", "injected": True},
    {"role": "user", "content": COMPACTED, "injected": True},
    {"role": "user", "content": "Go on"},
    {"role": "assistant", "content": "Done."},
    {"role": "user", "content": "Go on"},
]


def save(path, value):
    return write_lines(path, [value])


def version2(home, lines=LINES, name="session_20260707_101500_0a1b2c3d"):
    meta = {
        "session_id": f"{name[-8:]}-tax",
        "start_time": "2026-07-07T10:15:00+00:00",
        "environment": {"working_directory": "/code/shop"},
        "stats": {"session_prompt_tokens": 900, "session_completion_tokens": 40},
    }
    save(home / SESSIONS / name / "meta.json", meta)
    write_lines(home / SESSIONS / name / "messages.jsonl", lines)


CASES = [*samples("mistral-vibe-"), Case("mistral-vibe-2", version2, PROMPTS)]


def write(home, chat):
    def entry(record):
        own = {"id": record.id, "createdAt": record.milliseconds}
        own |= {} if record in chat.records else {"id": f"imported-{record.number}"}
        if record.kind == "call":
            detail = {"toolName": "file_system.bash", "input": {"command": record.text}}
            state = {"status": "completed", "outputText": record.text}
            return own | {"type": "effect", "detail": detail, "state": state}
        kind = "message" if record.kind == "prompt" else "novel"
        return own | {"type": kind, "role": "user", "content": [{"text": record.text}]}

    folder = home / SESSIONS / "unified" / chat.id
    identity = {"kind": "subagent" if chat.parent else "root", "root_session_id": chat.parent}
    about = {"parent_session_id": chat.original and chat.original.id}
    manifest = {
        "runtime_state": {"path": "runtime.json"},
        "projection_state": {"path": "projection.json", "chunks": ["a"]},
    }
    save(folder / "chunks/a.json", [entry(record) for record in chat.history])
    save(folder / "generations/1/runtime.json", {"identity": identity, "session_metadata": about})
    save(folder / "generations/1/projection.json", {})
    save(folder / "generations/1/manifest.json", manifest)
    meta = {"title": chat.title, "environment": {"working_directory": chat.folder}}
    save(folder / "meta.json", meta)
    pointer = {"store_format": "mistral.vibe.unified-session-store/v1", "generation": "1"}
    return save(folder / "CURRENT", pointer)
