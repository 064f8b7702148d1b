"""The installed command, in a scratch environment."""

import json
import subprocess
import sysconfig
import tomllib
from functools import partial
from pathlib import Path

import tomlkit

from recalld.core.instance import Instance
from recalld.daemon import control
from tests.support import forked
from tests.support.isolation import scratch_environment

COMMAND = Path(sysconfig.get_path("scripts"), "recalld")
QUIET = """
[embeddings]
enabled = false
[notify]
desktop = false
"""


class Recalld:
    """One instance below `folder`. Leaving the `with` block stops all that it started."""

    command = (COMMAND,)
    timeout = 240

    def __init__(self, folder):
        self.env = scratch_environment(Path(folder))
        self.home = Path(self.env["HOME"])
        self.folder = Path(self.env["RECALLD_HOME"])
        self.folder.mkdir(mode=0o700, exist_ok=True)
        self.configure(QUIET)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        control.stop(self.instance)

    @property
    def instance(self):
        """A new one each time, so that it has the current settings."""
        return Instance(self.env)

    def __call__(self, *arguments, cwd=None, env=None, input=None, exits=0):
        """Run the command. `env` adds variables; `exits` is a code, several, or None for any."""
        words = list(map(str, arguments))
        env = self.env | {name: str(value) for name, value in (env or {}).items()}
        result = self._run(words, cwd or self.home, env, input or "")
        if exits is not None:
            assert result.returncode in (exits if isinstance(exits, tuple) else (exits,)), (
                f"{arguments} exited {result.returncode}\n{result.stdout}\n{result.stderr}"
            )
        return result

    def _run(self, words, cwd, env, input):
        run = partial(subprocess.run, capture_output=True, encoding="utf-8")
        if self.command == (COMMAND,) and forked.will_do(words, env):
            run = forked.run
        return run([*self.command, *words], cwd=cwd, env=env, input=input, timeout=self.timeout)

    def json(self, *arguments, **options):
        end = arguments.index("--") if "--" in arguments else len(arguments)
        return json.loads(self(*arguments[:end], "--json", *arguments[end:], **options).stdout)

    def configure(self, text):
        """Merge `text` into config.toml."""
        path = self.folder / "config.toml"
        settings = tomllib.loads(path.read_text()) if path.exists() else {}
        path.write_text(tomlkit.dumps(_merged(settings, tomllib.loads(text))))


def _merged(old, new):
    return old | {
        key: _merged(old.get(key, {}), value) if isinstance(value, dict) else value
        for key, value in new.items()
    }
