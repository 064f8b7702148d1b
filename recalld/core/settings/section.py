"""What the tables of `config.toml` are made of."""

from typing import Annotated

import msgspec
from msgspec import Meta

Seconds = Annotated[float, Meta(gt=0)]
Port = Annotated[int, Meta(ge=1, le=65535)]


class SettingsTable(msgspec.Struct, frozen=True):
    """A table of `config.toml`."""
