"""The episodes that would change what an agent does with a prompt. For most prompts, none.

A commit, a pull request or an error that the prompt names settles it. Otherwise the text decides.
"""

import math
import re
import threading
from collections.abc import Callable
from heapq import nlargest
from operator import itemgetter

from recalld.agents.values import remember
from recalld.briefs import answers, commit_matches, text_matches
from recalld.briefs.calls import Call
from recalld.briefs.commit_matches import SQL, CapturedCommit
from recalld.briefs.intent import Intent, points_at_code
from recalld.briefs.matches import (
    CERTAIN,
    CLOSE,
    LEAST_RARITY,
    LEAST_TERMS,
    STRONG,
    EpisodeMatch,
    EpisodeMatches,
    WeighedPrompt,
)
from recalld.core.git.checkout import Checkout
from recalld.episodes import failures, stored
from recalld.episodes.prose import document_heading
from recalld.search.searcher import Searcher
from recalld.store.connection import Connection

FindCheckout = Callable[[], Checkout | None]

_ASKED = 0.33
"""The strength that a question about the past needs."""
_RUNNER_UP, _SAME_SUBJECT = 0.75, 0.6
"""The share of the best one's strength that another needs, and of its terms to be its rival."""
_FOLLOWS = 0.4
"""The share of the best one's terms that a later one needs, whose words are its own."""
_UNDER_WAY, _DROPPED = 1.4, 0.8
"""In logs of odds, how much more it takes after the first prompt, and to tell of dropped work."""
_POINTED = 1.4
"""And for a prompt that points at code. The agent will read that, and history seldom adds to it."""
_COMMIT_RARITY, _ERROR_RARITY = 0.6, 1.0
_ALIKE, _THE_SAME = 0.55, 0.9
"""How much of a prompt and of a commit's subject is in both."""
_REWORDED_RARITY, _REWORDED_SHARE, _MEANS_THE_SAME = 1.0, 0.25, 0.8
"""What a commit's message must have of a prompt; and then their cosine, plus half of that share."""
_FEW, _CONTEXTS = 3, 500
_PULL_REQUEST = re.compile(r"https://\S{1,300}?/(?:pull|merge_requests)/\d+")

_prompted: dict[str, bool] = {}
_lock = threading.Lock()


def for_prompt(
    connection: Connection, searcher: Searcher, project: str, call: Call, checkout: FindCheckout
) -> EpisodeMatches:
    intent, prompted_before = Intent.of(call.prompt, searcher), _prompted_before(call)
    if len(intent.particular_terms) < LEAST_TERMS and not (intent.about_the_past and intent.terms):
        return EpisodeMatches([], [])
    prompt = WeighedPrompt(connection, searcher, project, call, intent)
    named = _by_commit(prompt, checkout) + _by_pull_request(prompt)
    if not named and (mended := _citable(prompt, _by_error(prompt, checkout))):
        return EpisodeMatches(mended, [])  # Whatever else was said of the error is a theory.
    if prompt.is_chore and not named:
        return EpisodeMatches([], [])
    if reworded := None if named else _reworded(prompt, prompted_before):
        named = _makers(prompt, reworded, "its commit means what the prompt means", checkout)
    nearest = text_matches.Nearest(prompt)
    if not (named or intent.about_the_past or nearest.may_help()):
        return EpisodeMatches([], [])
    matches = _citable(prompt, sorted(named + nearest.matches(), key=lambda m: -m.strength))
    if not matches or (spare := _spare_odds(prompt, nearest, matches[0], prompted_before)) < 0:
        return EpisodeMatches([], [])
    best, *rest = matches
    if best.episode:
        best = best._replace(answer=answers.to(prompt, best.episode, by_meaning=not best.commit))
    rivals = [match for match in rest if _is_rival(prompt, match, best)][:_FEW]
    later = [match for match in rest if match not in rivals and _follows(prompt, match, best)]
    if not intent.about_the_past or (best.commit and best.episode and not reworded):
        return EpisodeMatches([best, *rivals], [], later=later[:_FEW], doubtful=spare < _DROPPED)
    least = max(_ASKED, _RUNNER_UP * min(best.strength, CLOSE))
    others = [match for match in rest if match not in rivals and match.strength >= least]
    return EpisodeMatches([best, *rivals], others[:_FEW], asked=True, later=later[:_FEW])


def _spare_odds(
    prompt: WeighedPrompt, nearest: text_matches.Nearest, best: EpisodeMatch, prompted_before: bool
) -> float:
    """By how much the best match passes, in logs of odds. Below 0 it does not."""
    if best.episode is None or best.strength >= CERTAIN or prompt.intent.about_the_past:
        return math.inf if best.strength >= _ASKED else -math.inf
    odds = nearest.odds(best.episode) - _POINTED * points_at_code(prompt.call.prompt)
    return odds - _UNDER_WAY if odds >= 0 and _is_follow_up(prompt, prompted_before) else odds


def _is_follow_up(prompt: WeighedPrompt, prompted_before: bool) -> bool:
    """A plan sets a new task, wherever it stands."""
    if document_heading(prompt.call.prompt):
        return False
    if prompted_before or prompt.intent.is_reply:
        return True
    [(answered,)] = prompt.connection.execute(SQL["under_way"], prompt.call.context)
    return bool(answered)


def _prompted_before(call: Call) -> bool:
    """Its transcript tells that too, but some agents write theirs late, or not on this machine."""
    if call.session is None:
        return False
    context = f"{call.tool} {call.session}"
    with _lock:
        known = context in _prompted
        remember(_prompted, context, True, _CONTEXTS)
    return known


def _by_commit(prompt: WeighedPrompt, checkout: FindCheckout) -> list[EpisodeMatch]:
    """What made the commit that the prompt describes."""
    quoted = prompt.terms.intersection(prompt.intent.quoted_terms)
    commits = _described(prompt, quoted)
    if not commits and quoted != prompt.terms:
        commits = _described(prompt, prompt.terms)
    if not commits or prompt.is_chore:
        return []
    why = "its commit says what the prompt says"
    return [match for commit in commits for match in _makers(prompt, commit, why, checkout)]


def _makers(
    prompt: WeighedPrompt, commit: CapturedCommit, why: str, checkout: FindCheckout
) -> list[EpisodeMatch]:
    """A commit that no captured session made is cited by itself."""
    connection, project = prompt.connection, prompt.project
    match = EpisodeMatch(None, CERTAIN, why, prompt.terms, commit)
    if found := commit_matches.makers(connection, project, commit, checkout()):
        return [match._replace(episode=episode) for episode in found[:2]]
    return [match._replace(nearby=commit_matches.nearest_work(connection, project, commit))]


def _described(prompt: WeighedPrompt, wanted: frozenset[str]) -> list[CapturedCommit]:
    """Commits are also named for chores, so common words describe one only if they are its own."""
    several = len(wanted & prompt.particular) > LEAST_TERMS
    particular = prompt.names_a_subject(wanted, _COMMIT_RARITY if several else LEAST_RARITY)
    if particular or (wanted and prompt.intent.about_the_past):
        least = _ALIKE
    elif len(wanted) > LEAST_TERMS and len(wanted & prompt.particular) >= LEAST_TERMS:
        least = _THE_SAME
    else:
        return []
    rarity = {term: prompt.rarity[term] for term in wanted}
    return commit_matches.named(prompt.connection, prompt.project, rarity, least)[:2]


def _reworded(prompt: WeighedPrompt, prompted_before: bool) -> CapturedCommit | None:
    """The commit whose message says in other words what a new task or a question is about."""
    if prompt.vector is None or (
        not prompt.intent.about_the_past and _is_follow_up(prompt, prompted_before)
    ):
        return None
    found = commit_matches.having(prompt.connection, prompt.project, list(prompt.terms), 2)
    if numbers := text_matches.tickets(prompt):
        found = [commit for commit in found if prompt.terms_in(commit.item.text) & numbers]
    whole = prompt.weight(prompt.terms)
    weighed = [(prompt.weight(prompt.terms_in(commit.opening)), commit) for commit in found]
    likely = [pair for pair in weighed if pair[0] >= max(_REWORDED_RARITY, _REWORDED_SHARE * whole)]
    likely = nlargest(_FEW, likely, key=itemgetter(0))
    vectors = prompt.searcher.embed([commit.opening for _, commit in likely])
    if not likely or vectors is None:
        return None
    scores = vectors @ prompt.vector + [weight / whole / 2 for weight, _ in likely]
    return likely[scores.argmax()][1] if scores.max() >= _MEANS_THE_SAME else None


def _by_pull_request(prompt: WeighedPrompt) -> list[EpisodeMatch]:
    """What opened a pull request whose address the prompt has."""
    if not (addresses := _PULL_REQUEST.findall(prompt.call.prompt)):
        return []
    wanted = {"project": prompt.project, "addresses": addresses}
    ids = [id for (id,) in prompt.connection.execute(SQL["opening"], wanted)]
    opened = stored.by_ids(prompt.connection, [prompt.project], ids)
    return [EpisodeMatch(episode, CERTAIN, "it opened that pull request") for episode in opened]


def _by_error(prompt: WeighedPrompt, checkout: FindCheckout) -> list[EpisodeMatch]:
    """What mended an error that the prompt quotes."""
    connection, project = prompt.connection, prompt.project

    def is_rare(text: str) -> bool:
        return prompt.weight(prompt.terms_in(text) & prompt.particular) >= _ERROR_RARITY

    if not (errors := list(filter(is_rare, prompt.errors))):
        return []
    commit = commit_matches.quoting(connection, project, errors, is_rare)
    # A pasted `git log` has a commit's words too, with its hash.
    if commit and commit.item.name[: stored.SHORT_HASH] not in prompt.call.prompt:
        return _makers(prompt, commit, "its commit quotes the error", checkout)[:1]
    signatures = set(filter(None, map(failures.signature, errors)))
    why = "it met that error and mended it"
    return [
        EpisodeMatch(episode, CERTAIN, why, prompt.terms, fix=f"{met.diagnosis} {met.fix}".strip())
        for episode in stored.by_errors(connection, [project], signatures, 2 * _FEW)
        for met in episode.detail.failures
        if met.fix and signatures.intersection(met.signatures)
    ]


def _citable(prompt: WeighedPrompt, matches: list[EpisodeMatch]) -> list[EpisodeMatch]:
    """Each episode once, and none that the context holds by itself."""
    if not (ids := [match.episode.id for match in matches if match.episode]):
        return matches
    rows = prompt.connection.execute(SQL["citable"], prompt.call.context | {"ids": ids})
    left, kept = {id for (id,) in rows}, []
    for match in matches:
        if match.episode is None:
            kept.append(match)
        elif match.episode.id in left:
            kept.append(match)
            left.remove(match.episode.id)
    return kept


def _follows(prompt: WeighedPrompt, match: EpisodeMatch, best: EpisodeMatch) -> bool:
    """A prompt that proposes a design again is nearer to the proposal than to its rejection."""
    least = max(LEAST_RARITY, _FOLLOWS * prompt.weight(best.shared))
    same = prompt.names_a_subject(match.shared & best.shared, least)
    return same and match.at > best.at and match.strength >= _RUNNER_UP * _ASKED


def _is_rival(prompt: WeighedPrompt, match: EpisodeMatch, best: EpisodeMatch) -> bool:
    """Whether it is on the same subject, and near enough to the prompt."""
    least = min(LEAST_RARITY, _SAME_SUBJECT * prompt.weight(prompt.terms))
    least = max(least, _SAME_SUBJECT * prompt.weight(best.shared))
    same = prompt.weight(match.shared & best.shared) >= least
    return same and match.strength >= _RUNNER_UP * min(best.strength, STRONG)
