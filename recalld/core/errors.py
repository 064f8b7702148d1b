"""Errors that are meant for the user."""


class RecalldError(Exception):
    """Says what happened, where, and the command that mends it. Commands exit 2 on it."""


class NotFoundError(RecalldError):
    """The id, session or project that was asked for does not exist."""


class ConflictError(RecalldError):
    """What was shown has changed since, so the action was not taken."""


class UnavailableError(RecalldError):
    """A server or the daemon cannot be reached, so there is no answer to give."""


class HubAwayError(UnavailableError):
    """The log is at the other end of NATS, and cannot be asked."""


class RevokedError(RecalldError):
    """The hub has shut this machine out. Unlike an outage, that does not pass."""

    def __init__(self) -> None:
        super().__init__(
            "The hub refuses this machine's credentials, which were revoked. Run `recalld hub"
            " invite NAME` on the hub, and `recalld join INVITE` here."
        )
