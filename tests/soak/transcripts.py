"""Sessions that agents keep as JSON lines, and what befalls such files."""

import json
import os
import time
import uuid
from datetime import UTC, datetime
from typing import NamedTuple

from tests.soak.compression import zstd


class Turn(NamedTuple):
    marks: list
    records: list


def now():
    return datetime.now(UTC).isoformat()


class Transcript:
    """Tells the oracle of each change: of a loss before it, and of a gain after it."""

    def __init__(self, author):
        self.author, self.oracle, self.random = author, author.oracle, author.random
        self.id = self.new_id()
        self.path = author.home / self.place()
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.turns = [Turn([], self.header())]
        self.closed = False
        self._torn = None
        self._style = 0
        self._append(self._encoded(self.turns))

    def header(self):
        return []

    def new_id(self):
        return str(uuid.UUID(int=self.random.getrandbits(128), version=4))

    @property
    def marks(self):
        return [mark for turn in self.turns for mark in turn.marks]

    def talk(self):
        if not self._mend():
            turn = self._next_turn()
            self._append(self._encoded([turn]))
            self._took(turn)

    def tear(self):
        """Half a turn. The next write finishes it, or leaves it broken as a crash would."""
        self._mend()
        turn = self._next_turn()
        data = self._encoded([turn])
        cut = self.random.randrange(1, len(data))
        self.oracle.damaged.add(self.path.name)
        self._append(data[:cut])
        self._torn = turn, data[cut:]

    def rewrite(self):
        """The same messages in other bytes, as by a migration."""
        self._style += 1
        self._replace(self.turns)

    def truncate(self):
        self._replace(self.turns[: self.random.randint(1, len(self.turns))])

    def redate(self):
        at = time.time() + self.random.choice((-1, 1)) * self.random.choice((5, 3600, 10**8))
        os.utime(self.path, (at, at))

    def delete(self):
        self.oracle.withdrawn(self.marks, self)
        self.path.unlink()
        self.closed = True

    def _move(self, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        self.oracle.withdrawn(self.marks, self)  # A listing of the folders can miss both names.
        self.path = self.path.rename(path)
        self.oracle.written(self.marks, self, self.id)

    def _next_turn(self):
        marks = []

        def say():
            mark, text = self.author.say(self.id)
            marks.append(mark)
            return text

        return Turn(marks, self.records(say))

    def _took(self, turn):
        self.turns.append(turn)
        self.oracle.written(turn.marks, self, self.id)

    def _mend(self):
        if not self._torn:
            return False
        (turn, rest), self._torn = self._torn, None
        if self.random.random() < 0.7:
            self._append(rest)
            self._took(turn)
        else:
            self._append(b"\n")
        return True

    def _replace(self, turns):
        self.oracle.withdrawn(self.marks, self)
        self.turns, self._torn = turns, None
        if self.random.random() < 0.5:
            draft = self.author.home / "draft"
            draft.write_bytes(self._encoded(turns))
            draft.replace(self.path)
        else:
            self.oracle.damaged.add(self.path.name)  # A reader may get half of each version.
            self.path.write_bytes(self._encoded(turns))
        self.oracle.written(self.marks, self, self.id)

    def _encoded(self, turns):
        separators = ((",", ":"), (", ", ":"), (",", ": "))[self._style % 3]
        records = (record for turn in turns for record in turn.records)
        return "".join(json.dumps(r, separators=separators) + "\n" for r in records).encode()

    def _append(self, data):
        with self.path.open("ab") as file:
            file.write(data)

    def __repr__(self):
        return str(self.path)


class ClaudeCode(Transcript):
    def place(self):
        return f".claude/projects/-shop/{self.id}.jsonl"

    def records(self, say):
        call = f"toolu_{self.random.getrandbits(64):x}"
        use = {"type": "tool_use", "id": call, "name": "Bash", "input": {"command": say()}}
        result = {"type": "tool_result", "tool_use_id": call, "content": say()}
        return [
            self._record("user", say()),
            self._record("assistant", [use]),
            self._record("user", [result]) | {"toolUseResult": {"stdout": result["content"]}},
            self._record("assistant", [{"type": "text", "text": say()}]),
        ]

    def _record(self, role, content):
        return {
            "type": role,
            "sessionId": self.id,
            "uuid": self.new_id(),
            "cwd": self.author.project,
            "timestamp": now(),
            "message": {"role": role, "content": content},
        }

    def move(self):
        self._move(
            self.path.parent.with_name(f"-shop-{self.random.randrange(99)}") / self.path.name
        )

    def fork(self):
        child = ClaudeCode(self.author)
        for marks, records in self.turns[1:]:
            turn = Turn(marks, [record | {"sessionId": child.id} for record in records])
            for mark in marks:
                self.oracle.facts[mark].sessions.add(child.id)
            child._append(child._encoded([turn]))
            child._took(turn)
        self.author.sessions.append(child)


class Codex(Transcript):
    def place(self):
        return f".codex/sessions/2026/01/01/rollout-2026-01-01T00-00-00-{self.id}.jsonl"

    def header(self):
        meta = {"id": self.id, "timestamp": now(), "cwd": self.author.project}
        return [self._record("session_meta", **meta, cli_version="0.77.0", source="cli")]

    def records(self, say):
        prompt, reply = say(), say()
        asked, answered = (
            {"type": "input_text", "text": prompt},
            {"type": "output_text", "text": reply},
        )
        return [
            self._record("response_item", type="message", role="user", content=[asked]),
            self._record("event_msg", type="user_message", message=prompt, images=[]),
            self._record("event_msg", type="agent_message", message=reply),
            self._record("response_item", type="message", role="assistant", content=[answered]),
        ]

    def _record(self, kind, /, **payload):
        return {"timestamp": now(), "type": kind, "payload": payload}

    def move(self):
        self._move(self.author.home / ".codex/archived_sessions" / self.path.name)

    def compress(self):
        self._mend()
        draft = self.author.home / "draft"
        draft.write_bytes(zstd.compress(self.path.read_bytes()))
        self.oracle.withdrawn(self.marks, self)
        packed = draft.rename(f"{self.path}.zst")
        self.path.unlink()
        self.path, self.closed = packed, True
        self.oracle.written(self.marks, self, self.id)


class GeminiCli(Transcript):
    def place(self):
        return f".gemini/tmp/shop/chats/session-2026-01-01T00-00-{self.id[:8]}.jsonl"

    def header(self):
        (self.path.parent.parent / ".project_root").write_text(self.author.project)
        return [{"sessionId": self.id, "projectHash": "0" * 64, "startTime": now(), "kind": "main"}]

    def records(self, say):
        return [
            {"id": self.new_id(), "timestamp": now(), "type": "user", "content": [{"text": say()}]},
            {"$set": {"lastUpdated": now()}},
            {"id": self.new_id(), "timestamp": now(), "type": "gemini", "content": say()},
        ]


class CursorTranscript(Transcript):
    def place(self):
        return f".cursor/projects/shop/agent-transcripts/{self.id}/{self.id}.jsonl"

    def records(self, say):
        texts = {"user": f"<user_query>\n{say()}\n</user_query>", "assistant": say()}
        return [
            {"role": role, "message": {"content": [{"type": "text", "text": text}]}}
            for role, text in texts.items()
        ]


class Generic(Transcript):
    def place(self):
        return f"agent-logs/{self.id}.jsonl"

    def header(self):
        return [{"cwd": self.author.project}]

    def records(self, say):
        return [{"role": role, "text": say(), "at": now()} for role in ("user", "assistant")]
