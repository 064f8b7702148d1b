"""Structured logs. Tracebacks never show local variables, which may hold unredacted lines."""

import logging
import os
import re
import sys
from contextlib import suppress
from io import TextIOWrapper
from logging.handlers import RotatingFileHandler
from pathlib import Path

# structlog loads rich if it can, for tracebacks with local variables. recalld never shows those,
# and rich would cost each of its processes 5 MB and each command a fifth of its start-up.
if "rich" not in sys.modules:
    sys.modules["rich"] = None  # type: ignore[assignment]
    try:
        import structlog
    finally:
        del sys.modules["rich"]

import structlog
from structlog.typing import EventDict, Processor

LOG_BYTES = 5 * 2**20
OLD_LOGS = 3

_URL_PASSWORD = re.compile(r"(://[^\s/:@]*:)\S*@")
_NATS_TOKEN = re.compile(r"\b((?:nats|tls|wss?)://)[^\s/:@]+@")
_PASSWORD_PARAMETER = re.compile(r"(password\s*=\s*)('[^']*'|[^\s&]+)", re.IGNORECASE)


def without_passwords(text: str) -> str:
    """Mask the password or token of each URL and connection string in `text`."""
    text = _NATS_TOKEN.sub(r"\1***@", _URL_PASSWORD.sub(r"\1***@", text))
    return _PASSWORD_PARAMETER.sub(r"\1***", text)


def log_to_terminal() -> None:
    """For commands: warnings and worse, on standard error."""
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.format_exc_info,
            _mask,
            structlog.processors.LogfmtRenderer(key_order=["level", "event"]),
        ],
        wrapper_class=structlog.make_filtering_bound_logger(logging.WARNING),
        logger_factory=structlog.PrintLoggerFactory(sys.stderr),
    )


def terminal_formatter() -> logging.Formatter:
    """The lines of `log_to_terminal`, for a command that the daemon runs."""
    return _formatter(
        structlog.processors.LogfmtRenderer(key_order=["level", "event"]), timed=False
    )


def log_to_file(path: Path, *, echo: bool = False) -> None:
    """For the daemon and its workers: a JSON object a line, and with `echo` on standard error.

    Libraries that use the standard `logging` are heard from warnings upward.
    """
    handlers: list[logging.Handler] = [_LogFile(path)]
    handlers[0].setFormatter(_formatter(structlog.processors.JSONRenderer()))
    if echo:
        handlers.append(logging.StreamHandler(sys.stderr))
        order = ["timestamp", "level", "event"]
        handlers[1].setFormatter(_formatter(structlog.processors.LogfmtRenderer(key_order=order)))
    logging.basicConfig(level=logging.WARNING, handlers=handlers, force=True)
    logging.captureWarnings(True)
    own = logging.getLogger("recalld")
    own.setLevel(logging.INFO)
    structlog.configure(
        processors=[structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        wrapper_class=structlog.make_filtering_bound_logger(logging.INFO),
        logger_factory=lambda *_: own,
    )


def _formatter(renderer: Processor, *, timed: bool = True) -> logging.Formatter:
    return structlog.stdlib.ProcessorFormatter(
        processors=[
            structlog.processors.add_log_level,
            *[structlog.processors.TimeStamper(fmt="iso")] * timed,
            structlog.processors.format_exc_info,
            structlog.stdlib.ProcessorFormatter.remove_processors_meta,
            _mask,
            renderer,
        ]
    )


def _mask(_logger: object, _level: str, event: EventDict) -> EventDict:
    return {
        key: value
        if value is None or isinstance(value, int | float | list | dict)
        else without_passwords(str(value))
        for key, value in event.items()
    }


class _LogFile(RotatingFileHandler):
    """Outlives a full disk, and afterwards says how many lines that cost."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, "a", LOG_BYTES, OLD_LOGS, "utf-8", delay=True)
        self._lost = 0

    def emit(self, record: logging.LogRecord) -> None:
        if lost := self._lost:
            notice = {"msg": f"{lost} log lines could not be written", "levelname": "WARNING"}
            super().emit(logging.makeLogRecord(notice))
            self._lost = 0 if self._lost == lost else lost
        super().emit(record)

    def _open(self) -> TextIOWrapper:
        stream = super()._open()
        if size := os.fstat(stream.fileno()).st_size:
            with Path(self.baseFilename).open("rb") as file:
                if os.pread(file.fileno(), 1, size - 1) != b"\n":  # A full disk tore the line.
                    stream.write("\n")
        return stream

    def handleError(self, record: logging.LogRecord) -> None:  # noqa: N802 - logging's name
        if not isinstance(sys.exception(), OSError):
            super().handleError(record)
        self._lost += 1
        with suppress(OSError):  # Closing tries once more to write what was just counted as lost.
            if self.stream:
                self.stream.close()
        self.stream = None
