import pytest

from recalld.notes.anchors import dependencies, is_manifest

MANIFESTS = [
    (
        "package.json",
        """{"name": "shop", "jest": {}, "scripts": {"test": "mocha"}, "overrides": {"x": "1"},
        "dependencies": {"@scope/a": "1", "b": "npm:@real/b@^2"}, "devDependencies": {"c": "*"},
        "peerDependencies": {"d": "*"}, "optionalDependencies": {"e": "*"}}""",
        "@scope/a b @real/b c d e",
    ),
    (
        "pyproject.toml",
        """[build-system]\nrequires = ["hatchling"]
        [project]\nname = "shop"
        dependencies = ["Flask_Login[x]>=1; os_name == 'nt'", "b @ git+https://example.com/x"]
        optional-dependencies = {test = ["c (>=1)"]}
        [dependency-groups]\ndev = ["d", {include-group = "lint"}]
        [tool.uv]\ndev-dependencies = ["e"]\nconstraint-dependencies = ["x<2"]
        [tool.ruff]\nline-length = 1""",
        "hatchling flask-login b c d e",
    ),
    (
        "pyproject.toml",
        """[tool.poetry.dependencies]\npython = "^3.11"\na = {version = "1"}
        [tool.poetry.dev-dependencies]\nb = "*"\n[tool.poetry.group.test.dependencies]\nc = "*" """,
        "a b c",
    ),
    (
        "requirements-dev.txt",
        "# x==1\n\na==1 \\\n  --hash=sha256:00\nzope.interface  # why\n-c limits.txt\n-e .\n"
        "--index-url https://example.com\n-e git+https://example.com/x#egg=b\n./c-1.0-py3.whl\n",
        "a zope-interface b c",
    ),
    ("Pipfile", '[[source]]\nname = "x"\n[packages]\na = "*"\n[dev-packages]\nb = "*"', "a b"),
    (
        "setup.cfg",
        "[options]\ninstall_requires =\n  a>=1\n  b; os_name=='nt'\n"
        "[options.extras_require]\ntest = c; d",
        "a b c d",
    ),
    (
        "setup.py",
        "raise SystemExit\nBASE = ['a>=1']\nBASE.append('b')\n"
        "setup(name='x', install_requires=BASE + ['c'], extras_require={'test': ['d']})",
        "a b c d",
    ),
    (
        "Cargo.toml",
        """[package]\nname = "shop"\n[dependencies]\na = "1"\nb = {package = "real_b"}
        [dev-dependencies.c]\nversion = "1"\n[target.'cfg(unix)'.build-dependencies]\nd = "1"
        [workspace.dependencies]\ne = "1"\n[features]\nx = []""",
        "a b real_b c d e",
    ),
    (
        "go.mod",
        "module example.com/shop\n\ngo 1.22\nrequire example.com/a v1.0.0\nrequire (\n"
        "\texample.com/b/v2 v2.0.0 // indirect (why)\n\t// example.com/x v1.0.0\n)\n"
        "exclude example.com/y v1.0.0\nreplace (\n\texample.com/z => ../z\n)\n",
        "example.com/a example.com/b/v2",
    ),
]


@pytest.mark.parametrize(("name", "text", "expected"), MANIFESTS, ids=[m[0] for m in MANIFESTS])
def test_a_manifest_declares_the_same_however_it_was_saved(name, text, expected):
    windows = text.replace("\n", "\r\n")
    for content in (text.encode(), windows.encode("utf-8-sig"), windows.encode("utf-16")):
        assert dependencies(name, content) == set(expected.split())


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("package.json", b""),
        ("package.json", b'{"dependencies": {"a": '),
        ("package.json", b"[]"),
        ("package.json", b'{"dependencies": "a"}'),
        ("package.json", b"[" * 100_000),
        ("pyproject.toml", b"[project"),
        ("pyproject.toml", b"project = 1"),
        ("Cargo.toml", b"<<<<<<< HEAD\n[dependencies]"),
        ("go.mod", b"module a\nrequire (\n\tb v1\n"),
        ("go.mod", b""),
        ("requirements.txt", b"a\n<<<<<<< HEAD\n"),
        ("requirements.txt", b"\x00\x01"),
        ("setup.cfg", b"no section"),
        ("setup.py", b"setup(install_requires=compute())"),
        ("setup.py", b"setup("),
        ("README.md", b"flask"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_what_cannot_be_read_is_not_mistaken_for_no_dependencies(name, content):
    assert dependencies(name, content) is None


def test_lock_files_and_other_peoples_manifests_are_no_manifests():
    own = (
        "go.mod web/package.json requirements/base.txt dev-requirements.in packages/build/setup.py"
    )
    other = "package-lock.json uv.lock go.sum node_modules/a/package.json a/vendor/b/go.mod a.txt"
    assert [path for path in f"{own} {other}".split() if is_manifest(path)] == own.split()
