"""The fault campaign's oracle can fail, and owes nothing to the code that it judges."""

import subprocess
import sys
import zipfile

import pytest

from recalld.core.compression import zstd
from tests.soak import traces
from tests.soak.oracle import SECRETS, Item, Oracle
from tests.soak.subject import TREE

RECORDS = {"total": 1, "stored": 1, "pending": 0, "dead": 0, "missing": 0, "erased": 0}


def health(*codes, **records):
    problems = [{"code": code} for code in codes]
    return {"ok": not codes, "problems": problems, "records": RECORDS | records}


def kinds(violations):
    return [violation.kind for violation in violations]


@pytest.fixture
def oracle():
    return Oracle()


@pytest.fixture
def written(oracle):
    mark, text = oracle.invent("session", "the cart")
    oracle.written([mark], "file", "session")
    return mark, Item("session", text)


def settled(oracle, *items):
    return kinds(oracle.judge(items, oracle.now(), settled=True))


def test_the_oracle_imports_nothing_of_the_product():
    modules = "oracle traces audit author person campaign".replace(" ", ", ")
    script = f"import sys; from tests.soak import {modules}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=TREE, text=True).split()
    assert "tests.soak.oracle" in loaded
    assert not {name.split(".")[0] for name in loaded} & {
        "recalld",
        "daemon",
        "producers",
        "consumers",
    }


def test_what_is_absent_twice_there_changed_or_misplaced_is_a_violation(oracle, written):
    _, item = written
    assert kinds(oracle.judge([], oracle.now())) == []
    assert settled(oracle) == ["lost"]
    assert settled(oracle, item) == []
    assert settled(oracle, item, item) == ["doubled"]
    assert settled(oracle, item._replace(text=item.text[1:])) == ["garbled"]
    assert settled(oracle, item._replace(session="other")) == ["garbled"]
    assert settled(oracle, item._replace(text=item.text + SECRETS[0])) == ["leaked"]


def test_what_was_stored_is_owed_after_its_file_has_gone_until_an_older_backup_is_restored(
    oracle, written
):
    mark, item = written
    before = oracle.proven()
    settled(oracle, item)
    oracle.withdrawn([mark], "file")
    assert kinds(oracle.judge([], oracle.now())) == ["lost"]
    for backup, verdict in ((oracle.proven(), ["lost"]), (before, [])):
        oracle.restoring(backup)
        oracle.restored()
        assert settled(oracle) == verdict


def test_what_was_erased_must_stay_out_of_answers_and_tables(oracle, written):
    mark, item = written
    oracle.erasing([mark])
    assert settled(oracle) == settled(oracle, item) == []
    oracle.erased([mark])
    assert settled(oracle, item) == ["resurrected"]
    assert kinds(oracle.judge_traces({"a table": item.text}, oracle.now())) == ["resurrected"]


@pytest.mark.parametrize(
    ("answer", "verdict"),
    [
        (health(), ["falsely green"]),
        (health("dead_letters"), ["falsely green"]),
        (health("catching_up"), []),
        (health("missing", total=2), ["miscounted"]),
        (health("missing", stored=2, missing=-1), ["miscounted"]),
    ],
)
def test_health_has_to_own_up_to_what_is_missing(oracle, written, answer, verdict):
    assert kinds(oracle.judge_health(answer, [], oracle.now())) == verdict


def test_only_a_damaged_file_may_have_a_dead_letter(oracle):
    oracle.damaged.add("torn.jsonl")
    letters = [{"path": "/a/torn.jsonl.zst"}, {"path": "/a/sound.jsonl"}]
    assert kinds(oracle.judge_letters(letters)) == ["needless dead letter"]


@pytest.mark.parametrize("secret", SECRETS)
def test_a_secret_is_seen_in_a_file_also_when_compressed_or_in_a_backup(oracle, tmp_path, secret):
    packed = zstd.compress(f"{secret[:9]}. {secret} ".encode() * 50)
    assert secret.encode() not in packed
    (tmp_path / "plain").write_text(secret)
    (tmp_path / "block").write_bytes(b"head" + packed + b"tail")
    with zipfile.ZipFile(tmp_path / "old.recalld", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("log", zstd.compress(packed))
    assert kinds(oracle.judge_traces(dict(traces.files(tmp_path)), 0)) == ["leaked"] * 3
