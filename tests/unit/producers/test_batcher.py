import os
import shutil

from recalld.agents.base import Source
from recalld.core import events
from recalld.producers.batcher import Batcher
from recalld.producers.reader import SourceReader
from tests.support.transcripts import Transcript
from tests.unit.producers.test_repositories import API, IDENTITY, create, git


def source_of(transcript, *, old=False):
    if old:
        os.utime(transcript.path, (0, 0))
    origin = events.Origin("claude-code", transcript.session, transcript.session)
    return Source(origin, transcript.path.parent, transcript.path)


def test_one_record_among_many_is_redacted_or_trimmed_and_the_rest_stay(instance, home):
    texts = [f"line {number}" for number in range(100)]
    transcript = Transcript(home).say(*texts).say("a <private>plan</private>").say(*texts)
    transcript.say("hi", password="hunter2").say(*texts).tool_result("word " * 9000).say(*texts)
    batcher, source = Batcher(instance), source_of(transcript)
    reading = SourceReader(instance, source, content=True)
    [(batch, _)] = batcher.batches(reading, batcher.locate(source))
    records = events.unpack(batch.body)
    said = [record.values[0]["message"]["content"] for record in records]
    assert said[:302] == [*texts, "a [private]", *texts, "hi", *texts] and said[303:] == texts
    assert records[201].values[0]["password"] == "[REDACTED:password]"
    assert [record.line for record in records if record.redactions] == [101, 202]
    assert [record.line for record in records if record.trimmed] == [303]


def test_a_session_that_was_just_written_is_located_as_its_folder_is_now(instance, home):
    batcher, folder = Batcher(instance), home / "api"
    folder.mkdir()
    before = batcher.locate(source_of(Transcript(home, cwd=folder).say("one"), old=True))
    after = batcher.locate(source_of(Transcript(home, cwd=create(folder, API)).say("two")))
    assert (before.repository.identity[:5], after.repository.identity) == ("path:", IDENTITY)


def test_a_folder_that_has_gone_is_located_again_once_its_repository_is_known(instance, home):
    api, gone = create(home / "far/away/from/api", API), home / "trees/fix"
    git(api, "worktree", "add", gone)
    shutil.rmtree(gone)
    batcher = Batcher(instance)
    sessions = [Transcript(home, cwd=folder).say("hi") for folder in (gone, api, gone)]
    found = [batcher.locate(source_of(each, old=True)).repository.identity for each in sessions]
    assert found[0].startswith("path:") and found[1:] == [IDENTITY, IDENTITY]
