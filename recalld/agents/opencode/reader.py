"""opencode: one SQLite store of sessions, their messages, and the parts of each message."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from recalld.agents.actions import Action
from recalld.agents.base import Agent, Json, Parser, Place, Row, Slot, Source
from recalld.agents.opencode import store
from recalld.agents.opencode.actions import of_call
from recalld.agents.opencode.parser import OpencodeParser
from recalld.agents.values import account_roots, as_dict, as_text, names, slots_at, stub_media
from recalld.core.events import Origin

_STORES = "opencode*.db"


class Opencode(Agent):
    name = "opencode"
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

    def sources(self, root: Path, path: Path) -> list[Source] | None:
        return store.sources(self.name, root, path)

    def rows(self, source: Source) -> Iterator[Row]:
        return iter(store.rows(source))

    def place(self, source: Source, value: Json) -> Place | None:
        folder = as_text(value.get("cwd"))
        return Place(folder) if folder else None

    def slim(self, value: Json) -> Json:
        part = as_dict(value.get("part"))
        if part.get("type") in ("text", "reasoning", "tool"):
            part.pop("metadata", None)  # the provider's signatures
        part.pop("native", None)  # the same in version 2
        state = as_dict(part.get("state"))
        if state.get("output") or state.get("content"):
            for copy in ("output", "preview", "display", "diff", "filediff", "files"):
                as_dict(state.get("metadata")).pop(copy, None)
        stub_media(value)
        return value

    def bulky(self, value: Json) -> Iterator[Slot]:
        return slots_at(as_dict(value.get("part")), "state", "output")

    def actions(self, tool: str, text: str, files: Sequence[str]) -> list[Action]:
        return of_call(tool, text)

    def parser(self, origin: Origin, state: bytes | None) -> Parser:
        return OpencodeParser(origin)

    def resume_command(self, session: str) -> list[str]:
        return ["opencode", "--session", session]


AGENT = Opencode()
