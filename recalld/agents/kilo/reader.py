"""Kilo's store is read as opencode's is."""

from collections.abc import Iterator

from recalld.agents.base import Row, Source
from recalld.agents.kilo import KiloFacts
from recalld.agents.opencode import store
from recalld.agents.opencode.reader import Opencode


class Kilo(KiloFacts, Opencode):
    def rows(self, source: Source) -> Iterator[Row]:
        """Its fork copies the subagents too, so their ids cannot name their turns."""
        return iter(store.rows(source, None))


AGENT = Kilo()
