from tests.agent_cases import samples, write_lines

CASES = samples("codex-")
COMPRESSES = True


def write(home, chat):
    """A fork copies nothing."""

    def line(record):
        own = {"timestamp": record.at, "ordinal": record.number}
        if record.kind == "unknown":
            return own | {"type": "novel", "payload": {"text": record.text}}
        item = {"type": "UserMessage", "content": [{"type": "text", "text": record.text}]}
        if record.kind == "call":
            item = {"type": "CommandExecution", "command": record.text, "exit_code": 0}
            item["aggregated_output"] = record.text
        done = {"type": "item_completed", "turn_id": record.id, "item": item | {"id": record.id}}
        return own | {"type": "event_msg", "payload": done}

    header = {"id": chat.id, "session_id": chat.parent or chat.id, "history_mode": "paginated"}
    header |= {"cwd": chat.folder, "git": {"repository_url": chat.remote}}
    header |= {"parent_thread_id": chat.parent} if chat.parent else {}
    header |= {"forked_from_id": chat.original.id} if chat.original else {}
    write_lines(home / ".codex/session_index.jsonl", [{"id": chat.id, "thread_name": chat.title}])
    path = home / f".codex/sessions/2026/05/28/rollout-2026-05-28T20-26-40-{chat.id}.jsonl"
    first = {"type": "session_meta", "ordinal": 0, "payload": header}
    return write_lines(path, [first, *map(line, chat.records)])
