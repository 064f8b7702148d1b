"""What a joined machine answers hooks from while its hub is away: tier 1 and the corrections."""

from collections.abc import Collection
from datetime import datetime

import msgspec
from msgspec.structs import replace

from recalld.agents.hooks.contract import Moment
from recalld.briefs.calls import Brief, Call, Outcome
from recalld.briefs.frame import CAP_BYTES, budget, frame
from recalld.briefs.items import Item, Section, notice
from recalld.core.settings import Briefs


class Card(msgspec.Struct, frozen=True):
    item: Item
    projects: frozenset[str] | None
    """The repository identities that it reaches. None is all."""
    first: bool
    """In tier 1."""
    triggers: tuple[str, ...] = ()
    refuses: bool = False


class Standby(msgspec.Struct, frozen=True):
    revision: str
    cards: list[Card] | None
    """The most important first. None if the asker has this revision already."""


def answer(
    cards: Collection[Card],
    as_of: datetime,
    settings: Briefs,
    call: Call,
    project: str | None,
    seen: Collection[str],
) -> Brief:
    cards = [card for card in cards if card.projects is None or project in card.projects]
    if call.moment in (Moment.PROMPT, Moment.TOOL):
        cards = _matching(cards, call)
    else:
        cards = [card for card in cards if card.first]
    refusing = [card.item for card in cards if card.refuses and call.may_refuse]
    items = refusing or [
        card.item for card in cards if card.item.id not in seen and call.may_inject
    ]
    text = (
        f"The hub is unreachable, so this is offline, from a copy cached on"
        f" {as_of.astimezone():%Y-%m-%d %H:%M}. It may be out of date."
    )
    flag = notice("offline", Section.WARNINGS, text, "the hub did not answer")
    characters = CAP_BYTES if refusing else budget(settings, call.moment)
    brief = frame([flag, *items], characters, refused=bool(refusing))
    return replace(brief if len(brief.items) > 1 else Brief(), outcome=Outcome.OFFLINE)


def _matching(cards: list[Card], call: Call) -> list[Card]:
    # Only now, so that a daemon that serves no hooks does not load numpy.
    from recalld.briefs.relevance import Shared, Topic, note_evidence
    from recalld.notes.triggers import CommandLine
    from recalld.search.index.terms import fold, terms
    from recalld.search.query_text import Phrase

    folded, topic, line = fold(call.prompt), Topic.of(call.prompt), CommandLine(call.command)

    def matches(card: Card) -> bool:
        if any(Phrase(trigger).spans(folded) or line.runs(trigger) for trigger in card.triggers):
            return True
        own = terms(card.item.text) if topic.terms else []
        shared = [Shared(count) for term in topic.terms if (count := own.count(term))]
        return bool(note_evidence(topic, shared, len(own), (), correction=True))

    return list(filter(matches, cards))
