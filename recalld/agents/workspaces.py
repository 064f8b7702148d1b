"""The folders of VS Code's workspaces, and of the editors that are built on it."""

import re
from pathlib import Path
from urllib.parse import unquote

from recalld.agents.rows import load_side_file
from recalld.agents.values import as_text

_URI = re.compile(r"[\w+.-]+://[^/]*(/.*)", re.S)


def workspace_folder(storage: Path) -> str | None:
    """The folder of one of the editor's `workspaceStorage` entries."""
    workspace = load_side_file(storage / "workspace.json")
    if several := uri_path(workspace.get("workspace")):
        return str(Path(several).parent)
    return uri_path(workspace.get("folder"))


def uri_path(uri: object) -> str | None:
    if isinstance(uri, dict):
        return as_text(uri.get("fsPath") or uri.get("path")) or uri_path(uri.get("external"))
    found = _URI.fullmatch(as_text(uri) or "")
    return unquote(found[1]) if found else None
