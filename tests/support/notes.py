"""Real repositories, and notes written through the real journal into a real database."""

import json
import shlex
import subprocess
from contextlib import contextmanager

from recalld.cli.notes import run_check
from recalld.history import projects
from recalld.notes import actions, additions, lookup, note_search, tenants
from recalld.notes.drafts import Draft
from recalld.notes.events import Author
from recalld.service import authors
from recalld.service.recorder import record

PERSON = Author("cli", "ada")
AGENT = Author("mcp", "ada", "codex", "session-1")


@contextmanager
def unreadable(path):
    """A link to itself, since the tests may run as root, whom no mode keeps out."""
    aside = path.rename(path.with_name("aside"))
    path.symlink_to(path.name)
    yield
    path.unlink()
    aside.rename(path)


class Repo:
    def __init__(self, path):
        self.path = path

    @classmethod
    def create(cls, path, *dependencies, files=None):
        path.mkdir(parents=True)
        repo = cls(path)
        repo.git("init", "--initial-branch=main")
        repo.git("remote", "add", "origin", f"https://example.com/acme/{path.name}.git")
        repo.depend_on(*dependencies)
        for name, text in (files or {}).items():
            repo.write(name, text)
        repo.commit()
        return repo

    def git(self, *arguments):
        identity = ("-c", "user.name=Ada", "-c", "user.email=ada@example.com")
        command = ["git", *identity, *map(str, arguments)]
        done = subprocess.run(command, cwd=self.path, check=True, capture_output=True, text=True)
        return done.stdout.strip()

    def write(self, name, text):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_text(text)

    def depend_on(self, *names):
        self.write("package.json", json.dumps({"devDependencies": dict.fromkeys(names, "^1")}))

    def commit(self):
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message", "Change")
        return self.git("rev-parse", "HEAD")

    def worktree(self, branch):
        path = self.path.with_name(f"{self.path.name}-{branch}")
        self.git("worktree", "add", "-b", branch, path)
        return Repo(path)

    def clone(self, name):
        self.git("clone", self.path, self.path.with_name(name))
        return Repo(self.path.with_name(name))


class Desk:
    """Reads and writes as someone who stands in `repo`."""

    def __init__(self, instance, connection, repo, author=PERSON):
        self.instance, self.connection, self.repo, self.author = instance, connection, repo, author

    def at(self, repo):
        return Desk(self.instance, self.connection, repo, self.author)

    def by(self, author):
        return Desk(self.instance, self.connection, self.repo, author)

    @property
    def writer(self):
        folder = self.repo.path
        repository = authors.repository_at(folder)
        return authors.writer(self.instance, self.connection, self.author, folder, repository)

    @property
    def reader(self):
        """With no repository, a reader of every project who has no checkout."""
        if self.repo is None:
            return authors.reader(self.instance, self.connection, None, None)
        scope = frozenset([projects.scope(self.connection, None, folder=self.repo.path)])
        folder, session = self.repo.path, self.author.session_id
        return authors.reader(self.instance, self.connection, scope, folder, session)

    def record(self, entries):
        return record(self.instance, self.connection, entries)

    def remember(self, text="", **fields):
        return additions.write(self.connection, self.writer, Draft(text, **fields))

    def correct(self, wrong, right, **fields):
        return self.remember(wrong=wrong, right=right, **fields)

    def get(self, note):
        return lookup.get(self.connection, self.reader, note.id)

    def texts(self):
        return {note.text for note in lookup.current(self.connection, self.reader)}

    def search(self, text, searcher=None, **options):
        found = note_search.search(self.connection, searcher, self.reader, text, **options)
        return [match.note.id for match in found.matches if match.relevant]

    def join(self, tenant):
        tenants.assign(self.connection, self.record, [self.writer.repository], tenant)


def verify(connection, writer, id, command):
    """The three steps of `recalld verify`."""
    basis = actions.begin_verification(connection, writer, id)
    code = run_check(command)
    return actions.end_verification(connection, writer, basis, shlex.join(command), code), code
