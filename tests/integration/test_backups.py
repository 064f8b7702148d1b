import random
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import msgspec
import pytest

from recalld.auth import members, tokens
from recalld.core.errors import RecalldError
from recalld.core.instance import Endpoints, Instance
from recalld.daemon import access
from recalld.daemon.backup import archive, backups, restores
from recalld.daemon.hub import admission
from recalld.service import forget
from recalld.store import migrate, snapshot
from recalld.store.connection import connect
from tests.support import schema, traces
from tests.support.transcripts import Transcript

AWKWARD = "tab\t newline\n \\N ü 日本 '; DROP TABLE log; --"
LATER = {
    "9000_later": b"""
        CREATE EXTENSION IF NOT EXISTS vector;
        CREATE TYPE mood AS ENUM ('good');
        CREATE SEQUENCE tickets;
        CREATE TABLE b_parents (id serial PRIMARY KEY, moods mood[], place halfvec(2));
        CREATE TABLE a_children (
            parent integer REFERENCES b_parents,
            twice integer GENERATED ALWAYS AS (parent * 2) STORED
        );
        CREATE INDEX ON b_parents USING hnsw (place halfvec_l2_ops);
        CREATE VIEW family AS TABLE a_children;
        CREATE FUNCTION adopt() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN INSERT INTO a_children VALUES (NEW.id); RETURN NEW; END';
        CREATE TRIGGER adopt AFTER INSERT ON b_parents FOR EACH ROW EXECUTE FUNCTION adopt();
        INSERT INTO b_parents (moods, place) VALUES ('{good}', '[1,2]');
    """
}


@pytest.fixture
def instance(environment, database_url):
    return Instance({**environment, "RECALLD_DATABASE_URL": database_url})


@pytest.fixture
def backup(instance, connection, tmp_path):
    decide(connection, AWKWARD)
    backups.back_up(instance, connection, tmp_path / "backup")
    return tmp_path / "backup"


@pytest.fixture
def later_build(monkeypatch):
    def upgrade():
        known = migrate.migrations() | LATER
        monkeypatch.setattr(migrate, "migrations", lambda: known)

    return upgrade


def decide(connection, subject):
    query = "INSERT INTO decisions (kind, subject) VALUES ('test', %s) RETURNING seq"
    return connection.execute(query, (subject,)).fetchone()[0]


def column(connection, query):
    return [value for (value,) in connection.execute(query)]


def subjects(connection):
    return column(connection, "SELECT subject FROM decisions ORDER BY seq")


def configure(instance, text):
    instance.folder("state")
    instance.config_path.write_text(text)
    return Instance(instance.environ)


def test_a_restore_brings_back_rows_and_counters_and_spares_other_tables(
    instance, connection, backup
):
    decide(connection, "after the backup")
    connection.execute("CREATE TABLE somebody_elses AS SELECT 1 AS number")
    journal, checkpoints = (
        instance.folder("journal") / "1",
        instance.home / "state/checkpoints.json",
    )
    journal.write_text("a note")
    checkpoints.write_text("{}")

    restored = restores.restore(instance, backup, print)

    assert subjects(connection) == [AWKWARD]
    assert decide(connection, "next") == 2
    assert column(connection, "TABLE somebody_elses") == [1]
    assert column(connection, "SELECT outcome FROM outcomes") == ["restored"]
    assert (journal.read_text(), checkpoints.exists()) == ("a note", False)
    restores.restore(instance, instance.home / restored.previous, print)
    assert subjects(connection) == [AWKWARD, "after the backup"]


def test_keys_triggers_vectors_and_views_survive_a_restore(
    instance, connection, database_url, later_build, tmp_path
):
    later_build()
    migrate.migrate(connection)
    connection.execute("INSERT INTO b_parents DEFAULT VALUES; SELECT setval('tickets', 41)")
    shape = schema.describe(instance, database_url)
    rows = connection.execute("TABLE b_parents").fetchall()
    backups.back_up(instance, connection, tmp_path / "backup")

    restores.restore(instance, tmp_path / "backup", print)

    assert schema.describe(instance, database_url) == shape
    assert connection.execute("TABLE b_parents").fetchall() == rows
    assert column(connection, "SELECT twice FROM family") == [2, 4]
    assert column(connection, "SELECT nextval('tickets')") == [42]


def test_the_owner_of_a_database_needs_no_superuser(environment, empty_database_url, tmp_path):
    with connect(empty_database_url) as admin:
        admin.execute("CREATE EXTENSION vector; CREATE ROLE plain LOGIN")
        admin.execute(f"ALTER DATABASE {admin.info.dbname} OWNER TO plain")
    url = empty_database_url.replace("recalld@", "plain@")
    instance = Instance({**environment, "RECALLD_DATABASE_URL": url})
    with access.database(instance) as connection:
        decide(connection, "kept")
        backups.back_up(instance, connection, tmp_path / "backup")
        decide(connection, "newer")
        restores.restore(instance, tmp_path / "backup", print)
        assert subjects(connection) == ["kept"]


def test_a_backup_with_any_byte_changed_or_cut_is_refused(instance, connection, backup):
    decide(connection, "newer")
    whole, places = backup.read_bytes(), random.Random(1)
    damaged = [b"", b"not a backup", whole[:-1], whole[: len(whole) // 2], whole + b"\n"]
    for at in [0, len(whole) - 1, *places.sample(range(len(whole)), 100)]:
        damaged.append(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
    for data in damaged:
        backup.write_bytes(data)
        with pytest.raises(RecalldError, match="damaged"):
            restores.restore(instance, backup, print)
    assert subjects(connection) == [AWKWARD, "newer"]


def test_a_restore_that_fails_midway_changes_nothing(instance, connection, backup):
    decide(connection, "newer")
    with archive.read(backup) as (manifest, open_table):
        *tables, last = manifest.contents.tables
        tables.append(msgspec.structs.replace(last, rows=last.rows + 1))
        contents = msgspec.structs.replace(manifest.contents, tables=tables)
        with pytest.raises(RecalldError, match="rows of"), connection.transaction():
            snapshot.load(connection, contents, open_table)
    assert subjects(connection) == [AWKWARD, "newer"]


def test_an_upgrade_comes_after_a_backup_that_the_older_build_can_go_back_to(
    instance, connection, database_url, later_build, monkeypatch, tmp_path
):
    decide(connection, "old")
    older = migrate.migrations
    later_build()
    with access.database(instance) as upgraded:
        assert column(upgraded, "SELECT id FROM b_parents") == [1]
    backups.back_up(instance, connection, tmp_path / "newer")
    (before,) = backups.folder_of(instance).glob("before-upgrade-*")
    restores.restore(instance, before, print)
    assert migrate.applied(connection)[-1] == "9000_later"

    monkeypatch.setattr(migrate, "migrations", older)
    with pytest.raises(migrate.NewerDatabaseError):
        access.upgrade(instance, database_url)
    with pytest.raises(RecalldError, match="newer recalld"):
        restores.restore(instance, tmp_path / "newer", print)
    restores.restore(instance, before, print)
    assert migrate.applied(connection) == list(older())
    assert column(connection, "SELECT to_regclass('b_parents')") == [None]
    assert subjects(connection) == ["old"]


def test_nothing_is_upgraded_if_the_backup_fails(instance, connection, database_url, later_build):
    instance = configure(instance, "[backup]\nfolder = 'config.toml/impossible'")
    later_build()
    with pytest.raises(RecalldError, match="not upgraded"):
        access.upgrade(instance, database_url)
    assert migrate.pending(connection) == ["9000_later"]


@pytest.fixture
def endpoints(database_url):
    return Endpoints(database_url, "", "", "")


def aged(instance):
    yesterday = datetime.now(UTC) - timedelta(hours=25)
    instance.identity_file.save(msgspec.structs.replace(instance.identity, created_at=yesterday))
    return Instance(instance.environ)


def test_a_scheduled_backup_is_made_once_a_day_unless_turned_off(instance, connection, endpoints):
    assert backups.back_up_if_due(instance, endpoints) is None
    instance = aged(instance)
    assert (
        backups.back_up_if_due(configure(instance, "[backup]\nenabled = false"), endpoints) is None
    )
    instance = configure(instance, "")
    path = backups.back_up_if_due(instance, endpoints)
    assert backups.back_up_if_due(instance, endpoints) is None
    assert path.stat().st_mode & 0o777 == 0o600
    assert connection.execute("SELECT outcome, detail FROM outcomes").fetchall() == [
        ("backed_up", str(path))
    ]


def test_rotation_keeps_the_newest_and_touches_no_other_file(instance, endpoints):
    instance = configure(instance, "[backup]\nevery_hours = 1e-9\nkeep = 2")
    other = instance.folder("backups") / f"scheduled-{instance.identity.machine}-mine.recalld"
    other.touch()
    made = [backups.back_up_if_due(instance, endpoints) for _ in range(4)]
    assert set(other.parent.iterdir()) == {other, *made[2:]}


def test_a_failed_backup_is_recorded_and_not_retried_at_once(instance, connection, endpoints):
    instance = configure(aged(instance), "[backup]\nfolder = 'config.toml/impossible'")
    for _ in range(2):
        assert backups.back_up_if_due(instance, endpoints) is None
    ((outcome, detail),) = connection.execute("SELECT outcome, detail FROM outcomes")
    assert outcome == "backup_failed"
    assert "impossible" in detail


def test_a_backup_shows_one_moment_while_others_write(instance, connection, database_url, tmp_path):
    def open_table(name):
        with connect(database_url) as writer:
            decide(writer, name)
        return (tmp_path / name).open("wb")

    decide(connection, "before")
    contents = snapshot.dump(connection, open_table)
    assert {table.name: table.rows for table in contents.tables}["decisions"] == 1


@pytest.mark.parametrize("loss", ["nothing", "the database", "the state", "every list"])
def test_a_restore_revives_no_revoked_token_or_machine_and_no_used_invite(
    instance, connection, tmp_path, monkeypatch, loss
):
    monkeypatch.setattr(admission, "enforce", lambda *_: None)  # There is no NATS to tell.
    hour = timedelta(hours=1)
    kept, revoked = tokens.create(connection, "kept"), tokens.create(connection, "revoked")
    machine = members.admit(connection, members.invite(connection, "stolen", hour)[0])
    used, withdrawn, unused = (members.invite(connection, n, hour)[0] for n in ("a", "b", "c"))
    backups.back_up(instance, connection, tmp_path / "backup")
    members.admit(connection, used)
    for name in ("revoked", "stolen", "b"):
        admission.revoke(instance, connection, name)
    if loss == "the database":
        migrate.drop_all(connection)
    if loss in ("the state", "every list"):
        for file in instance.folder("state").glob("revocations*"):
            file.unlink()
    if loss == "every list":  # As when an earlier version did the revoking.
        connection.execute("DELETE FROM revocations")

    for _ in range(2):
        restores.restore(instance, tmp_path / "backup", print)
        valid = [bool(tokens.authenticate(connection, t)) for t in (kept, revoked, machine.token)]
        assert (valid, members.passwords(connection)) == ([True, False, False], {})
        for secret, cause in ((used, "already used"), (withdrawn, "expired")):
            with pytest.raises(RecalldError, match=cause):
                members.invited(connection, secret)
        assert members.invited(connection, unused) == "c"


def test_old_backups_outlast_an_erasure_only_until_a_fresh_one_can_be_made(
    pipeline, home, endpoints, monkeypatch
):
    instance, connection = pipeline.instance, pipeline.connection
    Transcript(home).say("The word is quokka", "Harmless")
    pipeline.sync()
    old = backups.back_up_for(backups.Occasion.UPGRADE, instance, connection)
    forget.forget(instance, connection, forget.plan(connection, None, "quokka", None, home))

    def full(*_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as disk:
        disk.setattr(snapshot, "dump", full)
        [left] = backups.replace_outdated(instance, connection)
    assert "No space" in left and list(old.parent.iterdir()) == [old]

    backups.back_up_if_due(instance, endpoints)
    [fresh] = old.parent.iterdir()
    assert (traces.holds(fresh, "quokka"), traces.holds(fresh, "Harmless")) == (False, True)


def test_the_draft_of_a_killed_backup_is_removed(instance, connection, endpoints, tmp_path):
    (folder := tmp_path / "mine").mkdir()
    (other := folder / ".notes.abcdefgh.partial").touch()
    script = (
        "import os; from recalld.cli.main import main; from recalld.store import snapshot;"
        " snapshot.dump = lambda *_: os.kill(os.getpid(), 9); main()"
    )
    command = [sys.executable, "-c", script, "backup", folder / "a[1].recalld"]
    assert subprocess.run(command, env=instance.environ).returncode == -9
    assert len(list(folder.iterdir())) == 2
    backups.back_up_if_due(instance, endpoints)
    assert list(folder.iterdir()) == [other]
