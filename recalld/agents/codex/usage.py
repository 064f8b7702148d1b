"""The tokens of each request, once.

Newer clients write one `token_usage_record` for a request. All write `token_count` events, which
hold the thread's running total and are repeated whenever the rate limits or the context change.
"""

from datetime import datetime

import msgspec

from recalld.agents.base import Json, TokenUsage
from recalld.agents.codex.thread import CodexThread
from recalld.agents.values import as_dict, as_int, as_text, fingerprint

_COUNTS = ("input_tokens", "cached_input_tokens", "cache_write_input_tokens", "output_tokens")


def slim_record(payload: Json) -> Json:
    kept = _only(payload, "response_id", "model")
    return kept | {"usage": _only(payload.get("usage"), *_COUNTS)}


def slim_event(payload: Json) -> Json:
    if not (info := as_dict(payload.get("info"))):
        return {"type": "token_count"}
    kept = {
        "last_token_usage": _only(info.get("last_token_usage"), *_COUNTS),
        "total_token_usage": _only(info.get("total_token_usage"), "input_tokens", "output_tokens"),
    }
    return {"type": "token_count", "info": kept}


def _only(fields: object, *keys: str) -> Json:
    return {key: item for key in keys if (item := as_dict(fields).get(key))}


class Meter(msgspec.Struct):
    model: str | None = None
    total: str | None = None
    """A fingerprint of the last running total."""
    has_records: bool = False

    def of_record(
        self, payload: Json, thread: CodexThread, at: datetime | None
    ) -> tuple[TokenUsage, ...]:
        if not (response := as_text(payload.get("response_id"))):
            return ()
        self.has_records = True
        self.model = as_text(payload.get("model")) or self.model
        return self._usage(thread.own_key(response), payload.get("usage"), thread, at)

    def of_event(
        self, payload: Json, thread: CodexThread, at: datetime | None
    ) -> tuple[TokenUsage, ...]:
        if self.has_records or not (info := as_dict(payload.get("info"))):
            return ()
        counts = as_dict(info.get("last_token_usage"))
        total = fingerprint(str(info.get("total_token_usage") or counts))
        repeated, self.total = total == self.total, total
        if repeated or thread.inherits_total:
            return ()
        return self._usage(thread.own_key(thread.namer.prompt, total), counts, thread, at)

    def _usage(
        self, key: str, counts: object, thread: CodexThread, at: datetime | None
    ) -> tuple[TokenUsage, ...]:
        sent, read, written, output = (
            max(as_int(as_dict(counts).get(name)) or 0, 0) for name in _COUNTS
        )
        if not (sent or output):  # An estimate of the context's size, not a request.
            return ()
        fresh = max(sent - read - written, 0)
        return (
            TokenUsage(key, self.model, fresh, output, read, written, at, copied=thread.replaying),
        )
