import json
from datetime import UTC, datetime, timedelta

import pytest

from recalld.consumers.embedder import catch_up
from recalld.history import projects
from recalld.search import vectors
from recalld.search.embedders import open_embedder
from recalld.search.query import Query
from recalld.search.searcher import Searcher
from tests.support.endpoint import running_endpoint


class History:
    """Sessions that go through real capture, and a searcher over them."""

    def __init__(self, pipeline, home):
        self.pipeline, self.connection, self.home = pipeline, pipeline.connection, home
        (home / "history").mkdir()
        self._unsynced = False
        self.use(enabled=False)

    def use(self, **embeddings):
        """Change the settings under [embeddings], as with a restart."""
        lines = "".join(f"{key} = {json.dumps(value)}\n" for key, value in embeddings.items())
        roots = json.dumps([str(self.home / "history")])
        self.pipeline.configure(f"[roots]\ngeneric = {roots}\n[embeddings]\n{lines}")
        self.pipeline.restart()
        self.instance = self.pipeline.instance
        self.settings = self.instance.settings.embeddings
        self.searcher = Searcher(self.instance)

    def add(self, session, *lines, project="shop", days_ago=0):
        """A line is a prompt's text, or the fields of a message."""
        folder = self.home / project
        folder.mkdir(exist_ok=True)
        start = datetime.now(UTC) - timedelta(days_ago, seconds=len(lines))
        with (self.home / "history" / f"{session}.jsonl").open("a") as file:
            for number, line in enumerate(lines):
                at = (start + timedelta(seconds=number)).isoformat()
                fields = line if isinstance(line, dict) else {"text": line}
                print(
                    json.dumps({"kind": "prompt", "cwd": str(folder), "at": at} | fields), file=file
                )
        self._unsynced = True

    def sync(self):
        if self._unsynced:
            self.pipeline.sync()
        self._unsynced = False

    def embed(self):
        self.sync()
        embedder = open_embedder(self.instance, self.settings, download=True)
        model = vectors.check_weights(self.connection, self.settings, embedder)
        self.instance.folder("run")
        catch_up(self.connection, model.id, embedder, estimate_path=self.instance.estimate_path)

    def search(self, text, project=None, **options):
        self.sync()
        scope = frozenset([projects.scope(self.connection, project)]) if project else None
        return self.searcher.search(self.connection, Query(text, scope, **options))

    def texts(self, text, **options):
        return [hit.text for hit in self.search(text, **options).results]

    def sessions(self, text, **options):
        return [hit.session_id for hit in self.search(text, sessions=True, **options).results]


@pytest.fixture
def history(pipeline, home, monkeypatch):
    monkeypatch.setattr("recalld.consumers.embedder.yield_to_capture", lambda _: None)
    return History(pipeline, home)


@pytest.fixture
def endpoint():
    with running_endpoint() as server:
        yield server
