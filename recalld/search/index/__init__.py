"""The lexical index: an inverted index of `messages`, kept in Postgres and scored in numpy.

It changes in the same transaction as the rows that it describes, so the two always agree.
"""

from recalld.search.index.upkeep import purge, repair, tidy, unsearchable
from recalld.search.index.writer import Document, add, clear, remove

__all__ = ["Document", "add", "clear", "purge", "remove", "repair", "tidy", "unsearchable"]
