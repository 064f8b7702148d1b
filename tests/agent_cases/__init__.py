"""One module for each agent: `CASES` for the conformance suite, `write` for the field cases."""

import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, NamedTuple
from uuid import UUID

SAMPLES = Path(__file__).parent.parent / "samples"
PROMPTS = json.loads((SAMPLES / "prompts.json").read_text())


@dataclass(frozen=True)
class Case:
    name: str
    build: Callable[[Path], object]
    """Writes the agent's files into a scratch HOME."""
    prompts: list[str]
    """Everything typed outside subagents, each as often as it was typed."""
    config: str | None = None
    """The instance's `config.toml`, in which `{home}` stands for the scratch HOME."""


def sample(name):
    """The case for a folder of `tests/samples`."""
    return Case(
        name, lambda home: shutil.copytree(SAMPLES / name, home, dirs_exist_ok=True), PROMPTS[name]
    )


def samples(prefix):
    return [sample(name) for name in PROMPTS if name.startswith(prefix)]


def write_lines(path, values):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(value) + "\n" for value in values))
    return path


class Record(NamedTuple):
    """One thing to write in an agent's format."""

    number: int
    """Its order in time, and what its id is made from. A fork repeats it."""
    kind: Literal["prompt", "call", "unknown"]
    text: str
    """A call has it as its command and its output. An unknown record may have none."""

    @property
    def id(self):
        return str(UUID(int=self.number, version=4))

    @property
    def milliseconds(self):
        return 1_780_000_000_000 + 1000 * self.number

    @property
    def at(self):
        return datetime.fromtimestamp(self.milliseconds / 1000, UTC).isoformat()


@dataclass(frozen=True)
class Chat:
    """A session for `write(home, chat)`, which replaces what it wrote and returns the file."""

    id: str
    records: list[Record]
    title: str = "A chat"
    folder: str = "/code/shop"
    remote: str = "https://example.com/shop.git"
    parent: str | None = None
    """The session that this one is a subagent of."""
    original: "Chat | None" = None
    """The session that this one was forked from, before its own `records`."""

    @property
    def history(self):
        return [*(self.original.records if self.original else ()), *self.records]
