import json

from tests.agent_cases import Case, write_lines

CONFIG = '[roots]\ngeneric = ["{home}/agent-logs"]\n'
MINIMAL = [{"role": "user", "text": "Deploy it."}, {"role": "assistant", "text": "Deployed."}]
FULL = [
    {"title": "Flaky checkout test", "cwd": "/code/shop", "branch": "main"},
    {"role": "user", "text": "Why does it fail?", "id": 1, "at": "2026-06-01T09:30:00Z"},
    {"kind": "tool_call", "text": "pytest -x", "tool_name": "shell", "files": ["test_cart.py"]},
    {"kind": "tool_result", "text": "1 failed", "tool_name": "shell", "exit_code": 1},
    {"role": "user", "text": "Read the fixture", "subagent": "reader"},
    {"role": "assistant", "text": "It depends on", "id": 2},
    {"role": "assistant", "text": "It depends on the clock.", "id": 2},
]


def logs(home):
    write_lines(home / "agent-logs/monday/run.jsonl", MINIMAL)
    write_lines(home / "agent-logs/tuesday/run.jsonl", MINIMAL)
    write_lines(home / "agent-logs/checkout.jsonl", FULL)


CASES = [Case("generic", logs, ["Deploy it.", "Deploy it.", "Why does it fail?"], CONFIG)]
FORKS = False


def write(home, chat):
    def line(record):
        kind = {"call": "tool_result", "unknown": "novel"}.get(record.kind, record.kind)
        own = {"kind": kind, "id": record.id, "subagent": chat.id if chat.parent else None}
        return own | ({"text": record.text} if record.text else {})

    lines = [{"title": chat.title, "cwd": chat.folder}, *map(line, chat.records)]
    path = home / f"agent-logs/{chat.parent or chat.id}.jsonl"
    parents = [json.loads(line) for line in path.read_text().splitlines()] if chat.parent else []
    return write_lines(path, parents + lines)
