"""Sessions that work in a real repository, at times that a test chooses."""

import os
import subprocess
from datetime import UTC, datetime, timedelta

from tests.support.transcripts import Transcript

START = datetime(2026, 3, 2, 9, tzinfo=UTC)


class Workshop:
    """Each message and each git command comes a minute after the last."""

    def __init__(self, home, top):
        self.home, self.top, self.now = home, top, START
        top.mkdir(parents=True)
        self.git("init", "-b", "main")

    def tick(self, **time):
        self.now += timedelta(**time or {"minutes": 1})
        return self.now.isoformat()

    def git(self, *arguments, author="Ada"):
        date = self.tick()
        identity = ["-c", f"user.name={author}", "-c", "user.email=dev@example.com"]
        environment = os.environ | {"GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date}
        command = ["git", *identity, *map(str, arguments)]
        return subprocess.check_output(command, cwd=self.top, env=environment, text=True).strip()

    def commit(self, subject="Change", author="Ada"):
        self.git("add", "-A")
        self.git("commit", "-qm", subject, author=author)
        return self.git("rev-parse", "HEAD")

    def replace(self, path, old, new):
        file = self.top / path
        text = file.read_text() if file.exists() else ""
        assert old in text
        file.write_text(text.replace(old, new) if old else text + new)

    def session(self, name, prompt):
        self.tick(hours=5)
        return Working(self, name).ask(prompt)


class Working:
    def __init__(self, shop, name):
        self.shop, self.transcript = shop, Transcript(shop.home, name, shop.top)

    def ask(self, content, role="user"):
        self.transcript.say(content, role=role, timestamp=self.shop.tick())
        return self

    def say(self, content):
        return self.ask(content, "assistant")

    def use(self, tool, arguments, output="ok", **result):
        call = f"call-{self.shop.now:%j%H%M}"
        self.say([{"type": "tool_use", "id": call, "name": tool, "input": arguments}])
        return self.ask([{"type": "tool_result", "tool_use_id": call, "content": output, **result}])

    def edit(self, path, old, new):
        self.shop.replace(path, old, new)
        given = {"file_path": str(self.shop.top / path), "old_string": old, "new_string": new}
        return self.use("Edit", given)

    def run(self, command, output="ok"):
        return self.use("Bash", {"command": command}, output)

    def fail(self, command, output):
        return self.use("Bash", {"command": command}, f"Exit code 1\n{output}", is_error=True)
