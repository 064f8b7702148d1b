"""The ways to reach a person. A problem's text is only ever passed as data."""

import html
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial

import msgspec

from recalld.core.errors import RecalldError
from recalld.core.settings import Notify
from recalld.core.text import one_line, printable
from recalld.daemon.monitoring.concerns import Concern

PATIENCE_SECONDS = 20.0
_APPLESCRIPT = (
    "on run argv",
    "display notification (item 2 of argv) with title (item 1 of argv)",
    "end run",
)


class Notification(msgspec.Struct, frozen=True):
    machine: str
    code: str
    message: str
    fix: str

    @classmethod
    def of(cls, concern: Concern) -> "Notification":
        fields = (concern.machine, concern.code, concern.message, concern.fix)
        return cls(*(one_line(printable(text), 1000) for text in fields))

    @property
    def title(self) -> str:
        return f"recalld on {self.machine}"

    @property
    def body(self) -> str:
        return f"{self.message}. Try `{self.fix}`."


Channel = Callable[[Notification], None]
"""Blocks until the notification is delivered, or raises RecalldError."""


def configured(settings: Notify, environ: Mapping[str, str]) -> dict[str, Channel]:
    found: dict[str, Channel] = {}
    if settings.desktop:
        found["desktop"] = lambda notification: _run(desktop_command(notification), environ)
    if settings.command:
        found["command"] = partial(_command, settings.command, environ)
    if settings.webhook:
        found["webhook"] = partial(_webhook, settings.webhook)
    return found


def desktop_command(notification: Notification, platform: str = sys.platform) -> list[str]:
    if platform == "darwin":
        script = [word for line in _APPLESCRIPT for word in ("-e", line)]
        return ["osascript", *script, notification.title, notification.body]
    # notify-send expands backslash escapes in the body, and the desktop reads it as markup.
    body = html.escape(notification.body, quote=False).replace("\\", "\\\\")
    return ["notify-send", "--app-name=recalld", "--", notification.title, body]


def _command(
    command: Sequence[str], environ: Mapping[str, str], notification: Notification
) -> None:
    fields = msgspec.structs.asdict(notification)
    variables = {f"RECALLD_PROBLEM_{name.upper()}": text for name, text in fields.items()}
    program = command[0]
    if program.startswith("~/"):
        program = environ.get("HOME", "~") + program[1:]
    _run([program, *command[1:]], {**environ, **variables}, msgspec.json.encode(fields) + b"\n")


def _run(command: list[str], environ: Mapping[str, str], data: bytes = b"") -> None:
    try:
        # Not a pipe, which a child that the command leaves behind would hold open.
        with tempfile.TemporaryFile() as output:
            with subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                env=environ,
                start_new_session=True,
            ) as process:
                try:
                    process.communicate(data, PATIENCE_SECONDS)
                except subprocess.TimeoutExpired:
                    with suppress(ProcessLookupError):  # It ended at the last moment.
                        os.killpg(process.pid, signal.SIGKILL)
                    late = f"{command[0]} did not end in {PATIENCE_SECONDS:g} seconds"
                    raise RecalldError(late) from None
            output.seek(0)
            said = one_line(printable(output.read(2000).decode(errors="replace")), 300)
    except (OSError, ValueError) as error:
        raise RecalldError(f"Cannot run {command[0]}: {error}") from error
    if process.returncode:
        raise RecalldError(f"{command[0]} exited {process.returncode}: {said}")


def _webhook(url: str, notification: Notification) -> None:
    """The URL is often the secret, so no error repeats it."""
    import httpx

    # Chat services show `text`, and read `<…>` in it as a link or a mention.
    text = html.escape(f"{notification.title}: {notification.body}", quote=False)
    payload = msgspec.structs.asdict(notification) | {"text": text}
    try:
        with httpx.stream("POST", url, json=payload, timeout=PATIENCE_SECONDS) as response:
            status = response.status_code
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        raise RecalldError(f"The webhook cannot be reached: {type(error).__name__}") from None
    if not 200 <= status < 300:
        raise RecalldError(f"The webhook answered {status}")
