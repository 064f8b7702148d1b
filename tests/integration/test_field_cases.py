"""Faults that users met in similar tools, held for every agent through its `write`.

A test takes several in turn, as a database and a sync for each would cost too much. What depends
on size and not on the agent, such as a line of 70 MB, is in `tests/soak/limits.py`.
"""

import shutil
from importlib import import_module
from itertools import count

import pytest

from recalld.agents import MODULES
from recalld.consumers import projector
from recalld.core.compression import zstd
from recalld.daemon.reconcile.replay import replay
from tests.agent_cases import Chat, Record
from tests.support.permissions import as_ordinary_user
from tests.support.pipeline import dump

TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
NUMBERS = count(1000)


def said(*texts, kind="prompt"):
    return [Record(next(NUMBERS), kind, text) for text in texts]


@pytest.fixture(params=MODULES)
def tool(request):
    return request.param


@pytest.fixture
def cases(tool):
    return import_module(f"tests.agent_cases.{MODULES[tool]}")


@pytest.fixture
def write(tool, cases, pipeline, home):
    pipeline.configure(getattr(cases, "CONFIG", "").replace("{home}", str(home)))
    pipeline.restart()
    return lambda *fields, **options: cases.write(home, Chat(*fields, **options))


def codes(health):
    return [problem.code for problem in health.problems]


def test_a_session_that_grows_forks_moves_and_is_rewritten_has_each_message_once(
    tool, cases, write, pipeline, home
):
    def expect(*prompts):
        assert codes(pipeline.sync()) == []
        assert sorted(pipeline.texts()) == sorted(prompts)

    records = said("one")
    write("first", records)
    expect("one")

    records += said("two")
    path = write("first", records)
    pipeline.tail()
    half_saved = pipeline.health()
    assert half_saved.sessions.complete < half_saved.sessions.total
    prompts = ["one", "two"]
    if getattr(cases, "FORKS", True):
        write("fork", said("three"), original=Chat("first", records))
        prompts.append("three")
    expect(*prompts)

    # The same size, and then shorter.
    write("first", [records[0], *said("six")])
    expect(*prompts, "six")
    write("first", said("ten"))
    expect(*prompts, "six", "ten")

    root = pipeline.evidence().report.roots[0].path
    moved = shutil.move(root, home / "moved") / path.relative_to(root)
    pipeline.configure(f'[roots]\n{tool} = ["~/moved"]')
    pipeline.restart()
    if getattr(cases, "COMPRESSES", False):
        moved.with_name(f"{moved.name}.zst").write_bytes(zstd.compress(moved.read_bytes()))
        moved.unlink()
    expect(*prompts, "six", "ten")


def test_a_subagent_is_under_its_parent_and_a_cleanup_loses_only_what_was_never_captured(
    cases, write, pipeline
):
    paths = {write("parent", said("kept"))}
    pipeline.sync()
    if getattr(cases, "SUBAGENTS", True):
        paths.add(write("helper", said("numbat"), parent="parent"))
        assert pipeline.sync().sessions.total == 1
        [found] = [item for item in pipeline.export() if item.get("text") == "numbat"]
        assert (found["session_id"], bool(found["subagent"])) == ("parent", True)

    paths.add(write("late", said("never captured")))
    pipeline.health()
    for path in paths:
        path.unlink()
    health = pipeline.sync()

    assert (codes(health), health.lost_sources) == (["lost_sources"], 1)
    assert pipeline.texts() == ["kept"]


def test_a_stalled_stage_fails_health_and_a_killed_or_faulty_one_loses_nothing(write, pipeline):
    prompts = [f"{'good' if number % 4 else 'bad'} {number}" for number in range(12)]
    write("long", said(*prompts))
    connection = pipeline.connection
    pipeline.tail()
    unacknowledged = list(pipeline.queue)
    pipeline.store()
    connection.execute("UPDATE log SET received_at = received_at - interval '3 weeks'")
    assert codes(pipeline.health()) == ["project_stalled"]

    connection.execute("ALTER TABLE messages ADD CONSTRAINT fault CHECK (text NOT LIKE 'bad%')")
    pipeline.queue = unacknowledged
    pipeline.consume()
    assert (len(pipeline.texts()), pipeline.health().records.dead) == (9, 3)

    connection.execute("ALTER TABLE messages DROP CONSTRAINT fault")
    letters = pipeline.dead()
    for _ in range(2):
        replay(pipeline.instance, connection, letters)
        projector.drain(connection)
        assert (pipeline.texts(), pipeline.dead()) == (prompts, [])


def test_odd_records_are_cut_counted_or_dead_and_no_secret_is_kept(write, pipeline):
    records = [
        *said(f"use {TOKEN}"),
        *said(f"echo {TOKEN} " + "word " * 40_000, kind="call"),
        *said("", f"say {TOKEN}", kind="unknown"),
        *said("last"),
    ]
    remote = f"https://ana:{TOKEN}@example.com/shop.git"
    path = write("odd", records, title=f"About {TOKEN}", remote=remote)
    reasons = ["unknown_type"]
    if path.suffix == ".jsonl":
        path.write_text(path.read_text() + f'{{"text": "{TOKEN}" oops\n')
        reasons.insert(0, "invalid_json")

    health = pipeline.sync()

    assert health.unrecognised == 1
    assert sorted(letter.reason for letter in pipeline.dead()) == reasons
    assert pipeline.texts()[1:] == ["last"]
    tool_texts = pipeline.texts("tool_call") + pipeline.texts("tool_result")
    assert 0 < max(map(len, tool_texts)) < 100_000
    files = [file for file in pipeline.instance.home.rglob("*") if file.is_file()]
    assert not any(TOKEN.encode() in file.read_bytes() for file in files)
    assert TOKEN not in dump(pipeline.connection)


def test_an_unreadable_file_is_one_dead_letter_and_no_more_work(write, pipeline):
    (path := write("shut", said("one"))).chmod(0)
    with as_ordinary_user():
        assert not pipeline.sync().ok
        assert len(pipeline.dead()) == 1
        pipeline.file_queue.look(None)
        assert not pipeline.file_queue.step()

    path.chmod(0o600)
    assert (pipeline.sync().ok, pipeline.texts()) == (True, ["one"])
