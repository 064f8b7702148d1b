"""Running a person's own SQL, which can read and nothing else."""

from typing import Any

import msgspec
import psycopg

from recalld.core.errors import RecalldError
from recalld.store.connection import Connection


class SqlResult(msgspec.Struct, frozen=True):
    columns: list[str]
    rows: list[tuple[Any, ...]]


def query(connection: Connection, text: str) -> SqlResult:
    """One statement only, since a second could end the read-only transaction."""
    try:
        with connection.transaction(force_rollback=True):
            connection.execute("SET TRANSACTION READ ONLY")
            [(superuser,)] = connection.execute("SELECT current_setting('is_superuser')::bool")
            if superuser:  # A superuser could still write files and run programs.
                connection.execute("SET LOCAL ROLE pg_read_all_data")
            cursor = connection.execute(text.encode(errors="replace"), prepare=True)
            if cursor.description is None:
                raise RecalldError("`recalld sql` runs only queries that return rows.")
            return SqlResult([column.name for column in cursor.description], cursor.fetchall())
    except (psycopg.errors.ReadOnlySqlTransaction, psycopg.errors.InsufficientPrivilege) as error:
        raise RecalldError(f"`recalld sql` is read-only: {error.diag.message_primary}") from error
    except (psycopg.ProgrammingError, psycopg.DataError) as error:
        raise RecalldError(f"The query failed: {str(error).strip()}") from error
