"""Where the servers' programs are. What is missing is downloaded, once for all instances."""

import os
import shutil
import subprocess
from pathlib import Path

from recalld.core.errors import RecalldError
from recalld.core.instance import Instance, expanded
from recalld.daemon.processes import python

NATS = "nats"


def marker(prefix: Path) -> Path:
    """Written last. It holds the prefix, as the programs work only where they were installed."""
    return prefix / "installed-at"


def is_installed(prefix: Path) -> bool:
    try:
        return Path(os.fsdecode(marker(prefix).read_bytes())).samefile(prefix)
    except (FileNotFoundError, PermissionError):
        return False


def prefix_of(instance: Instance, package: str) -> Path:
    return instance.cache / "servers" / package


def provide(instance: Instance, package: str) -> Path:
    """The prefix that holds `nats` or `postgres-MAJOR`."""
    prefix = prefix_of(instance, package)
    if is_installed(prefix):
        return prefix
    # In a process of its own, so that the daemon does not keep the installer in memory.
    with subprocess.Popen(
        python("recalld.daemon.servers.download", prefix),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=instance.environ,
        umask=0o022,
        start_new_session=True,
    ) as installer:
        assert installer.stdout
        output = installer.stdout.read().decode(errors="replace").strip()
        installer.wait()
    if not is_installed(prefix):
        setting = "`nats_server` or `nats_url`" if package == NATS else "`database_url`"
        raise RecalldError(
            f"Cannot install {package} into {prefix}: {output[-1500:]}\nCheck the network and"
            f" RECALLD_CACHE and run `recalld start` again, or set {setting} in config.toml."
        )
    return prefix


def own_nats_server(instance: Instance) -> Path | None:
    """The `nats-server` that the user configured or installed, if any."""
    path = os.pathsep.join([instance.environ.get("PATH", os.defpath), "/usr/sbin"])
    configured = instance.settings.nats_server
    found = shutil.which(expanded(configured or "nats-server"), path=path)
    if configured and not found:
        raise RecalldError(
            f"{instance.config_path}: `nats_server` is {configured}, which is not a program."
            " Correct it, or remove it to have one downloaded."
        )
    return Path(found).absolute() if found else None
