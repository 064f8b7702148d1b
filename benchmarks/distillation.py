"""Precision and recall of a judge on labelled prompts.

    python -m benchmarks.distillation FOLDER [--judge endpoint --url URL --model NAME]

FOLDER holds `sessions.jsonl`: `{id, turns: [{role, text, label?}]}` a line. The labels `rule`,
`correction` and `decision` are positives and `none` is a negative; other prompts are read but not
scored. A prompt counts as found if a finding that quotes it survives every stage.
"""

import argparse
import hashlib
import json
import math
import os
import sys
import tempfile
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, get_args

import msgspec

from recalld.agents import registry
from recalld.agents.base import Kind as Role
from recalld.core.errors import RecalldError
from recalld.core.redaction import Redactor
from recalld.core.settings import Distil
from recalld.distil import fold, session_turns
from recalld.distil.model_judge import ModelJudge, is_worth_a_call
from recalld.distil.rule_judge import RuleJudge
from recalld.distil.shapes import RULES, Fold, Judge, Kind
from recalld.distil.threads import TURN_CHARACTERS
from recalld.episodes.records import StoredMessage

PARTS = ("tuning", "held-out")
_START = datetime(2026, 1, 1, tzinfo=UTC)


class Spoken(msgspec.Struct):
    role: str
    text: str
    label: str | None = None


class Session(msgspec.Struct):
    id: str
    turns: list[Spoken]

    @property
    def part(self) -> str:
        """Half are held out. An id may have a date before its last 36 characters."""
        return PARTS[hashlib.sha256(self.id[-36:].encode()).digest()[1] % 2]


def read(folder: Path) -> list[Session]:
    path, sessions = folder / "sessions.jsonl", []
    for number, line in enumerate(path.read_text("utf-8-sig").split("\n"), 1):
        try:
            sessions += [msgspec.json.decode(line, type=Session)] if line.strip() else []
        except msgspec.DecodeError as error:
            raise RecalldError(f"{path}, line {number}: {error}") from error
    return sessions


def distil(session: Session, judge: Judge) -> Fold:
    entries = [
        StoredMessage(
            str(number),
            Role.PROMPT if spoken.role == "user" else Role.REPLY,
            spoken.text[:TURN_CHARACTERS],
            _START + timedelta(seconds=number),
        )
        for number, spoken in enumerate(session.turns)
    ]
    turns = session_turns.read(entries, registry.agent("claude-code"), session.id, [])
    if judge.name != RULES:
        turns = list(filter(is_worth_a_call, turns))
    state = fold.fold(Fold(session.id), turns, judge, str.casefold)
    return fold.screen(state, judge, lambda finding: False, lambda finding: ())


def score(sessions: list[Session], judge: Judge, *, show: bool = False) -> dict[str, Any]:
    parts: dict[str, Counter[str]] = {}
    dropped: Counter[str] = Counter()
    for session in sessions:
        state, counts = distil(session, judge), parts.setdefault(session.part, Counter())
        dropped.update(state.dropped)
        found = {e.message_id: f for f in state.held for e in (f.evidence, *f.more)}
        for number, spoken in enumerate(session.turns):
            wanted, finding = spoken.label in get_args(Kind), found.get(str(number))
            if wanted or spoken.label == "none":
                right = wanted and finding is not None
                counts.update(prompts=1, wanted=wanted, found=finding is not None, right=right)
                if show and (wanted or finding) and not right:
                    told = f"wrong ({finding.signal}): {finding.text}" if finding else "missed"
                    print(told if finding else f"{told}: {spoken.text[:300]!r}", file=sys.stderr)
    if len(parts) > 1:
        parts = {name: parts[name] for name in PARTS} | {"all": sum(parts.values(), Counter())}
    figures = {name: _figures(counts) for name, counts in parts.items()}
    return {"judge": judge.name, "parts": figures, "dropped": dict(dropped)}


def _figures(counts: Counter[str]) -> dict[str, Any]:
    return {name: counts[name] for name in ("prompts", "wanted", "found", "right")} | {
        "precision": _share(counts["right"], counts["found"]),
        "recall": _share(counts["right"], counts["wanted"]),
    }


def _share(part: int, whole: int) -> dict[str, float] | None:
    """With Wilson's 95% interval, which is wide for so few positives."""
    if not whole:
        return None
    share, z = part / whole, 1.96
    middle = share + z**2 / (2 * whole)
    spread = z * math.sqrt(share * (1 - share) / whole + z**2 / (4 * whole**2))
    low, high = ((middle + sign * spread) / (1 + z**2 / whole) for sign in (-1, 1))
    return {"value": round(share, 3), "low": round(abs(low), 3), "high": round(high, 3)}


def _judge(options: argparse.Namespace, faults: list[object], cache: Path) -> Judge:
    if options.judge == "rules":
        return RuleJudge()
    from recalld.distil import models

    names = ("judge", "url", "model", "api_key_variable")
    settings = msgspec.convert({name: getattr(options, name) for name in names}, Distil)
    model = models.open_model(settings, os.environ)
    redact = Redactor((), cache).text
    return ModelJudge(
        model.name, lambda prompt, _: models.ask(model, prompt), redact, faults.append
    )


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--judge", choices=["rules", "endpoint", "claude", "codex"], default="rules"
    )
    for name in ("--url", "--model", "--api-key-variable"):
        parser.add_argument(name, help="as in the [distil] table")
    parser.add_argument("--part", choices=PARTS, help="only this part of the sessions")
    parser.add_argument("--show", action="store_true", help="list the mistakes")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args(arguments)
    faults: list[object] = []
    try:
        with tempfile.TemporaryDirectory() as cache:
            sessions = [s for s in read(options.folder) if options.part in (None, s.part)]
            result = score(sessions, _judge(options, faults, Path(cache)), show=options.show)
    except (RecalldError, OSError, msgspec.ValidationError) as error:
        print(error, file=sys.stderr)
        return 2
    result["bad_answers"] = len(faults)
    print(json.dumps(result) if options.json else _table(result))
    return 0


def _table(result: dict[str, Any]) -> str:
    def shown(share: dict[str, float] | None) -> str:
        return "{value:.2f} ({low:.2f} to {high:.2f})".format(**share) if share else "-"

    lines = [f"judge: {result['judge']}"]
    lines += [
        f"{name:9} precision {shown(part['precision'])}  recall {shown(part['recall'])}"
        "  ({right} right of {found} found, {wanted} wanted, {prompts} prompts)".format(**part)
        for name, part in result["parts"].items()
    ]
    dropped = ", ".join(f"{stage} {count}" for stage, count in result["dropped"].items())
    return "\n".join(
        [*lines, f"dropped: {dropped or 'nothing'}; bad answers: {result['bad_answers']}"]
    )


if __name__ == "__main__":
    sys.exit(main())
