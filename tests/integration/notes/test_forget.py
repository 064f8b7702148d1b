import json
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace
from uuid import UUID

import numpy as np
import pytest

import recalld.service.forget
from recalld.consumers import log, projector, tombstones
from recalld.consumers.projections import reset_everything
from recalld.core.journal import Journal
from recalld.core.settings import Embeddings
from recalld.history import directory, projects
from recalld.notes import actions
from recalld.notes.events import Author, Evidence
from recalld.search import vectors
from recalld.service import vacuum
from recalld.service.context import Services
from recalld.store.connection import connect
from recalld.store.pool import Pool
from tests.agent_cases import cline, copilot_vscode, mistral_vibe, write_lines
from tests.integration.briefs.conftest import Session
from tests.support.notes import Desk, Repo
from tests.support.pipeline import dump
from tests.support.traces import in_database, in_files
from tests.support.transcripts import PROMPTS, Transcript, install

SECRET = "quokkaverdigris"


@pytest.fixture
def forget(pipeline, monkeypatch):
    """The servers' files are left to the end-to-end tests."""
    monkeypatch.setattr("recalld.service.vacuum.clear", lambda *_: [])

    def run(id=None, matching=None, project=None):
        pipeline.sync()
        plan = recalld.service.forget.plan(pipeline.connection, id, matching, project, Path("/"))
        return recalld.service.forget.forget(pipeline.instance, pipeline.connection, plan)

    return run


def messages(pipeline):
    return {item["id"]: item["text"] for item in pipeline.export() if item["type"] == "message"}


def rebuild(pipeline):
    reset_everything(pipeline.connection)
    projector.drain(pipeline.connection)


@pytest.mark.parametrize("sample", PROMPTS)
def test_a_prompt_goes_from_every_copy_and_all_else_reads_as_before(pipeline, home, forget, sample):
    install(sample, home)
    pipeline.sync()
    before, prompt = messages(pipeline), PROMPTS[sample][0].splitlines()[0]
    assert "log" in in_database(pipeline.connection, prompt)
    forget(matching=prompt)
    others = {id: text for id, text in before.items() if prompt.lower() not in text.lower()}
    for step in (pipeline.sync, lambda: rebuild(pipeline)):
        step()
        assert in_database(pipeline.connection, prompt) <= {"index_blocks"}  # Its words are common.
        assert messages(pipeline) == others
    assert pipeline.health().ok


@pytest.mark.parametrize("sample", PROMPTS)
def test_a_message_forgotten_by_its_id_leaves_no_copy_in_the_log(pipeline, home, forget, sample):
    install(sample, home)
    pipeline.sync()
    before, prompt = messages(pipeline), PROMPTS[sample][0]
    for id in [id for id, text in before.items() if prompt in text]:
        forget(id[:12])
    assert in_database(pipeline.connection, prompt.splitlines()[0]) <= {"index_blocks"}
    assert messages(pipeline) == {id: text for id, text in before.items() if prompt not in text}


@pytest.mark.parametrize("sample", PROMPTS)
def test_the_rest_reads_the_same_when_the_file_is_captured_afresh(pipeline, home, forget, sample):
    """As after the restore of an older backup. The record is then blanked before it is parsed."""
    install(sample, home)
    forget(matching=PROMPTS[sample][-1].splitlines()[0])
    seqs = [seq for (seq,) in pipeline.connection.execute("SELECT seq FROM log")]
    records = [record for row in log.read(pipeline.connection, seqs) for _, record in row.records()]
    shared_a_record = {
        UUID(v["id"]).hex for r in records if r.erased for v in r.values if "id" in v
    }
    before = {id: text for id, text in messages(pipeline).items() if id not in shared_a_record}
    reset_everything(pipeline.connection)
    pipeline.connection.execute("TRUNCATE log, tombstones CASCADE")
    assert pipeline.sync().ok
    assert messages(pipeline) == before


def test_neither_a_rewritten_file_nor_a_later_fork_brings_it_back(pipeline, home, forget):
    transcript = Transcript(home).say("Before", f"It is {SECRET}", "After")
    transcript.write(json.dumps({"type": "ai-title", "aiTitle": SECRET}).encode() + b"\n")
    forget(matching=SECRET)
    records = [json.loads(line) for line in transcript.path.read_text().splitlines()]
    transcript.path.write_text("".join(json.dumps(r, sort_keys=True) + "\n" for r in records))
    fork = Transcript(home)
    fork.write(json.dumps(records[1] | {"sessionId": fork.session}).encode() + b"\n").say("Forked")
    assert pipeline.sync().ok
    assert in_database(pipeline.connection, SECRET) == set()
    assert sorted(pipeline.texts()) == ["After", "Before", "Forked"]


def test_a_word_in_a_label_erases_only_the_texts_that_hold_it_and_says_so(
    pipeline, home, desk, forget
):
    Transcript(home).say("Merge into main", "Unrelated")
    desk.remember("Releases are weekly")
    report = forget(matching="main")
    assert (pipeline.texts(), desk.texts()) == (["Unrelated"], {"Releases are weekly"})
    assert "only in a folder, branch or other label" in report.out_of_reach.other[0]


def test_a_session_goes_with_its_subagents_and_the_notes_drawn_from_it(
    pipeline, home, desk, forget
):
    gone = Transcript(home).say(f"We chose {SECRET}")
    Transcript(home, gone.session, subagent="a1").say(f"Look into {SECRET}")
    Transcript(home).say("Another session")
    inside = desk.by(Author("cli", "ada", None, gone.session))
    inside.remember(f"For now, {SECRET}", scope="session")
    inside.remember("Only written there")
    desk.remember("A choice was made", evidence=[Evidence(SECRET, gone.session)])
    assert len(forget(gone.session).notes) == 2
    assert in_database(pipeline.connection, SECRET) == set()
    assert (pipeline.texts(), desk.texts()) == (["Another session"], {"Only written there"})
    assert len([item for item in pipeline.export() if item["type"] == "session"]) == 1


def test_a_forgotten_project_can_be_worked_in_afresh(pipeline, home, desk, tmp_path, forget):
    Transcript(home, cwd=desk.repo.path).say(SECRET)
    desk.join("acme")
    desk.remember(f"About {SECRET}")
    desk.at(Repo.create(tmp_path / "vault")).remember("Elsewhere")
    forget(project="shop")
    for step in (pipeline.sync, lambda: rebuild(pipeline)):
        step()
        assert in_database(pipeline.connection, SECRET) == set()
        assert [project.name for project in projects.projects(pipeline.connection)] == ["vault"]
    desk.join("acme")
    desk.remember("A fresh start")
    recalld.service.forget.finish(pipeline.instance, pipeline.connection)
    assert desk.texts() == {"A fresh start"}
    assert directory.tenants(pipeline.connection) == [directory.Tenant("acme", ["shop"])]


def test_a_forgotten_note_names_the_messages_that_repeat_it(pipeline, home, desk, forget):
    note = desk.remember(f"It is {SECRET}")
    Transcript(home).say(f"Remember: {note.text}")
    assert "1 message with the same text" in forget(note.id).out_of_reach.other[0]
    assert in_files(pipeline.instance.home, SECRET) == set()
    assert desk.remember(note.text).id != note.id


def test_a_note_goes_from_the_briefs_that_carried_it_into_a_session(
    pipeline, home, desk, database_url, forget
):
    note = desk.remember(f"It is {SECRET}")
    actions.pin(desk.connection, desk.writer, note.id)
    with closing(Pool(database_url)) as pool:
        session = Session(Services(desk.instance, pool, None), home, desk.repo.path)
        session.talk("Before").receive(session.start())
    pipeline.sync()
    assert "messages" in in_database(pipeline.connection, SECRET)
    assert forget(note.id).messages == 1
    assert in_database(pipeline.connection, SECRET) == set()
    assert pipeline.texts() == ["Before"]


@pytest.mark.parametrize("whole_session", [True, False])
def test_an_outcome_goes_from_the_briefs_that_cited_it(
    pipeline, home, desk, database_url, forget, whole_session
):
    with closing(Pool(database_url)) as pool:
        services, outcome = Services(desk.instance, pool, None), f"It failed because of {SECRET}."
        earlier = Session(services, home, desk.repo.path).talk("Why does the import fail?", outcome)
        pipeline.sync()
        later = Session(services, home, desk.repo.path)
        later.talk("Before").receive(brief := later.start())
    assert SECRET in brief.text
    [reply] = [id for id, text in messages(pipeline).items() if text == outcome]
    forget(earlier.id if whole_session else reply)
    assert in_database(pipeline.connection, SECRET) == set()


def test_the_vectors_of_what_is_forgotten_go_and_the_others_stay(pipeline, home, desk, forget):
    connection, asked = pipeline.connection, []

    def embed(texts):
        asked.extend(texts)
        return np.full((len(texts), 8), 8**-0.5)

    def fill():
        vectors.fill(
            connection, model, embedder, vectors.waiting(connection, model)["number"].tolist()
        )
        return connection.execute("SELECT count(*) FROM vectors").fetchone()[0]

    Transcript(home).say(f"It is {SECRET}", "After")
    pipeline.sync()
    embedder, model = SimpleNamespace(embed=embed), vectors.register(connection, Embeddings()).id
    assert fill() == 2
    forget(matching=SECRET)
    assert (fill(), len(asked)) == (1, 2)


def test_an_erasure_cut_short_after_its_entry_is_finished_later(
    pipeline, desk, forget, monkeypatch
):
    note = desk.remember(f"It is {SECRET}")
    with monkeypatch.context() as crash, pytest.raises(ZeroDivisionError):
        crash.setattr("recalld.service.recorder.catch_up", lambda *_: 1 / 0)
        forget(note.id)
    assert in_files(pipeline.instance.home, SECRET) == {"journal"}
    pipeline.sync()
    recalld.service.forget.finish(pipeline.instance, pipeline.connection)
    assert in_database(pipeline.connection, SECRET) == set()
    assert in_files(pipeline.instance.home, SECRET) == set()


def test_the_rest_of_a_session_is_never_absent_while_a_message_is_erased(
    pipeline, home, monkeypatch
):
    Transcript(home).say("before", f"It is {SECRET}", "after")
    drain = projector.drain

    def only_the_journal(connection, only=None):
        return drain(connection, only=only) if only else 1 / 0

    pipeline.sync()
    plan = recalld.service.forget.plan(pipeline.connection, None, SECRET, None, Path("/"))
    monkeypatch.setattr(projector, "drain", only_the_journal)
    with pytest.raises(ZeroDivisionError):
        recalld.service.forget.forget(pipeline.instance, pipeline.connection, plan)
    assert pipeline.texts() == ["before", "after"]


def test_a_damaged_line_of_the_journal_is_forgotten_too(pipeline, desk, forget):
    desk.remember("Whole")
    with Journal(desk.instance).files()[-1].open("a") as file:
        file.write(f'{{"topic": "note", "body": {{"text": "{SECRET}\n')
    forget(matching=SECRET)
    assert pipeline.sync().records.dead == 0
    assert in_database(pipeline.connection, SECRET) == set()
    assert in_files(pipeline.instance.home, SECRET) == set()
    assert desk.texts() == {"Whole"}


def test_rows_that_an_open_transaction_can_still_see_are_named_as_out_of_reach(
    instance, connection, database_url, monkeypatch
):
    with connect(database_url) as reader, reader.transaction(), monkeypatch.context() as hurry:
        hurry.setattr(vacuum, "_PATIENCE_SECONDS", 0.1)
        reader.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        connection.execute("INSERT INTO decisions (kind, subject) VALUES ('test', 'later')")
        assert "long transaction" in vacuum.clear(instance, connection, None)[0]
    assert vacuum.clear(instance, connection, None) == []


@pytest.mark.parametrize("kind", ["prompt", "tool_result"])
def test_words_typed_in_a_refusal_go_with_the_result_that_holds_them(pipeline, home, forget, kind):
    install("field/claude-rejection", home)
    pipeline.sync()
    holding = {m["kind"]: m["id"] for m in pipeline.export() if "pnpm" in m.get("text", "")}
    forget(holding[kind])

    [path] = home.glob(".claude/projects/*/*.jsonl")
    path.with_stem("fork").write_text(path.read_text().replace(path.stem, "fork"))
    pipeline.sync()
    assert not in_database(pipeline.connection, "always use pnpm")
    assert pipeline.texts() == ["Add a date library"]


def test_a_result_that_was_forgotten_as_an_exported_copy_takes_its_typed_words(pipeline, home):
    install("field/claude-rejection", home)
    pipeline.sync()
    [result] = [UUID(m["id"]) for m in pipeline.export() if m.get("kind") == "tool_result"]
    pipeline.connection.execute(tombstones.SQL["add"], {"ids": [result]})  # Its id alone.
    rebuild(pipeline)
    assert pipeline.texts() == ["Add a date library"]


def test_what_is_forgotten_while_a_response_runs_stays_so_when_its_key_changes(
    pipeline, forget, home
):
    folder, patches = copilot_vscode.chats(home), copilot_vscode.PATCHES
    write_lines(folder / "tax.jsonl", patches[:4])
    pipeline.sync()
    gone = {copilot_vscode.PROMPTS[0], "It is 21% now."}
    for name, text in messages(pipeline).items():
        if text in gone:
            forget(name)

    write_lines(folder / "tax.jsonl", patches[:5])
    pipeline.sync()
    copy = copilot_vscode.REQUESTS[0] | {"requestId": str(UUID(int=7))}
    write_lines(folder / "fork.jsonl", [{"kind": 0, "v": {"requests": [copy]}}])
    pipeline.sync()

    for _ in range(2):
        assert (pipeline.texts(), pipeline.texts("reply")) == ([], ["I will edit `cart.py`"])
        assert copilot_vscode.PROMPTS[0] not in dump(pipeline.connection)
        rebuild(pipeline)


def saved_by_cline(home, number):
    """Its id is made up at each save, until it has a time."""
    prompt = {"id": f"m{number}", "ts": 1_780_000_000_000 * (number == 2), "content": SECRET}
    cline.session(home, "a", [prompt | {"role": "user"}])


def saved_by_vibe(home, number):
    prompt = {"role": "user", "content": SECRET, "message_id": "m" if number else None}
    mistral_vibe.version2(home, [prompt, *[{"role": "assistant", "content": "Done."}] * number])


@pytest.mark.parametrize("save", [saved_by_cline, saved_by_vibe])
def test_a_forgotten_prompt_stays_so_when_its_file_is_rewritten_with_other_ids(
    pipeline, forget, home, save
):
    save(home, 0)
    assert forget(matching=SECRET).erased

    for number in (1, 2):
        save(home, number)
        assert pipeline.sync().ok
        assert SECRET not in dump(pipeline.connection)


def test_a_note_takes_its_versions_with_the_same_text_and_names_the_others(
    pipeline, tmp_path, forget
):
    desk = Desk(pipeline.instance, pipeline.connection, Repo.create(tmp_path / "versions", "jest"))
    first = desk.remember("The word is yet to be chosen.")
    second = desk.remember(f"The word is {SECRET}.", supersedes=first.id)
    third = desk.remember(f"The word is {SECRET}, for now.", supersedes=second.id)

    report = forget(third.id)
    assert report.notes == sorted([second.id, third.id])
    assert [old.id for old in report.versions_left] == [first.id]
    assert not in_database(pipeline.connection, SECRET)
    assert desk.get(first).successor_gone
