"""The hub holds a limited machine to its projects, whatever that machine lets through."""

from datetime import timedelta

import msgspec
import pytest

from recalld.auth import members, tokens
from recalld.auth.access import ForbiddenError
from recalld.core import journal
from recalld.core.errors import NotFoundError, RecalldError
from recalld.core.instance import Instance
from recalld.core.inventory import InventoryEntry, Presence
from recalld.core.journal import Journal
from recalld.daemon.reconcile import questions
from recalld.daemon.reconcile.ledger_server import _LedgerServer
from recalld.notes import events, lookup
from recalld.service import forget
from recalld.store.ledger import DatabaseLedger
from tests.support import traces
from tests.support.isolation import scratch_environment
from tests.support.notes import PERSON, Desk, Repo
from tests.support.pipeline import Pipeline
from tests.support.transcripts import Transcript

SHOP, HOUR = "remote:example.com/acme/shop", timedelta(hours=1)


@pytest.fixture
def shop(pipeline, tmp_path):
    return Desk(pipeline.instance, pipeline.connection, Repo.create(tmp_path / "shop"))


@pytest.fixture
def bank(shop, tmp_path):
    return shop.at(Repo.create(tmp_path / "bank"))


@pytest.fixture
def box(pipeline, home, shop, bank, tmp_path):
    """A machine that is limited to the shop, and that has not been told so."""
    Transcript(home, "in-shop", shop.repo.path).say("The shop sells quinces")
    Transcript(home, "in-bank", bank.repo.path).say("The bank hides quinces")
    pipeline.sync()
    connection = pipeline.connection
    members.admit(connection, members.invite(connection, "box", HOUR, [SHOP])[0])
    environment = scratch_environment(tmp_path / "box")
    identity = msgspec.structs.replace(pipeline.instance.identity, machine="box")
    Instance(environment).identity_file.save(identity)
    return Pipeline(environment, connection)


def send(machine):
    machine.tail()
    machine.consume()


def test_only_its_own_projects_sessions_are_stored_even_once_it_is_revoked(box, shop, bank):
    home = box.instance.user_home
    Transcript(home, "own", shop.repo.path).say("Within")
    Transcript(home, "other", bank.repo.path).say("Beyond")
    Transcript(home, "in-bank", shop.repo.path).say("Beyond, under the bank's session id")
    Transcript(home, "in-bank", shop.repo.path, subagent="a1").say("Beyond, as its subagent")
    members.revoke(box.connection, "box")
    send(box)
    assert "Within" in box.texts()
    assert "log" not in traces.in_database(box.connection, "Beyond,")
    assert "Beyond" not in box.texts()
    assert [letter.reason for letter in box.dead()] == ["forged_event"] * 3


def test_its_journal_reaches_only_its_own_projects_notes_and_erases_nothing(box, shop, bank):
    vault, everywhere = bank.remember("Vault"), bank.remember("Everywhere", scope="global")
    for repo, text, scope in ((shop, "Own", "project"), (bank, "Other", "project")):
        Desk(box.instance, None, repo.repo).remember(text, scope=scope, pin=True)
    Desk(box.instance, None, shop.repo).remember("Wide", scope="global")
    plan = forget.plan(box.connection, "in-bank", None, None, bank.repo.path)
    erasure = {"ids": [id.int for id in plan.ids], "sources": [id.int for id in plan.sources]}
    takeover = events.Written(PERSON, "fact", "project", "Taken", shop.writer.repository)
    entries = [
        journal.Entry(journal.ERASURE, "f" * 32, "forgotten", erasure),
        events.entry(vault.id, takeover),
        *(events.entry(n.id, events.Superseded(PERSON, "f" * 32)) for n in (vault, everywhere)),
        journal.Entry("tenant", "e" * 32, "assigned", {"tenant": "acme"}),
    ]
    Journal(box.instance).append(entries)
    send(box)
    assert shop.at(None).texts() == {"Vault", "Everywhere", "Own"}
    assert [n.text for n in lookup.current(box.connection, shop.reader) if n.pinned] == ["Own"]
    assert "The bank hides quinces" in box.texts()
    assert [letter.reason for letter in box.dead()] == ["forged_event"] * 8


def test_it_is_told_nothing_of_another_projects_sources(box, pipeline):
    connection, hub = box.connection, pipeline.instance.identity.machine
    held = {e.origin.session: (s, e) for s, e in DatabaseLedger(connection, hub).entries().items()}
    (own, _), (other, entry) = held["in-shop"], held["in-bank"]

    def ask(question):
        return _LedgerServer(pipeline.instance, None, None)._look_up(connection, "box", question)

    assert set(ask(questions.AskSummaries([own, other]))) == {own}
    assert (len(ask(questions.AskIds(own))), ask(questions.AskIds(other))) == (16, b"")
    claim = InventoryEntry(entry.origin, "", "", Presence.PRESENT)
    ask(questions.Filing(DatabaseLedger(connection, hub).report(), [(other, claim)]))
    assert ask(questions.AskInventory()).summaries == {}


def test_it_erases_within_its_projects_alone(box, pipeline, home, shop, bank):
    connection, limit = box.connection, members.limit_of(box.connection, "box")
    shop.remember("Order quinces")
    beyond = [bank.remember("Count quinces"), shop.remember("Like quinces", scope="global")]
    [message] = [m["id"] for m in pipeline.export() if "hides" in m.get("text", "")]
    for id in ("in-bank", message, *(note.id for note in beyond)):
        with pytest.raises(NotFoundError):
            forget.plan(connection, id, None, None, home, limit)

    plan = forget.plan(connection, None, "quinces", None, home, limit)
    forget.forget(pipeline.instance, connection, plan)
    assert pipeline.texts() == ["The bank hides quinces"]
    assert shop.at(None).texts() == {"Count quinces", "Like quinces"}

    original = Transcript(home, "a-first", shop.repo.path).say("Said once")
    copy = original.path.read_bytes().replace(b"a-first", b"b-fork").replace(b"/shop", b"/bank")
    Transcript(home, "b-fork").write(copy)
    pipeline.sync()
    with pytest.raises(ForbiddenError, match="on the hub"):
        forget.plan(connection, None, "Said once", None, home, limit)


def test_a_tenants_machine_follows_the_tenant_and_a_name_keeps_its_limits(box, shop, bank):
    connection = box.connection
    shop.join("acme")
    joined = members.admit(connection, members.invite(connection, "ci", HOUR, tenant="acme")[0])
    assert members.limit_of(connection, "ci").projects == [SHOP]
    bank.join("acme")
    reach = tokens.authenticate(connection, joined.token).access.projects
    assert len(reach) == 2 and sorted(reach) == members.limit_of(connection, "ci").projects

    Transcript(box.instance.user_home, cwd=shop.repo.path).say("Within")
    send(box)
    members.revoke(connection, "box")
    members.invite(connection, "box", HOUR, [SHOP])
    with pytest.raises(RecalldError, match="another name"):
        members.invite(connection, "box", HOUR, ["remote:example.com/acme/bank"])
    members.admit(connection, members.invite(connection, "box", HOUR)[0])
    assert members.limit_of(connection, "box") is None
