"""From a session's episodes to what may be evidence in them. Pure.

The person's words always may. The agent's may only with the person's assent, or with work that
was kept, and that is then the turn's `backing`.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from recalld.agents.actions import Plan
from recalld.agents.base import Agent, Kind
from recalld.distil import assent, sarcasm
from recalld.distil.sentences import words
from recalld.distil.shapes import EpisodeOutline, FindingEvidence, Form, ThreadTurn
from recalld.episodes.records import AgentCommit, StoredMessage
from recalld.episodes.turns import ToolUse, Turn, turns

CONTEXT_CHARACTERS = 600
_ANSWERED_CHARACTERS = 6000
_DISOWNING = 60
"""The characters at the start of a prompt in which it may take back the one before."""
_REFUSED = words(r"\b(?:reject|refus|den(?:y|ied)|cancel|doesn't want|not approved|interrupt)")


class EpisodeWork(NamedTuple):
    first_message: str
    outline: EpisodeOutline
    kept: frozenset[str] = frozenset()
    """The tool calls whose edits to the repository the episode did not take back."""
    commits: Sequence[AgentCommit] = ()
    """Those that it made, and that were not captured from the repository."""


def read(
    entries: Sequence[StoredMessage], agent: Agent, session_id: str, episodes: Sequence[EpisodeWork]
) -> list[ThreadTurn]:
    starts = {episode.first_message: episode for episode in episodes}
    episode = EpisodeWork("", EpisodeOutline(0, "", ""))
    exchanges, found = list(turns(entries, agent)), list[ThreadTurn]()
    for at, turn in enumerate(exchanges):
        before = exchanges[at - 1] if at else Turn()
        after = exchanges[at + 1].prompt if at + 1 < len(exchanges) else ""
        opens = turn.entries[0].id in starts
        episode = starts.get(turn.entries[0].id, episode)
        reader = _Reader(agent, session_id, episode)
        found += reader.agreed(before, turn)
        found += reader.within(before, turn, after)
        if not assent.complains(after):
            found += reader.concluded(Turn() if opens else before, turn)
    return found


def _is_refusal(entry: StoredMessage) -> bool:
    return entry.kind == Kind.TOOL_RESULT and bool(_REFUSED.search(entry.text[:200]))


def _ends_with_a_plan(turn: Turn) -> bool:
    """One that waits for its answer, or has just been refused."""
    last = [entry for entry in turn.entries if not entry.subagent][-2:]
    answered = last and last[-1].kind == Kind.TOOL_RESULT and not _is_refusal(last[-1])
    return any(map(_is_plan, last)) and not answered


def _is_plan(entry: StoredMessage) -> bool:
    return entry.kind == Kind.SUMMARY and entry.text.lstrip().startswith(("#", "**"))


class _Reader(NamedTuple):
    agent: Agent
    session_id: str
    episode: EpisodeWork

    def agreed(self, before: Turn, turn: Turn) -> Iterator[ThreadTurn]:
        """What the turn before ended with, if this turn's prompt says yes, picks or echoes."""
        yes = assent.is_yes(turn.prompt)
        if not (yes or assent.picked(turn.prompt) or assent.echo(turn.prompt)):
            return
        backing = self._evidence(turn.entries[0], turn.prompt.strip())
        last = [entry for entry in before.entries if not entry.subagent][-3:]
        plans = list(filter(_is_plan, last))
        following = last[last.index(plans[-1]) :] if plans else []
        # A plan that a tool's result follows has had its answer there.
        if yes and plans and all(entry.kind != Kind.TOOL_RESULT for entry in following):
            yield self._turn(plans[-1], "plan", backing)
        elif before.reply:
            yield self._turn(before.reply, "proposal", backing, part=1)

    def within(self, before: Turn, turn: Turn, after: str) -> Iterator[ThreadTurn]:
        steps = {step.call.id: step for step in turn.steps}
        context, refused = before.conclusion, any(map(_is_refusal, before.entries[-1:]))
        if refused and before.steps:  # A refusal's words answer a call.
            context = before.steps[-1].call.text[:CONTEXT_CHARACTERS]
        planned = _ends_with_a_plan(before)
        answer = next((entry.text for entry in turn.entries if entry.kind == Kind.REPLY), "")
        jokes = sarcasm.calls_it_a_joke(answer) or sarcasm.calls_it_a_joke(after[:_DISOWNING])
        for entry in (entry for entry in turn.entries if not entry.subagent):
            handed = entry.kind in (Kind.PROMPT, Kind.SUMMARY)
            if handed and (approval := self._approval(entry.text)):
                plan = self._turn(entry, "plan", self._evidence(entry, approval))
                yield replace(plan, text=entry.text.lstrip().partition("\n")[2])
            elif entry.kind == Kind.PROMPT:
                declines = planned and not assent.is_yes(entry.text)
                yield replace(
                    self._turn(entry, "prompt"),
                    context=context[-CONTEXT_CHARACTERS:],
                    answers="" if refused or planned else context[-_ANSWERED_CHARACTERS:],
                    refuses=refused,
                    declines_plan=declines,
                    jokes=jokes,
                )
            elif entry.id in steps:
                yield from self._called(steps[entry.id], turn)
            refused = _is_refusal(entry)
            if entry.kind in (Kind.REPLY, Kind.TOOL_CALL):
                context = entry.text[: None if entry.kind == Kind.REPLY else CONTEXT_CHARACTERS]

    def _called(self, step: ToolUse, turn: Turn) -> Iterator[ThreadTurn]:
        call = step.call
        if step.result and call.tool_name == self.agent.question_tool:
            for number, choice in enumerate(assent.choices(call.text, step.output)):
                text = "\n".join([choice.question, *choice.picked, *choice.others])
                if text.count("\n") == 2 + len(choice.others):
                    backing = self._evidence(step.result, choice.picked.label)
                    yield replace(self._turn(call, "choice", backing, number), text=text)
        for plan in (action for action in step.actions if isinstance(action, Plan)):
            if approved := self._plan_backing(step, turn):
                # The call's own text may be cut, and the summary after it is whole.
                following = turn.entries[turn.entries.index(call) + 1 :][:3]
                whole = next((e for e in following if e.kind == Kind.SUMMARY), None)
                yield self._turn(whole or replace(call, text=plan.text), "plan", approved)
        for commit in self.episode.commits:
            if commit.message == call.id and commit.body:
                text = f"{commit.subject}\n\n{commit.body}"
                made = self._turn(call, "commit", self._evidence(call, commit.subject))
                yield replace(made, text=text)

    def _plan_backing(self, step: ToolUse, turn: Turn) -> FindingEvidence | None:
        """The client's record of approval, or else work that began with nothing in between."""
        if step.result and (approval := self._approval(step.output)):
            return self._evidence(step.result, approval)
        if step.result and _is_refusal(step.result):
            return None
        for entry in turn.entries[turn.entries.index(step.call) + 1 :]:
            replanned = entry.kind == Kind.TOOL_CALL and entry.tool_name == step.call.tool_name
            if replanned or (entry.kind == Kind.PROMPT and not entry.subagent):
                break
            if entry.id in self.episode.kept:
                return self._edit(entry)
        return None

    def concluded(self, before: Turn, turn: Turn) -> Iterator[ThreadTurn]:
        """The reply after work that was kept, and a diagnosis that the person had it act on."""
        if edits := [step.call for step in turn.steps if step.call.id in self.episode.kept]:
            asked = assent.is_yes(turn.prompt) or assent.asks_for_the_fix(turn.prompt)
            if before.reply and not before.edited and asked:
                yield self._turn(before.reply, "diagnosis", self._edit(edits[0]))
            if turn.reply:
                yield self._turn(turn.reply, "conclusion", self._edit(edits[0]))

    def _approval(self, text: str) -> str | None:
        opening = text.lstrip()
        is_approved = opening.startswith(self.agent.plan_approvals)
        return opening.partition("\n")[0].partition(". ")[0].strip() if is_approved else None

    def _edit(self, call: StoredMessage) -> FindingEvidence:
        """The line of the call that names the file."""
        named = (line for line in call.text.split("\n") if any(f in line for f in call.files))
        return self._evidence(call, next(named, call.text.partition("\n")[0])[:300])

    def _evidence(self, entry: StoredMessage, quote: str) -> FindingEvidence:
        return FindingEvidence(quote, self.session_id, entry.id)

    def _turn(
        self,
        entry: StoredMessage,
        form: Form,
        backing: FindingEvidence | None = None,
        part: int = 0,
    ) -> ThreadTurn:
        return ThreadTurn(
            f"{entry.id}:{part}" if part else entry.id,
            entry.text,
            entry.at,
            self.session_id,
            form=form,
            backing=backing,
            episode=self.episode.outline,
        )
