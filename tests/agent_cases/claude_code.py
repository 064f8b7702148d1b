from tests.agent_cases import samples, write_lines

CASES = samples("claude-code-")


def write(home, chat):
    def lines(record):
        own = {"uuid": record.id, "timestamp": record.at, "cwd": chat.folder}
        own |= {"sessionId": chat.parent or chat.id}
        own |= {"agentId": chat.id, "isSidechain": True} if chat.parent else {}
        if record.kind == "call":
            call = {
                "type": "tool_use",
                "id": "t",
                "name": "Bash",
                "input": {"command": record.text},
            }
            result = {"type": "tool_result", "tool_use_id": "t", "content": record.text}
            yield own | {"type": "assistant", "message": {"content": [call]}}
            own |= {"uuid": f"{record.id}r", "toolUseResult": {"stdout": record.text}}
            yield own | {"type": "user", "message": {"content": [result]}}
        else:
            kind = "user" if record.kind == "prompt" else "novel"
            yield own | {"type": kind, "message": {"content": record.text}}

    name = f"{chat.parent}/subagents/agent-{chat.id}" if chat.parent else chat.id
    title = {"type": "custom-title", "customTitle": chat.title}
    values = [title, *(line for record in chat.history for line in lines(record))]
    return write_lines(home / f".claude/projects/-code-shop/{name}.jsonl", values)
