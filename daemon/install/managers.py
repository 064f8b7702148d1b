"""systemd and launchd: the file that describes the daemon to each, and the commands for it."""

import hashlib
import os
import plistlib
import re
import subprocess
import sys
from abc import ABC, abstractmethod
from importlib.resources import files
from pathlib import Path
from typing import ClassVar

from recalld.core.errors import RecalldError
from recalld.core.instance import Instance


class Manager(ABC):
    """The service of one instance. It is `recalld`, unless another instance has that name."""

    title: ClassVar[str]
    suffix: ClassVar[str]

    def __init__(self, instance: Instance) -> None:
        self._instance = instance
        digest = hashlib.sha256(os.fsencode(instance.home)).hexdigest()[:8]
        first = self.folder() / f"recalld{self.suffix}"
        second = self.folder() / f"recalld-{digest}{self.suffix}"
        taken = first.exists() and not self._is_ours(first.read_bytes())
        self.path = second if taken or second.exists() else first

    @abstractmethod
    def folder(self) -> Path: ...

    @abstractmethod
    def render(self, command: list[str], environment: dict[str, str]) -> bytes: ...

    @abstractmethod
    def is_available(self) -> bool:
        """Whether the manager runs for this user."""

    @abstractmethod
    def is_active(self) -> bool: ...

    @abstractmethod
    def enable(self) -> None:
        """Have it read the file, and start the service at each login."""

    @abstractmethod
    def start(self) -> None: ...

    @abstractmethod
    def remove(self) -> None:
        """Stop the service, forget it and delete the file."""

    @abstractmethod
    def _is_ours(self, text: bytes) -> bool: ...

    def _run(self, *command: str) -> str:
        try:
            result = subprocess.run(
                command, env=self._instance.environ, capture_output=True, text=True, timeout=60
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise RecalldError(f"`{' '.join(command)}` failed: {error}") from error
        if result.returncode != 0:
            raise RecalldError(f"`{' '.join(command)}` failed: {result.stderr.strip()}")
        return result.stdout

    def _answer(self, *command: str) -> str | None:
        try:
            return self._run(*command)
        except RecalldError:
            return None


class Systemd(Manager):
    title = "systemd"
    suffix = ".service"
    _SYSTEMCTL = ("systemctl", "--user")

    def folder(self) -> Path:
        configured = self._instance.environ.get("XDG_CONFIG_HOME")
        return Path(configured or self._instance.user_home / ".config", "systemd", "user")

    def render(self, command: list[str], environment: dict[str, str]) -> bytes:
        program, *arguments = command
        if re.search(r"""["'\\$\x00-\x1f\x7f]""", program):  # Allowed only in an argument.
            program, arguments = "/bin/sh", ["-c", 'exec "$0" "$@"', *command]
        words = [_quoted(program), *(_quoted(word).replace("$", "$$") for word in arguments)]
        lines = [f"Environment={_quoted(f'{name}={value}')}" for name, value in environment.items()]
        lines.append(f"ExecStart={' '.join(words)}")
        template = files("recalld").joinpath("deploy", "systemd", "recalld.service").read_text()
        return os.fsencode(re.sub(r"(?m)^ExecStart=.*", lambda _: "\n".join(lines), template))

    def is_available(self) -> bool:
        return self._answer(*self._SYSTEMCTL, "show", "--property=Version") is not None

    def is_active(self) -> bool:
        return self._answer(*self._SYSTEMCTL, "is-active", self.path.name) is not None

    def enable(self) -> None:
        self._run(*self._SYSTEMCTL, "daemon-reload")
        self._run(*self._SYSTEMCTL, "enable", self.path.name)

    def start(self) -> None:
        self._run(*self._SYSTEMCTL, "start", "--no-block", self.path.name)

    def remove(self) -> None:
        self._run(*self._SYSTEMCTL, "disable", "--now", self.path.name)
        self.path.unlink()
        self._run(*self._SYSTEMCTL, "daemon-reload")

    def _is_ours(self, text: bytes) -> bool:
        line = "Environment=" + _quoted(f"RECALLD_HOME={self._instance.home}")
        return os.fsencode(line) in text.splitlines()


class Launchd(Manager):
    title = "launchd"
    suffix = ".plist"

    def folder(self) -> Path:
        return self._instance.user_home / "Library" / "LaunchAgents"

    def render(self, command: list[str], environment: dict[str, str]) -> bytes:
        template = files("recalld").joinpath("deploy", "launchd", "recalld.plist").read_bytes()
        own = {
            "Label": self.path.stem,
            "ProgramArguments": command,
            "EnvironmentVariables": environment,
        }
        return plistlib.dumps(plistlib.loads(template) | own)

    def is_available(self) -> bool:
        return self._answer("launchctl", "print", self._domain) is not None

    def is_active(self) -> bool:
        return "state = running" in (self._answer("launchctl", "print", self._target) or "")

    def enable(self) -> None:
        self._unload()
        self._run("launchctl", "enable", self._target)
        self._run("launchctl", "bootstrap", self._domain, str(self.path))

    def start(self) -> None:
        self._run("launchctl", "kickstart", self._target)

    def remove(self) -> None:
        self._unload()
        self.path.unlink()

    @property
    def _domain(self) -> str:
        return f"gui/{os.getuid()}"

    @property
    def _target(self) -> str:
        return f"{self._domain}/{self.path.stem}"

    def _unload(self) -> None:
        if self._answer("launchctl", "print", self._target) is not None:
            self._run("launchctl", "bootout", self._target)

    def _is_ours(self, text: bytes) -> bool:
        home = plistlib.dumps(str(self._instance.home)).splitlines()[-2]
        return home in text


def manager_of(instance: Instance) -> Manager:
    return Launchd(instance) if sys.platform == "darwin" else Systemd(instance)


def _quoted(word: str) -> str:
    """One word of a unit file, as systemd.syntax(7) has it."""
    if re.fullmatch(r"[A-Za-z0-9_./:=,+@-]+", word):
        return word
    word = re.sub(r'["\\]', r"\\\g<0>", word).replace("%", "%%")
    return '"' + re.sub(r"[\x00-\x1f\x7f]", lambda found: f"\\x{ord(found[0]):02x}", word) + '"'
