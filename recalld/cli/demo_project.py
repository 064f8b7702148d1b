"""The demo's project: a git repository, and the transcripts of the sessions that made it."""

import json
import subprocess
import tomllib
import uuid
from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal

import msgspec

from recalld.core.errors import RecalldError

_SAMPLES = files("recalld.cli").joinpath("samples")
_RECORDED = {
    "claude-code.jsonl": ".claude/projects/-demo-shop/5b0c7a52-3d1e-4c7b-9a10-6f2e8d4c1a01.jsonl",
    "codex.jsonl": ".codex/sessions/"
    "rollout-2026-03-03T14-00-00-7c1d8b63-4e2f-4d8c-8b21-7a3f9e5d2b02.jsonl",
}
_COMMITTED_AFTER = timedelta(minutes=20)

Json = dict[str, Any]


class _Session(msgspec.Struct, frozen=True):
    """As `samples/shop.toml` describes it."""

    at: datetime
    agent: Literal["claude-code", "codex"]
    branch: str
    ask: str
    reply: str
    tokens: tuple[int, int, int, int]
    edits: dict[str, str] = {}
    """By file, what is added at its end."""
    commit: str | None = None
    dropped: bool = False
    left: list[str] = []


def write(home: Path, environ: Mapping[str, str]) -> None:
    shop = home / "shop"
    shop.mkdir()
    _git(shop, environ, "init", "--initial-branch=main")
    for name, place in _RECORDED.items():
        text = _SAMPLES.joinpath(name).read_text()
        _save(home / place, text.replace('"/demo/shop"', json.dumps(str(shop))))
    described = tomllib.loads(_SAMPLES.joinpath("shop.toml").read_text())["session"]
    for session in msgspec.convert(described, list[_Session]):
        name = str(uuid.uuid5(uuid.NAMESPACE_OID, session.ask))
        if session.agent == "codex":
            place = f".codex/sessions/rollout-{session.at:%Y-%m-%dT%H-%M-%S}-{name}.jsonl"
            records = _codex(session, name, shop)
        else:
            place = f".claude/projects/-demo-shop/{name}.jsonl"
            records = _claude_code(session, name, shop)
        lines = (
            json.dumps({"timestamp": (session.at + timedelta(minutes=number)).isoformat()} | record)
            for number, record in enumerate(records)
        )
        _save(home / place, "".join(f"{line}\n" for line in lines))
        _apply(session, shop, environ)


def _apply(session: _Session, shop: Path, environ: Mapping[str, str]) -> None:
    for path, text in () if session.dropped else session.edits.items():
        _save(shop / path, text)
    if session.commit:
        at = (session.at + _COMMITTED_AFTER).isoformat()
        given = {"NAME": "Demo", "EMAIL": "demo@example.com", "DATE": at}
        who = {f"GIT_{role}_{key}": given[key] for role in ("AUTHOR", "COMMITTER") for key in given}
        _git(shop, environ, "add", "--all")
        _git(shop, {**environ, **who}, "commit", "--message", session.commit)


def _claude_code(session: _Session, name: str, shop: Path) -> Iterator[Json]:
    calls: list[tuple[str, Json]] = [
        ("Edit", {"file_path": str(shop / path), "old_string": "", "new_string": text})
        for path, text in session.edits.items()
    ]
    if session.left:
        todos = [{"content": step, "status": "pending"} for step in session.left]
        calls.append(("TodoWrite", {"todos": todos}))
    messages: list[Json] = [{"role": "user", "content": session.ask}]
    for number, (tool, given) in enumerate(calls):
        call = {"type": "tool_use", "id": f"call-{number}", "name": tool, "input": given}
        result = {"type": "tool_result", "tool_use_id": call["id"], "content": "Done."}
        messages += [
            {"role": "assistant", "content": [call]},
            {"role": "user", "content": [result]},
        ]
    kinds = ("input", "output", "cache_read_input", "cache_creation_input")
    usage = {f"{kind}_tokens": count for kind, count in zip(kinds, session.tokens, strict=True)}
    messages.append({"role": "assistant", "content": session.reply, "usage": usage})
    where = {"sessionId": name, "cwd": str(shop), "gitBranch": session.branch}
    for number, message in enumerate(messages):
        yield {"type": message["role"], "uuid": f"{name}-{number}", "message": message} | where


def _codex(session: _Session, name: str, shop: Path) -> Iterator[Json]:
    def record(kind: str, **payload: object) -> Json:
        return {"type": kind, "payload": payload}

    yield record("session_meta", id=name, cwd=str(shop), git={"branch": session.branch})
    yield record("event_msg", type="user_message", message=session.ask)
    for path, text in session.edits.items():
        added = "".join(f"+{line}\n" for line in text.splitlines())
        patch = f"*** Begin Patch\n*** Add File: {path}\n{added}*** End Patch\n"
        call = {"call_id": f"{name}-{path}"}
        yield record(
            "response_item", type="custom_tool_call", name="apply_patch", input=patch, **call
        )
        yield record("response_item", type="custom_tool_call_output", output="Done.", **call)
    yield record("event_msg", type="agent_message", message=session.reply)
    read, written, cached, _ = session.tokens
    usage = {"input_tokens": read + cached, "cached_input_tokens": cached, "output_tokens": written}
    yield record("token_usage_record", response_id=name, usage=usage)


def _save(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8") as file:
        file.write(text)


def _git(shop: Path, environ: Mapping[str, str], *arguments: str) -> None:
    alone = {**environ, "GIT_CONFIG_NOSYSTEM": "1"}
    try:
        subprocess.run(["git", *arguments], cwd=shop, env=alone, check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise RecalldError(f"The demo needs git to make its project: {error}") from error
