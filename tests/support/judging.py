"""What the rules find in a scripted session or in commits, with no database."""

from datetime import UTC, datetime, timedelta

from recalld.agents import registry
from recalld.agents.base import Kind
from recalld.agents.values import call_text
from recalld.distil import fold, session_turns
from recalld.distil.rule_judge import RuleJudge
from recalld.distil.session_turns import EpisodeWork
from recalld.distil.shapes import EpisodeOutline, Fold, ThreadTurn
from recalld.episodes.records import StoredMessage
from recalld.history.repository_items import RepositoryItem

NOW = datetime(2026, 3, 1, tzinfo=UTC)


def judged(turns):
    state = fold.fold(Fold("t"), turns, RuleJudge(), str.casefold)
    return fold.screen(state, RuleJudge(), lambda _: False, lambda _: ()).held


def found(*script, agent="claude-code", kept=True):
    entries, tool = [], None
    for number, (kind, *rest) in enumerate(script):
        at, name = NOW + timedelta(minutes=number * 20), str(number)
        if kind == "call":
            tool, files = rest[0], tuple(filter(None, [rest[1].get("file_path")]))
            text = call_text(*rest)
            entries.append(
                StoredMessage(name, Kind.TOOL_CALL, text, at, tool_name=tool, files=files)
            )
        else:
            kind = Kind.TOOL_RESULT if kind == "result" else Kind(kind)
            entries.append(StoredMessage(name, kind, rest[0], at))
    edits = frozenset(entry.id for entry in entries if kept and entry.files)
    work = EpisodeWork("0", EpisodeOutline(1, "", ""), edits)
    held = judged(session_turns.read(entries, registry.agent(agent), "s", [work]))
    for evidence in (e for finding in held for e in (finding.evidence, *finding.more)):
        assert evidence.quote in entries[int(evidence.message_id)].text
    return held


def committed(*messages):
    items = [RepositoryItem("commit", str(n), m, NOW, str(n)) for n, m in enumerate(messages)]
    return judged([ThreadTurn(i.name, i.text, NOW, writing=i, form="commit") for i in items])
