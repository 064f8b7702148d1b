import shutil

from tests.agent_cases import Case, gemini_cli, samples, write_lines


def old_json(home):
    gemini_cli.old_json(home)
    shutil.move(home / ".gemini", home / ".qwen")


CASES = [*samples("qwen-code-"), Case("qwen-code-old-json", old_json, gemini_cli.PROMPTS)]


def write(home, chat):
    def lines(record):
        own = {"uuid": record.id, "timestamp": record.at, "cwd": chat.folder}
        own |= {} if record in chat.records else {"forkedFrom": {"sessionId": chat.original.id}}
        if record.kind != "call":
            kind = "user" if record.kind == "prompt" else "novel"
            return [own | {"type": kind, "message": {"parts": [{"text": record.text}]}}]
        tool = {"id": "t", "name": "run_shell_command"}
        call = {"functionCall": tool | {"args": {"command": record.text}}}
        result = {"functionResponse": tool | {"response": {"output": record.text}}}
        return [
            own | {"type": "assistant", "message": {"parts": [call]}},
            own | {"uuid": f"r{record.id}", "type": "tool_result", "message": {"parts": [result]}},
        ]

    name = f"subagents/{chat.parent}/agent-{chat.id}" if chat.parent else f"chats/{chat.id}"
    title = {"uuid": "t", "type": "system", "subtype": "custom_title"}
    values = [title | {"systemPayload": {"customTitle": chat.title}}]
    values += [line for record in chat.history for line in lines(record)]
    return write_lines(home / f".qwen/projects/-code-shop/{name}.jsonl", values)
