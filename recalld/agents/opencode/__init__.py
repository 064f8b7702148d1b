"""opencode: one SQLite store of sessions, their messages, and the parts of each message."""

from collections.abc import Mapping
from pathlib import Path

from recalld.agents.facts import AgentFacts
from recalld.agents.values import account_roots, names

_STORES = "opencode*.db"


class OpencodeFacts(AgentFacts):
    name = "opencode"
    display_name = "opencode"
    colour = "#c9a227"
    marks = ("OPENCODE", "OPENCODE_PID")
    client_pattern = "opencode"
    instructions = ".config/opencode"
    variables = ("OPENCODE_CONFIG_DIR", "XDG_CONFIG_HOME", "XDG_DATA_HOME")
    version = 2
    parser_version = 2
    append_only = False
    verbatim_variables = ("OPENCODE_DB",)
    tables = names(
        "session message part session_v2 session_message session_part"
        # Copies of messages, and prompts that become messages once they are delivered.
        " event event_sequence session_input session_inbox job schedule"
        " blob blob_ref instruction_blob instruction_entry instruction_state session_context_epoch"
        " account account_state control_account credential permission session_share todo kv"
        " project project_directory workspace worktree"
        " migration data_migration __drizzle_migrations"
    )

    def roots(self, home: Path, environ: Mapping[str, str]) -> list[Path]:
        folders = [home / (environ.get("XDG_DATA_HOME") or ".local/share"), home / ".local/share"]
        roots = [root for folder in folders for root in account_roots(folder, "opencode")]
        if (named := environ.get("OPENCODE_DB")) and named != ":memory:":
            path = folders[0] / "opencode" / named
            if not (path.parent in roots and path.match(_STORES)):
                roots.append(path)
        return list(dict.fromkeys(roots))

    def patterns(self) -> tuple[str, ...]:
        return (_STORES,)


FACTS = OpencodeFacts()
