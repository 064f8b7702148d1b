import itertools
import json
from contextlib import closing
from datetime import UTC, datetime

import pytest

from recalld.agents.hooks.contract import Moment
from recalld.auth.access import Access
from recalld.briefs.calls import Call
from recalld.service import briefs
from recalld.service.context import Caller, Context, Services
from recalld.store.pool import Pool
from tests.support.notes import Desk, Repo
from tests.support.transcripts import Transcript

_numbers = itertools.count()


class Session:
    """A Claude Code session: it asks for briefs, and writes its transcript."""

    def __init__(self, services, home, folder, tool="claude-code", deadline=None):
        self.id, self.tool, self.deadline = f"session-{next(_numbers)}", tool, deadline
        self.transcript = Transcript(home, self.id, folder)
        self.context = Context(services, Access(), Caller(session=self.id, folder=folder))

    def ask(self, moment, **fields):
        call = Call(moment=moment, tool=self.tool, at=datetime.now(UTC), session=self.id, **fields)
        project = briefs.own_project(self.context)
        return briefs.brief(self.context, call, project, self.deadline)

    def start(self):
        return self.ask(Moment.START, fresh=True)

    def compact(self):
        return self.ask(Moment.COMPACT, fresh=True)

    def prompt(self, text):
        return self.ask(Moment.PROMPT, prompt=text)

    def tool_call(self, command="", *files):
        return self.ask(Moment.TOOL, command=command, files=files, may_refuse=True)

    def talk(self, *turns, **fields):
        """The user and the agent in turn."""
        for role, text in zip(itertools.cycle(["user", "assistant"]), turns):
            self.transcript.write(self.transcript.line(text, role, **fields))
        return self

    def receive(self, brief):
        record = json.loads(self.transcript.line(""))
        del record["message"]
        attachment = {"type": "hook_additional_context", "content": [brief.text]}
        record |= {"type": "attachment", "attachment": attachment}
        self.transcript.write(json.dumps(record).encode() + b"\n")


@pytest.fixture
def shop(tmp_path):
    return Repo.create(tmp_path / "shop", "jest", files={"src/cart.py": "RATE = 19\n"})


@pytest.fixture
def desk(instance, connection, shop):
    return Desk(instance, connection, shop)


@pytest.fixture
def configure(instance):
    def write(text=""):
        instance.folder("state")
        instance.config_path.write_text(f"[embeddings]\nenabled = false\n{text}")

    write()
    return write


@pytest.fixture
def services(configure, instance, database_url):
    with closing(Pool(database_url)) as pool:
        yield Services(instance, pool, None)


@pytest.fixture
def session(services, home, shop):
    def begin(folder=shop.path, **options):
        return Session(services, home, folder, **options)

    return begin
