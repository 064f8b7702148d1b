"""The decorator that makes a function a use case: it names it and checks who may call it.

    @use_case(writes=True)
    def pin(context: Context, id: str) -> Note: ...

A use case is called like any function, and its permission is checked on every call. Whatever can
cross HTTP has arguments and a result that msgspec can encode, with types imported at run time.
"""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Concatenate, Generic, ParamSpec, TypeVar, get_type_hints

import msgspec

from recalld.auth.access import ForbiddenError
from recalld.core.errors import RecalldError, UnavailableError
from recalld.service.context import Context

P = ParamSpec("P")
R = TypeVar("R")

Count = Annotated[int, msgspec.Meta(ge=1, le=10**9)]
Offset = Annotated[int, msgspec.Meta(ge=0, le=10**9)]

REGISTRY: dict[str, "UseCase[..., Any]"] = {}


@dataclass(frozen=True, kw_only=True)
class use_case:  # noqa: N801 - it is used as a decorator
    """By default any token may call it, so it must keep to `context.scope` or `context.access`."""

    writes: bool = False
    """Refused to a read-only token."""
    all_projects: bool = False
    """Refused to a token that is limited to some projects."""
    hub_only: bool = False
    """Refused to every token and joined machine. It never crosses HTTP, so any type will do."""
    commands_only: bool = False
    """No route offers it, so of all tokens only a joined machine's may call it."""
    needs_model: bool = False
    """A command hands it to the running daemon, which has the model loaded."""
    offline: bool = False
    """While the hub is away it runs on the joined machine, where `context.connection` fails."""
    reads_checkout: bool = False
    """It runs on the caller's machine, and reaches the database only through `context.ask`."""
    slow: bool = False
    """Over HTTP the caller waits minutes for it, not seconds."""
    verbatim: tuple[str, ...] = ()
    """The arguments that a joined machine sends without redacting them."""

    def __call__(self, function: Callable[Concatenate[Context, P], R]) -> "UseCase[P, R]":
        made = UseCase(function, self)
        if REGISTRY.setdefault(made.name, made) is not made:
            raise TypeError(f"Two use cases are named {made.name}.")
        return made


class UseCase(Generic[P, R]):
    def __init__(self, function: Callable[Concatenate[Context, P], R], rules: use_case) -> None:
        self._function, self.rules = function, rules
        self.name, self.__doc__ = function.__name__, function.__doc__
        self.signature = inspect.signature(function)
        self.path = f"/v1/calls/{self.name}"
        self.seconds = 600 if rules.slow else 45
        self.streams = inspect.isgeneratorfunction(function)
        """It yields bytes. Over HTTP it is given no arguments and no folder."""

    def __call__(self, context: Context, /, *args: P.args, **kwargs: P.kwargs) -> R:
        self.check(context)
        return self._function(context, *args, **kwargs)

    def check(self, context: Context) -> None:
        if self.rules.hub_only and context.caller.token is not None:
            raise ForbiddenError("No token allows this. Run the command on the hub.")
        if self.rules.commands_only:
            context.require_command()
        if self.rules.writes:
            context.access.require_writing()
        if self.rules.all_projects:
            context.access.require_everything()

    def encode_arguments(self, *args: P.args, **kwargs: P.kwargs) -> dict[str, Any]:
        """The arguments that were given, by name, as JSON values."""
        _context, *given = self.signature.bind(None, *args, **kwargs).arguments.items()
        return {name: msgspec.to_builtins(value) for name, value in given}

    def decode_arguments(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        try:
            return msgspec.structs.asdict(msgspec.convert(fields, self.arguments_type))
        except msgspec.ValidationError as error:
            raise RecalldError(f"`{self.name}` cannot take these arguments: {error}") from error

    def decode_result(self, json: bytes) -> R:
        try:
            result: R = msgspec.json.decode(json, type=self._types["return"])
        except msgspec.DecodeError as error:
            raise UnavailableError(
                f"The answer cannot be read ({error}). Upgrade the older of this command and the"
                " daemon that answered."
            ) from error
        return result

    @cached_property
    def _types(self) -> dict[str, Any]:
        return get_type_hints(self._function, include_extras=True)

    @cached_property
    def arguments_type(self) -> type[msgspec.Struct]:
        _context, *parameters = self.signature.parameters.values()
        fields = [
            (p.name, self._types[p.name], msgspec.NODEFAULT if p.default is p.empty else p.default)
            for p in parameters
        ]
        return msgspec.defstruct(self.name, fields, kw_only=True, forbid_unknown_fields=True)
