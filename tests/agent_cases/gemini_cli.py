import json
from hashlib import sha256

from tests.agent_cases import Case, samples, write_lines

PROMPTS = ["Where is the rate set?", "Thanks"]
READ = {
    "id": "read_file_1",
    "name": "read_file",
    "args": {"file_path": "/code/shop/src/cart.py"},
    "result": [{"functionResponse": {"name": "read_file", "response": {"output": "RATE = 0.19"}}}],
}
MESSAGES = [
    {"id": "a", "type": "user", "content": PROMPTS[0]},
    {"id": "b", "type": "gemini", "content": "In cart.py.", "toolCalls": [READ]},
    {"id": "c", "type": "info", "content": "Switched to another model."},
    {"id": "d", "type": "user", "content": [{"text": PROMPTS[1]}]},
]


def old_json(home):
    """One rewritten file, in a folder that is named by a digest of the project's path."""
    project = sha256(b"/code/shop").hexdigest()
    path = home / ".gemini/tmp" / project / "chats/session-2026-04-17T15-21-0a1b2c3d.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    messages = [
        message | {"timestamp": f"2026-04-17T15:21:0{second}Z"}
        for second, message in enumerate(MESSAGES)
    ]
    session = {"sessionId": "0a1b2c3d-old", "projectHash": project, "messages": messages}
    path.write_text(json.dumps(session, indent=2))
    return path


CASES = [*samples("gemini-cli"), Case("gemini-cli-old-json", old_json, PROMPTS)]


def write(home, chat):
    def line(record):
        own = {"id": record.id, "timestamp": record.at}
        if record.kind == "call":
            result = [{"functionResponse": {"response": {"output": record.text}}}]
            call = {"id": "t", "name": "run_shell_command", "args": {"command": record.text}}
            return own | {"type": "gemini", "toolCalls": [call | {"result": result}]}
        return own | {
            "type": "user" if record.kind == "prompt" else "novel",
            "content": record.text,
        }

    name = f"{chat.parent}/{chat.id}" if chat.parent else f"session-{chat.id}"
    lines = [{"sessionId": chat.id}, {"$set": {"summary": chat.title}}, *map(line, chat.history)]
    return write_lines(home / f".gemini/tmp/shop/chats/{name}.jsonl", lines)
