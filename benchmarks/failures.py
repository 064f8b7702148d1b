"""How many failed commands of later sessions get a fix from earlier ones, and which.

KEPT is a folder that `benchmarks.replay --keep` filled with a project's first sessions. Each
TRANSCRIPT is a later Claude Code session. Whether an item would have helped is for a reader to say.
"""

import argparse
import uuid
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from benchmarks import real_history
from benchmarks.replay import TRIES, Instance, share
from benchmarks.subject import PROGRAM
from recalld.agents.values import text_of
from recalld.episodes.failures import telling_lines


def commands(transcript: Path) -> Iterator[tuple[str, str, bool]]:
    """Each with its output, and whether it failed."""
    calls: dict[str, str] = {}
    for record in real_history.records(transcript):
        content = record.get("message", {}).get("content")
        for block in content if isinstance(content, list) else ():
            if block.get("type") == "tool_use" and block["name"] == "Bash":
                calls[block["id"]] = block["input"].get("command", "")
            elif command := calls.pop(block.get("tool_use_id"), None):
                yield command, text_of(block.get("content")), bool(block.get("is_error"))


def injected(instance: Instance, agent: str, event: dict[str, Any]) -> str:
    for _ in range(TRIES):
        answer = instance.http.post(
            f"/v1/hooks/{agent}", params={"project": str(instance.checkout)}, json=event
        ).raise_for_status()
        text = answer.json().get("hookSpecificOutput", {}).get("additionalContext", "")
        if text or answer.elapsed.total_seconds() < 0.5:
            break
    return str(text)


def replay(instance: Instance, transcripts: list[Path], agent: str) -> None:
    """Codex is told of every command, and not whether it failed."""
    given: dict[bool, list[bool]] = {True: [], False: []}
    for transcript in transcripts:
        session = {"session_id": str(uuid.uuid4()), "cwd": str(instance.checkout)}
        for command, output, failed in commands(transcript):
            event = session | {"tool_name": "Bash", "tool_input": {"command": command}}
            if agent == "codex":
                event |= {"hook_event_name": "PostToolUse", "tool_response": output}
            elif failed:
                event |= {"hook_event_name": "PostToolUseFailure", "error": output}
            else:
                continue
            given[failed].append(bool(text := injected(instance, agent, event)))
            if text:
                print(f"$ {command[:200]}", *telling_lines(output), text.split("\n")[-2], sep="\n")
                print()
    print(f"{agent}: failures that got an item (at most 10%): {share(given[True])}")
    print(f"{agent}: commands that exited 0 and got one: {share(given[False])}\n")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.failures", description=__doc__)
    parser.add_argument("kept", type=Path, metavar="KEPT")
    parser.add_argument("transcripts", type=Path, nargs="+", metavar="TRANSCRIPT")
    parser.add_argument("--agent", choices=["claude-code", "codex"], action="append")
    options = parser.parse_args()
    instance = Instance(PROGRAM, options.kept.absolute() / "recalld-bench")
    with ExitStack() as stack:
        stack.callback(instance.stop)
        instance.ask("sync")
        instance.serve()
        for agent in options.agent or ["claude-code"]:
            replay(instance, options.transcripts, agent)


if __name__ == "__main__":
    main()
