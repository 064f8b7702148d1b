"""Which names announce a secret, and which of their values are one."""

import re
from enum import Enum, auto
from functools import lru_cache

_KEYS = (
    "api|access|secret|private|auth|signing|encryption|master|licen[sc]e|account|client|app"
    "|admin|service|subscription|shared|session|role|deploy|consumer"
)
_TRANSLATIONS = (
    *("passwort", "kennwort", "wachtwoord", "lösenord", "passord", "adgangskode", "salasana"),
    *("contraseña", "contrasena", "senha", "palavra-passe", "mot de passe", "mot_de_passe"),
    *("hasło", "haslo", "heslo", "jelszó", "şifre", "sifre", "kata sandi", "mật khẩu"),
    *("пароль", "парола", "κωδικός πρόσβασης", "סיסמה", "كلمة المرور", "كلمة السر", "رمز عبور"),
    *("पासवर्ड", "পাসওয়ার্ড", "รหัสผ่าน", "密码", "密碼", "口令", "パスワード", "비밀번호", "패스워드"),
)
# The cases are spelt out, as a pattern for bytes folds only those of ASCII.
TRANSLATED = "(?i:{})".format(
    "|".join(sorted({form for w in _TRANSLATIONS for form in (w, w.capitalize(), w.upper())}))
)
"""The word for a password in other languages."""

KEYWORD = (
    r"(?:(?i:pass(?:word|wd|phrase|code)|pwd|[_.-]pass|secret|token|credentials?"
    rf"|authorization|auth|cookie|(?:{_KEYS})[_. -]?key)|_KEY|_PAT|_PW|PGPASS|SSHPASS"
    rf"|{TRANSLATED})"
    r"(?i:[_-]?(?:[0-9]{1,2}|value|base|base64|b64|data|prod|production|live|dev|test|staging))?"
)
"""How the name of a secret ends. Both RE2 and `re` read it."""

LAST_LETTERS = {"ord", "swd", "ase", "pwd", "ass", "ret", "ken", "als", "ion", "uth", "kie", "key"}
"""A quick test for strings that name the value beside them, as `--token` does."""
LAST_LETTERS |= {word[-3:] for word in _TRANSLATIONS}

_ENDING = re.compile(KEYWORD + r"\Z")
_TRANSLATED = re.compile(TRANSLATED)
_HARMLESS = re.compile(
    r"(?i)(?:page|next|continuation|sync|cancel|cancellation|progress|[be]os|pad|unk|sep|cls|mask"
    r"|stop|start|end|first|last|max|min|per)[_-]?token"
    r"|(?:public|pub|publishable|primary|foreign|sort|partition|cache|idempotency)_key"
    r"|[dr]esenha"
    r"|oldpwd|(?:first|second|single|one|two|render|last|next|per|all|must|should)[_.-]pass\Z"
)


class Name(Enum):
    PASSWORD = "password"
    """Chosen by a person, so it may be any word."""
    KEY = "secret"
    TOKEN = "token"
    """Also a word of parsers and models, so its value has to look random."""
    AUTHORIZATION = "authorization"
    COOKIE = "cookie"


class Style(Enum):
    QUOTED = auto()
    """A string literal, or a value in decoded JSON."""
    SHELL = auto()
    """`NAME=value`, a flag, a URL's parameter, or one word after a bare `=`: no expression."""
    LINE = auto()
    """Unquoted, and the last thing on its line."""
    INLINE = auto()
    """Unquoted, in the middle of code or prose."""


@lru_cache(maxsize=4096)
def classify(name: str) -> Name | None:
    ending = _ENDING.search(name)
    if not ending or _HARMLESS.search(name):
        return None
    word = ending[0].lower()
    if "pass" in word or "pw" in word or is_translated(word):
        return Name.PASSWORD
    if word.startswith("authorization"):
        return Name.AUTHORIZATION
    if word.startswith("cookie"):
        return Name.COOKIE
    if word.startswith("token"):
        qualified = re.search("(?i)api|access|auth|refresh|bearer|secret|private|bot", name)
        return Name.KEY if qualified or (name.isupper() and "_" in name) else Name.TOKEN
    weak = word.startswith(("_key", "_pat", "credential", "session")) or word == "auth"
    return Name.TOKEN if weak else Name.KEY


_PLACEHOLDER = re.compile(
    r"""(?x)
    \$[{(].* | \$(?:[A-Z_][A-Z0-9_]*|[a-z_]+|[a-z]+[A-Z][A-Za-z]*|\d|env:\w+)
    | %\w+% | %\(?\w*\)?[sdvq] | \[[A-Z_ ]+\]
    | \#?\{.*\} | \{\{.* | <.*> | \[(?:REDACTED:[a-z0-9-]+|private)\] | [\W_xX]*
    | (?i: true|false|null|none|nil|undefined|yes|no|on|off|required|optional|redacted|hidden
         | \[(?:redacted|hidden|filtered)\] | (?:your|insert|replace)[-_ ][a-z_ -]+ )
    | [\w-]{0,12}(?:\.\.\.|…|\*\*\*+)
    """
)
_REFERENCE = re.compile(
    r"""(?x)
    (?:~|\.\.?|\$\w+)/[\w.@/-]* | /(?:[a-z.][a-z0-9_.-]*|Users|Volumes)(?:/[\w.@ -]*)* | [A-Z]:\\.*
    | [a-z][a-z0-9+]*://.* | [\w./-]+\.(?:pem|key|json|txt|ya?ml|py|[jt]sx?|go|rs|md)(?::\d+)*
    | [A-Z]+(?:_[A-Z]+)*_(?:KEY|TOKEN|SECRET|PASSWORD) | [~^<>=v]*\d+\.\d+\.[\dx]+(?:-[\w.]+)?
    """
)
_MOUNT_OPTIONS = re.compile(
    r"(?:(?:r[ow]|[zZUO]|cached|delegated|consistent|nocopy|r?(?:shared|slave|private))(?:,|\Z))+"
)
_TYPE = re.compile(
    r"(?i)(?:str|string|text|bytes?|int|integer|number|float|bool|boolean|any|object|unknown|char"
    r"|varchar|password|secret|token|await|new|self|this|value|input|(?:[uif]|u?int|float)\d+)"
)
_EXPRESSION = re.compile(
    r"""(?x)
    [&*!@:]{0,2} (?:
        [A-Za-z_$][\w$]* (?:(?:\??\.|::|->)[A-Za-z_$][\w$]*)* (?:[(\[<].*)
      | [A-Za-z_$][\w$]* (?:(?:\??\.|::|->)[A-Za-z_$][A-Za-z_$]*\d{0,3}[A-Za-z_]*)+ [!?]?
      | _*[a-z]+(?:_[a-z]+\d{0,2})+ | _*[A-Z]+(?:_[A-Z]+\d{0,2})+ | [A-Za-z][a-z]*(?:[A-Z]+[a-z]*)+
    ) | [&*!][a-z]+ | [(\[{].*
    """
)
_CLASS = re.compile(r"[\w.]+(?:Key|Types?|Credentials?|Token|Secret|Str|String|Bytes|Field|Input)")
_CAPITALISED = re.compile(r"(?:[A-Z][a-z]+){2,}")
_TOKEN = re.compile(r"[\w+/=.~:%|!@#$*-]+")
_SENTENCE = re.compile(r"(?i)\b(?:pass(?:word|phrase)s?|secrets?|the|is|must|your?)\b|^\s|\s$")
_CASE_CHANGE = re.compile(r"[a-z][A-Z]")


def is_placeholder(value: str) -> bool:
    return _PLACEHOLDER.fullmatch(value) is not None


def is_translated(name: str) -> bool:
    return _TRANSLATED.search(name) is not None


def is_mount_options(value: str) -> bool:
    return _MOUNT_OPTIONS.fullmatch(value) is not None


def _is_paths(value: str) -> bool:
    """The rest of a volume, `SOURCE:/target:ro`, or of a search path."""
    first, *rest = value.split(":")
    if rest and is_mount_options(rest[-1]):
        rest.pop()
    return all(_REFERENCE.fullmatch(part) or is_placeholder(part) for part in (first, *rest))


def looks_random(value: str) -> bool:
    """Whether a value is too irregular for a word or an identifier."""
    if value.isdigit():
        return len(value) >= 16
    digits = sum(map(str.isdigit, value))
    changes = len(_CASE_CHANGE.findall(value))
    return len(value) >= 8 and (digits >= 3 or (len(value) >= 16 and changes * 5 > len(value)))


def is_secret(name: Name, value: str, style: Style) -> bool:
    """Judge a value by its first 256 characters."""
    value = value[:256]
    if len(value) < 3 or is_placeholder(value) or _REFERENCE.fullmatch(value):
        return False
    if ":" in value and _is_paths(value):
        return False
    if name is Name.PASSWORD and is_translated(value) and value.replace(" ", "").isalpha():
        return False  # A form's label or hint.
    if " " in value:
        return name is Name.PASSWORD and not _SENTENCE.search(value)
    if style in (Style.LINE, Style.INLINE):
        if _TYPE.fullmatch(value) or _CLASS.fullmatch(value):
            return False
        if name is Name.PASSWORD and style is Style.LINE and _CAPITALISED.fullmatch(value):
            return True
        if _is_code(value):
            return False
        if value.isalpha() and len(value) < 20 and not looks_random(value):
            return name is Name.PASSWORD and style is Style.LINE and len(value) >= 6
    if name is Name.PASSWORD:
        return value.lower() not in ("password", "string")
    has_digit = any(map(str.isdigit, value)) and not value.isdigit()
    if name is Name.KEY:
        return len(value) >= 8 or (len(value) >= 6 and has_digit)
    if not _TOKEN.fullmatch(value):
        return False
    if looks_random(value) or (len(value) >= 8 and has_digit):
        return True
    return len(value) >= 20 and (value.isalpha() or style is Style.SHELL)


def _is_code(value: str) -> bool:
    return bool(_EXPRESSION.fullmatch(value)) and not (value.isalpha() and looks_random(value))
