"""The models that can judge: an OpenAI-compatible endpoint, or the user's own agent."""

import os
import re
import signal
import subprocess
import tempfile
import time
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Protocol
from urllib.parse import urlsplit

import structlog

from recalld.agents.hooks import wirings
from recalld.core import own_calls
from recalld.core.errors import UnavailableError
from recalld.core.settings import Distil
from recalld.core.text import one_line, storable
from recalld.search.embedders import endpoint_name

_PAUSES = (0.5, 2)
_LONGEST_PAUSE = 30
_TRIVIAL_PROMPT = "Answer with this JSON and nothing else:\n{}"
_TOO_LONG = re.compile(
    r"(?i)context[ _](?:length|size|window)|(?:input|prompt)\b[^.]{0,40}\btoo (?:long|large)"
)
_MORE_CONTEXT = "Give the model a longer context (for Ollama, OLLAMA_CONTEXT_LENGTH)"

# With no tools, hooks or MCP servers, and no transcript.
_COMMANDS = {
    "claude": (
        *("claude", "-p", "--no-session-persistence", "--strict-mcp-config"),
        *("--disable-slash-commands", "--settings", '{"disableAllHooks": true}', "--tools", ""),
        *("--system-prompt", "You read transcripts and answer with JSON alone."),
    ),
    "codex": (
        *("codex", "exec", "--ephemeral", "--skip-git-repo-check", "--sandbox", "read-only"),
        *("--color", "never", "-c", "features.hooks=false", "-c", "features.shell_tool=false"),
        *("-c", 'web_search="disabled"', "-c", 'history.persistence="none"'),
    ),
}

log = structlog.get_logger()


class ModelDownError(UnavailableError):
    """The model gave no answer. Nothing is skipped: the same question is put again later."""

    def __init__(self, message: str, pause: float = 0) -> None:
        super().__init__(message)
        self.pause = pause


class ModelTimeoutError(ModelDownError):
    """It may have done the work, and charged for it."""


class PromptRefusedError(Exception):
    """The model will not take this prompt, though it takes others."""


class TooLongError(PromptRefusedError):
    """The prompt and its answer do not fit the model's context."""


class _Completion(NamedTuple):
    text: str
    finish_reason: object
    prompt_tokens: int


class JudgeModel(Protocol):
    name: str

    def complete(self, prompt: str) -> str: ...


def open_model(settings: Distil, environ: Mapping[str, str]) -> JudgeModel:
    return (Endpoint if settings.judge == "endpoint" else AgentCommand)(settings, environ)


def ask(model: JudgeModel, prompt: str) -> str:
    """Ride out a short outage."""
    for pause in _PAUSES:
        try:
            return model.complete(prompt)
        except ModelDownError as error:
            if isinstance(error, ModelTimeoutError) or error.pause > _LONGEST_PAUSE:
                raise
            log.info("model_retried", model=model.name, error=str(error))
            time.sleep(max(pause, error.pause))
    return model.complete(prompt)


class Endpoint:
    """Speaks `POST /chat/completions`, with only the fields that every server takes."""

    def __init__(self, settings: Distil, environ: Mapping[str, str]) -> None:
        self.name = settings.model or ""
        self._settings, self._environ = settings, environ
        self._context: int | None = None

    def complete(self, prompt: str) -> str:
        try:
            answer = self._post(prompt)
        except TooLongError:
            raise
        except PromptRefusedError:
            self._check_account()
            raise
        if self._was_cut(prompt, answer.prompt_tokens):
            raise TooLongError(
                f"{self.name} read only {answer.prompt_tokens:,} tokens of the prompt."
                f" {_MORE_CONTEXT}"
            )
        if answer.finish_reason == "length":
            raise TooLongError(f"the answer of {self.name} was cut off. {_MORE_CONTEXT}")
        if answer.finish_reason == "content_filter":
            raise PromptRefusedError(f"the answer of {self.name} was stopped by a content filter")
        return answer.text

    def _check_account(self) -> None:
        """No credit, or a wrong model, may get the same status as a bad prompt."""
        try:
            self._post(_TRIVIAL_PROMPT)
        except PromptRefusedError as error:
            raise ModelDownError(str(error)) from error

    def _was_cut(self, prompt: str, tokens: int) -> bool:
        """Ollama drops the start of a long prompt, and only its count of tokens shows it.

        A count near a usual size of context may be chance, unless a longer prompt has it too.
        """
        if tokens < 1020 or (tokens + 4) % 1024 > 8:
            return False
        if tokens != self._context and self._post(f"Read this.\n{prompt}").prompt_tokens == tokens:
            self._context = tokens
        return tokens == self._context

    def _post(self, prompt: str) -> _Completion:
        import httpx

        settings, variable = self._settings, self._settings.api_key_variable
        parts, shown = urlsplit(settings.url or ""), endpoint_name(settings.url)
        key = self._environ.get(variable, "").strip() if variable else None
        if key == "":
            raise ModelDownError(f"the variable {variable}, with the key to {shown}, is not set")
        path = parts.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
        try:
            response = httpx.post(
                parts._replace(path=f"{path}/chat/completions").geturl(),
                json={"model": self.name, "messages": [{"role": "user", "content": prompt}]},
                headers={"Authorization": f"Bearer {key}"} if key else {},
                timeout=httpx.Timeout(settings.call_seconds, connect=10),
                trust_env=parts.hostname not in ("localhost", "127.0.0.1", "::1"),
            )
        except httpx.ReadTimeout as error:
            raise ModelTimeoutError(f"{shown} took over {settings.call_seconds:g} s") from error
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise ModelDownError(f"cannot reach {shown} ({type(error).__name__})") from error
        status = response.status_code
        if not response.is_success:
            # The answer to a wrong key may quote it.
            detail = "" if status in (401, 403) else one_line(response.text, 200)
            message, pause = (
                f"{shown} answered {status} {detail}",
                response.headers.get("retry-after", ""),
            )
            if status == 413 or (status in (400, 422, 500) and _TOO_LONG.search(response.text)):
                raise TooLongError(message)
            if status in (400, 422):
                raise PromptRefusedError(message)
            raise ModelDownError(message.strip(), int(pause) if pause.isdecimal() else 0)
        try:
            body = response.json()
            choice, usage = body["choices"][0], body.get("usage") or {}
            text = storable(choice["message"]["content"] or "")
            tokens = int(usage.get("prompt_tokens") or 0)
            return _Completion(text, choice.get("finish_reason"), tokens)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise ModelDownError(f"{shown} did not answer with a chat completion") from error


class AgentCommand:
    """The prompt goes in on standard input, so that no other user sees it in the process list."""

    def __init__(self, settings: Distil, environ: Mapping[str, str]) -> None:
        self.name, self._seconds = str(settings.judge), settings.call_seconds
        model = ("--model", settings.model) if settings.model else ()
        self._command = [*_COMMANDS[settings.judge], *model]
        self._environ = {**environ, own_calls.VARIABLE: "1"}
        self._environ.pop("CLAUDECODE", None)  # Claude Code refuses to start inside itself.

    def complete(self, prompt: str) -> str:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch, own_calls.FOLDER)
            folder.mkdir()
            try:
                process = subprocess.Popen(
                    self._command + self._without_servers(),
                    cwd=folder,
                    env=self._environ | {"PWD": str(folder)},
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    start_new_session=True,
                )
            except OSError as error:
                raise ModelDownError(f"`{self.name}` cannot be run: {error.strerror}") from error
            with process:
                output, errors = self._finish(process, prompt)
        if process.returncode:  # Codex echoes the prompt, so only the last line is told.
            last = (errors.strip() or output.strip()).decode(errors="replace").rpartition("\n")[2]
            raise ModelDownError(
                f"`{self.name}` exited {process.returncode}: {one_line(last, 200)}"
            )
        return storable(output.decode(errors="replace"))

    def _without_servers(self) -> list[str]:
        """Codex has no switch for all MCP servers, so each of the user's is turned off by name."""
        if self.name != "codex":
            return []
        home = Path(self._environ.get("HOME") or Path.home())
        path = wirings()["codex"].folder(home, self._environ) / "config.toml"
        try:
            settings = tomllib.loads(path.read_text("utf-8-sig")) if path.exists() else {}
            names = list(settings.get("mcp_servers", ()))
        except (OSError, ValueError, TypeError) as error:
            raise ModelDownError(f"{path} cannot be read: {error}") from error
        return [part for name in names for part in ("-c", f"mcp_servers.{name}.enabled=false")]

    def _finish(self, process: "subprocess.Popen[bytes]", prompt: str) -> tuple[bytes, bytes]:
        try:
            return process.communicate(prompt.encode(errors="replace"), self._seconds)
        except subprocess.TimeoutExpired as error:
            raise ModelTimeoutError(f"`{self.name}` took over {self._seconds:g} s") from error
        finally:
            with suppress(ProcessLookupError, PermissionError):  # It has ended, with its children.
                os.killpg(process.pid, signal.SIGKILL)
