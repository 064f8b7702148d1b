"""Other people's Claude Code sessions and their repository, laid out as if made on this machine."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path, PurePosixPath
from typing import Any

from benchmarks.contender import run
from benchmarks.isolation import environment

FOLDER = re.compile(rb'"cwd": ?"([^"\\]+)"')
NOT_TYPED = re.compile(r"<[a-z-]+>|\[Request interrupted|Operation stopped by hook")
TIME_TO_COMMIT = timedelta(minutes=15)


def records(transcript: Path) -> Iterator[dict[str, Any]]:
    for line in transcript.read_bytes().splitlines():
        with suppress(ValueError):  # Published transcripts have lines that redaction broke.
            yield json.loads(line)


def typed_prompts(transcript: Path) -> Iterator[str]:
    """What the person sent to the model, in order."""
    for record in records(transcript):
        if record.get("type") != "user":
            continue
        if any(map(record.get, ("isMeta", "isSidechain", "isCompactSummary"))):
            continue
        text = record["message"]["content"]
        if not isinstance(text, str):
            text = "\n".join(block["text"] for block in text if block["type"] == "text")
        if text.strip() and not NOT_TYPED.match(text):
            yield text


def span(transcript: Path) -> tuple[datetime, datetime]:
    """From its first record to its last."""
    times = [
        datetime.fromisoformat(r["timestamp"]) for r in records(transcript) if "timestamp" in r
    ]
    return min(times), max(times)


def end_of_work(transcripts: list[Path]) -> datetime:
    return max(span(path)[1] for path in transcripts) + TIME_TO_COMMIT


def check_out(clone: Path, checkout: Path, before: datetime | None) -> None:
    """The repository as it was at a moment, holding no later commit. It can be moved on.

    Commits that were made by then and merged only later become branches.
    """

    def git(folder: Path, *arguments: str) -> list[str]:
        return run(["git", "-C", folder, *arguments], environment(checkout.parent)).split()

    earlier = ["rev-list", *([f"--before=@{before.timestamp():.0f}"] if before else []), "HEAD"]
    [head] = git(clone, *earlier, "--first-parent", "--max-count=1")
    unmerged = git(clone, *earlier, f"^{head}")
    tips = git(clone, "merge-base", "--independent", *unmerged) if unmerged else []
    branches = [f"+{head}:refs/heads/main", *(f"{tip}:refs/heads/open-{tip[:8]}" for tip in tips)]
    checkout.mkdir(parents=True, exist_ok=True)
    git(checkout, "init", "--initial-branch=main")
    git(checkout, "fetch", "--quiet", "--no-tags", "--update-head-ok", str(clone), *branches)
    git(checkout, "reset", "--hard")


def relocated(transcript: bytes, clone: Path, checkout: Path) -> bytes:
    """The transcript with each clone or worktree that it ran in replaced by `checkout`."""

    def top(folder: PurePosixPath) -> PurePosixPath:
        above = reversed(folder.parents)
        return next((top for top in above if (clone / folder.relative_to(top)).is_dir()), folder)

    tops = {str(top(PurePosixPath(folder.decode()))) for folder in set(FOLDER.findall(transcript))}
    if not tops:
        return transcript
    longest_first = "|".join(map(re.escape, sorted(tops, key=len, reverse=True)))
    here = json.dumps(str(checkout))[1:-1].encode()
    return re.sub(rf"(?:{longest_first})(?![\w-])".encode(), lambda _: here, transcript)


def write_transcripts(sources: list[Path], clone: Path, checkout: Path, home: Path) -> None:
    folder = home / ".claude" / "projects" / re.sub(r"[^A-Za-z0-9]", "-", str(checkout))
    folder.mkdir(parents=True, exist_ok=True)
    for source in sources:
        (folder / source.name).write_bytes(relocated(source.read_bytes(), clone, checkout))
