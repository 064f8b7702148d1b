"""Postgres refuses to run as root, yet root's files lie where no other user may enter.

So it gets another uid that keeps root's reach, and no folder has to be opened to other users.
"""

import os
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from recalld.core.errors import RecalldError

NOBODY = 65534


class SystemUser(NamedTuple):
    """A prefix for commands, and the uid that has to own the files they work on."""

    prefix: tuple[str, ...]
    uid: int

    def take(self, folder: Path) -> None:
        """Make `folder` this account's. The top goes last, as it marks the work done."""
        if folder.stat().st_uid != self.uid:
            for path in (*folder.rglob("*"), folder):
                os.lchown(path, self.uid, -1)


# Root under another number. Every file stays root's, and the process has no capabilities.
IN_NAMESPACE = SystemUser(("unshare", "--user", f"--map-user={NOBODY}", f"--map-group={NOBODY}"), 0)

# For containers, which forbid user namespaces. Without the securebit, access(2) would ignore the
# capability. Other processes of `nobody` lack it, so they can neither trace this one nor pass
# through the private folder above its files.
WITH_CAPABILITY = SystemUser(
    (
        "setpriv",
        f"--reuid={NOBODY}",
        f"--regid={NOBODY}",
        "--clear-groups",
        "--securebits=+no_setuid_fixup",
        "--inh-caps=-all,+dac_override",
        "--ambient-caps=-all,+dac_override",
        "--no-new-privs",
    ),
    NOBODY,
)


def account_for(program: Path, folder: Path) -> SystemUser:
    """An account other than root that can run `program` and write in `folder`."""
    if os.geteuid() != 0:
        return SystemUser((), os.geteuid())
    refusals = []
    for account in (IN_NAMESPACE, WITH_CAPABILITY):
        name, *options = account.prefix
        tool = shutil.which(name) or shutil.which(name, path=os.defpath)
        if tool is None:
            refusals.append(f"{name} is not installed")
            continue
        check = ["/bin/sh", "-c", 'test -x "$0" && test -w "$1"', str(program), str(folder)]
        trial = subprocess.run([tool, *options, *check], capture_output=True, text=True)
        if trial.returncode == 0:
            return SystemUser((tool, *options), account.uid)
        refusals.append(trial.stderr.strip() or f"{name}: cannot reach {folder} and {program}")
    raise RecalldError(
        f"Postgres does not run as root, and no other account can be had ({'; '.join(refusals)})."
        " Run recalld as an ordinary user, or set `database_url` in config.toml."
    )
