"""Secrets that are known by the text around them: URLs, commands, markup and sentences."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from recalld.core.redaction import names
from recalld.core.redaction.names import Name, Style
from recalld.core.redaction.spans import Span, compiled
from recalld.core.redaction.view import UnescapedText


def _is_given(value: str) -> bool:
    return not names.is_placeholder(value)


def _is_url_password(value: str) -> bool:
    return value != "x-oauth-basic" and _is_given(value)


def _is_token(value: str) -> bool:
    return names.is_secret(Name.TOKEN, value, Style.QUOTED)


def _is_password(value: str) -> bool:
    return names.is_secret(Name.PASSWORD, value, Style.SHELL)


def _is_no_word(value: str) -> bool:
    return any(map(str.isdigit, value)) and names.is_secret(Name.KEY, value, Style.INLINE)


def _is_random(value: str) -> bool:
    mixed = value not in (value.lower(), value.upper())
    return mixed and names.looks_random(value) and _is_no_word(value)


def _is_no_user(value: str) -> bool:
    return len(value) >= 16 and "." not in value and _is_token(value)


def _is_no_port(value: str) -> bool:
    return _is_given(value) and not value.rstrip(".,;)").isdigit()


class SecretPhrase(NamedTuple):
    kind: str
    pattern: str
    """Its one group is the secret."""
    accepts: Callable[[str], bool] = _is_given


_USER = r"""[^\s/:?#"'`<>\[\]\\]*"""
_ARGUMENT = r"""[\\"']*([^\s"'`\\]+)"""
_OPTIONS = r"(?: +[^\s|;&]+)*? +"
_IS = r"(?: +(?:ist|lautet|is|es|est|é|är|er|to|je|adalah|là|это|—|-) | *(?:是|为|為|は|는|은))"
_FOR = r"(?: +(?:für|voor|de|du|del|da|do|para|pour|от|для|к)(?: +[^\s:]+){1,3}?)"
_GIVEN = r"""(?:[ :"'`]|\xef\xbc\x9a|“|„|«|「)*([!#-&(-\[\]-_a-~]*[\w!=])"""

PHRASES = (
    SecretPhrase(
        "jwt", r"(eyJ[\w-]{8,}=*\.(?:[\w-]{8,}|e30|)=*(?:\.+[\w-]+)+|eyJ[\w-]{8,}\.eyJ[\w-]*)"
    ),
    SecretPhrase(
        "password",
        rf"""://(?:{_USER}|\[REDACTED:[\w-]+\]):([^\s/"`<>]+)@[\w\[$<{{]""",
        _is_url_password,
    ),
    SecretPhrase(
        "password", r"""://[\w.-]*:([\w+=-]*[A-Za-z+][\w+=-]*/[\w+=/-]*)@[a-z]""", _is_token
    ),
    SecretPhrase("token", r"://([\w.~%+=-]+)(?::(?:x-oauth-basic)?)?@", _is_no_user),
    SecretPhrase("authorization", r"\b(?i:bearer) +([\w.~+/=-]{7,}[\w=])", _is_token),
    SecretPhrase(
        "token", r"[?&](?i:key|sig|signature|x-amz-signature|jwt)=([\w%+/=.~-]+)", _is_no_user
    ),
    SecretPhrase("password", rf"\bcurl{_OPTIONS}(?:-u|--user)[ =]*[\\\"']*[\w.@$-]*:{_ARGUMENT}"),
    SecretPhrase("password", rf"\b(?:mysql|mysqldump|mysqladmin|mariadb){_OPTIONS}-p{_ARGUMENT}"),
    SecretPhrase("password", rf"\b(?:sshpass|(?:docker|podman|az) login){_OPTIONS}-p *{_ARGUMENT}"),
    SecretPhrase("password", rf"\bredis-cli{_OPTIONS}-a +{_ARGUMENT}"),
    SecretPhrase("password", rf"\bmachine +\S+\s+login +\S+\s+password +{_ARGUMENT}"),
    SecretPhrase("password", r"""(?:IDENTIFIED BY|PASSWORD|(?i:with password)) '([^'\s]+)'"""),
    SecretPhrase("password", r"(?i:<(?:password|secret|api_?key|token)>)([^<\s]+)</", _is_password),
    SecretPhrase(
        "secret",
        r"""(?i:password|passphrase|secret|token|api key) is:? +["'`]*([^\s"'`\\]*[\w!=])""",
        _is_no_word,
    ),
    SecretPhrase("password", rf"{names.TRANSLATED}(?:{_FOR}?{_IS}|{_FOR} ?:){_GIVEN}", _is_no_word),
    SecretPhrase("password", rf"{names.TRANSLATED}(?:\b| |{_FOR} ){_GIVEN}", _is_random),
)

_BREAK = r'\\?(?:\s*$|\{"|\xef\xbf\xbd)'
CUT_PHRASES = (
    SecretPhrase("password", rf"""://{_USER}:([^\s/"`<>@{{\\\xef]+)@?{_BREAK}""", _is_no_port),
    SecretPhrase("jwt", rf"(eyJ[\w.-]{{8,}}){_BREAK}"),
)
"""What is left of a secret where a damaged line breaks off."""

TRIGGER = "|".join(f"(?:{phrase.pattern})" for phrase in PHRASES)
_TRIGGER = compiled(TRIGGER, captures=False)
_COMPILED = {phrase: compiled(phrase.pattern) for phrase in PHRASES + CUT_PHRASES}


def find(view: UnescapedText, *, cut: bool = False) -> Iterator[Span]:
    phrases: tuple[SecretPhrase, ...] = PHRASES if _TRIGGER.search(view.plain) else ()
    for phrase in phrases + (CUT_PHRASES if cut else ()):
        for found in _COMPILED[phrase].finditer(view.plain):
            start, end = found.span(1)
            if phrase.accepts(view.plain[start : min(end, start + 256)].decode(errors="replace")):
                yield Span(start, end, phrase.kind)
