"""Installing the daemon as a service of the user's, to start at login and after a crash."""

import sys
from collections.abc import Callable

import msgspec

from recalld.core.instance import Instance
from recalld.core.settings import ENVIRONMENT, ROLES_VARIABLE
from recalld.core.state import write_atomically
from recalld.daemon import control
from recalld.daemon.install.managers import manager_of
from recalld.daemon.processes import folder_variables

# A service gets none of the shell's variables, so it is given these and the agents' folders.
_KEPT = (
    "PATH LANG LC_ALL HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy"
    " SSL_CERT_FILE SSL_CERT_DIR HF_ENDPOINT"
)


class ServiceStatus(msgspec.Struct, frozen=True):
    """`available`: the manager runs. `active`: it runs the daemon. `running`: anything does."""

    manager: str
    path: str
    installed: bool
    available: bool
    active: bool
    running: bool


def status(instance: Instance) -> ServiceStatus:
    manager = manager_of(instance)
    installed, available = manager.path.exists(), manager.is_available()
    active = installed and available and manager.is_active()
    running = control.is_running(instance)
    return ServiceStatus(manager.title, str(manager.path), installed, available, active, running)


def install(instance: Instance, tell: Callable[[str], object]) -> ServiceStatus:
    """Write the service and start it. With no manager running, start the daemon without one."""
    manager = manager_of(instance)
    text = manager.render([sys.executable, "-P", "-m", "recalld", "run"], environment(instance))
    unchanged = manager.path.exists() and manager.path.read_bytes() == text
    manager.path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(manager.path, text)
    if manager.is_available() and not (unchanged and manager.is_active()):
        control.stop(instance)
        manager.enable()
    control.start(instance, tell)
    return status(instance)


def uninstall(instance: Instance) -> ServiceStatus:
    """Stop the daemon and remove the service. The data stays."""
    manager = manager_of(instance)
    if manager.path.exists():
        if manager.is_available():
            manager.remove()
        else:
            (manager.folder() / "default.target.wants" / manager.path.name).unlink(missing_ok=True)
            manager.path.unlink()
        control.stop(instance)
    return status(instance)


def environment(instance: Instance) -> dict[str, str]:
    """The variables with which a service finds the same instance, transcripts and network."""
    given, settings = instance.environ, instance.settings
    names = [
        *_KEPT.split(),
        *ENVIRONMENT.values(),
        ROLES_VARIABLE,
        settings.embeddings.api_key_variable,
        settings.distil.api_key_variable,
        settings.distil.github.token_variable,
    ]
    return {
        "HOME": str(instance.user_home),
        "RECALLD_HOME": str(instance.home),
        "RECALLD_CACHE": str(instance.cache),
        **{name: given[name] for name in names if name and given.get(name)},
        **folder_variables(given),
    }
