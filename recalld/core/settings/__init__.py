"""`config.toml`, read in one place."""

import difflib
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec import Meta, field

from recalld.agents import MODULES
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
    roots: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """By agent, folders to read besides those that are found without help."""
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
    _check_keys(path, table, "")
    table |= {key: environ[name] for key, name in ENVIRONMENT.items() if environ.get(name)}
    if roles := environ.get(ROLES_VARIABLE):
        table["roles"] = roles.replace(",", " ").split()
    try:
        return msgspec.convert(table, Settings)
    except msgspec.ValidationError as error:
        raise RecalldError(f"{path}: {str(error).replace('`$.', '`')}") from error


def _keys(shape: type[SettingsTable] = Settings, prefix: str = "") -> Iterator[str]:
    for entry in msgspec.structs.fields(shape):
        yield (key := prefix + entry.encode_name)
        if key == "roots":
            yield from (f"roots.{agent}" for agent in MODULES)
        elif entry.type in SettingsTable.__subclasses__():
            yield from _keys(entry.type, f"{key}.")


def _check_keys(path: Path, table: dict[str, Any], prefix: str) -> None:
    known = list(_keys()) if table else []
    for key, value in table.items():
        if "." in key or (name := prefix + key) not in known:
            raise RecalldError(
                f"{path}: unknown key `{prefix}{key}`. Did you mean `{_nearest(prefix, key)}`?"
            )
        if prefix == "roots." and not isinstance(value, list):  # msgspec would not name the key.
            raise RecalldError(f"{path}: Expected `array` - at `{name}`")
        if isinstance(value, dict) and any(other.startswith(f"{name}.") for other in known):
            _check_keys(path, value, f"{name}.")


def _nearest(prefix: str, key: str) -> str:
    """The closest key in any table, since a right name under the wrong heading is common."""

    def likeness(candidate: str) -> tuple[float, bool]:
        name = candidate.rpartition(".")[2]
        return difflib.SequenceMatcher(None, key, name).ratio(), candidate == prefix + name

    return max(_keys(), key=likeness)
