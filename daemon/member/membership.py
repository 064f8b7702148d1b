"""Trading an invite for a place on a hub, and leaving again."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

import msgspec

from recalld.client.hub import HubConnection
from recalld.core import invites, tls
from recalld.core.errors import RecalldError, RevokedError, UnavailableError
from recalld.core.instance import Identity, Instance, Membership
from recalld.core.invites import Invitation, Invite, Welcome
from recalld.daemon import control
from recalld.daemon.member import handover
from recalld.daemon.processes import wait_until
from recalld.daemon.reconcile import questions
from recalld.daemon.reconcile.probe import probing_hub
from recalld.daemon.servers import users

T = TypeVar("T")

_ANSWER_SECONDS = 60
_ADMISSION_SECONDS = 15
# They describe what another log holds.
_OUTDATED_STATE = ("checkpoints.json*", "survey.json*", "clones.json*", "cached-*", "trusted.pem")


class Applicant:
    """An invite that the hub has found good, and that is not used yet."""

    def __init__(self, instance: Instance, invite: Invite) -> None:
        self._instance, self._invite = instance, invite
        self._certificate = self._pinned_certificate() if invite.trust else None
        self.invitation = self._present("/hub/invitation", Invitation)
        if not instance.membership and self.invitation.hub == instance.identity.machine:
            raise RecalldError("This instance is the hub. Run `recalld join` on the other machine.")
        if machines := users.applied(instance).load_or_forget():
            raise RecalldError(
                f"This instance is the hub of {', '.join(machines)}, so it cannot join another."
                " Revoke their tokens first."
            )

    def join(self) -> Membership:
        """Use the invite. The daemon is stopped, and started again only if that fails."""
        instance, invite = self._instance, self._invite
        with _stopped(instance):
            welcome, before = self._present("/hub/join", Welcome), instance.membership
            installed_at = instance.identity.created_at
            membership = Membership(
                hub=welcome.hub,
                identity=Identity(welcome.owner, welcome.machine, welcome.key, installed_at),
                api_url=invite.url,
                token=welcome.token,
                nats_url=welcome.nats_url,
                trust=invite.trust,
                certificate=self._certificate,
                handing_over=before.handing_over
                if before and before.identity.key == welcome.key
                else handover.has_history(instance),
                projects=welcome.projects,
            )
            _forget_progress(instance)
            instance.membership_file.save(membership)
        return membership

    def _pinned_certificate(self) -> str:
        """Nothing secret is sent until what the server hands out matches the invite."""
        anyone = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        anyone.check_hostname, anyone.verify_mode = False, ssl.CERT_NONE
        with HubConnection(self._invite.url, anyone) as hub:
            answer = hub.ask("/hub/certificate", None, _ANSWER_SECONDS)
        pem = self._read(answer.body, dict[str, str]).get("pem", "")
        if invites.fingerprint(pem) != self._invite.fingerprint:
            raise RecalldError(
                f"The server at {self._invite.url} does not have the certificate that the invite"
                " pins, so nothing was sent to it. If the hub has a new one, make a new invite."
            )
        return pem

    def _present(self, path: str, shape: type[T]) -> T:
        invite = self._invite
        secure = invite.url.startswith("https:")
        context = tls.client_context(invite.trust, self._certificate) if secure else None
        with HubConnection(invite.url, context) as hub:
            body = msgspec.json.encode({"secret": invite.secret.hex()})
            return self._read(hub.ask(path, body, _ANSWER_SECONDS).body, shape)

    def _read(self, answer: bytes, shape: type[T]) -> T:
        try:
            return msgspec.json.decode(answer, type=shape)
        except msgspec.DecodeError as error:
            raise RecalldError(f"{self._invite.url} does not answer as a hub: {error}") from error


def link_fault(instance: Instance) -> BaseException | None:
    """What keeps the hub from answering over NATS, if anything."""
    try:
        with probing_hub(instance) as probe:
            probe.ask_hub(questions.AskBacklog(), int)
    except (UnavailableError, RevokedError) as error:
        return error.__cause__ or error
    return None


def check_link(instance: Instance) -> None:
    """Return once the hub answers. A cluster may be slow to hear of a new user."""
    if wait_until(lambda: not link_fault(instance), _ADMISSION_SECONDS):
        return
    if instance.membership and (fault := link_fault(instance)):
        servers = (url.rpartition("@")[2] for url in instance.membership.nats_url.split(","))
        raise UnavailableError(
            f"This machine has joined, but cannot use the hub's NATS at {', '.join(servers)}"
            f" ({fault!r}). Check that the port is open to it, then run `recalld sync`."
        )


def leave(instance: Instance) -> Membership:
    """Go back to this machine's own database from before joining."""
    if (membership := instance.membership) is None:
        raise RecalldError("This instance has not joined a hub.")
    with _stopped(instance):
        _forget_progress(instance)
        instance.membership_file.delete()
    return membership


@contextmanager
def _stopped(instance: Instance) -> Iterator[None]:
    was_running = control.is_running(instance)
    control.stop(instance)
    try:
        with control.sole_daemon(instance):
            yield
    except RecalldError:
        if was_running:
            control.start(instance)
        raise


def _forget_progress(instance: Instance) -> None:
    for pattern in _OUTDATED_STATE:
        for file in instance.folder("state").glob(pattern):
            file.unlink()
