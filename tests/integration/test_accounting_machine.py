"""Random things happen to a file, the queue and the tailer. A model says what must be stored."""

import os
import tempfile
from pathlib import Path

import msgspec
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from recalld.consumers.projections import reset_everything
from tests.support.isolation import scratch_environment
from tests.support.pipeline import Pipeline
from tests.support.transcripts import Transcript


class Capture(RuleBasedStateMachine):
    def __init__(self, connection, folder):
        super().__init__()
        connection.execute("TRUNCATE log, inventory, machines, dead_letters, decisions")
        reset_everything(connection)
        self.pipeline = Pipeline(
            scratch_environment(Path(tempfile.mkdtemp(dir=folder))), connection
        )
        self.transcript = Transcript(self.pipeline.instance.user_home)
        self.lines = []  # The whole lines on disk, with their words.
        self.rest = None  # The end of a half-written line, with its word.
        self.written, self.promised = set(), set()
        self.ever, self.synced = set(), set()  # Records: a line, with all the lines before it.
        self.append(1)

    def records_on_disk(self):
        words = tuple(word for _, word in self.lines)
        return {words[: end + 1] for end in range(len(words))}

    def new_line(self):
        word = f"word{len(self.written):04}"
        self.written.add(word)
        return self.transcript.line(word), word

    def rewrite_file(self):
        self.rest = None
        self.transcript.path.write_bytes(b"".join(line for line, _ in self.lines))

    @precondition(lambda self: not self.rest)
    @rule(count=st.integers(1, 3))
    def append(self, count):
        for _ in range(count):
            self.lines.append(self.new_line())
            self.transcript.write(self.lines[-1][0])

    @precondition(lambda self: not self.rest)
    @rule(at=st.integers(1, 150), abandoned=st.booleans())
    def tear(self, at, abandoned):
        self.rest = at, *self.new_line()
        self.transcript.write(self.rest[1][:at])
        if abandoned:
            os.utime(self.transcript.path, (0, 0))

    @precondition(lambda self: self.rest)
    @rule()
    def finish_line(self):
        (at, line, word), self.rest = self.rest, None
        self.transcript.write(line[at:])
        self.lines.append((line, word))

    @rule(keep=st.integers(0, 5))
    def truncate(self, keep):
        del self.lines[keep:]
        self.rewrite_file()

    @precondition(lambda self: self.lines)
    @rule(place=st.integers(0, 9))
    def rewrite(self, place):
        self.lines[place % len(self.lines)] = self.new_line()
        self.rewrite_file()

    @precondition(lambda self: self.transcript.path.exists())
    @rule(slug=st.sampled_from(["-a", "-b"]))
    def move(self, slug):
        folder = self.transcript.path.parent.with_name(slug)
        folder.mkdir(exist_ok=True)
        self.transcript.path = self.transcript.path.rename(folder / self.transcript.path.name)

    @rule()
    def delete(self):
        self.transcript.path.unlink(missing_ok=True)
        self.lines, self.rest = [], None

    @rule(checkpoints_saved=st.booleans())
    def restart(self, checkpoints_saved):
        if checkpoints_saved:
            self.pipeline.file_queue._checkpoints.save(now=True)
        self.pipeline.restart()

    @rule()
    def tail(self):
        self.pipeline.tail()

    @rule()
    def wipe_queue(self):
        self.pipeline.queue.clear()

    @rule(order=st.randoms(use_true_random=False))
    def redeliver(self, order):
        published = self.pipeline.published
        self.pipeline.queue += order.sample(published, min(3, len(published)))
        order.shuffle(self.pipeline.queue)
        self.pipeline.consume()

    @rule()
    def sync(self):
        health = self.pipeline.sync()
        self.promised |= {word for _, word in self.lines}
        self.synced |= self.records_on_disk()
        assert health.records.missing == 0
        assert self.promised <= set(self.pipeline.texts())

    @invariant()
    def every_record_is_accounted_for(self):
        health, stored = self.pipeline.health(), self.pipeline.texts()
        total, *states = msgspec.structs.astuple(health.records)
        self.ever |= self.records_on_disk() | ({self.rest} if self.rest else set())
        assert len(self.synced | self.records_on_disk()) <= total <= len(self.ever)
        assert min(states) >= 0
        assert health.records.stored >= len(stored)
        assert len(stored) == len(set(stored)), "something is doubled"
        assert self.promised <= set(stored) <= self.written
        if health.ok:
            assert set(stored) >= self.promised | {word for _, word in self.lines}

    def teardown(self):
        self.sync()


def test_nothing_is_lost_or_doubled_and_health_is_never_green_over_a_gap(connection, tmp_path):
    run_state_machine_as_test(
        lambda: Capture(connection, tmp_path),
        settings=settings(max_examples=20, stateful_step_count=25),
    )
