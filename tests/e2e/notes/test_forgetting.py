import json
import shutil

import httpx

from recalld.daemon import access
from recalld.daemon.backup import backups
from tests.support import traces
from tests.support.notes import Repo
from tests.support.transcripts import Transcript

SECRET = "quokkaverdigris"
TOKEN = "ghp_" + "Zq7Lm2Xv9Rt4" * 3


def tables(recalld, text):
    with access.database(recalld.instance) as connection:
        return traces.in_database(connection, text)


def back_up_on_schedule(recalld):
    with access.database(recalld.instance) as connection:
        return backups.back_up_for(backups.Occasion.SCHEDULED, recalld.instance, connection)


def texts(recalld):
    items = map(json.loads, recalld("export").stdout.splitlines())
    return {item["text"] for item in items if "text" in item}


def test_a_forgotten_secret_is_in_no_table_or_file_after_a_sync_a_rebuild_and_a_restore(
    recalld, tmp_path
):
    shop = Repo.create(tmp_path / "shop").path
    before_capture, before_forgetting = tmp_path / "empty.recalld", tmp_path / "full.recalld"
    recalld("backup", before_capture)
    transcript = Transcript(recalld.home, cwd=shop).say("Before", f"The door opens to {SECRET}")
    transcript.tool_result(f"door={SECRET}", toolUseResult={"stdout": SECRET})
    transcript.write(f'{{"type": "ai-title", "aiTitle": "About {SECRET}"}}\n'.encode())
    transcript.write(f'{{"type": "user", "torn": "{SECRET}\n'.encode()).say("After")
    recalld("sync")
    recalld("remember", f"The door's word is {SECRET}", cwd=shop)
    recalld("backup", before_forgetting)
    scheduled = back_up_on_schedule(recalld)
    assert tables(recalld, SECRET) >= {
        "log", "messages", "sessions", "index_blocks", "dead_letters", "journal", "notes"
    }  # fmt: skip
    assert traces.in_files(recalld.folder, SECRET) >= {"postgres", "nats", "journal", "backups"}

    preview = recalld("forget", "--matching", SECRET, exits=2).stderr
    assert "1 note and 2 messages" in preview
    assert "messages" in tables(recalld, SECRET)
    report = recalld.json("forget", "--matching", SECRET.upper(), "--yes")
    assert report["out_of_reach"]["files"] == [str(transcript.path)]
    assert set(report["out_of_reach"]["backups"]) == {str(before_capture), str(before_forgetting)}
    assert traces.in_files(recalld.folder, SECRET) == set()
    [fresh] = scheduled.parent.iterdir()
    assert fresh != scheduled and traces.holds(fresh, "Before")
    assert recalld.json("backups", "replace")["removed"] == 1
    assert not recalld.json("forget", "--matching", SECRET, "--yes", "--replace-backups")["erased"]
    recalld("remember", "Written after every backup", cwd=shop)

    def assert_gone():
        assert tables(recalld, SECRET) == set()
        assert traces.in_files(recalld.folder, SECRET) == set()

    assert_gone()
    health = recalld.json("sync")
    assert (health["ok"], health["records"]["erased"]) == (True, 5)
    assert_gone()
    recalld("rebuild")
    assert_gone()
    for backup in (before_forgetting, before_capture):
        recalld("stop")
        recalld("restore", backup, "--yes")
        assert_gone()
        assert "Written after every backup" in texts(recalld)
        assert recalld.json("sync")["records"] == health["records"]
        assert_gone()
        assert texts(recalld) == {"Before", "After", "Written after every backup"}

    recalld("stop")
    shutil.rmtree(recalld.folder / "journal")
    recalld("restore", before_forgetting, "--yes")
    assert_gone()


def test_no_token_reaches_the_journal_or_a_backup_and_rescrub_reaches_notes(recalld, tmp_path):
    shop = Repo.create(tmp_path / "shop")
    shop.git("remote", "set-url", "origin", f"https://ada:{TOKEN}@example.com/acme/shop.git")
    note = recalld.json("remember", f"Deploy with {TOKEN} and {SECRET}", cwd=shop.path)
    correction = ("--wrong", TOKEN, "--right", f"not {TOKEN}", "--trigger", TOKEN)
    recalld("correct", *correction, cwd=shop.path)
    recalld("verify", note["id"], "--", "true", TOKEN, cwd=shop.path)
    recalld("import", "-", input=json.dumps({"type": "note", "text": f"Imported {TOKEN}"}))
    backup = back_up_on_schedule(recalld)
    assert traces.holds(backup, SECRET)
    assert tables(recalld, TOKEN) == traces.in_files(recalld.folder, TOKEN) == set()

    backup.unlink()
    recalld.configure("[redaction]\npatterns = ['quokka[a-z]+', '[0-9a-f]{32}']")
    assert recalld.json("rescrub")["out_of_reach"] == []
    assert tables(recalld, SECRET) == traces.in_files(recalld.folder, SECRET) == set()
    story = recalld.json("why", note["id"])
    assert (story["text"].count("[REDACTED:"), story["trust"]) == (2, "confirmed")


def test_rest_previews_before_it_erases_and_only_for_a_person_with_no_limits(recalld):
    Transcript(recalld.home).say(f"The door opens to {SECRET}", "After")
    recalld("sync")
    url = recalld.json("status")["api_url"] + "/v1/forget"
    owner = recalld.json("token", "create", "owner")["token"]
    reader = recalld.json("token", "create", "reader", "--read-only")["token"]

    def post(token=owner, client="test", **body):
        headers = {"authorization": f"Bearer {token}", "recalld-client": client}
        return httpx.post(url, json=body, headers=headers, trust_env=False, timeout=60)

    assert post(reader, matching=SECRET).status_code == 403
    assert post(client="claude-code", matching=SECRET, yes=True).status_code == 403
    assert post(id="f" * 32).status_code == 404
    assert post(matching=SECRET, project="shop").status_code == 400
    preview = post(matching=SECRET).json()
    assert preview["samples"] == [{"kind": "prompt", "text": f"The door opens to {SECRET}"}]
    assert (preview["erased"], "messages" in tables(recalld, SECRET)) == (False, True)
    folder = back_up_on_schedule(recalld).parent
    assert post(matching=SECRET, yes=True).json()["erased"]
    assert len(list(folder.iterdir())) == 1
    assert tables(recalld, SECRET) == traces.in_files(recalld.folder, SECRET) == set()
