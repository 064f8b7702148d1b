"""What the release wrote opens whole today, and what it installed goes on working.

Both versions are driven only through commands, files and HTTP.
"""

import json
import shutil
from contextlib import ExitStack
from types import SimpleNamespace

import httpx
import pytest

from tests.support import release
from tests.support.cli import Recalld
from tests.support.hooks import Hooked
from tests.support.hub import Clone, exported, joined, texts
from tests.support.transcripts import SAMPLES, Transcript, install

pytestmark = pytest.mark.timeout(600)  # The first test runs some forty commands of the release.

READ_RIGHT = (
    "claude-code-2.0.76", "codex-0.177.3-direct-tools", "gemini-cli-0.72.0", "opencode-1.19.5",
)  # fmt: skip
MISREAD = (
    "claude-unknown-skill", "claude-stub-copy", "codex-browser", "codex-guardian-unlinked",
    "windows-cwd",
)  # fmt: skip
FORGOTTEN = "zanzibar"
NOTE = "Deploys go through the staging cluster."
RULES = ("Never log the card number.", "Always write dates in UTC.", "Never push to release.")


def ids(recalld, key, *command):
    return sorted(item["id"] for item in recalld.json(*command)[key])


def items_of(recalld):
    """The export: of all that the release read right, and of the homes that it misread."""
    items = list(map(json.loads, recalld("export").stdout.splitlines()))
    files = " ".join(
        str(path) for name in MISREAD for path in (SAMPLES / "field" / name).rglob("*")
    )
    misread = [i for i in items if i["type"] != "note" and i["session_id"] in files]
    return [item for item in items if item not in misread], misread


def holdings(recalld, shop):
    """What a person would miss."""
    items, _ = items_of(recalld)
    return {
        "sessions": {(i["tool"], i["session_id"]) for i in items if i["type"] == "session"},
        "said": sorted(
            (i["session_id"], i["text"]) for i in items if i.get("kind") in ("prompt", "reply")
        ),
        "notes": sorted(
            (i["id"], i["kind"], i["text"], i["trust"]) for i in items if i["type"] == "note"
        ),
        "dead": ids(recalld, "dead", "dead", "list"),
        "dismissed": ids(recalld, "dead", "dead", "list", "--dismissed"),
        "inbox": [c["text"] for c in recalld.json("inbox", cwd=shop)["candidates"]],
    }


def status_for(recalld, token):
    url, headers = recalld.json("status")["api_url"], {"Authorization": f"Bearer {token}"}
    return httpx.get(f"{url}/v1/search?q=basket", headers=headers, trust_env=False).status_code


def use(hub, shop):
    """Leave one of everything in a home. Return a live token and a revoked one."""
    for sample in (*READ_RIGHT, *(f"field/{name}" for name in MISREAD)):
        install(sample, hub.home)
    Transcript(hub.home, cwd=shop).say("Why is the basket slow?", f"The code is {FORGOTTEN}.")
    Transcript(hub.home, cwd=shop).say(*RULES).write(b'{"cut": 1\n{"cut": 2\n')
    gone = Transcript(hub.home, cwd=shop).say("Ticket ACME-4711 outlives its file.")
    hub.configure("[distil]\nbackground = false")
    hub("sync")
    gone.path.unlink()
    hub("remember", NOTE, "--confirm", "--pin", cwd=shop)
    hub("correct", "--wrong", "npm install", "--right", "pnpm install", cwd=shop)
    hub("dead", "dismiss", ids(hub, "dead", "dead", "list")[0])
    hub("distil", "--project", shop)
    accepted, rejected, _ = hub.json("inbox", cwd=shop)["candidates"]
    hub("inbox", "accept", accepted["id"], cwd=shop)
    hub("inbox", "reject", rejected["id"], cwd=shop)
    hub("forget", "--matching", FORGOTTEN, "--yes")
    hub("connect", "claude-code")
    tokens = [hub.json("token", "create", name)["token"] for name in ("live", "revoked")]
    hub("token", "revoke", "revoked")
    return tokens


@pytest.fixture(scope="module")
def upgrade(tmp_path_factory):
    """A hub that the release filled and today's code runs, and a laptop still on the release."""
    folder = tmp_path_factory.mktemp("upgrade")
    code = release.unpack(folder / "release")
    with ExitStack() as stack:
        old, laptop = (stack.enter_context(release.Released(folder / n, code)) for n in "ab")
        shop = Clone(old).path
        old("hub", "listen", "127.0.0.1")
        tokens = use(old, shop)
        install("claude-code-1.0.128", laptop.home)
        joined(old, laptop, "laptop")("sync")
        old("backup", folder / "backup")
        before, records = holdings(old, shop), old.json("health", exits=1)["records"]
        _, misread = items_of(old)
        old("stop")
        hooks = shutil.copytree(old.folder / "hooks", folder / "hooks")

        hub = stack.enter_context(Recalld(folder / "a"))
        health = hub.json("sync")
        yield SimpleNamespace(
            folder=folder, hub=hub, laptop=laptop, shop=shop, tokens=tokens, hooks=hooks,
            before=before, records=records, health=health, after=holdings(hub, shop),
            misread=misread,
        )  # fmt: skip


def test_a_home_opens_whole(upgrade):
    hub, before = upgrade.hub, upgrade.before
    tools = {tool for tool, _ in before["sessions"]}
    assert tools == {"claude-code", "codex", "gemini-cli", "opencode"}
    assert [len(before[key]) for key in ("notes", "dead", "dismissed", "inbox")] == [3, 1, 1, 1]
    assert list((hub.folder / "backups").glob("before-upgrade-*")), "no migration was due"

    assert upgrade.after == before
    assert upgrade.health["records"] == upgrade.records
    assert [problem["code"] for problem in upgrade.health["problems"]] == ["dead_letters"]
    assert [status_for(hub, token) for token in upgrade.tokens] == [200, 401]


def test_what_the_release_misread_is_mended(upgrade):
    def view(items):
        sessions = [item for item in items if item["type"] == "session"]
        prompts = [item["text"] for item in items if item.get("kind") == "prompt"]
        return [s["title"] for s in sessions], {s["project"] for s in sessions}, prompts

    old_titles, old_projects, old_prompts = view(upgrade.misread)
    titles, projects, prompts = view(items_of(upgrade.hub)[1])

    assert "Unknown skill: tidy" in set(old_titles) - {*titles, *prompts}
    assert {"Tidy the imports", "Make the total bold"} <= set(titles) - set(old_titles)
    assert len(titles) == len(old_titles) - 1, "the approval reviewer is no session"
    assert len(set(old_prompts)) < len(old_prompts)
    assert len(set(prompts)) == len(prompts)
    assert (len(old_projects), projects) == (4, {"ana/shop", "depot"})


def test_token_usage_that_the_release_left_out_is_read_again(upgrade):
    query = "SELECT DISTINCT tool FROM usage WHERE output > 0 AND model IS NOT NULL ORDER BY 1"
    tools = [tool for (tool,) in upgrade.hub.json("sql", query)["rows"]]

    assert tools == ["claude-code", "codex", "gemini-cli", "opencode"]


def test_the_history_that_the_release_captured_has_episodes(upgrade):
    query = """
        SELECT count(DISTINCT session), count(DISTINCT session) FILTER (
            WHERE session IN (SELECT session FROM episodes)
        ) FROM messages WHERE kind = 'prompt'
    """
    [(asked, with_episodes)] = upgrade.hub.json("sql", query)["rows"]

    assert with_episodes == asked > len(READ_RIGHT)


def test_what_was_forgotten_stays_so_when_its_file_is_read_again(upgrade):
    assert FORGOTTEN not in upgrade.hub("export").stdout
    assert upgrade.hub.json("search", FORGOTTEN, "--all", exits=(0, 1))["results"] == []


def test_the_released_hook_script_is_answered(upgrade):
    shutil.copytree(upgrade.hooks, upgrade.hub.folder / "hooks", dirs_exist_ok=True)

    assert NOTE in Hooked(upgrade.hub, "claude-code", upgrade.shop).start()


def test_a_running_hub_applies_a_new_pattern_to_what_it_holds_and_what_arrives(upgrade):
    hub, laptop = upgrade.hub, upgrade.laptop
    hub.configure("[redaction]\npatterns = ['ACME-\\d+']")
    Transcript(laptop.home).say("Ticket ACME-42 is new.")
    laptop("sync")
    hub("sync")

    said = {"Ticket [REDACTED:custom] outlives its file.", "Ticket [REDACTED:custom] is new."}
    assert said <= set(texts(hub))
    later = hub.json("sql", "SELECT count FROM outcomes WHERE outcome = 'redacted'")["rows"]
    assert later == [[1]], "the new ticket was stored unredacted first"


def test_a_joined_machine_works_before_and_after_its_own_upgrade(upgrade):
    hub, laptop = upgrade.hub, upgrade.laptop
    Transcript(laptop.home).say("Door code 9931, from the old laptop.")
    laptop("remember", "The laptop remembers.", "--scope", "global")
    before = laptop.json("sync")
    assert before["ok"]
    assert "The laptop remembers." in texts(hub, "note")
    assert laptop.json("search", "door code", "--all")["results"][0]["text"].startswith("Door")
    laptop("stop")

    with Recalld(upgrade.folder / "b") as upgraded:
        upgraded.configure("[redaction]\npatterns = ['code (?P<secret>\\d+)']")
        after = upgraded.json("sync")
    assert (after["ok"], after["records"]) == (True, before["records"])
    assert "Door code [REDACTED:custom], from the old laptop." in texts(hub)


def test_a_backup_opens_whole_on_a_new_machine_under_its_redaction_rules(upgrade, recalld):
    recalld.configure("[distil]\nbackground = false\n[redaction]\npatterns = ['ACME-\\d+']")
    recalld("restore", upgrade.folder / "backup", "--yes")
    assert not any("ACME-" in json.dumps(item) for item in exported(recalld))
    recalld("start")

    said = [(s, t.replace("ACME-4711", "[REDACTED:custom]")) for s, t in upgrade.after["said"]]
    assert holdings(recalld, upgrade.shop) == upgrade.after | {"said": said}
    assert FORGOTTEN not in recalld("export").stdout
    assert [status_for(recalld, token) for token in upgrade.tokens] == [200, 401]
