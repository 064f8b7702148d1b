"""Runs the release's commands, each in a copy of a process that has done its imports.

It is run by its path, with the release on `PYTHONPATH`. A request and its answer are a line each.
"""

import gc
import json
import os
import pkgutil
import sys
import tempfile
from contextlib import ExitStack
from importlib import import_module

from recalld.cli import main

for package in map(import_module, ("recalld.cli", "recalld.daemon")):
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        import_module(module.name)
gc.freeze()

while line := sys.stdin.readline():
    arguments, cwd, env, text = json.loads(line)
    with ExitStack() as stack:
        streams = [stack.enter_context(tempfile.TemporaryFile("w+")) for _ in range(3)]
        streams[0].write(text)
        streams[0].seek(0)
        if not (child := os.fork()):
            for number, stream in enumerate(streams):
                os.dup2(stream.fileno(), number)
            os.chdir(cwd)
            os.environ.clear()
            os.environ.update(env)
            sys.argv[1:] = arguments
            main.main()  # It ends the process.
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        for stream in streams:
            stream.seek(0)
        print(json.dumps([status, streams[1].read(), streams[2].read()]), flush=True)
