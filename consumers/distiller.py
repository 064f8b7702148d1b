"""The distil stage: a thread from its saved state to its next, and the events that this leaves."""

import secrets
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import cache, partial
from pathlib import Path
from uuid import UUID

import msgspec
from msgspec.structs import replace

from recalld.agents.gathered import DISTIL
from recalld.consumers import projector, repository_writer
from recalld.core import events
from recalld.core.events import Batch, Envelope, Fault, Reason, Record, Stage
from recalld.core.instance import Instance
from recalld.core.redaction import Redactor
from recalld.core.text import counted
from recalld.distil import claims, fold, models, status, threads
from recalld.distil.binder import Binder
from recalld.distil.finding_groups import grouped
from recalld.distil.model_judge import BadAnswer, ModelJudge, is_worth_a_call, redacted
from recalld.distil.noted import Noted, repeats, was_delivered
from recalld.distil.rule_judge import RuleJudge
from recalld.distil.shapes import RULES, Finding, Fold, Judge, ModelAnswer, Repeat, ThreadTurn
from recalld.distil.threads import SQL, Thread
from recalld.distil.verdicts import Verdicts
from recalld.episodes import stored, wording
from recalld.history import sessions
from recalld.notes import anchors
from recalld.store import dead_letters
from recalld.store.connection import Connection


class BudgetSpentError(Exception):
    """The day's model calls are used up."""


class ErasedMeanwhileError(Exception):
    """Something was forgotten while a thread was being folded, so the fold is not stored."""


class Distiller:
    """Make one for each run, as it caches what it reads of notes and checkouts."""

    def __init__(self, instance: Instance, connection: Connection, redactor: Redactor) -> None:
        self.instance, self.connection, self.redactor = instance, connection, redactor
        self.settings = instance.settings.distil
        has_model = self.settings.judge != RULES
        self.model = models.open_model(self.settings, instance.environ) if has_model else None
        self.noted = cache(partial(Noted, connection))
        self.binder = cache(Binder)
        self.calls = self.letters = 0

    def distil(self, thread: Thread, *, afresh: bool = False) -> None:
        """With `afresh` it starts over, and the model is asked again where it answered badly."""
        _Pass(self, thread, afresh).run()


class _Pass:
    def __init__(self, distiller: Distiller, thread: Thread, afresh: bool) -> None:
        self._distiller, self._thread, self._afresh = distiller, thread, afresh
        self._connection, self._identity = distiller.connection, distiller.instance.identity
        self._redact = distiller.redactor.text
        self._source = thread.origin.id(self._identity.owner)
        self._erasures = self._count_erasures()
        self._bad: list[BadAnswer] = []
        self._others = cache(self._claims_of_others)

    def run(self) -> None:
        thread, model = self._thread, self._distiller.model
        judge: Judge = RuleJudge()
        turns = threads.turns(self._connection, thread)
        if model:  # The rules for redaction may have grown since these were stored.
            judge = ModelJudge(
                model.name, partial(self._ask, model), self._redact, self._bad.append
            )
            turns = [redacted(turn, self._redact) for turn in turns if is_worth_a_call(turn)]
        earlier = threads.saved(self._connection, thread)
        saved = earlier or Fold(thread.name)
        start = fold.resumable(Fold(thread.name) if self._afresh else saved, turns, judge.name)
        state = fold.fold(start, turns, judge, self._name)
        if saved.held and not start.turns:
            state = _with_verdicts(state, saved, Verdicts(self._connection))
        state = fold.screen(state, judge, self._is_known, partial(self._bind, turns))
        if model and thread.session is not None and self._distiller.settings.word_episodes:
            self._word_episodes(model, thread.session)
        state = replace(state, mark=thread.mark, repeats=self._repeats(saved, start, turns))
        progress = {name: getattr(saved, name) for name in ("mark", "turns", "seen", "version")}
        if replace(state, **progress) != saved or (model and state.seen != saved.seen):
            self._publish(state)
        else:  # An empty result is not stored: it is cheaper to work it out again.
            repository_writer.put(self._connection, self._source, thread.project, state)
        self._file_letters(replacing=bool(earlier) and not start.turns)

    def _word_episodes(self, model: models.JudgeModel, session: int) -> None:
        for episode in stored.of_sessions(self._connection, [session]):
            said = sessions.messages(self._connection, list(map(UUID, episode.detail.conclusions)))
            if not (replies := [self._redact(message.text) for message in said]):
                continue
            commits = [self._redact(commit.subject) for commit in episode.detail.commits]
            prompt = wording.prompt(self._redact(episode.ask), replies, commits)
            name = wording.question(episode.id, episode.last_message)
            try:
                answer = self._ask(model, prompt, lambda text: bool(wording.read(text)), name)
            except models.PromptRefusedError as error:
                answer = self._redact(str(error)).replace("\n", " ")
            if not wording.read(answer):
                fault = Fault(Reason.MALFORMED_OUTPUT, "it is no title and outcome", answer[:4096])
                self._bad.append(BadAnswer(episode.ordinal + 1, name, fault))

    def _keyed(self, *parts: str) -> str:
        """Keyed, as a plain digest that outlasts an erasure would let a reader test guesses."""
        digest = events.record_hash(self._identity.key, events.digest(*parts).bytes)
        return digest.digest()[: events.ID_BYTES].hex()

    def _name(self, text: str) -> str:
        return self._keyed(self._thread.project or "", text.casefold().rstrip(".!"))

    def _ask(
        self, model: models.JudgeModel, prompt: str, is_sound: Callable[[str], bool], name: str = ""
    ) -> str:
        connection, budget = self._connection, self._distiller.settings.daily_calls
        name = name or self._keyed(prompt)
        where = {"source": self._source, "question": name}
        known = connection.execute(SQL["answer"], where).fetchone()
        if known and (not self._afresh or is_sound(known[0])):
            return str(known[0])
        if status.use(connection)[0] >= budget:
            raise BudgetSpentError(f"today's budget of {counted(budget, 'model call')} is spent")
        status.spend(connection, 1)  # Beforehand, so that a crash cannot make a call free.
        try:
            answer = self._redact(models.ask(model, prompt))
        except models.ModelDownError as error:
            status.spend(connection, 0 if isinstance(error, models.ModelTimeoutError) else -1)
            raise
        self._distiller.calls += 1
        self._publish(ModelAnswer(name, answer))
        return answer

    def _claims_of_others(self) -> claims.Register[None]:
        register, project = claims.Register[None](), self._thread.project
        for group in grouped(self._connection, [project], self._thread.name) if project else ():
            if group.ruling or not group.reversed:
                register.add(claims.read(group.lead.statement), None)
        return register

    def _is_known(self, finding: Finding) -> bool:
        """It spares the model a call. The rules' critic costs nothing."""
        if self._distiller.model is None:
            return False
        claim = claims.read(finding.statement)
        if self._distiller.noted(self._thread.project).saying(claim):
            return True
        return any(claims.restates(claim, other) for other, _ in self._others().near(claim))

    def _bind(self, turns: Sequence[ThreadTurn], finding: Finding) -> tuple[str, ...]:
        def touched() -> Sequence[str]:
            if self._thread.session is None:
                return [
                    f for t in turns if t.id == finding.turn and t.writing for f in t.writing.files
                ]
            where = {"session": self._thread.session, "at": finding.at}
            return [file for (file,) in self._connection.execute(SQL["files"], where)]

        folder = self._thread.folder
        top = anchors.top(Path(folder)) if folder and folder.startswith("/") else None
        return self._distiller.binder(top).bind(finding, touched) if top else ()

    def _repeats(self, saved: Fold, start: Fold, turns: Sequence[ThreadTurn]) -> tuple[Repeat, ...]:
        """A repeat that was found earlier is kept, even if its note has been superseded."""
        noted = partial(self._distiller.noted, self._thread.project)
        delivered = partial(was_delivered, self._connection, self._thread.part)
        ids = {turn.id for turn in turns}
        found = [*repeats(turns[start.turns :], noted, delivered), *saved.repeats]
        return tuple({r.message_id: r for r in found if r.message_id in ids}.values())

    def _count_erasures(self) -> int:
        [(count,)] = self._connection.execute(SQL["erasures"])
        return int(count)

    def _publish(self, event: Fold | ModelAnswer) -> None:
        if self._count_erasures() != self._erasures:
            raise ErasedMeanwhileError
        redactor, thread = self._distiller.redactor, self._thread
        envelope = Envelope(
            version=events.VERSION,
            owner=self._identity.owner,
            machine=self._identity.machine,
            account="",
            origin=thread.origin,
            path=self._redact(thread.label),
            rules=f"1.{redactor.version}",
            modified_at=datetime.now(UTC),
            repository=thread.repository,
        )
        body = events.pack([Record(1, (msgspec.to_builtins(event),))])
        batch = Batch(envelope, 0, None, secrets.token_bytes(events.ID_BYTES), body)
        projector.store_and_project(self._connection, batch)

    def _file_letters(self, *, replacing: bool) -> None:
        letters = {events.digest(self._keyed(self._thread.name, b.question)): b for b in self._bad}
        if replacing:
            self._connection.execute(
                SQL["drop_letters"], {"source": self._source, "kept": list(letters)}
            )
        for id, bad in letters.items():
            label, now = self._redact(self._thread.label), datetime.now(UTC)
            site = dead_letters.FailureSite(
                self._identity.machine, DISTIL, label, now, self._source, line=bad.turn
            )
            dead_letters.write(self._connection, id, site, Stage.DISTIL, bad.fault)
        self._distiller.letters += len(letters)


def _with_verdicts(state: Fold, saved: Fold, verdicts: Verdicts) -> Fold:
    """After starting over, keep a finding that has a verdict in place of its rewording."""
    ruled = [finding for finding in saved.held if verdicts.of(finding)]
    fresh = [
        new
        for new in state.held
        if not any(new.id == old.id or fold.rewords(new, old) for old in ruled)
    ]
    return replace(state, held=tuple(sorted([*ruled, *fresh], key=lambda finding: finding.at)))
