"""opencode: one SQLite store of sessions, their messages, and the parts of each message."""

from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar

from recalld.agents.facts import AgentFacts
from recalld.agents.values import account_roots, names


class OpencodeFacts(AgentFacts):
    name = "opencode"
    display_name = "opencode"
    colour = "#c9a227"
    marks: ClassVar[tuple[str, ...]] = ("OPENCODE", "OPENCODE_PID")
    client_pattern = "opencode"
    instructions = ".config/opencode"
    variables: ClassVar[tuple[str, ...]] = (
        "OPENCODE_CONFIG_DIR",
        "XDG_CONFIG_HOME",
        "XDG_DATA_HOME",
    )
    version = 2
    parser_version = 2
    append_only = False
    verbatim_variables: ClassVar[tuple[str, ...]] = ("OPENCODE_DB",)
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
        roots = [root for folder in folders for root in account_roots(folder, self.name)]
        if (named := environ.get(f"{self.name.upper()}_DB")) and named != ":memory:":
            path = folders[0] / self.name / named
            if not (path.parent in roots and any(map(path.match, self.patterns()))):
                roots.append(path)
        return list(dict.fromkeys(roots))

    def patterns(self) -> tuple[str, ...]:
        return ("opencode*.db",)


FACTS = OpencodeFacts()
