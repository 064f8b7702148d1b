"""An invite, as it is copied from the hub to another machine, and what it is traded for."""

import base64
import hashlib
import zlib

import msgspec

from recalld.core.errors import RecalldError
from recalld.core.tls import Trust

_PREFIX = "recalld-invite-"
_LONGEST = 2000


class Invite(msgspec.Struct, frozen=True, array_like=True):
    url: str
    secret: bytes
    trust: Trust | None = None
    fingerprint: bytes = b""
    """Of the certificate to trust, which the hub hands out to anyone."""

    def __str__(self) -> str:
        data = msgspec.msgpack.encode(self)
        return _PREFIX + base64.urlsafe_b64encode(data + _checksum(data)).decode().rstrip("=")


class Invitation(msgspec.Struct, frozen=True):
    """What a good invite is for."""

    hub: str
    machine: str


class Welcome(msgspec.Struct, frozen=True):
    """The hub's answer to a good invite: one machine's credentials."""

    hub: str
    machine: str
    owner: str
    key: bytes
    token: str
    nats_url: str
    projects: list[str] | None = None
    """The identities of the only repositories that it may send, if it is limited."""


def parse(text: str) -> Invite:
    """Line breaks that copying added do not matter. Any other change is noticed."""
    text = "".join(text[:_LONGEST].split())
    try:
        packed = text.removeprefix(_PREFIX)
        raw = base64.urlsafe_b64decode(packed + "==")
        if packed == text or _checksum(raw[:-4]) != raw[-4:]:
            raise ValueError("its checksum does not match")
        invite = msgspec.msgpack.decode(raw[:-4], type=Invite)
        if str(invite) != text:
            raise ValueError("it has characters that do not belong")
    except (ValueError, msgspec.DecodeError) as error:
        raise RecalldError(
            "This invite is wrong: it is not valid, or was cut short or changed in copying."
            " Copy all that `recalld hub invite NAME` prints on the hub."
        ) from error
    return invite


def fingerprint(certificate: str) -> bytes:
    return hashlib.sha256(certificate.encode()).digest()


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(4)
