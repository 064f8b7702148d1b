"""Where a command was started. The daemon runs most commands, so the process does not tell."""

import os
import shutil
from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO


@dataclass(frozen=True)
class Invocation:
    """That of a command which the daemon runs for another process."""

    folder: Path
    environ: Mapping[str, str]
    columns: int
    streams: Mapping[str, TextIO]
    """`stdout`, `stderr` and `pager`."""


DELEGATED: ContextVar[Invocation | None] = ContextVar("delegated", default=None)
"""A thread that the command starts does not see it, and has to be given what it needs."""


def working_folder() -> Path:
    return given.folder if (given := DELEGATED.get()) else Path.cwd()  # noqa: TID251


def environment() -> Mapping[str, str]:
    return given.environ if (given := DELEGATED.get()) else os.environ


def terminal_columns() -> int:
    return given.columns if (given := DELEGATED.get()) else shutil.get_terminal_size().columns
