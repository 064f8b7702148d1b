"""A session that is written step by step, as its agent's parser would store it."""

from datetime import UTC, datetime, timedelta

from recalld.agents.base import Kind
from recalld.agents.registry import agent
from recalld.agents.values import call_text, files_touched
from recalld.episodes.projection import episodes
from recalld.episodes.records import StoredMessage

START = datetime(2026, 3, 2, 9, tzinfo=UTC)


class Session:
    def __init__(self, folder="/home/dev/shop", tool="claude-code", branch=None):
        self.folder, self.agent, self.branch = folder, agent(tool), branch
        self.entries, self.at = [], START

    def add(self, kind, text, **fields):
        self.at += timedelta(seconds=5)
        entry = StoredMessage(len(self.entries), kind, text, self.at, branch=self.branch, **fields)
        self.entries.append(entry)
        return self

    def ask(self, text, **fields):
        return self.add(Kind.PROMPT, text, **fields)

    def say(self, text, **fields):
        return self.add(Kind.REPLY, text, **fields)

    def use(self, tool, arguments, output="ok", subagent=None, **result):
        shared = {"tool_name": tool, "call": f"call-{len(self.entries)}", "subagent": subagent}
        text, files = call_text(tool, arguments), files_touched(arguments)
        self.add(Kind.TOOL_CALL, text, files=files, **shared)
        return self.add(Kind.TOOL_RESULT, output, **shared, **result)

    def edit(self, path, old, new, **result):
        path = path if path.startswith(("/", "C:")) else f"{self.folder}/{path}"
        return self.use("Edit", {"file_path": path, "old_string": old, "new_string": new}, **result)

    def run(self, command, output="ok", code=0):
        return self.use("Bash", {"command": command, "description": "Run"}, output, exit_code=code)

    def episodes(self, roots=()):
        return episodes(self.entries, self.agent, self.folder, roots)

    def only(self, roots=()):
        [episode] = self.episodes(roots)
        return episode
