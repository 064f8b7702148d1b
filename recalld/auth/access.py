"""What a caller may see and do. One such value goes through every route and MCP tool."""

import msgspec

from recalld.core.errors import RecalldError


class ForbiddenError(RecalldError):
    """The token is good, but not for this."""


class Access(msgspec.Struct, frozen=True):
    """The default is the owner's: everything."""

    read_only: bool = False
    projects: frozenset[str] | None = None
    """`projects.id` values, or None for all. An empty set is none."""

    def allows(self, project: str | None) -> bool:
        """What belongs to no project is only for those who see them all."""
        return self.projects is None or project in self.projects

    def require_writing(self) -> None:
        if self.read_only:
            raise ForbiddenError("This token is read-only. `recalld token create` makes another.")

    def require_everything(self) -> None:
        if self.projects is not None:
            raise ForbiddenError(
                "This concerns every project, and the token is limited to some."
                " `recalld token create` makes another."
            )
