"""Starting, stopping and looking at the daemon from outside it."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

import msgspec
from msgspec.structs import replace

from recalld.core.errors import RecalldError, UnavailableError
from recalld.core.instance import Endpoints, Instance, Status
from recalld.core.settings import ROLES, Role
from recalld.core.state import DamagedStateError, locked
from recalld.daemon.install.managers import manager_of
from recalld.daemon.processes import (
    DAEMON,
    WORKERS,
    Slot,
    daemons_started_in,
    end,
    environment_of,
    python,
    use_database,
    wait_until,
)
from recalld.daemon.servers import cache
from recalld.daemon.servers.postgres import Postgres

STOP_SECONDS = 40
_START_SECONDS = 1800  # Room for a slow download, or a backup and a migration.
_RESTART_SECONDS = 60
_COMMAND_SECONDS = 10
_ESTIMATE_SECONDS = 60
# The shell ends at once, so the caller is left no zombie. A fork with no exec is unsafe on macOS.
_DETACH = ("/bin/sh", "-c", '"$@" &', "recalld")


class AlreadyRunningError(RecalldError):
    """Another daemon has this home."""


def require_hub(instance: Instance) -> None:
    """Refuse what needs the database itself, which a joined machine does not have."""
    if membership := instance.membership:
        raise RecalldError(
            f"This command belongs on the hub. {membership.identity.machine} has joined"
            f" {membership.hub} ({membership.api_url}) and has no database, so run it there."
        )
    if not (use_database(roles_of(instance)) or instance.settings.database_url):
        raise RecalldError(
            "This command needs the database, and this instance runs only producers."
            " Run it where the API runs, or set `database_url`."
        )


def check_roles(instance: Instance, roles: set[str]) -> None:
    if unknown := sorted(roles.difference(ROLES)):
        raise RecalldError(f"There is no role {unknown[0]!r}. The roles: {', '.join(ROLES)}.")
    if instance.membership and use_database(roles):
        raise RecalldError("A machine that has joined a hub runs only producers.")


def is_running(instance: Instance) -> bool:
    return Slot(instance, "daemon").pid() is not None


def serving(instance: Instance) -> Endpoints | None:
    """The daemon's endpoints, from when it has started up until it begins to stop."""
    if Slot(instance, "ready").pid() is None:
        return None
    try:
        endpoints = instance.endpoints_file.load()
    except DamagedStateError:
        endpoints = None
    if endpoints is None:
        raise UnavailableError(
            f"{instance.endpoints_file.path} was lost while the daemon ran."
            " Run `recalld stop`, then `recalld start`."
        )
    return endpoints


def roles_of(instance: Instance) -> tuple[Role, ...]:
    """Those of the running daemon, or else those that one would start with."""
    if instance.membership:
        return ("producers",)
    endpoints = serving(instance)
    return endpoints.roles if endpoints else instance.settings.roles


def status(instance: Instance) -> Status:
    pids = {name: Slot(instance, name).pid() for name in ("daemon", "nats", "postgres", *WORKERS)}
    endpoints = serving(instance)
    stopped = Status(pids["daemon"] is not None, False, pids, str(instance.home))
    if joined := instance.membership:
        stopped = replace(stopped, hub=joined.hub, machine=joined.identity.machine)
        stopped = replace(stopped, api_url=joined.api_url, hub_url=joined.api_url)
    if endpoints is None:
        return stopped
    postgres = Postgres(instance)
    ready = (
        all(pids[name] for name in WORKERS if name in endpoints.roles)
        and (endpoints.database_url != postgres.url() or postgres.is_ready())
        and (pids["nats"] is not None or not Slot(instance, "nats").is_claimed())
    )
    urls = {name: value for name, value in msgspec.structs.asdict(endpoints).items() if value}
    running = replace(stopped, running=True, ready=ready, machine=instance.identity.machine, **urls)
    return replace(running, embedding_seconds_left=embedding_seconds_left(instance))


def embedding_seconds_left(instance: Instance) -> int | None:
    """An embedder that was killed leaves its last estimate behind."""
    path = instance.estimate_path
    try:
        fresh = abs(time.time() - path.stat().st_mtime) < _ESTIMATE_SECONDS
        return int(path.read_text()) if fresh else None
    except (FileNotFoundError, ValueError):
        return None


def start(
    instance: Instance,
    tell: Callable[[str], object] = lambda _: None,
    meanwhile: Callable[[], object] = lambda: None,
) -> Status:
    """Start the daemon unless it runs, and return when it is ready.

    `tell` hears of delays, and `meanwhile` is called whenever one has just been launched.
    """
    if (current := status(instance)).ready:
        return current
    if missing := _downloads(instance):
        tell(f"Downloading {' and '.join(missing)} into {instance.cache}. This is needed once.")
    if not is_running(instance):
        _ask_service_manager(instance, tell)
    deadline = time.monotonic() + _START_SECONDS
    while not serving(instance):
        if time.monotonic() > deadline:
            raise UnavailableError(f"The daemon is still starting. See {instance.home}/logs.")
        if is_running(instance):  # Another command is starting or stopping it.
            wait_until(lambda: serving(instance) or not is_running(instance), 1)
        else:
            _launch(instance, meanwhile)
    wait_until(lambda: status(instance).ready or not is_running(instance), _RESTART_SECONDS)
    if not (current := status(instance)).ready:
        idle = WORKERS.keys() - current.roles | ({"nats", "postgres"} if current.hub else set())
        down = [name for name, pid in current.pids.items() if pid is None and name not in idle]
        raise UnavailableError(
            f"Not running: {', '.join(down) or 'postgres'}. See why in {instance.home}/logs,"
            " then run `recalld start` again."
        )
    return current


def stop(instance: Instance) -> None:
    """Return when the daemon and all that it started, or a killed one left, has ended."""
    for pid in daemons_started_in(instance.home):  # One whose home has moved left no record here.
        end(pid, signal.SIGTERM, STOP_SECONDS)
    if not (instance.home / "run").exists():
        return
    Slot(instance, "daemon").stop(patience=STOP_SECONDS)
    try:
        with sole_daemon(instance):
            stop_workers(instance)
            Slot(instance, "nats").stop(signal.SIGINT)
            postgres = Postgres(instance)
            if not wait_until(postgres.stop_if_unused, _COMMAND_SECONDS):
                postgres.stop()
    except AlreadyRunningError:
        return  # A new daemon came after the one that was stopped, and has adopted the rest.


def stop_workers(instance: Instance) -> None:
    for name in ("worker", *WORKERS):
        Slot(instance, name).stop()


@contextmanager
def sole_daemon(instance: Instance) -> Iterator[None]:
    """Hold the home's lock, waiting for a `stop` or `restore` that has it but not for a daemon."""
    with ExitStack() as stack:

        def acquire() -> bool:
            try:
                stack.enter_context(locked(instance.folder("run") / "daemon.lock", wait=False))
            except BlockingIOError:
                if pid := Slot(instance, "daemon").pid():
                    raise AlreadyRunningError(
                        f"A daemon (pid {pid}) is already running in {instance.home}."
                        " `recalld stop` ends it."
                    ) from None
                return False
            return True

        if not wait_until(acquire, _START_SECONDS):
            raise UnavailableError(f"Another command has kept {instance.home} locked for too long.")
        yield


def _ask_service_manager(instance: Instance, tell: Callable[[str], object]) -> None:
    """If a service is installed, its manager has to be the one that runs the daemon.

    Should that fail, the caller launches one itself, and so learns the reason.
    """
    manager = manager_of(instance)
    if manager.path.exists() and manager.is_available():
        try:
            manager.start()
        except RecalldError as error:
            tell(f"{error}\nStarting the daemon without {manager.title}.")
        else:
            wait_until(lambda: is_running(instance), _COMMAND_SECONDS)


def _launch(instance: Instance, meanwhile: Callable[[], object]) -> None:
    """Run a daemon until it has started up, or found that another was faster."""
    with subprocess.Popen(
        [*_DETACH, *python(DAEMON, "--background")],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        cwd=os.sep,
        env=environment_of(instance),
        start_new_session=True,
    ) as launcher:
        meanwhile()
        # The daemon keeps the pipe until then, so that even a full disk cannot hide the reason.
        said = launcher.communicate()[0].decode(errors="replace").strip()
    if not is_running(instance) or (said and not serving(instance)):
        reason = said or f"It was stopped or killed. See {Slot(instance, 'daemon').log}."
        raise UnavailableError(f"The daemon did not start. {reason}")


def _downloads(instance: Instance) -> list[str]:
    needed = {}
    if use_database(roles_of(instance)) and not instance.settings.database_url:
        needed["Postgres"] = Postgres(instance).package
    if not (instance.membership or instance.settings.nats_url or cache.own_nats_server(instance)):
        needed["NATS"] = cache.NATS
    return [
        name
        for name, package in needed.items()
        if not cache.is_installed(cache.prefix_of(instance, package))
    ]
