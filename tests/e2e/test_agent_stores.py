"""Agents whose records change in place, through the whole pipeline."""

import sqlite3
from contextlib import closing

from tests.agent_cases import cursor, gemini_cli, generic, opencode
from tests.support.cli import Recalld
from tests.support.cursor import EditorStore, reply, timed


def said(recalld, session):
    messages = recalld.json("show", session)["messages"]
    return [m["text"] for m in messages if m["kind"] in ("prompt", "reply") and not m["subagent"]]


def test_every_store_is_covered_and_followed_as_it_changes(tmp_path):
    with Recalld(tmp_path) as recalld:
        home = recalld.home
        recalld.configure(generic.CONFIG.replace("{home}", str(home)))
        for case in (*gemini_cli.CASES, opencode.CASES[0], *generic.CASES):
            case.build(home)
        cursor.transcript(home)
        recalld("sync")
        conversation = said(recalld, "cents")
        assert len(conversation) == 7

        cursor.every_store(home)
        health = recalld.json("sync")
        assert health["ok"] and health["records"]["stored"] == health["records"]["total"]
        assert said(recalld, "cents") == conversation
        assert said(recalld, "monday/run") == ["Deploy it.", "Deployed."]

        EditorStore(home).update("bubbleId:cents:b4", timed(reply("Rounded twice, indeed."), 4))
        with closing(sqlite3.connect(home / ".local/share/opencode/opencode.db")) as store:
            with store:
                store.execute("UPDATE part SET data = replace(data, 'Status checked', 'All clean')")
            assert recalld.json("sync")["ok"]
        assert said(recalld, "cents")[1:3] == ["I will run the tests.", "Rounded twice, indeed."]
        assert said(recalld, "ses_d5444dad4ffeTYvqKNRKq7NFeZ")[-2:] == [
            "Let me check.",
            "All clean.",
        ]
        assert recalld.json("health", "--deep")["ok"]
