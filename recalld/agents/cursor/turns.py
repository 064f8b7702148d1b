"""Names for messages that are the same in each of Cursor's stores.

A transcript has no ids, and a reply's text grows while it streams, so neither can name a
message. It is named by its turn and its place there: "the second reply after this prompt".
"""

from collections.abc import Iterable
from typing import Annotated

import msgspec
from msgspec.structs import replace

from recalld.agents.base import Json, Kind, Message

_MESSAGES_IN_A_TURN = 1 << 20
_Count = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]


class ChatPosition(msgspec.Struct):
    """Where a conversation has got to. A row carries its own, as rows come in any order."""

    turn: str = "start"
    number: _Count = 0
    counts: dict[str, _Count] = {}
    """How many messages of each kind the turn has had."""

    def name(self, messages: Iterable[Message]) -> list[Message]:
        """Give the next messages their keys and positions, and move past them."""
        named = []
        for message in messages:
            position = self.number * _MESSAGES_IN_A_TURN + sum(self.counts.values())
            self.counts[message.kind.value] = ordinal = self.counts.get(message.kind, 0) + 1
            key = f"{self.turn}:{message.kind}.{ordinal}"
            named.append(replace(message, key=key, position=position))
        return named


class Turns(msgspec.Struct):
    spot: ChatPosition = msgspec.field(default_factory=ChatPosition)
    prompts: dict[str, int] = {}
    """How often each prompt was typed, by its mark."""

    def begin(self, mark: str) -> None:
        self.prompts[mark] = times = self.prompts.get(mark, 0) + 1
        self.spot = ChatPosition(f"{mark}.{times}", self.spot.number + 1)

    def advance(self, mark: str | None, messages: Iterable[Message]) -> Json:
        """Move past a row's messages, and give the spot from which its parser will name them."""
        if mark:
            self.begin(mark)
        start: Json = msgspec.to_builtins(self.spot)
        self.spot.name(messages)
        return start


def prompt_of(messages: Iterable[Message]) -> str | None:
    return next((message.text for message in messages if message.kind is Kind.PROMPT), None)


def weave(listed: list[str], times: dict[str, float]) -> list[str]:
    """The listed names in their order, with the unlisted ones between them by time.

    Cursor keeps what a rewind took out of its list, and writes a row before it lists it.
    """
    known = set(listed)
    others = sorted((name for name in times if name not in known), key=times.__getitem__)[::-1]
    order = []
    for name in listed:
        while others and times[others[-1]] < times.get(name, 0) < float("inf"):
            order.append(others.pop())
        order.append(name)
    return order + others[::-1]
