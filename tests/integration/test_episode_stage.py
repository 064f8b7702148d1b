"""Episodes in the database: kept current, made again, scoped and erased."""

import subprocess
from datetime import UTC, datetime

from recalld.consumers import projections, projector
from recalld.episodes import failures, lines, projection, stored, views, writer
from recalld.history import sessions
from recalld.service import forget
from tests.support.pipeline import dump
from tests.support.transcripts import Transcript

LINE = "total = round(sum(prices), 2)"
ERROR = "TypeError: unsupported operand for Decimal and float"


def use(transcript, name, tool, arguments, output="ok", **result):
    call = {"type": "tool_use", "id": name, "name": tool, "input": arguments}
    transcript.say([call], role="assistant")
    transcript.say([{"type": "tool_result", "tool_use_id": name, "content": output, **result}])


def rounding(transcript):
    transcript.say("Round the invoice total once, at the end, for the quokka account")
    use(transcript, "a", "Bash", {"command": "pytest"}, f"Exit code 1\n{ERROR}", is_error=True)
    use(transcript, "b", "Write", {"file_path": f"{transcript.cwd}/tax.py", "content": LINE})
    use(transcript, "c", "Bash", {"command": "pytest"})
    use(transcript, "d", "Bash", {"command": "git commit -m x"}, "[main 1234abc] Round totals once")
    return transcript.say("Totals drifted because each line was rounded apart.", role="assistant")


def task(transcript, number):
    transcript.say(f"# Task number {number}\n\n" + "Carry out each of the steps below. " * 5)
    return transcript.say(f"Step {number} is in place, because it was needed.", role="assistant")


def held(connection):
    return [(e.id, e.title, e.outcome, e.last_message) for e in stored.latest(connection, None)]


def test_an_episode_is_found_by_what_it_did_and_only_within_the_scope(pipeline, connection, home):
    rounding(Transcript(home))
    pipeline.sync()
    [episode] = stored.latest(connection, None, branch="main")
    for scope, expected in ([episode.project_id], [episode]), (["path:/other"], []):
        assert stored.by_ids(connection, scope, [episode.id]) == expected
        assert stored.by_files(connection, scope, ["tax.py"]) == expected
        assert stored.by_errors(connection, scope, failures.signatures(ERROR)) == expected
        for name, subject in ("1234abcdef", "Reworded"), ("fffffff", "Round totals once"):
            assert stored.by_commit(connection, scope, name, subject, episode.ended_at) == expected
        matches = stored.by_lines(connection, scope, lines.marks(f"  {LINE};"))
        assert [match.episode for match in matches] == [e.id for e in expected]
    later = datetime(2027, 1, 1, tzinfo=UTC)
    assert not stored.by_commit(connection, None, "fffffff", "Round totals once", later)
    assert not stored.latest(connection, None, since=later)
    assert stored.find(connection, None, episode.id[:8]) == episode


def test_growth_leaves_early_episodes_alone_and_equals_a_rebuild(pipeline, connection, home):
    transcript = rounding(Transcript(home))
    pipeline.sync()
    for number in range(5):
        before = stored.latest(connection, None)
        task(transcript, number)
        pipeline.tail()
        pipeline.consume()
    assert stored.latest(connection, None)[-3:] == before[-3:]
    grown = held(connection)
    assert len(grown) == 6
    projections.reset_everything(connection)
    projector.drain(connection)
    writer.drain(connection)
    assert held(connection) == grown


def test_a_session_that_keeps_growing_does_not_hold_up_whoever_waits_for_episodes(
    pipeline, connection, home, monkeypatch
):
    transcript = rounding(Transcript(home))
    pipeline.sync()
    projections.reset_everything(connection)
    projector.drain(connection)
    tasks, write = [1, 2, 3], writer._write

    def write_while_it_grows(*arguments):
        written = write(*arguments)
        task(transcript, tasks.pop())
        pipeline.tail()
        with monkeypatch.context() as patch:
            patch.setattr(writer, "drain", lambda _: None)
            pipeline.consume()
        return written

    monkeypatch.setattr(writer, "_write", write_while_it_grows)
    writer.drain(connection)

    assert (len(held(connection)), tasks) == (1, [1, 2])


def test_forgetting_part_of_a_session_leaves_nothing_of_it(pipeline, connection, home):
    transcript = rounding(Transcript(home))
    for number in range(3):
        task(transcript, number)
    pipeline.sync()
    assert "quokka" in stored.latest(connection, None)[-1].ask
    for text in "quokka", LINE:
        forget.forget(
            pipeline.instance, connection, forget.plan(connection, None, text, None, home)
        )
    assert "quokka" not in dump(connection)
    assert not stored.by_lines(connection, None, lines.marks(LINE))
    assert len(held(connection)) == 4
    plan = forget.plan(connection, transcript.session, None, None, home)
    forget.forget(pipeline.instance, connection, plan)
    assert connection.execute("SELECT count(*) FROM episodes").fetchone() == (0,)


def test_a_failure_shows_in_health_and_newer_rules_make_all_again(
    pipeline, connection, home, monkeypatch
):
    rounding(Transcript(home))
    with monkeypatch.context() as patch:
        patch.setattr(projection, "episodes", None)
        assert [problem.code for problem in pipeline.sync().problems] == ["episodes_failed"]
    for version in projection.VERSION, projection.VERSION + 1:
        monkeypatch.setattr(projection, "VERSION", version)
        writer.add_outdated(connection)
        assert not pipeline.health().settled
        assert pipeline.sync().ok
        assert connection.execute("SELECT version FROM episodes").fetchall() == [(version,)]


def test_a_stage_that_does_nothing_for_a_minute_is_stalled(pipeline, connection, home):
    rounding(Transcript(home))
    pipeline.tail()
    pipeline.store()
    projector.drain(connection)
    assert pipeline.health().ok
    connection.execute("UPDATE episode_backlog SET at = at - interval '2 minutes'")
    assert [problem.code for problem in pipeline.health().problems] == ["episode_stalled"]


def test_a_fork_shows_what_it_inherited_and_fate_follows_the_checkout(pipeline, connection, home):
    subprocess.run(["git", "init", "-q", home / "shop"], check=True, env=pipeline.environ)
    first = rounding(Transcript(home, cwd=home / "shop"))
    fork = task(Transcript(home, cwd=home / "shop").write(first.path.read_bytes()), 1)
    pipeline.sync()
    session = sessions.find(connection, fork.session)
    assert views.of_session(connection, session, None)[0].fate == "unknown"
    (home / "shop" / "tax.py").write_text(LINE)
    inherited, own = views.of_session(connection, session, None)
    assert (inherited.session_id, inherited.fate) == (first.session, "standing")
    assert (own.session_id, own.fate) == (fork.session, "no_edits")
    assert [episode.id for episode in stored.latest(connection, None)] == [own.id, inherited.id]
