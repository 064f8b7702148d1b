"""The `[hub]` table."""

import ipaddress
import re

from recalld.core.settings.section import Port, SettingsTable


class HubSettings(SettingsTable, frozen=True):
    listen: str | None = None
    """The IP address on which other machines reach the API and NATS, always over TLS."""
    address: str | None = None
    """The host name that invites carry."""
    api_port: Port | None = None
    nats_port: Port | None = None
    certificate: str | None = None
    key: str | None = None
    authority: str | None = None
    """The certificate of the private authority that signed `certificate`."""
    nats_address: str | None = None
    """The URLs of NATS as other machines reach it, if those are not the hub's own."""
    nats_users: str | None = None
    """With `nats_url`: the file of users that the servers' configuration includes."""
    nats_reload: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.listen is not None:
            ipaddress.ip_address(self.listen)
        if self.address is not None and not re.fullmatch(
            r"[\w.-]+|[0-9a-f]*:.*:[0-9a-f]*", self.address
        ):
            raise ValueError("`address` is a host name or an IP address, with no scheme or port")
        if bool(self.certificate) != bool(self.key):
            raise ValueError("`certificate` and `key` go together")
        if bool(self.nats_users) != bool(self.nats_reload):
            raise ValueError("`nats_users` and `nats_reload` go together")
