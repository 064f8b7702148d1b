"""Secrets that are known by their name: `key=value`, `key: value`, headers and flags."""

import re
from collections.abc import Iterator

from recalld.core.redaction import names
from recalld.core.redaction.names import Name, Style
from recalld.core.redaction.spans import MARK, Span, compiled
from recalld.core.redaction.view import UnescapedText

TRIGGER = (
    names.KEYWORD + r"""(?:[\\"'`*\]]*[ \t]*(?:[:=]|\xc2\xa0:|\xef\xbc[\x9a\x9d])"""
    r"""|[\\"']+, *[\\"']|["'\\]*,?\s+["'\\]*value["'\\]*:)"""
    r"|--[a-z-]*(?:pass(?:word|wd|phrase)?|secret|token|-key|apikey) +[^ -]"
)
_TRIGGER = compiled(TRIGGER)
_KEYWORD = re.compile(names.KEYWORD.encode() + rb"(?![A-Za-z0-9_-])|--[a-z-]{1,64}+")
_NAME_BACKWARDS = re.compile(rb"[\w.-]*")
_OPERATOR = re.compile(
    rb"""(?x)
      [\\"'`*\]]{0,16}+ (?P<sign> [ \t]*+ (?:
          :[ ]?&?(?:str|string|String)[ ]?= | := | => | ={1,3} | :(?!:) (?:\*\*(?=[ ]))?
        | \xc2\xa0: | (?P<wide> \xef\xbc[\x9a\x9d] ) (?:\*\*)?  # French and East Asian forms
      ) [ \t]*+ ) (?: [|>][-+]? [\r\n]++ [ ]++ )?
    | [\\"']{0,16}+ ,?\s++ [\\"']{0,16}+ value [\\"']{0,16}+ :[ ]*+
    | (?P<comma> [\\"']{1,16}+ ,[ ]*+ )
    | (?P<space> [ ]++ )
    """
)
_OPENING = re.compile(rb"""[bru]?(\\{0,15}+)(["'`])""")
_BARE = re.compile(
    rb"""(?>[^\s"'`\\,;&]++|[,;&](?![\w.-]{1,40}+[=:]|[\s"'`\\&]|\Z)|\\++(?=\w))*+"""
)
# Chinese, Japanese and Korean go on after a value without a space.
_EAST_ASIAN = re.compile(rb"[\xe3-\xed\xef]")
_TYPOGRAPHIC = re.compile(r"(?:“|„|«|「|『) ?([^\n]{1,256}?) ?(?:”|“|»|」|』)".encode())
_SETTING = re.compile(rb"(?i)(?!\w*_(?:password|token|key|secret)\Z|str\Z|api_?key\Z)\w+")
_LINE_END = re.compile(rb"""[ \t]*+(?:[\r\n#"\\]|\Z)""")
_SCHEME = re.compile(rb"(?i)(?:bearer|basic|token|bot|api-?key|key|negotiate|ntlm|oauth)[ ]++")
_COOKIE = re.compile(rb"""[ ]?([\w.%-]{1,128}+)=([^\s;"'`\\]*+);?""")
_COOKIE_ATTRIBUTES = (b"path", b"domain", b"expires", b"max-age", b"samesite")
_URL_PASSWORD = re.compile(rb""":[^\s/"`<>]{1,4096}@\w""")
_LONGEST_QUOTE = 16 * 1024
_GLANCE = 256


def find(view: UnescapedText) -> Iterator[Span]:
    position = 0
    while hit := _TRIGGER.search(view.plain, position):
        position = hit.start() + 1
        keyword = _KEYWORD.match(view.plain, hit.start())
        if keyword:
            position = keyword.end()
            for span in _after_name(view, keyword[0].decode(), keyword.end()):
                position = span.end
                yield span


def in_member(name: Name, value: bytes) -> list[Span]:
    """The secrets in a string that decoded JSON holds under such a name."""
    return list(_in_value(name, value, 0, len(value), Style.QUOTED))


def _after_name(view: UnescapedText, keyword: str, end: int) -> Iterator[Span]:
    text = view.plain
    before = text[max(end - 64, 0) : end][::-1]
    backwards = _NAME_BACKWARDS.match(before)
    assert backwards
    word = backwards[0][::-1].decode()
    preceding = before[len(word) : len(word) + 8]
    is_two_words = word.lower() == "key"  # "API key: ..."
    name = Name.KEY if is_two_words else names.classify(max(word, keyword, key=len))
    operator = _OPERATOR.match(text, end)
    if not name or not operator:
        return
    if preceding.startswith(b"//:") and _URL_PASSWORD.match(text, end):
        return  # A user named `x-access-token`. The rule for URLs knows where the host begins.
    is_flag = word.startswith("--")
    if operator["space"] and not is_flag:
        return
    if operator["comma"] and not (is_flag or preceding.lstrip(b"\"'\\").startswith(b"(")):
        return
    start, sign = operator.end(), operator["sign"] or b""
    if sign.startswith(b":") and _names_a_file(before, text, start):
        return
    if quoted := _quoted(view.literal, start):
        if operator["comma"] and not is_flag and name is Name.PASSWORD:
            name = Name.TOKEN  # As likely a form's field and its label.
        yield from _in_value(name, text, *quoted, Style.QUOTED)
    elif b"==" not in sign and b"=>" not in sign and not operator["comma"]:
        shell = sign == b"=" and (is_flag or word.isupper() or preceding[:1] in (b"?", b"&", b";"))
        limit = len(text)
        if operator["wide"] or names.is_translated(keyword):
            prose = _EAST_ASIAN.search(text, start, start + _GLANCE)
            limit = prose.start() if prose else limit
        yield from _bare(name, text, start, limit, sign, shell)


def _names_a_file(before: bytes, text: bytes, start: int) -> bool:
    """Whether the name ends a path, and what follows its colon is not that file's secret.

    It may be: `grep -r` prints `secrets/db_password:` and then the password.
    """
    if before.startswith(b"/etc/passwd"[::-1]):
        return True
    value = text[start : _word_end(text, start, start + _GLANCE)].decode(errors="replace")
    return b"/" in before.split()[0] and names.is_mount_options(value)


def _quoted(text: bytes, start: int) -> tuple[int, int] | None:
    r"""The inside of a string whose quotes are written `"`, `\"` or `\\\"`.

    One that is never closed ends with the text, if that is near, or else with its first word.
    """
    opening = _OPENING.match(text, start)
    if not opening:
        typographic = _TYPOGRAPHIC.match(text, start)
        return typographic.span(1) if typographic else None
    escapes, quote = len(opening[1]), opening[2]
    start = position = opening.end()
    while (close := text.find(quote, position, start + _LONGEST_QUOTE)) >= 0:
        inside = text[position:close]
        if b"\n" in inside:
            break
        slashes = len(inside) - len(inside.rstrip(b"\\"))
        if slashes % (2 * escapes + 2) <= escapes:
            return start, close - min(slashes, escapes)
        position = close + 1
    if len(text) - start <= 64 and b"\n" not in text[start:]:
        return start, len(text)
    return start, _word_end(text, start, len(text))


def _word_end(text: bytes, start: int, limit: int) -> int:
    word = _BARE.match(text, start, limit)
    assert word
    return word.end()


def _bare(
    name: Name, text: bytes, start: int, limit: int, sign: bytes, shell: bool
) -> Iterator[Span]:
    if name is Name.COOKIE:
        yield from _cookies(text, start, len(text))
        return
    if scheme := _SCHEME.match(text, start):
        start, name = scheme.end(), Name.KEY
    if MARK.match(text, start):
        return
    end = _word_end(text, start, min(limit, start + _GLANCE))
    value = _without_closers(text[start:end])
    if shell:
        style = Style.SHELL
    elif value != text[start:end] or text.startswith((b",", b";"), end) or scheme:
        style = Style.INLINE
    elif sign == b"=" and name is not Name.TOKEN and _SETTING.fullmatch(value):
        style = Style.SHELL
    else:
        style = Style.LINE if sign == b"=" or _LINE_END.match(text, end) else Style.INLINE
    if not sign and value.isalpha() and style is Style.LINE and value.isupper():
        return  # A usage line: `--password PASSWORD`.
    if names.is_secret(name, value.decode(errors="replace"), style):
        if end == start + _GLANCE:
            value = _without_closers(text[start : _word_end(text, start, len(text))])
        yield Span(start, start + len(value), _kind(name, scheme is not None))


def _without_closers(value: bytes) -> bytes:
    """Leave out the full stop or the bracket that belongs to the text around a value."""
    closers = bytes(
        close for opening, close in (b"()", b"[]", b"{}", b"<>") if opening not in value
    )
    return value if value.endswith(b"...") else value.rstrip(b".:" + closers)


def _in_value(name: Name, text: bytes, start: int, end: int, style: Style) -> Iterator[Span]:
    if name is Name.COOKIE and _COOKIE.match(text, start, end):
        yield from _cookies(text, start, end)
        return
    if scheme := _SCHEME.match(text, start, end):
        start, name = scheme.end(), name if name is Name.PASSWORD else Name.KEY
    value = text[start : min(end, start + _GLANCE)].decode(errors="replace")
    if names.is_secret(name, value, style):
        yield Span(start, end, _kind(name, scheme is not None))


def _kind(name: Name, has_scheme: bool) -> str:
    return Name.AUTHORIZATION.value if has_scheme else name.value


def _cookies(text: bytes, position: int, limit: int) -> Iterator[Span]:
    for _ in range(_GLANCE):
        cookie = _COOKIE.match(text, position, min(limit, position + _LONGEST_QUOTE))
        if not cookie:
            return
        value = cookie[2][:_GLANCE].decode(errors="replace")
        is_attribute = cookie[1].lower() in _COOKIE_ATTRIBUTES
        if len(value) >= 6 and not is_attribute and not names.is_placeholder(value):
            yield Span(*cookie.span(2), Name.COOKIE.value)
        if not cookie[0].endswith(b";"):
            return
        position = cookie.end()
