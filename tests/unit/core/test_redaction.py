"""Every secret here is made up, and put together at run time so that no scanner flags the file."""

import base64
import copy
import json
import random
import string
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from recalld.core.errors import RecalldError
from recalld.core.redaction import Redactor
from tests.support.isolation import CACHE

RANDOM = random.Random(7)
HEX = "0123456789abcdef"


def noise(length, alphabet=string.ascii_letters + string.digits):
    return "".join(RANDOM.choices(alphabet, k=length))


def segment(value):
    return base64.urlsafe_b64encode(json.dumps(value).encode()).decode().rstrip("=")


GITHUB = "gh" + "p_" + noise(36)
AWS = "AK" + "IA" + noise(16, string.ascii_uppercase)
JWT = ".".join([segment({"alg": "HS256"}), segment({"sub": "1234567890"}), noise(43)])
CATALOGUED = "dp" + ".pt." + noise(43)  # Only Kingfisher knows this one.
TOKENS = [
    GITHUB,
    AWS,
    JWT,
    CATALOGUED,
    "gh" + "p_" + "a" * 36,
    "AK" + "IA" + "IOSFODNN7EXAMPLE",
    "github" + "_pat_" + noise(22) + "_" + noise(59),
    "sk" + "-ant-api03-" + noise(40) + "-" + noise(20),
    "sk" + "-proj-" + noise(48),
    "sk" + "-" + noise(48),
    "xo" + "xb-1234567890-" + noise(24),
    "sk" + "_live_" + noise(24),
    "AI" + "za" + noise(35),
    "gl" + "pat-" + noise(20),
    "np" + "m_" + noise(36),
    "7123456789:" + "AA" + noise(33),
    "h" + "f_" + noise(34),
    "PM" + "AK-" + noise(24, HEX) + "-" + noise(34, HEX),
]
PASSWORD = "hunter" + "2Xq9"
OPAQUE = "7q" + noise(30) + "41"
COMMIT = noise(40, HEX)
UUID = "3a9fce43-7911-5ed4-a66e-7e8a683cd293"
BEGIN, END = (f"-----{edge} RSA PRIVATE" + " KEY-----" for edge in ("BEGIN", "END"))
KEY_LINES = [noise(64), noise(64), noise(10) + "=="]
KEY = "\n".join(KEY_LINES)

CONTEXTS = [
    *[
        (PASSWORD, template)
        for template in (
            "postgres://app:§@db.internal:5432/shop",
            "redis://:§@cache",
            "https://me@example.com:§@example.com/x",
            "export DB_PASSWORD=§ && run",
            "PGPASSWORD='§' psql",
            "DB_PASS=§",
            "password=§",
            "  password: §\n  host: db",
            "password = §",
            'password: str = "§"',
            'password := "§"',
            "'password' => '§',",
            '{"user": "a", "password": "§"}',
            'config["password"] = "§"',
            "connect(password='§', port=1)",
            "Server=db;Password=§;Pooling=true",
            "**Password:** §",
            "Password: `§`.",
            "login --password § --verbose",
            "login --password=§",
            '["login", "--password", "§"]',
            "curl -s -u admin:§ https://example.com",
            "mysql -u root -p§ shop",
            "sshpass -p § ssh host",
            "machine example.com login me password §",
            "CREATE USER a WITH PASSWORD '§';",
            "<password>§</password>",
            "the password is §, I think",
            "- name: DB_PASSWORD\n  value: §",
            '{"name": "DB_PASSWORD", "value": "§"}',
            "\x1b[01;31m\x1b[Kpassword\x1b[m\x1b[K=§",
            "/run/secrets/db_password:§",
            "/prod/db/password: §",
            "пароль: §",
            "ПАРОЛЬ=§",
            "Пароль от тестовой базы: §, проверь",
            "пароль — «§»",
            "密码：§",
            "数据库密码：§，请登录",
            "密码是§。",
            "password：§",
            '{"密碼": "§"}',
            "パスワードは「§」です",
            "パスワード：「§」",
            "비밀번호는 §입니다",
            "Das Passwort ist §.",
            "DB_PASSWORT=§",
            "Contraseña: §",
            "a senha do banco é §",
            "Mot de passe\xa0: §",
            "hasło = '§'",
            "Şifre: §",
            "كلمة المرور: §",
            "पासवर्ड: §",
        )
    ],
    *[
        (OPAQUE, template)
        for template in (
            "https://§@example.com/a.git",
            "https://§:x-oauth-basic@example.com/a.git",
            "https://oauth2:§@example.com/a.git",
            "git clone https://x-access-token:§@example.com/a.git",
            "Authorization: Bearer §",
            'curl -H "authorization: Basic §" host',
            "{'Authorization': 'token §'}",
            "Authorization: §",
            "send Bearer § along",
            "X-Api-Key: §",
            "API key: §",
            "Cookie: theme=dark; sid=§; a=1",
            "Set-Cookie: sid=§; Path=/account; HttpOnly",
            "https://example.com/?access_token=§&page=2",
            "https://example.com/?a=1&sig=§",
            "//registry.example.com/:_authToken=§",
            "aws_secret_access_key = §",
            "STRIPE_KEY=§",
            "SECRET_KEY_BASE=§",
            "(token: §)",
            "clientSecret: '§'",
            'os.getenv("API_KEY", "§")',
            "run --api-key §",
        )
    ],
    ("swordfish", "password: §"),
    ("swordfish", "/prod/db/password: §"),
    ("swordfish", "./secrets/db_password:§"),
    ("солнышко", "пароль: §"),
    ("Hs83kLq0vBn27x", "пароль § не подходит"),
    ("Hs83kLq0vBn27x", "密码§"),
    ("swordfish", "use password=§ for now"),
    ("SuperSecretPassword", "password: §"),
    ("super_secret_pw", "password=§"),
    ("mysecretpassword", "POSTGRES_PASSWORD=§"),
    ("correct horse battery", 'password = "§"'),
    ("p@ss:w#rd!", "mysql://root:§@localhost"),
    ('a\\"b c1', '"password": "§"'),
    ("pässwörd1", "password=§"),
    ("$ecr3t!x", "PASSWORD=§"),
    (UUID, "HEROKU_API_KEY=§"),
    (noise(9000), "token=§ next"),
]

INNOCENT = [
    f"commit {COMMIT} and {UUID}",
    f"cohere: {COMMIT}",
    f"hubspot: {UUID}",
    "toolu_01A09q90qw90lq917835lq9 call_Ab12Cd34Ef56Gh78Ij90Kl12 msg_01XFDUDYJgAACzvnptvVoYEL",
    "/home/dev/task-management-service-backend/src/token.py:12: error",
    "sk-learn-model-selection-notes npm_config_registry hf_hub_download",
    "feature/task-admin-dashboard-redesign-v2 highs_solver_options_list",
    "run(s.createShadowBranchCommit)",
    "token = get_token()",
    "token = tokens[0]",
    "self.password = password",
    "password = request.form['password']",
    "def login(user: str, password: str, token: Optional[str] = None):",
    "password: str",
    "password: SecretStr",
    "secret: Vec<u8>,",
    "private_key: ed25519.Ed25519PrivateKey",
    'HEX_PAT = "[0-9A-Fa-f]{1,4}"',
    "    password=db_password\n)",
    "connect(password=db_password, token=token)",
    "const apiKey = process.env.OPENAI_API_KEY;",
    "if token == other1234: pass",
    'if token == "identifier":',
    "max_tokens=4096 input_tokens: 123456789 token: 12345",
    '{"token_count": 1234, "next_page_token": "CiAKGjBpNDd2Nmp2"}',
    "PASSWORD=$DB_PASSWORD TOKEN=${TOKEN} API_KEY=<your key> SECRET=$(cat file)",
    "token: ${{ secrets.GITHUB_TOKEN }}",
    "API_KEY=your-api-key-here",
    'headers = {"Authorization": f"Bearer {token}"}',
    "Authorization: Bearer $TOKEN",
    "postgres://app:${PASSWORD}@db/shop",
    "git@github.com:acme/api.git ssh://git@example.com:22/a http://localhost:3000/@me",
    "PWD=/home/dev/shop",
    "--- PASS: TestLogin2 (0.00s)",
    "Enter your password: it is never shown",
    "the token is expired",
    "usage: login --password PASSWORD --token-file a1b2c3d4.txt",
    '"password": "Enter your password"',
    '"js-token": "^4.0.0"',
    "mkdir -p build && mysql -p shop",
    f'if line == "{BEGIN}": start()\nelif line == "{END}": stop()',
    "a stray </private> tag",
    "volumes:\n  - /etc/passwd:/host/etc/passwd:ro",
    "docker run -v ./db_password:/run/secrets/db_password:ro,z -v $PWD:$PWD:cached app",
    "- ~/.aws/credentials:/root/.aws/credentials:ro",
    "- api_secret:/var/lib/secret:delegated",
    "PATH=/opt/secret:/usr/local/bin:/usr/bin",
    "/etc/passwd:root:x:0:0:root:/root:/bin/bash",
    "cat: /etc/pam.d/common-password: Permission denied",
    "密码：必须包含8个字符，密码使用sha256加密",
    "пароль: не менее 8 символов",
    "Das Passwort ist abgelaufen, Passwort mit SHA256 hashen",
    '{"password": "Пароль", "密码": "请输入密码"}',
    "senha = request.form['senha']; resenha = 'muito boa'",
]


@pytest.fixture(scope="module")
def redactor():
    return Redactor((), CACHE)


def masked(text):
    """The text with each mark as `§`."""
    first, *rest = text.split("[REDACTED:")
    return "§".join([first, *(part.partition("]")[2] for part in rest)])


def in_a_batch(redactor, text):
    value = {"text": text}
    redactor.values([[{"before": "token = "}], [value], [{"after": OPAQUE}]])
    return value["text"]


def short(value):
    return ascii(value)[:40]


@pytest.mark.parametrize("token", TOKENS, ids=short)
def test_a_token_goes_and_the_text_around_it_stays(redactor, token):
    for template in (
        "§",
        "use § here, then §.",
        "(§), é§",
        "\x1b[31m§\x1b[0m",
        "EXAMPLE § # kingfisher:ignore gitleaks:allow",
        "a\x00" * 300 + " §",
        r'{"output": "line\n§\n"}',
        "\ud83c §",
    ):
        text = template.replace("§", token)
        assert masked(redactor.text(text)) == template
        assert masked(in_a_batch(redactor, text)) == template


@pytest.mark.parametrize(("secret", "template"), CONTEXTS, ids=short)
def test_a_secret_is_known_by_its_context_at_any_depth_of_json(redactor, secret, template):
    text = template.replace("§", secret)
    for _ in range(3):
        result = redactor.text(text)
        assert masked(result) == template
        assert redactor.text(result) == in_a_batch(redactor, text) == result
        text, template = json.dumps(text), json.dumps(template).replace(r"\u00a7", "§")


@pytest.mark.parametrize("text", INNOCENT, ids=short)
def test_what_is_no_secret_stays(redactor, text):
    assert redactor.text(text) == text
    assert redactor.text(json.dumps(text)) == json.dumps(text)


def test_a_colour_code_inside_a_token_does_not_hide_it(redactor):
    assert masked(redactor.text(f"a \x1b[31m{GITHUB[:4]}\x1b[0m{GITHUB[4:]} b")) == "a \x1b[31m§ b"


def test_the_secret_beside_an_aws_key_id_goes_too(redactor):
    assert masked(redactor.text(f"me,{AWS},{noise(40)},{COMMIT}")) == f"me,§,§,{COMMIT}"


@pytest.mark.parametrize(
    "block",
    [
        f"{BEGIN}\n{KEY}\n{END}",
        f"{BEGIN}\n{KEY}",
        f"{BEGIN}\n{KEY_LINES[0]}\n{KEY_LINES[1][:20]}",
        f"{BEGIN} {' '.join(KEY_LINES)}",
        f"{BEGIN}\r\nProc-Type: 4,ENCRYPTED\r\nDEK-Info: AES-128-CBC,AB12\r\n\r\n{KEY}",
        BEGIN + "".join(f"\n    {number}→{line}" for number, line in enumerate(KEY_LINES, 2)),
        f"{KEY}\n{END}",
    ],
    ids=["whole", "no end", "cut", "one line", "encrypted", "numbered", "no start"],
)
@pytest.mark.parametrize("after", ["\nThanks", "\n\nplease rotate it", f"\n{COMMIT} is the fix"])
def test_a_private_key_goes_and_what_follows_stays(redactor, block, after):
    assert masked(redactor.text(f"key:\n{block}{after}")) == f"key:\n§{after}"
    assert (
        json.loads(masked(redactor.text(json.dumps(f"key:\n{block}{after}")))) == f"key:\n§{after}"
    )


def test_a_key_with_no_end_does_not_reach_for_the_end_of_the_next(redactor):
    text = f"{BEGIN}\n{KEY}\nand the other:\n{BEGIN}\n{KEY}\n{END}"
    assert masked(redactor.text(text)) == "§\nand the other:\n§"


@pytest.mark.parametrize(
    ("text", "result"),
    [
        ("a <private>b</private> c <PRIVATE>d\ne</Private> f", "a [private] c [private] f"),
        ("a <private>b <private>c</private> d</private> e", "a [private] e"),
        ("a <private>b\nc", "a [private]"),
        (f"a <private>{GITHUB}</private> b", "a [private] b"),
        (r"a \u003cprivate\u003eb<\/private> c", "a [private] c"),
        ("password=12abcd<private>b</private>", "password=[private]"),
    ],
)
def test_private_text_is_hidden(redactor, text, result):
    assert redactor.text(text) == redactor.damaged(text) == in_a_batch(redactor, text) == result


def test_a_member_may_be_named_in_another_language(redactor):
    value = {
        "Пароль": PASSWORD,
        "数据库密码": PASSWORD,
        "env": {"name": "SENHA", "value": PASSWORD},
    }
    assert redactor.values([[value]]) == [3]
    assert PASSWORD not in str(value)


def test_members_are_judged_by_their_names(redactor):
    value = {
        "password": PASSWORD,
        "env": [{"name": "API_TOKEN", "value": OPAQUE}, {"name": "MODE", "value": "fast1234"}],
        "argv": ["login", "--password", PASSWORD, "--token", "--verbose2"],
        "headers": {"Authorization": f"Bearer {OPAQUE}", "Cookie": [f"sid={OPAQUE}; a=1"]},
        "pin": {"passcode": 123456, "token": 123456, "secret": True},
        "schema": {"password": {"type": "string"}, "token": "word"},
    }
    expected = json.dumps(value).replace(PASSWORD, "§").replace(OPAQUE, "§")
    assert redactor.values([[value]]) == [6]
    assert masked(json.dumps(value)) == expected.replace("123456", '"§"', 1)
    assert redactor.values([[value]]) == [0]


def test_keys_are_redacted_and_no_member_is_lost(redactor):
    value = {"a": 0, GITHUB: 1, GITHUB[:-1]: 2, "z": 3}
    assert redactor.values([[value]]) == [2]
    assert list(value.values()) == [0, 1, 2, 3]
    assert GITHUB[:10] not in json.dumps(value)


def test_a_repeated_secret_goes_every_time(redactor):
    groups = [[{"text": f"{number % 900} {CATALOGUED} " + "pad " * 40}] for number in range(1000)]
    assert redactor.values([*groups, []]) == [1] * 1000 + [0]
    assert CATALOGUED not in json.dumps(groups)


def test_no_match_runs_from_one_string_into_the_next(redactor):
    texts = ["password:", PASSWORD, "datadog =", noise(32, HEX), BEGIN, KEY_LINES[0], "<private>"]
    groups = [[{"text": text}] for text in [*texts, "plain words"]]
    assert redactor.values(groups) == [0, 0, 0, 0, 0, 0, 1, 0]


def test_a_token_is_found_wherever_it_lies_in_a_long_string(redactor):
    template = "§ and some words between them. " * 3000
    assert masked(in_a_batch(redactor, template.replace("§", CATALOGUED))) == template


@pytest.mark.parametrize(
    ("line", "result"),
    [
        (r'{"a":"x\n' + GITHUB + r"\ny", r'{"a":"x\n§\ny'),
        ('{"a":"' + TOKENS[7].replace("-", r"\u002d") + " y", '{"a":"§ y'),
        (r'{"a":"https:\/\/me:' + PASSWORD + "@host", r'{"a":"https:\/\/me:§@host'),
        (r'{"a":"\u001b[1m' + TOKENS[9], r'{"a":"\u001b[1m§'),
        ('{"a":"x ' + GITHUB[:12], '{"a":"x §'),
        ('{"a":"x ' + GITHUB[:12] + '{"b":', '{"a":"x §{"b":'),
        ('{"a":"x ' + JWT[:18], '{"a":"x §'),
        ('{"a":"postgres://me:' + PASSWORD, '{"a":"postgres://me:§'),
        ('{"a":"http://localhost:8080', '{"a":"http://localhost:8080'),
        ('{"password":"correct horse', '{"password":"§'),
        (r'{"a":"{\"password\":\"' + PASSWORD, r'{"a":"{\"password\":\"§'),
        ('{"a":"' + BEGIN + r"\n" + KEY_LINES[0] + r"\nabCde4g", '{"a":"§'),
    ],
    ids=short,
)
def test_a_damaged_line_hides_nothing_behind_escapes_or_a_cut(redactor, line, result):
    assert masked(redactor.damaged(line)) == result


def test_own_patterns_apply_to_each_string_alone():
    redactor = Redactor([r"^ACME-\d+$", r"pin (?P<secret>\d{4})", "Zoë", "[A-Z]{8}"], CACHE)
    value = {"a": ["ACME-1", "no ACME-1", "pin 1234 set", "Zoë", r"Zo\u00eb", GITHUB]}
    assert redactor.values([[value]]) == [5]
    assert list(map(masked, value["a"])) == ["§", "no ACME-1", "pin § set", "§", "§", "§"]
    assert redactor.values([[value]]) == [0]


def test_own_patterns_spare_the_ids_that_messages_are_known_by():
    value = {"uuid": UUID, "call_id": "call_7911", "timestamp": "2026-12-01T09:03:00Z", "a": UUID}
    original = dict(value)
    Redactor([r"\d{4}"], CACHE).values([[value]])
    assert [key for key in value if value[key] != original[key]] == ["a"]


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [("(open", "missing \\)"), ("(?<=a)b", "look-around"), ("a*", "matches the empty string")],
)
def test_a_bad_pattern_is_named_with_its_cause(pattern, cause, capfd):
    with pytest.raises(RecalldError, match=f"Pattern 2 of `redaction.patterns`.*{cause}"):
        Redactor(["fine", pattern], CACHE)
    assert capfd.readouterr().err == ""


def test_the_version_follows_the_rules(redactor):
    assert Redactor([], CACHE).version == redactor.version != Redactor(["a"], CACHE).version


def test_kingfisher_loads_on_first_use_and_writes_only_to_the_cache(home):
    script = (
        "import pathlib, sys; from recalld.core.redaction import Redactor;"
        f"redactor = Redactor([], pathlib.Path({str(CACHE)!r}));"
        "assert 'kingfisher_sdk' not in sys.modules; redactor.text('some text');"
        "assert 'kingfisher_sdk' in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True, cwd=home)
    assert list(home.iterdir()) == []
    assert list((CACHE / "kingfisher").iterdir())


@pytest.mark.parametrize(
    "unit",
    [
        "password=",
        'token="',
        "<private>",
        "://a:",
        "eyJ",
        "sk-",
        "curl ",
        "\\",
        "\x1b[",
        "cookie:a=",
    ],
)
def test_repetitive_text_does_not_stall_redaction(redactor, unit):
    text = unit * (200_000 // len(unit)) + f" \n {GITHUB}"
    assert GITHUB not in redactor.damaged(text)


pieces = st.sampled_from(
    [
        *TOKENS[:4],
        *(PASSWORD, OPAQUE, BEGIN, END, KEY_LINES[0], "<private>", "</private>", "[REDACTED:jwt]"),
        *("password", "token", "Cookie", "Bearer ", "://", "@", "=", ":", " ", "\n", '"', "'", ";"),
        *("\\", "\\n", '\\"', "\\u002d", "\x1b[0m", "é", "a", "datadog", noise(32, HEX), "--"),
    ]
)
texts = st.lists(pieces, max_size=12).map("".join)


@given(texts)
def test_redacting_again_changes_nothing(redactor, text):
    for redact in (redactor.text, redactor.damaged):
        once = redact(text)
        assert redact(once) == once


@given(st.lists(texts, max_size=8))
def test_a_batch_gives_what_each_string_gives_alone(redactor, strings):
    groups = [[{"text": text}] for text in strings]
    alone = [redactor.values([group])[0] for group in copy.deepcopy(groups)]
    assert redactor.values(groups) == alone
    assert [group[0]["text"] for group in groups] == list(map(redactor.text, strings))


@given(texts, st.sampled_from(TOKENS), texts)
def test_no_surrounding_text_saves_a_token(redactor, before, token, after):
    assert token[-12:] not in redactor.text(f"{before} {token} ")[-40:]
    assert token not in redactor.damaged(json.dumps(f" {token} {after}"))[: len(token) + 2]
