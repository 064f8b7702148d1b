import json

from tests.agent_cases import samples, write_lines

CASES = samples("copilot-cli-")


def write(home, chat):
    def events(record):
        own = {"id": record.id, "timestamp": record.at, "agentId": chat.parent and chat.id}
        if record.kind != "call":
            kind = "user.message" if record.kind == "prompt" else "novel"
            return [own | {"type": kind, "data": {"content": record.text}}]
        call = {"toolCallId": "t", "toolName": "bash", "arguments": {"command": record.text}}
        result = {"toolCallId": "t", "result": {"content": record.text}}
        return [
            own | {"type": "tool.execution_start", "data": call},
            own | {"type": "tool.execution_complete", "id": f"r{record.number}", "data": result},
        ]

    path = home / ".copilot/session-state" / (chat.parent or chat.id) / "events.jsonl"
    lines = [event for record in chat.history for event in events(record)]
    if chat.parent:
        return write_lines(path, [*map(json.loads, path.read_text().splitlines()), *lines])
    start = {"sessionId": chat.id, "context": {"cwd": chat.folder}}
    start |= {"startTime": chat.records[0].at} if chat.original else {}
    write_lines(path, [{"type": "session.start", "data": start}, *lines])
    path.with_name("workspace.yaml").write_text(f"name: {chat.title}\n")
    return path
