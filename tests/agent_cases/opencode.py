import json
import sqlite3
from contextlib import closing

from tests.agent_cases import samples

CASES = samples("opencode")
SCHEMA = """
    CREATE TABLE IF NOT EXISTS session
        (id PRIMARY KEY, parent_id, directory, title, time_created, time_updated);
    CREATE TABLE IF NOT EXISTS message (id PRIMARY KEY, session_id, time_created, data);
    CREATE TABLE IF NOT EXISTS part (id PRIMARY KEY, message_id, session_id, time_updated, data);
"""


def write(home, chat, name="opencode"):
    """A fork copies with new ids and the old times."""
    (path := home / f".local/share/{name}/{name}.db").parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as store, store:
        store.executescript(f"PRAGMA synchronous = OFF; {SCHEMA}")
        times = chat.records[0].milliseconds, chat.records[-1].milliseconds
        session = (chat.id, chat.parent, chat.folder, chat.title, *times)
        store.execute("REPLACE INTO session VALUES (?, ?, ?, ?, ?, ?)", session)
        for table in ("message", "part"):
            store.execute(f"DELETE FROM {table} WHERE session_id = ?", [chat.id])
        for record in chat.history:
            part = {"type": "text" if record.kind == "prompt" else "novel", "text": record.text}
            if record.kind == "call":
                state = {"input": {"command": record.text}, "output": record.text}
                part = {"type": "tool", "tool": "bash", "state": state | {"status": "completed"}}
            role = {"role": "user" if record.kind == "prompt" else "assistant"}
            key, own = f"{chat.id}-{record.id}", (chat.id, record.milliseconds)
            store.execute("INSERT INTO message VALUES (?, ?, ?, ?)", (key, *own, json.dumps(role)))
            store.execute(
                "INSERT INTO part VALUES (?, ?, ?, ?, ?)", (key, key, *own, json.dumps(part))
            )
    return path
