"""The backends that call over HTTP: this machine's daemon, and the hub of a joined machine."""

from typing import Any, NoReturn

import msgspec

from recalld.auth.access import Access
from recalld.client import local
from recalld.core.errors import UnavailableError
from recalld.core.instance import Instance
from recalld.daemon.access import require_hub
from recalld.daemon.operations import Operations
from recalld.service.context import Caller, Context, Services
from recalld.service.use_case import P, R, UseCase

_SLOW_SECONDS = 600


class DaemonBackend:
    def __init__(self, instance: Instance, caller: Caller) -> None:
        self._instance, self._caller = instance, caller

    def call(self, use_case: UseCase[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        answer = local.ask(
            self._instance,
            f"/v1/calls/{use_case.name}",
            use_case.encode_arguments(*args, **kwargs),
            folder=self._caller.folder,
            session=self._caller.session,
            client=self._caller.client or "recalld",
            timeout=_seconds(use_case),
        )
        return _decoded(use_case, answer.body)


class HubBackend:
    def __init__(self, instance: Instance, caller: Caller) -> None:
        self._instance, self._caller = instance, caller

    def call(self, use_case: UseCase[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        from recalld.backend.hub_requests import ask_hub

        instance, caller, rules = self._instance, self._caller, use_case.rules
        assert instance.membership
        if rules.hub_only:
            require_hub(instance)
        try:
            answer = ask_hub(
                instance,
                instance.membership,
                f"/v1/calls/{use_case.name}",
                use_case.encode_arguments(*args, **kwargs),
                local.caller_headers(caller.folder, caller.session, caller.client),
                caller.folder,
                _seconds(use_case),
                writes=rules.writes,
                verbatim=rules.verbatim,
            )
        except local.NotRunningError as away:
            if not rules.offline:
                raise
            services = Services(instance, _NoDatabase(str(away)), Operations())
            return use_case(Context(services, Access(), caller), *args, **kwargs)
        return _decoded(use_case, answer.body)


class _NoDatabase:
    def __init__(self, reason: str) -> None:
        self._reason = reason

    def connection(self) -> NoReturn:
        raise UnavailableError(self._reason)


def _seconds(use_case: UseCase[..., Any]) -> float:
    return _SLOW_SECONDS if use_case.rules.slow else local.PATIENCE_SECONDS


def _decoded(use_case: UseCase[..., R], body: bytes) -> R:
    try:
        result: R = msgspec.json.decode(body, type=use_case.result_type)
    except msgspec.DecodeError as error:
        raise UnavailableError(
            f"The answer cannot be read ({error}). Upgrade the older of this command and the"
            " daemon that answered."
        ) from error
    return result
