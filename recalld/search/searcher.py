"""The long-lived half of search: the warm model and what has been read of the index."""

import threading
import time
from collections.abc import Sequence
from datetime import UTC, datetime

import msgspec
import numpy as np
import structlog

from recalld.core.heap import AT_WORK_SECONDS, IdleTimer, trim_heap
from recalld.core.instance import Instance
from recalld.core.settings import Embeddings
from recalld.core.text import counted
from recalld.search import vectors
from recalld.search.candidates import Candidates, SearchState, by_words
from recalld.search.dense import Dense, PassageCache
from recalld.search.embedders import Embedder, Meaning, ModelError, endpoint_name, open_embedder
from recalld.search.episode_index import EpisodeIndex
from recalld.search.index import terms
from recalld.search.index.reader import IndexReader
from recalld.search.index.segments import SQL, Array
from recalld.search.index.upkeep import snapshot
from recalld.search.index.view import PROSE
from recalld.search.lexical import Lexical
from recalld.search.query import HistoryResults, Query
from recalld.search.query_text import read_wording
from recalld.search.retrieval import retrieve
from recalld.search.scope import ScopeCache
from recalld.store.connection import Connection

log = structlog.get_logger()

_RETRY_SECONDS = 3
_IDLE_SECONDS = 10
_DAMAGED = "part of the search index is missing. Run `recalld sync` to mend it."


class Searcher:
    """Thread-safe. Keep one for the life of the process; give each thread its own connection."""

    def __init__(self, instance: Instance) -> None:
        self._instance = instance
        self._settings = instance.settings.embeddings
        self._reader = IndexReader()
        self._scopes = ScopeCache()
        self._passages = PassageCache()
        self.episodes = EpisodeIndex()
        self._lock = threading.Lock()
        self._embedders: dict[Embeddings, Embedder] = {}
        self._failures: dict[Embeddings, tuple[float, str]] = {}
        self._idle = IdleTimer(_IDLE_SECONDS, self.rest)

    def warm(self, connection: Connection | None = None) -> None:
        """Load the model, and with a connection the index too. Only this call may download."""
        if self._settings.enabled and self._settings not in self._embedders:
            try:
                embedder = open_embedder(self._instance, self._settings, download=True)
                self._embedders.setdefault(self._settings, embedder)
                self._failures.clear()
                self._idle.touch()
            except ModelError as error:
                log.warning("search is lexical for now", reason=str(error))
        if connection is not None:
            self.search(connection, Query("warm up"))
            connection.execute(SQL["read_all_blocks"])

    def expect_prompts(self) -> None:
        """An agent is at work, and its next prompt should not wait for the model to load."""
        self._idle.touch(AT_WORK_SECONDS)

    def rest(self) -> None:
        """Unload what is quick to load again. It happens by itself when idle."""
        for embedder in list(self._embedders.values()):
            embedder.rest()
        terms.forget()
        trim_heap()

    def embed(self, texts: Sequence[str]) -> Array | None:
        """A unit vector for each text, from the configured model, or None if there is none."""
        self._idle.touch()
        try:
            return self._embedder(self._settings).embed(texts) if texts else np.empty((0, 0))
        except ModelError as error:
            self._note_failure(self._settings, error)
            return None

    def embeds_with(self, model: vectors.EmbeddingModel) -> bool:
        return model.is_named_by(self._settings)

    def search(self, connection: Connection, query: Query) -> HistoryResults:
        """Raises `QueryError` for a bad query. A failure is raised too, never an empty list."""
        query.check()
        self._idle.touch()
        wording = read_wording(query.text, datetime.now(UTC), quotes=query.quotes)
        model = meaning = None
        reasons: list[str] = []
        notices: list[str] = []
        if query.ranking != "lexical":
            try:
                model, meaning = self.understand(connection, query.text)
            except ModelError as error:
                reasons.append(str(error))
        with snapshot(connection):
            view = self._reader.view(connection)
            scope = self._scopes.of(connection, view, query)
            lexical = Lexical(connection, self._reader, scope, wording)
            search = SearchState(connection, query, wording, view, lexical, notices)
            candidates = Candidates() if query.ranking == "dense" else by_words(search)
            dense = None
            if wording.huge and lexical.matches:
                meaning = None
            late = 0
            if model and meaning:
                passages = self._passages.read(connection, model, scope)
                dense, late = Dense(passages, view, meaning, lexical), passages.unembedded
            elif meaning:
                late = int(np.count_nonzero(scope.mask & (view.kind <= PROSE)))
            try:
                hits = retrieve(search, candidates, dense)
            except ModelError as error:
                reasons.append(str(error))
                hits = retrieve(search, candidates, None)
        if late:
            notices.append(f"{counted(late, 'message')} not embedded yet: found by words alone.")
        if not scope.size and (filters := query.filters):
            notices.append(f"No message here passes the filter on {' and '.join(filters)}.")
        if lexical.cut:
            rarest = counted(len(lexical.matches), "rarest term")
            notices.append(f"The query is long, so it was answered from its {rarest}.")
        if not lexical.whole:
            reasons.append(_DAMAGED)
        return HistoryResults(bool(reasons), hits, "; ".join(reasons) or None, notices)

    def understand(
        self, connection: Connection, text: str
    ) -> tuple[vectors.EmbeddingModel | None, Meaning]:
        """Embed the query with the model whose vectors serve best.

        While a new model catches up, the one before it goes on answering, unless that would send
        the query to an endpoint that the settings no longer name.
        """
        settings = self._settings
        models = vectors.models(connection) if settings.enabled else []
        current = next((model for model in models if model.is_named_by(settings)), None)
        for model in () if current and current.complete else models:
            if model.complete and model.endpoint in ("", endpoint_name(settings.url)):
                url = settings.url if model.endpoint else None
                try:
                    former = msgspec.structs.replace(settings, model=model.name, url=url)
                    return model, self._read_query(former, text)
                except ModelError as error:
                    log.info("the former model cannot answer", reason=str(error))
        with self._lock:
            for former in self._embedders.keys() - {settings}:
                del self._embedders[former]
        try:
            return current, self._read_query(settings, text)
        except ModelError as error:
            # The background filler knows more, such as why a download failed.
            raise ModelError(current.error if current and current.error else str(error)) from error

    def _read_query(self, settings: Embeddings, text: str) -> Meaning:
        try:
            return self._embedder(settings).read_query(text)
        except ModelError as error:
            self._note_failure(settings, error)
            raise

    def _embedder(self, settings: Embeddings) -> Embedder:
        with self._lock:
            until, reason = self._failures.get(settings, (0, ""))
            if time.monotonic() < until:
                raise ModelError(reason)
            if settings not in self._embedders:
                self._embedders[settings] = open_embedder(self._instance, settings, download=False)
            return self._embedders[settings]

    def _note_failure(self, settings: Embeddings, error: ModelError) -> None:
        """Leave a failed model alone for a moment, so that not every search waits for it."""
        now = time.monotonic()
        if self._failures.get(settings, (0, ""))[0] <= now:
            self._failures[settings] = now + _RETRY_SECONDS, str(error)
