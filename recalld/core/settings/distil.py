"""The `[distil]` table."""

from typing import Annotated, Literal

from msgspec import Meta, field

from recalld.core.settings.section import Seconds, SettingsTable


class Github(SettingsTable, frozen=True):
    repositories: tuple[str, ...] = ()
    """`OWNER/NAME` of each repository whose issues and pull requests are read."""
    url: str = "https://api.github.com"
    token_variable: str | None = None
    every_minutes: Annotated[float, Meta(ge=1)] = 60


class Distil(SettingsTable, frozen=True):
    background: bool = True
    review: bool = True
    commits: Annotated[int, Meta(ge=0, le=1_000_000)] = 2000
    judge: Literal["rules", "endpoint", "claude", "codex"] = "rules"
    url: str | None = None
    model: str | None = None
    api_key_variable: str | None = None
    daily_calls: Annotated[int, Meta(ge=0)] = 100
    call_seconds: Seconds = 300
    github: Github = field(default_factory=Github)

    def __post_init__(self) -> None:
        if self.judge == "endpoint" and not (self.url and self.model):
            raise ValueError('the judge "endpoint" needs `url` and `model`')
