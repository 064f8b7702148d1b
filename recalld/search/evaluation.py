"""Scoring search on questions whose answers are known to lie in certain sessions."""

import random
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec
import webencodings

from recalld.core.errors import RecalldError
from recalld.core.invocation import working_folder
from recalld.core.text import storable
from recalld.history import projects
from recalld.search import repository_search
from recalld.search.index.terms import terms
from recalld.search.query import Query, Ranking
from recalld.search.query_text import STOP_TERMS
from recalld.search.scope import SQL
from recalld.search.searcher import Searcher
from recalld.store.connection import Connection

DEPTH = 50
"""A session that ranks lower counts as not found."""

_CUTOFFS = (1, 5, 10)
_DRAWN_WORDS = 5
_LARGEST_PAGE = 10_000
_WORD = re.compile(r"\w{3,40}")


class Question(msgspec.Struct, frozen=True):
    query: str
    sessions: list[str]
    """Any one of these answers it."""
    project: str | None = None


class Miss(msgspec.Struct, frozen=True):
    query: str
    sessions: list[str]
    rank: int | None


class Score(msgspec.Struct, frozen=True):
    questions: int
    mrr: float
    hit_at: dict[int, float]
    misses: list[Miss]
    """The questions whose session is not among the first ten."""
    degraded: bool
    reason: str | None


def read_questions(connection: Connection, path: Path, scope: str | None) -> list[Question]:
    """Read one JSON object a line. Projects and sessions are resolved to their ids."""
    try:
        text, _ = webencodings.decode(path.read_bytes(), "utf-8", "strict")
    except UnicodeDecodeError as error:
        raise RecalldError(f"{path} is not UTF-8 text: {error}") from error
    questions = []
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        try:
            if line.strip():
                asked = msgspec.json.decode(line, type=Question)
                questions.append(_resolved(connection, asked, scope))
        except (msgspec.DecodeError, RecalldError) as error:
            raise RecalldError(f"{path}, line {number}: {error}") from error
    if not questions:
        raise RecalldError(f'{path} has no lines such as {{"query": "…", "sessions": ["…"]}}.')
    return questions


def draw_questions(
    connection: Connection, scope: str | None, count: int, seed: int
) -> list[Question]:
    """Ask for stored messages by a few of their words, out of order, as one half remembers them.

    The messages come from their table and not from the index, so a damaged index scores low.
    """
    chance = random.Random(seed)
    questions = []
    for session, text in _shuffled_prose(connection, scope, seed, 3 * count):
        words = sorted({w for w in _WORD.findall(text) if not STOP_TERMS.issuperset(terms(w))})
        if len(words) >= _DRAWN_WORDS:
            query = " ".join(chance.sample(words, _DRAWN_WORDS))
            questions.append(Question(query, [session], scope))
            if len(questions) == count:
                break
    if not questions:
        raise RecalldError(
            f"No stored message has {_DRAWN_WORDS} distinct words to draw a question from."
            " Run `recalld sync`, or give a file of questions."
        )
    return questions


def _shuffled_prose(
    connection: Connection, scope: str | None, seed: int, page: int
) -> Iterator[tuple[str, str]]:
    """Sessions and texts. Each page sorts the whole table, so the pages grow."""
    wanted, skip = {"projects": [scope] if scope else None, "seed": str(seed)}, 0
    while rows := connection.execute(
        SQL["sample"], wanted | {"count": page, "skip": skip}
    ).fetchall():
        yield from rows
        skip, page = skip + page, min(4 * page, _LARGEST_PAGE)


def evaluate(
    connection: Connection,
    searcher: Searcher,
    questions: Iterable[Question],
    ranking: Ranking = "fused",
) -> Score:
    ranks, misses, reason = [], [], None
    for question in questions:
        scope = frozenset([question.project]) if question.project else None
        query = Query(question.query, scope, DEPTH, sessions=True, ranking=ranking)
        answer = searcher.search(connection, query)
        reason = reason or answer.reason
        found = enumerate(repository_search.among(connection, query, answer.results), 1)
        rank = next((rank for rank, hit in found if hit.session_id in question.sessions), None)
        ranks.append(rank or float("inf"))
        if ranks[-1] > _CUTOFFS[-1]:
            misses.append(Miss(question.query, question.sessions, rank))
    return Score(
        questions=len(ranks),
        mrr=round(sum(1 / rank for rank in ranks) / len(ranks), 4),
        hit_at={k: round(sum(rank <= k for rank in ranks) / len(ranks), 4) for k in _CUTOFFS},
        misses=misses,
        degraded=reason is not None,
        reason=reason,
    )


def _resolved(connection: Connection, question: Question, scope: str | None) -> Question:
    Query(question.query).check()
    if not question.sessions:
        raise RecalldError("`sessions` is empty.")
    sessions = []
    for prefix in question.sessions:
        rows = connection.execute(SQL["session_ids"], {"prefix": storable(prefix)}).fetchall()
        if len(rows) != 1:
            many = "More than one" if rows else "No"
            raise RecalldError(f"{many} session is called {prefix!r}. See `recalld recent --all`.")
        sessions.append(rows[0][0])
    if question.project:
        scope = projects.scope(connection, question.project, folder=working_folder())
    return Question(question.query, sessions, scope)
