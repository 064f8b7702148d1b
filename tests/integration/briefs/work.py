"""Sessions that edit a file, and commits of it."""

import subprocess
import time
from datetime import UTC, datetime, timedelta


def days_ago(days):
    return {"timestamp": (datetime.now(UTC) - timedelta(days)).isoformat()}


def use(session, tool, arguments, output="ok", when=None, **result):
    name, say = f"call-{time.monotonic_ns()}", session.transcript.say
    call = {"type": "tool_use", "id": name, "name": tool, "input": arguments}
    say([call], role="assistant", **when or {})
    say([{"type": "tool_result", "tool_use_id": name, "content": output, **result}], **when or {})


def work(session, shop, ask, path, outcome, days):
    """Return the line that it wrote."""
    line, when = f"{path.removesuffix('.py')}_backend = connect_to_the_backend()\n", days_ago(days)
    session.talk(ask, **when)
    use(session, "Write", {"file_path": f"{shop.path}/{path}", "content": line}, when=when)
    session.transcript.say(outcome, role="assistant", **when)
    return line


def commit(shop, path, text, message):
    (shop.path / path).write_text(text)
    author = ["-c", "user.name=Ada", "-c", "user.email=ada@example.com"]
    subprocess.run(["git", "add", path], cwd=shop.path, check=True)
    subprocess.run(["git", *author, "commit", "-qm", message], cwd=shop.path, check=True)
