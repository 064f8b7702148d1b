"""Running the command in a copy of a process that has done its imports, which take a second.

The copy is a process of its own, with the command's arguments, folder, environment and pipes.
"""

import multiprocessing
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import wait
from pathlib import Path

RUN_FOLDER = "PYTEST_RECALLD_RUN"
"""The variable that names a folder which all processes of one test run share."""

_READ_AT_START = ("PYTHON", "LD_", "LC_", "LANG", "COVERAGE_")
# In these, how the daemon starts and what it loads when is part of what is tested.
_REAL_DAEMONS = tuple(
    f"tests/e2e/{name}"
    for name in (
        "test_running",
        "test_service",
        "test_hooks",
        "test_outages",
        "faces/test_serving",
        "hub/test_roles",
    )
)
_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["tests.support.preloaded"])
_POLLING = threading.Lock()  # Starting a process polls the others, which is not safe in threads.


def _start_up_variables(env):
    return {name: value for name, value in env.items() if name.startswith(_READ_AT_START)}


def will_do(arguments, env):
    """Not for each command's first use in a test run, which proves that it starts by itself."""
    if sys.platform != "linux" or RUN_FOLDER not in os.environ or not arguments:
        return False
    if _start_up_variables(env) != _start_up_variables(os.environ):
        return False
    try:
        Path(os.environ[RUN_FOLDER], arguments[0][:20].encode().hex()).touch(exist_ok=False)
    except FileExistsError:
        return True
    return False


def run(command, *, cwd, env, input, timeout):
    """As `subprocess.run` with text and captured output."""
    (stdin, feed), (out, stdout), (err, stderr) = (_CONTEXT.Pipe(duplex=False) for _ in range(3))
    ends = stdin, stdout, stderr
    real_daemon = os.environ.get("PYTEST_CURRENT_TEST", "").startswith(_REAL_DAEMONS)
    given = command, os.fspath(cwd), env, ends, real_daemon
    process = _CONTEXT.Process(target=_become, args=given)
    with _POLLING:
        process.start()
    for end in ends:
        end.close()
    threads = ThreadPoolExecutor(3)
    try:
        threads.submit(_write, feed, input)
        outputs = [threads.submit(_read, end) for end in (out, err)]
        printed = [output.result(timeout) for output in outputs]
        if not wait([process.sentinel], timeout):
            raise TimeoutError
    except TimeoutError:
        raise subprocess.TimeoutExpired(command, timeout) from None
    finally:
        threads.shutdown(wait=False)
        with _POLLING:
            if process.is_alive():
                process.kill()
            process.join()
    return subprocess.CompletedProcess(command, process.exitcode, *printed)


def _write(end, text):
    with end, suppress(BrokenPipeError), open(end.fileno(), "wb", closefd=False) as pipe:
        pipe.write(text.encode())


def _read(end):
    with end, open(end.fileno(), encoding="utf-8", closefd=False) as pipe:
        return pipe.read()


def _become(command, cwd, env, ends, real_daemon):
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        os.dup2(ends[number].fileno(), number)
        ends[number].close()
        usual = getattr(sys, f"__{name}__")
        coding = {"encoding": usual.encoding, "errors": usual.errors}
        setattr(sys, name, open(number, usual.mode, closefd=False, **coding))  # noqa: SIM115
    sys.stderr.reconfigure(line_buffering=True)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    time.tzset()
    sys.argv = list(map(str, command))

    from recalld.cli.main import main
    from tests.support import forked_daemon

    if not (real_daemon or Path(env.get("RECALLD_HOME", ""), "run/ready.pid").exists()):
        forked_daemon.prepare()
    main()
