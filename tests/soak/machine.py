"""A disk that can fill and a clock that can jump, for the instance under test alone."""

import errno
import os
import shutil
import subprocess
from pathlib import Path

NAMESPACE = ("unshare", "--user", "--map-root-user", "--mount")
_MOUNT = ("mount", "-t", "tmpfs", "-o", "size=1g,mode=700", "tmpfs")
# libfaketime 0.9.10 shifts the monotonic deadline that `time.sleep` gives it, and so fails it.
_SLEEP = "import select, time\ntime.sleep = lambda seconds: select.select([], [], [], seconds)\n"
_FILL_STEP = 16 << 20


def can_mount(folder):
    """Whether this user may have a mount namespace. Many containers forbid it."""
    trial = [*NAMESPACE, *_MOUNT, folder]
    return (
        bool(shutil.which("unshare")) and not subprocess.run(trial, capture_output=True).returncode
    )


class Disk:
    """A tmpfs at `folder`. Make it only inside `NAMESPACE`, with which it goes."""

    def __init__(self, folder):
        subprocess.run([*_MOUNT, folder], check=True)
        self._folder, self._ballast = folder, folder / "ballast"

    def fill(self, spare):
        """In steps, as a tmpfs undoes a whole allocation that meets a signal or another writer."""
        with self._ballast.open("ab") as file:
            while (left := shutil.disk_usage(self._folder).free - spare) > 0:
                try:
                    end = os.fstat(file.fileno()).st_size
                    os.posix_fallocate(file.fileno(), end, min(left, _FILL_STEP))
                except OSError as error:
                    if error.errno != errno.ENOSPC:
                        raise

    def free(self):
        self._ballast.unlink(missing_ok=True)

    def unmount(self):
        """Its content stays in the folder, to be looked at."""
        self.free()
        copy = self._folder.with_suffix(".copy")
        sockets = shutil.ignore_patterns(".s.*", "*.sock")
        shutil.copytree(self._folder, copy, symlinks=True, ignore=sockets)
        subprocess.run(["umount", "--lazy", self._folder], check=True)
        copy.replace(self._folder)


def faketime_library():
    places = ("lib/*/faketime", "lib*/faketime", "local/lib/faketime")
    found = (path for place in places for path in Path("/usr").glob(f"{place}/libfaketimeMT.so.1"))
    return next(found, None)


class Clock:
    """The wall clock of the processes that are started with `environment`.

    While it is ahead, Postgres breaks no deadlock: libfaketime shows its alarm the real time.
    """

    def __init__(self, library, folder):
        folder.mkdir()
        (folder / "sitecustomize.py").write_text(_SLEEP)
        self._file = file = folder / "offset"
        self.environment = {
            "PYTHONPATH": str(folder),
            "LD_PRELOAD": str(library),
            "FAKETIME_TIMESTAMP_FILE": str(file),
            "FAKETIME_CACHE_DURATION": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            # Or a timed wait on the monotonic clock ends at once, and threads spin for the GIL.
            "FAKETIME_FORCE_MONOTONIC_FIX": "0",
            "FAKETIME_DISABLE_SHM": "1",
            "NO_FAKE_STAT": "1",
        }
        self.set(0)

    def set(self, offset_seconds):
        draft = self._file.with_suffix(".new")
        draft.write_text(f"{offset_seconds:+}\n")
        draft.replace(self._file)
