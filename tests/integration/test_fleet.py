"""Every machine of a hub, from its reports."""

import shutil
from datetime import UTC, datetime, timedelta

import msgspec
import pytest

from recalld.auth import members
from recalld.consumers.envelopes import Delivery
from recalld.health import fleet, machines
from recalld.store.ledger import DatabaseLedger
from tests.support.isolation import scratch_environment
from tests.support.pipeline import Pipeline
from tests.support.transcripts import Transcript


@pytest.fixture
def machine(pipeline, tmp_path):
    """Makes another machine of the hub that `pipeline` is."""

    def make(name, *texts):
        other = Pipeline(scratch_environment(tmp_path / name), pipeline.connection)
        identity = msgspec.structs.replace(pipeline.instance.identity, machine=name)
        other.instance.identity_file.save(identity)
        other.restart()
        if texts:
            other.transcript = Transcript(other.instance.user_home).say(*texts)
            other.sync()
        return other

    pipeline.sync()
    return make


def survey(hub):
    return fleet.survey(hub.connection, hub.instance.identity.machine)


def one(hub, name):
    return next(machine for machine in survey(hub).machines if machine.name == name)


def last_heard(hub, name, ago):
    query = "UPDATE machines SET reported_at = now() - %s WHERE name = %s"
    hub.connection.execute(query, (ago, name))


def test_a_gap_on_one_machine_fails_the_fleet_and_names_that_machine(pipeline, machine):
    machine("desk", "one")
    laptop = machine("laptop", "two")
    assert (survey(pipeline).ok, survey(pipeline).records.stored) == (True, 2)
    laptop.transcript.say("never sent")
    own_view = laptop.health()
    found = survey(pipeline)
    assert [(p.code, p.message.split(":")[0]) for p in found.problems] == [("missing", "laptop")]
    assert (found.records.missing, one(pipeline, "laptop").records) == (1, own_view.records)
    assert one(pipeline, "desk").ok


def test_a_hub_with_no_transcripts_and_no_machines_is_not_healthy(pipeline):
    assert [problem.code for problem in survey(pipeline).problems] == ["no_machines"]
    pipeline.sync()
    assert [problem.code for problem in survey(pipeline).problems] == ["no_sources"]


def test_a_home_that_two_machines_sync_counts_once(pipeline, machine):
    desk, laptop = machine("desk", "one", "two"), machine("laptop")
    shutil.copytree(desk.instance.user_home, laptop.instance.user_home, dirs_exist_ok=True)
    laptop.sync()
    found = survey(pipeline)
    assert [one(pipeline, name).records.stored for name in ("desk", "laptop")] == [2, 2]
    assert (found.records.total, found.sessions.total) == (2, 1)


def test_a_machine_is_away_then_silent_and_once_retired_only_its_memory_stays(pipeline, machine):
    machine("desk", "one")
    laptop = machine("laptop", "two")
    last_heard(pipeline, "laptop", timedelta(hours=14))
    assert (one(pipeline, "laptop").state, survey(pipeline).ok) == ("away", True)
    last_heard(pipeline, "laptop", timedelta(days=5))
    assert [p.fix for p in survey(pipeline).problems] == ["recalld machines retire laptop"]

    machines.retire(pipeline.connection, "laptop")
    found = survey(pipeline)
    assert (found.ok, found.retired, found.records.total) == (True, ["laptop"], 1)
    assert sorted(pipeline.texts()) == ["one", "two"]

    pipeline.connection.execute("UPDATE machines SET retired_at = retired_at - interval '1 hour'")
    laptop.health()
    assert one(pipeline, "laptop").state == "reporting"


def test_a_machine_that_joined_and_never_reported_is_a_problem(pipeline, machine):
    machine("desk", "one")
    secret, _ = members.invite(pipeline.connection, "mute", timedelta(hours=1))
    members.admit(pipeline.connection, secret)
    found = survey(pipeline)
    assert (found.unheard, [p.code for p in found.problems]) == (["mute"], ["machine_unheard"])


def test_other_machines_traffic_does_not_hide_a_stalled_one(pipeline, machine):
    laptop = machine("laptop", "one")
    pipeline.connection.execute("UPDATE log SET received_at = now() - interval '1 hour'")
    machine("desk", "two")
    stuck = msgspec.structs.replace(laptop.evidence().report, gap_seconds=300)
    DatabaseLedger(pipeline.connection, "laptop").file(stuck, {}, [])
    assert [problem.code for problem in one(pipeline, "laptop").problems] == ["read_stalled"]


@pytest.mark.parametrize("days", [-900, 900])
def test_a_wrong_clock_is_noted_and_changes_no_verdict(pipeline, machine, days):
    laptop = machine("laptop", "one")
    its_now = datetime.now(UTC) + timedelta(days=days)
    report = msgspec.structs.replace(laptop.evidence().report, at=its_now, installed_at=its_now)
    DatabaseLedger(pipeline.connection, "laptop").file(report, {}, [])
    seen = one(pipeline, "laptop")
    assert (seen.ok, seen.state, seen.last_24h.ok) == (True, "reporting", 1)
    codes = ["wrong_clock", "agent_deletes_history", "hooks_silent"]
    assert [notice.code for notice in seen.notices] == codes
    assert seen.clock_offset_seconds == pytest.approx(days * 86400, abs=60)

    laptop.queue = [Delivery("recalld.capture.laptop.codex", {}, b"junk")]
    laptop.consume()
    assert [problem.code for problem in survey(pipeline).problems] == ["dead_letters"]


def test_an_event_under_an_unknown_name_counts_once_and_against_the_hub(pipeline, machine):
    machine("desk", "one")
    pipeline.queue = [Delivery("recalld.capture.nobody.codex", {}, b"junk")]
    pipeline.consume()
    found = survey(pipeline)
    assert (found.records.dead, len(found.problems), one(pipeline, "desk").ok) == (1, 1, True)
