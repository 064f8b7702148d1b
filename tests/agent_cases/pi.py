from tests.agent_cases import samples, write_lines

CASES = samples("pi-")


def write(home, chat):
    def entries(record):
        own = {"type": "message", "id": f"{record.number:08x}", "timestamp": record.at}
        if record.kind == "prompt":
            return [own | {"message": {"role": "user", "content": record.text}}]
        if record.kind == "unknown":
            return [own | {"type": "novel", "content": record.text}]
        call = {"type": "toolCall", "id": "t", "name": "bash"}
        asked = {"role": "assistant", "content": [call | {"arguments": {"command": record.text}}]}
        result = {"role": "toolResult", "toolCallId": "t", "content": [{"text": record.text}]}
        return [own | {"message": asked}, own | {"id": f"r{record.number}", "message": result}]

    header = {"type": "session", "version": 3, "id": chat.id, "cwd": chat.folder}
    if chat.original:
        header |= {"parentSession": chat.original.id, "timestamp": chat.records[0].at}
    lines = [header, {"type": "session_info", "name": chat.title}]
    lines += [entry for record in chat.history for entry in entries(record)]
    name = f"{chat.parent}/{chat.id}/session" if chat.parent else chat.id
    folder = home / ".pi/agent/sessions/--code-shop--"
    return write_lines(folder / f"2026-05-28T20-26-40-000Z_{name}.jsonl", lines)
