"""Tokens that are known by their prefix, whether or not a vendor would accept them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from recalld.core.redaction.spans import Span, compiled
from recalld.core.redaction.view import UnescapedText

_ALNUM = "[A-Za-z0-9]"
_URLSAFE = "[A-Za-z0-9_-]"
_DOTTED = "[A-Za-z0-9_.-]"


class TokenShape(NamedTuple):
    kind: str
    prefix: str
    alphabet: str
    shortest: int
    ambiguous: bool = False
    """The prefix also occurs in words or in base64, so it must start a word of random text."""


TOKENS = (
    TokenShape("github-token", "gh[pousr]_", "[A-Za-z0-9_]", 16),
    TokenShape("github-token", "github_pat_", "[A-Za-z0-9_]", 20),
    TokenShape("gitlab-token", "gl(?:pat|ptt|dt|rt|cbt|oas|soat)-", _DOTTED, 16),
    TokenShape("anthropic-key", "sk-ant-", _URLSAFE, 16),
    TokenShape("openai-key", "sk-(?:proj|svcacct|admin)-", _URLSAFE, 16),
    TokenShape("api-key", "sk-", _URLSAFE, 20, ambiguous=True),
    TokenShape("slack-token", "(?:xox[a-z]|xapp-[0-9])-", "[A-Za-z0-9-]", 10),
    TokenShape("slack-webhook", r"hooks\.slack\.com/(?:services|workflows)/", "[A-Za-z0-9/]", 20),
    TokenShape("stripe-key", "[sr]k_(?:live|test)_", _ALNUM, 10, ambiguous=True),
    TokenShape("stripe-key", "whsec_", "[A-Za-z0-9+/=]", 16),
    TokenShape("google-key", "AIza", _URLSAFE, 20, ambiguous=True),
    TokenShape("google-token", r"(?:ya29\.|GOCSPX-)", _DOTTED, 20),
    TokenShape("aws-key", "(?:AKIA|ASIA|ABIA|ACCA)", "[A-Z0-9]", 16),
    TokenShape("npm-token", "npm_", _ALNUM, 20, ambiguous=True),
    TokenShape("pypi-token", "pypi-Ag", _URLSAFE, 20),
    TokenShape("huggingface-token", "hf_", _ALNUM, 20, ambiguous=True),
    TokenShape("groq-key", "gsk_", _ALNUM, 20, ambiguous=True),
    TokenShape("xai-key", "xai-", _ALNUM, 20, ambiguous=True),
    TokenShape("sendgrid-key", r"SG\.", _DOTTED, 40, ambiguous=True),
    TokenShape("digitalocean-token", "do[por]_v1_", _ALNUM, 20),
    TokenShape("docker-token", "dckr_[po]at_", _URLSAFE, 16),
    TokenShape("shopify-token", "shp(?:at|ca|pa|ss)_", _ALNUM, 20),
    TokenShape("linear-key", "lin_api_", _ALNUM, 20),
    TokenShape("supabase-key", "(?:sbp_|sb_secret_)", _URLSAFE, 20, ambiguous=True),
    TokenShape("tailscale-key", "tskey-", _URLSAFE, 20),
    TokenShape("vault-token", r"hv[sb]\.", _URLSAFE, 24, ambiguous=True),
    TokenShape("telegram-token", "[0-9]{8,10}:AA", _URLSAFE, 30),
    TokenShape("age-key", "AGE-SECRET-KEY-1", _ALNUM, 20),
)

# Only the start of a token is searched for, which keeps RE2's automaton small.
TRIGGER = "|".join(f"{token.prefix}{token.alphabet}{{4}}" for token in TOKENS)
_TRIGGER = compiled(TRIGGER)
_PREFIXES = re.compile("|".join(f"({token.prefix})" for token in TOKENS).encode())
_BODIES = {token: re.compile(f"{token.alphabet}*".encode()) for token in TOKENS}
_WORD_START = re.compile(rb"(?<![A-Za-z0-9])|(?<=%[0-9A-Fa-f]{2})|(?<=\\[bf])")
_WORDS = re.compile(rb"(?>[a-z]{1,15}+[0-9]{0,2}+[-_.]|[0-9]{1,4}+[-_.])++[a-z0-9]{0,12}+")
_AWS_SECRET = re.compile(rb"[\s,:;|\"']{1,8}((?![0-9a-f]{40})[A-Za-z0-9/+]{40})(?![\w/+])")
_BREAK = re.compile(rb'\\?(?:\s*+\Z|\{"|\xef\xbf\xbd)')
"""Where a damaged line stops short: at its end, at another record, or at unreadable bytes."""


def find(view: UnescapedText, *, cut: bool = False) -> Iterator[Span]:
    """With `cut`, the start of a token is enough if the text breaks off there."""
    text = view.plain
    position = 0
    while hit := _TRIGGER.search(text, position):
        prefix = _PREFIXES.match(text, hit.start())
        assert prefix and prefix.lastindex
        token = TOKENS[prefix.lastindex - 1]
        start, position = prefix.span()
        in_word = not _WORD_START.match(text, start)
        if token.ambiguous and in_word:
            continue
        body = _BODIES[token].match(text, position)
        assert body
        value = body[0].rstrip(b".")
        end = position + len(value)
        broken = cut and _BREAK.match(text, end) is not None
        if len(value) < token.shortest and not broken:
            continue
        if (token.ambiguous or in_word) and _WORDS.fullmatch(value):
            position = end  # A name, such as `sk-learn-model-notes` or `task-admin-page-layout`.
            continue
        yield Span(start, end, token.kind)
        if token.kind == "aws-key" and (secret := _AWS_SECRET.match(text, end)):
            yield Span(*secret.span(1), token.kind)
        position = end
