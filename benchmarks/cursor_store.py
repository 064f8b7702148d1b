"""What one change to a large Cursor store costs to pick up, beside reading the store once.

Run `python -m benchmarks.cursor_store`. It needs Linux, whose /proc counts the bytes read.
"""

import argparse
import json
import random
import sqlite3
import sys
import tempfile
import time
import uuid
from contextlib import closing
from pathlib import Path

from recalld.agents.cursor.reader import Cursor

BUBBLES_IN_A_CHAT = 200
START = 1_780_000_000_000
SCHEMA = """
    PRAGMA synchronous = OFF;
    PRAGMA journal_mode = OFF;
    CREATE TABLE cursorDiskKV (key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB);
    CREATE TABLE composerHeaders (
        composerId TEXT PRIMARY KEY, workspaceId TEXT, lastUpdatedAt INTEGER, value TEXT
    );
"""
PUT = "INSERT INTO cursorDiskKV VALUES (?, ?)"
UPDATE = "UPDATE cursorDiskKV SET value = ?2 WHERE key = ?1"


def bubble(number: int, text: str) -> str:
    """As in a real store, most of a bubble is editor state."""
    kind = 2 if number % 20 else 1
    return json.dumps({"type": kind, "text": text, "createdAt": START + number, "ui": "." * 1700})


def composer(names: list[str], updated: int = START) -> str:
    headers = [{"bubbleId": name, "grouping": {"isRenderable": True}} for name in names]
    head = {"name": "A chat", "createdAt": START, "lastUpdatedAt": updated}
    return json.dumps(head | {"fullConversationHeadersOnly": headers, "ui": "." * 5000})


def build(connection: sqlite3.Connection, path: Path, size: int) -> dict[str, list[str]]:
    """Fill a store with nothing but chats. Returns each chat's bubbles, oldest chat first."""
    chance, chats = random.Random(0), {}
    connection.executescript(SCHEMA)
    header = json.dumps({"workspaceIdentifier": {"uri": {"fsPath": "/code/shop"}}})
    while path.stat().st_size < size:
        chat, *names = (
            str(uuid.UUID(int=chance.getrandbits(128))) for _ in range(BUBBLES_IN_A_CHAT + 1)
        )
        rows = [
            (f"bubbleId:{chat}:{name}", bubble(number, "word " * chance.randrange(1, 500)))
            for number, name in enumerate(names)
        ]
        with connection:
            connection.executemany(PUT, [*rows, (f"composerData:{chat}", composer(names))])
            connection.execute(
                "INSERT INTO composerHeaders VALUES (?, '', ?, ?)", (chat, START, header)
            )
        chats[chat] = names
    connection.execute("PRAGMA journal_mode = WAL")
    return chats


class Follower:
    """Asks the agent module what the capture pipeline asks it."""

    def __init__(self, root: Path, path: Path) -> None:
        self.agent, self._root, self._path = Cursor(), root, path
        self._stamps: dict[str, str | None] = {}

    def look(self, label: str, marker: str | None = None) -> bool:
        """Read what changed and print the cost. Returns whether the marker was among it."""
        started, before, found = time.process_time(), _bytes_read(), False
        for source in self.agent.sources(self._root, self._path) or ():
            if self._stamps.get(source.origin.name) != source.stamp:
                self._stamps[source.origin.name] = source.stamp
                for row in self.agent.rows(source):
                    found = found or (marker is not None and marker.encode() in row.value)
        read, seconds = _bytes_read() - before, time.process_time() - started
        share = read / self._path.stat().st_size
        verdict = "" if marker is None else "yes" if found else "no"
        print(f"| {label} | {read / 1e6:,.0f} | {share:.1%} | {seconds:.2f} | {verdict} |")
        return found


def _bytes_read() -> int:
    return int(Path("/proc/self/io").read_text().split()[1])


def measure(root: Path, size: int) -> bool:
    path = root / "User/globalStorage/state.vscdb"
    path.parent.mkdir(parents=True)
    with closing(sqlite3.connect(path)) as cursor:
        chats = build(cursor, path, size)
        order, follower = list(chats), Follower(root, path)
        print(f"{path.stat().st_size / 1e6:,.0f} MB, {len(chats):,} chats\n")
        print("| Look after | MB read | Of the store | CPU seconds | Found |\n" + "|---" * 5 + "|")
        follower.look("nothing: the first pass")

        def change(label: str, statement: str, age: int, at: int, *, touch: bool = False) -> bool:
            chat, marker = order[age], str(uuid.uuid4())
            name = chats[chat][at] if at < BUBBLES_IN_A_CHAT else marker
            with cursor:
                cursor.execute(statement, (f"bubbleId:{chat}:{name}", bubble(at, marker)))
                if touch:
                    data = composer(chats[chat], START + 1)
                    cursor.execute(UPDATE, (f"composerData:{chat}", data))
            return follower.look(label, marker)

        promised = [
            change("a new bubble in an old chat", PUT, 0, BUBBLES_IN_A_CHAT),
            change("a bubble replaced in an old chat", PUT, 1, 5),
            change("an UPDATE in a recent chat", UPDATE, -1, 5),
            change("an UPDATE of an old chat's newest bubble", UPDATE, 2, -1),
            change("an UPDATE in an old chat and its `composerData`", UPDATE, 3, 5, touch=True),
        ]
        change("an UPDATE in an old chat and nowhere else", UPDATE, 4, 5)
        follower.agent = Cursor()
        follower.look("a restart")
    return all(promised)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1000, help="the store's size, from 20")
    size = max(parser.parse_args().megabytes, 20) * 10**6
    with tempfile.TemporaryDirectory(prefix="recalld-cursor-") as folder:
        if not measure(Path(folder), size):
            sys.exit("A change that should have been found was not.")


if __name__ == "__main__":
    main()
