"""`config.toml`, read in one place."""

import difflib
import ipaddress
import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec import Meta, field

from recalld.agents import MODULES
from recalld.core.errors import RecalldError

ENVIRONMENT = {
    "database_url": "RECALLD_DATABASE_URL",
    "nats_url": "RECALLD_NATS_URL",
}
ROLES_VARIABLE = "RECALLD_ROLES"

Role = Literal["producers", "consumers", "api"]
ROLES: tuple[Role, ...] = get_args(Role)
Seconds = Annotated[float, Meta(gt=0)]
Port = Annotated[int, Meta(ge=1, le=65535)]
Budget = Annotated[int, Meta(ge=0)]


class SettingsTable(msgspec.Struct, frozen=True):
    """A table of `config.toml`."""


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


class Briefs(SettingsTable, frozen=True):
    """Budgets are in characters, for a whole block. 0 turns that kind of brief off."""

    start_budget: Budget = 4000
    prompt_budget: Budget = 2500
    tool_budget: Budget = 1500
    history: Annotated[int, Meta(ge=0, le=3)] = 3
    sessions: Annotated[int, Meta(ge=0, le=10)] = 3


class Github(SettingsTable, frozen=True):
    repositories: tuple[str, ...] = ()
    """`OWNER/NAME` of each repository whose issues and pull requests are read."""
    url: str = "https://api.github.com"
    token_variable: str | None = None
    every_minutes: Annotated[float, Meta(ge=1)] = 60


class Distil(SettingsTable, frozen=True):
    background: bool = True
    review: bool = True
    commits: Annotated[int, Meta(ge=0, le=1_000_000)] = 2000
    judge: Literal["rules", "endpoint", "claude", "codex"] = "rules"
    url: str | None = None
    model: str | None = None
    api_key_variable: str | None = None
    word_episodes: bool = False
    """Whether a model judge also writes titles and outcomes, at one call for each episode."""
    daily_calls: Annotated[int, Meta(ge=0)] = 100
    call_seconds: Seconds = 300
    github: Github = field(default_factory=Github)

    def __post_init__(self) -> None:
        if self.judge == "endpoint" and not (self.url and self.model):
            raise ValueError('the judge "endpoint" needs `url` and `model`')


class HubSettings(SettingsTable, frozen=True):
    listen: str | None = None
    """The IP address on which other machines reach the API and NATS, always over TLS."""
    address: str | None = None
    """The host name that invites carry."""
    api_port: Port | None = None
    nats_port: Port | None = None
    certificate: str | None = None
    key: str | None = None
    authority: str | None = None
    """The certificate of the private authority that signed `certificate`."""
    nats_address: str | None = None
    """The URLs of NATS as other machines reach it, if those are not the hub's own."""
    nats_users: str | None = None
    """With `nats_url`: the file of users that the servers' configuration includes."""
    nats_reload: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.listen is not None:
            ipaddress.ip_address(self.listen)
        if self.address is not None and not re.fullmatch(
            r"[\w.-]+|[0-9a-f]*:.*:[0-9a-f]*", self.address
        ):
            raise ValueError("`address` is a host name or an IP address, with no scheme or port")
        if bool(self.certificate) != bool(self.key):
            raise ValueError("`certificate` and `key` go together")
        if bool(self.nats_users) != bool(self.nats_reload):
            raise ValueError("`nats_users` and `nats_reload` go together")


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
