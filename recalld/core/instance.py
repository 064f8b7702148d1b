"""One instance of recalld: its folders, settings, identity and addresses."""

import os
import re
import secrets
import socket
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Literal

import msgspec
import platformdirs

from recalld.core.errors import RecalldError, UnavailableError
from recalld.core.invocation import environment
from recalld.core.settings import ROLES, Role, Settings, load_settings
from recalld.core.state import StateFile, locked, write_atomically

BOUND_HOME = "_RECALLD_BOUND_HOME"
"""Set by the daemon for all its processes: `INODE:PATH` of the home that it started in."""


class HomeMovedError(UnavailableError):
    def __init__(self, home: Path) -> None:
        super().__init__(
            f"{home} was moved or deleted while recalld ran, so it has stopped."
            " Set RECALLD_HOME to where it is now, and run `recalld start`."
        )


def expanded(path: str) -> Path:
    """With `~` and `~user` replaced. As in a shell, an unknown user's stays as typed."""
    return Path(path if "\0" in path else os.path.expanduser(path))  # noqa: PTH111


def _folder_from(environ: Mapping[str, str], variable: str, default: str) -> Path:
    path = expanded(environ.get(variable) or default)
    if str(path).startswith("~"):
        raise RecalldError(f"{variable} is {path}, but there is no such user.")
    return path.absolute()


class Identity(msgspec.Struct, frozen=True):
    """Made once. The key seeds every record id, so it stays out of the database."""

    owner: str
    machine: str
    key: bytes
    created_at: datetime


class Endpoints(msgspec.Struct, frozen=True):
    """Where the daemon's servers are: empty for what it does without. URLs may hold passwords."""

    database_url: str
    nats_url: str
    api_url: str
    metrics_url: str
    hub_url: str = ""
    """The API over TLS, as other machines reach it."""
    roles: tuple[Role, ...] = ROLES


class Status(msgspec.Struct, frozen=True):
    """The daemon's processes and addresses. It is `ready` once all of them are up."""

    running: bool
    ready: bool
    pids: dict[str, int | None]
    home: str
    database_url: str | None = None
    nats_url: str | None = None
    api_url: str | None = None
    metrics_url: str | None = None
    hub_url: str | None = None
    roles: tuple[Role, ...] = ()
    hub: str | None = None
    """The hub that this machine has joined."""
    machine: str | None = None
    embedding_seconds_left: int | None = None
    """An estimate, while this daemon's embedder is at work."""


class Membership(msgspec.Struct, frozen=True):
    """All that makes an instance a machine of a hub. It is one file, so joining is atomic."""

    hub: str
    identity: Identity
    api_url: str
    token: str
    nats_url: str
    trust: Literal["pin", "ca"] | None = None
    certificate: str | None = None
    handing_over: bool = False
    """The database that it had before joining holds records that the hub may lack."""
    projects: list[str] | None = None
    """The identities of the only repositories that it may send, if its invite was limited."""


class Instance:
    """Everything under one `RECALLD_HOME`. Nothing is created until it is first used."""

    def __init__(self, environ: Mapping[str, str] | None = None) -> None:
        self.environ = environ = environment() if environ is None else environ
        self.user_home = Path(environ.get("HOME") or Path.home())
        data, cache = platformdirs.user_data_dir("recalld"), platformdirs.user_cache_dir("recalld")
        self.home = _folder_from(environ, "RECALLD_HOME", data)
        self.cache = _folder_from(environ, "RECALLD_CACHE", cache)
        self.config_path = self.home / "config.toml"
        self._latest: tuple[object, Instance] = (None, self)

    @property
    def runs_nats(self) -> bool:
        """Whether its daemon has the embedded server, and not a hub's or the user's own."""
        return not (self.hub_nats_url or self.settings.nats_url)

    @property
    def own_variables(self) -> dict[str, str]:
        """Those by which a child process finds this instance."""
        return {"RECALLD_HOME": str(self.home), "RECALLD_CACHE": str(self.cache)}

    def current(self) -> "Instance":
        """An instance with the settings and membership of this moment. Its own never change.

        The same object is returned until one of the two files changes.
        """
        stamp = _stamp(self.config_path), _stamp(self.membership_file.path)
        known, latest = self._latest
        if stamp != known:
            latest = Instance(self.environ)
            self._latest = latest._latest = stamp, latest
        return latest

    def folder(self, name: str) -> Path:
        """Return a private folder inside the home, creating it if need be."""
        path = self.home / name
        if self.has_moved():
            raise HomeMovedError(self.home)
        try:
            if not path.is_dir():
                self._make_home()
            path.mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise RecalldError(
                f"Cannot create {path}: {error.strerror}. Set RECALLD_HOME to a writable folder."
            ) from error
        return path

    def has_moved(self) -> bool:
        """For a daemon's processes: whether the home's path now leads elsewhere, or nowhere."""
        inode, _, path = self.environ.get(BOUND_HOME, "").partition(":")
        try:
            return path == str(self.home) and self.home.stat().st_ino != int(inode)
        except (FileNotFoundError, NotADirectoryError):
            return True

    def _make_home(self) -> None:
        """A folder that was made for recalld becomes private. One with other uses is left alone."""
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        unused = all(entry == self.config_path for entry in self.home.iterdir())
        if unused and (status := self.home.stat()).st_uid == os.geteuid() and status.st_mode & 0o77:
            self.home.chmod(0o700)

    def path(self, setting: str) -> Path:
        """A path from `config.toml`: `~` is the user's home, and a relative one starts here."""
        return self.user_home / setting[2:] if setting.startswith("~/") else self.home / setting

    def check_owner(self) -> None:
        """Keep root from leaving files in another user's instance that its owner cannot read."""
        state = self.home / "state"
        if os.geteuid() == 0 and state.exists() and (owner := state.stat().st_uid) != 0:
            raise RecalldError(
                f"{self.home} belongs to the user with id {owner}. Run recalld as that user."
            )

    @cached_property
    def settings(self) -> Settings:
        return load_settings(self.config_path, self.environ)

    @property
    def identity_file(self) -> StateFile[Identity]:
        """With a spare outside `state`: under a new key, every record would be stored twice."""
        spare = self.home / "identity.spare"
        return StateFile(self.folder("state") / "identity.json", Identity, spare=spare)

    @property
    def endpoints_file(self) -> StateFile[Endpoints]:
        """Written by the daemon before it starts its workers."""
        return StateFile(self.folder("state") / "endpoints.json", Endpoints)

    @property
    def estimate_path(self) -> Path:
        """The embedder's seconds left, for `status`, which must answer without the database."""
        return self.home / "run" / "embedding-seconds-left"

    @property
    def membership_file(self) -> StateFile[Membership]:
        spare = self.home / "membership.spare"
        return StateFile(self.home / "state" / "membership.json", Membership, spare=spare)

    @cached_property
    def membership(self) -> Membership | None:
        """None unless this instance has joined a hub."""
        return self.membership_file.load() if self.membership_file.exists() else None

    @property
    def hub_nats_url(self) -> str | None:
        """With the certificate to trust, which is put where the NATS client can read it."""
        from recalld.core import tls

        if (membership := self.membership) is None:
            return None
        if not (membership.certificate and membership.nats_url.startswith("tls:")):
            return membership.nats_url
        path = self.folder("state") / "trusted.pem"
        if not path.exists() or path.read_text() != membership.certificate:
            write_atomically(path, membership.certificate.encode())
        return tls.with_trust(membership.nats_url, membership.trust, path)

    @cached_property
    def identity(self) -> Identity:
        with locked(self.folder("run") / "identity.lock"):
            if self.membership:
                self.membership_file.complete()
                return self.membership.identity
            self.identity_file.complete()
            identity = self.identity_file.load()
            if identity is None:
                identity = Identity(
                    "default", _machine_name(), secrets.token_bytes(32), datetime.now(UTC)
                )
                self.identity_file.save(identity)
            return identity


def _stamp(path: Path) -> object:
    """It has the content too, as two edits may fall within one tick of the file system's clock."""
    try:
        return path.stat().st_ctime_ns, path.read_bytes()
    except OSError as error:  # Loading the file reports it.
        return error.errno


def _machine_name() -> str:
    """A name that is one NATS subject token, and differs between instances on one host."""
    host = re.sub(r"[^a-z0-9]+", "-", socket.gethostname().split(".")[0].lower()).strip("-")
    return f"{host[:32] or 'machine'}-{secrets.token_hex(2)}"
