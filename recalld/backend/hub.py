"""The backend of a machine that has joined a hub."""

from collections.abc import Iterator
from typing import Any, cast

from recalld.client import hub_requests
from recalld.client.hub import HubConnection
from recalld.client.local import NotRunningError
from recalld.core.instance import Instance
from recalld.daemon.control import require_hub
from recalld.service.context import Caller, offline_context
from recalld.service.use_case import P, R, UseCase


class HubBackend:
    def __init__(self, instance: Instance, caller: Caller) -> None:
        self._instance, self._caller = instance, caller

    def call(self, use_case: UseCase[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        instance, caller, rules = self._instance, self._caller, use_case.rules
        if rules.hub_only:
            require_hub(instance)
        if use_case.streams:
            return cast("R", self._stream(use_case))
        if rules.reads_checkout:
            return use_case(hub_requests.checkout_context(instance, caller), *args, **kwargs)
        try:
            return hub_requests.call(instance, caller, use_case, *args, **kwargs)
        except NotRunningError as away:
            if not rules.offline:
                raise
            return use_case(offline_context(instance, caller, str(away)), *args, **kwargs)

    def _stream(self, use_case: UseCase[..., Any]) -> Iterator[bytes]:
        assert self._instance.membership
        with HubConnection.of(self._instance.membership) as hub:
            yield from hub.stream(use_case.path, b"{}", use_case.seconds)
