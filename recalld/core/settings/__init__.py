"""`config.toml`, read in one place."""

import difflib
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec import Meta, field

from recalld.core.errors import RecalldError
from recalld.core.settings.briefs import Briefs
from recalld.core.settings.distil import Distil
from recalld.core.settings.hub import HubSettings
from recalld.core.settings.section import Port, Seconds, SettingsTable

ENVIRONMENT = {
    "database_url": "RECALLD_DATABASE_URL",
    "nats_url": "RECALLD_NATS_URL",
}
ROLES_VARIABLE = "RECALLD_ROLES"

Role = Literal["producers", "consumers", "api"]
ROLES: tuple[Role, ...] = get_args(Role)


class Roots(SettingsTable, frozen=True, rename="kebab"):
    """Folders to read besides those that are found without help."""

    claude_code: tuple[str, ...] = ()
    codex: tuple[str, ...] = ()
    cursor: tuple[str, ...] = ()
    gemini_cli: tuple[str, ...] = ()
    opencode: tuple[str, ...] = ()
    generic: tuple[str, ...] = ()

    def of(self, tool: str) -> tuple[str, ...]:
        return tuple(getattr(self, tool.replace("-", "_"), ()))


class Capture(SettingsTable, frozen=True):
    exclude: tuple[str, ...] = ()
    allow: tuple[str, ...] = ()
    torn_line_seconds: Seconds = 300
    reconcile_seconds: Seconds = 60


class Redaction(SettingsTable, frozen=True):
    patterns: tuple[str, ...] = ()


class Embeddings(SettingsTable, frozen=True):
    enabled: bool = True
    model: str = "Xenova/all-MiniLM-L6-v2"
    url: str | None = None
    api_key_variable: str | None = None


class Backup(SettingsTable, frozen=True):
    enabled: bool = True
    every_hours: Annotated[float, Meta(gt=0)] = 24
    keep: Annotated[int, Meta(ge=1)] = 7
    folder: str | None = None


class Notify(SettingsTable, frozen=True):
    desktop: bool = True
    command: tuple[str, ...] = ()
    webhook: str | None = None
    after_seconds: Annotated[float, Meta(ge=0)] = 600


class Settings(SettingsTable, frozen=True):
    database_url: str | None = None
    nats_url: str | None = None
    nats_server: str | None = None
    stream_replicas: Annotated[int, Meta(ge=1, le=5)] | None = None
    roles: Annotated[tuple[Role, ...], Meta(min_length=1)] = ROLES
    api_port: Port | None = None
    metrics_port: Port | None = None
    roots: Roots = field(default_factory=Roots)
    capture: Capture = field(default_factory=Capture)
    redaction: Redaction = field(default_factory=Redaction)
    embeddings: Embeddings = field(default_factory=Embeddings)
    backup: Backup = field(default_factory=Backup)
    notify: Notify = field(default_factory=Notify)
    briefs: Briefs = field(default_factory=Briefs)
    hub: HubSettings = field(default_factory=HubSettings)
    distil: Distil = field(default_factory=Distil)


def load_settings(path: Path, environ: Mapping[str, str]) -> Settings:
    """Read `path`, if it exists. The environment wins over the file."""
    try:
        table = tomllib.loads(path.read_text("utf-8-sig")) if path.exists() else {}
    except (OSError, ValueError) as error:
        raise RecalldError(f"Cannot read {path}: {error}") from error
    _check_keys(path, table, Settings, "")
    table |= {key: environ[name] for key, name in ENVIRONMENT.items() if environ.get(name)}
    if roles := environ.get(ROLES_VARIABLE):
        table["roles"] = roles.replace(",", " ").split()
    try:
        return msgspec.convert(table, Settings)
    except msgspec.ValidationError as error:
        raise RecalldError(f"{path}: {str(error).replace('`$.', '`')}") from error


def _sections(shape: type[SettingsTable]) -> dict[str, type[SettingsTable] | None]:
    """Each key of a table, with its own shape if it is a table too."""
    return {
        entry.encode_name: entry.type if entry.type in SettingsTable.__subclasses__() else None
        for entry in msgspec.structs.fields(shape)
    }


def _every_key(shape: type[SettingsTable], prefix: str) -> list[str]:
    keys = []
    for key, section in _sections(shape).items():
        keys += [prefix + key, *(_every_key(section, f"{prefix}{key}.") if section else ())]
    return keys


def _check_keys(path: Path, table: dict[str, Any], shape: type[SettingsTable], prefix: str) -> None:
    known = _sections(shape)
    for key, value in table.items():
        if key not in known:
            raise RecalldError(
                f"{path}: unknown key `{prefix}{key}`. Did you mean `{_nearest(prefix, key)}`?"
            )
        section = known[key]
        if section and isinstance(value, dict):
            _check_keys(path, value, section, f"{prefix}{key}.")


def _nearest(prefix: str, key: str) -> str:
    """The closest key in any table, since a right name under the wrong heading is common."""

    def likeness(candidate: str) -> tuple[float, bool]:
        name = candidate.rpartition(".")[2]
        return difflib.SequenceMatcher(None, key, name).ratio(), candidate == prefix + name

    return max(_every_key(Settings, ""), key=likeness)
