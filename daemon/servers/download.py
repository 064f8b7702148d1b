"""Installs one server into the cache: `python -m recalld.daemon.servers.download PREFIX`."""

import asyncio
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from recalld.core.errors import RecalldError
from recalld.core.logs import without_passwords
from recalld.core.state import locked, write_atomically
from recalld.core.threads import when_orphaned
from recalld.daemon.servers import cache
from recalld.daemon.servers.unprivileged import SystemUser, account_for

_LONGEST_PREFIX = 255  # The room that conda's packages leave in their binaries.


def install(prefix: Path) -> None:
    """Fill `prefix`. Until the marker is written nobody uses it, and a new try starts over."""
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with locked(prefix.with_name(f"{prefix.name}.lock")):
        if cache.is_installed(prefix):
            return
        scratch = prefix.with_name(f"{prefix.name}.download")
        for folder in (prefix, scratch):
            if folder.exists():
                shutil.rmtree(folder)
        scratch.mkdir(mode=0o700)
        try:
            (_install_nats if prefix.name == cache.NATS else _install_postgres)(prefix, scratch)
        finally:
            shutil.rmtree(scratch)
        os.sync()
        write_atomically(cache.marker(prefix), os.fsencode(prefix), mode=0o644)


def _install_postgres(prefix: Path, scratch: Path) -> None:
    if len(os.fsencode(prefix)) > _LONGEST_PREFIX:
        raise RecalldError(f"the path is longer than {_LONGEST_PREFIX} bytes")
    major = prefix.name.removeprefix("postgres-")
    _from_conda_forge([f"postgresql {major}.*", "pgvector >=0.8.1"], prefix, scratch)

    # Copying an empty cluster is several times faster than initdb, so that is run only here.
    programs, cluster = prefix / "bin", scratch / "cluster"
    account = account_for(programs / "postgres", scratch)
    options = ["--encoding=UTF8", "--locale=C.UTF-8", "--username=recalld", "--no-sync"]
    options += ["--auth-local=trust", "--auth-host=reject"]
    if sys.platform == "darwin":  # Its C library has no C.UTF-8.
        options[1] = "--locale=en_US.UTF-8"
    _run(*account.prefix, programs / "initdb", *options, "-D", cluster, cwd=scratch)
    rename = "ALTER DATABASE postgres RENAME TO recalld\n"
    single: list[str | Path] = [programs / "postgres", "--single", "-F", "-D", cluster, "template1"]
    _run(*account.prefix, *single, cwd=scratch, text=rename)
    SystemUser((), os.geteuid()).take(cluster)
    for path in (cluster, *cluster.rglob("*")):
        path.chmod(0o755 if path.is_dir() else 0o644)
    cluster.rename(prefix / "empty-cluster")


def _install_nats(prefix: Path, scratch: Path) -> None:
    try:
        _from_conda_forge(["nats-server >=2.9"], prefix, scratch)
    except RecalldError as first:
        try:
            _from_debian(prefix, scratch)
        except (RecalldError, OSError) as second:
            raise RecalldError(f"{first}\nDebian's package: {second}") from second


def _from_conda_forge(specs: list[str], prefix: Path, scratch: Path) -> None:
    import rattler

    async def fetch() -> None:
        records = await rattler.solve(
            ["conda-forge"],
            specs,
            gateway=rattler.Gateway(cache_dir=scratch / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=scratch / "packages", show_progress=False)

    try:
        asyncio.run(asyncio.wait_for(fetch(), 900))
    except Exception as error:  # rattler's errors have no common base.
        raise RecalldError(f"conda-forge: {str(error).strip() or 'timed out'}") from error


def _from_debian(prefix: Path, scratch: Path) -> None:
    """Unpack the package with lists of our own, which needs no root and changes no system file."""
    for folder in ("lists/partial", "cache/archives/partial"):
        (scratch / folder).mkdir(parents=True)
    hooks = ("Pre-Invoke", "Post-Invoke", "Post-Invoke-Success")
    (scratch / "apt.conf").write_text("".join(f"#clear APT::Update::{hook};\n" for hook in hooks))
    apt = ["apt-get", "-qq", "-c", str(scratch / "apt.conf")]
    for option in (
        f"Dir::State::lists={scratch}/lists",
        f"Dir::Cache={scratch}/cache",
        "Acquire::Languages=none",
    ):
        apt += ["-o", option]
    # One broken repository fails the update, though the package may be in another.
    update = subprocess.run([*apt, "update"], capture_output=True, text=True)
    try:
        _run(*apt, "download", "nats-server", cwd=scratch)
    except RecalldError as error:
        raise RecalldError(f"{update.stderr[-400:]}{error}") from error
    _run("dpkg-deb", "-x", *scratch.glob("nats-server*.deb"), "unpacked", cwd=scratch)
    (prefix / "bin").mkdir(parents=True, exist_ok=True)
    for program in scratch.glob("unpacked/usr/*bin/nats-server"):
        program.rename(prefix / "bin" / program.name)
    _run(prefix / "bin" / "nats-server", "--version", cwd=scratch)


def _run(*command: str | Path, cwd: Path, text: str = "") -> None:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PG")}
    result = subprocess.run(
        command, cwd=cwd, env=environment, input=text, capture_output=True, text=True
    )
    if result.returncode != 0:
        raise RecalldError(result.stderr.strip() or f"{command[0]} exited {result.returncode}")


def main() -> None:
    when_orphaned(lambda: os.killpg(os.getpid(), signal.SIGKILL))
    with tempfile.TemporaryDirectory() as folder:
        os.environ.setdefault("RATTLER_CACHE_DIR", folder)  # Nothing is left in the user's home.
        try:
            install(Path(sys.argv[1]))
        except (RecalldError, OSError) as error:
            sys.exit(without_passwords(str(error)))


if __name__ == "__main__":
    main()
