import errno
import fcntl
import os
import sys
from unittest.mock import Mock

import pytest

from recalld.core.errors import RecalldError
from recalld.core.instance import Instance
from recalld.core.settings import load_settings
from recalld.core.state import DamagedStateError, StateFile, write_atomically
from recalld.core.text import printable, storable_json


def test_a_damaged_state_file_falls_back_to_its_copy_and_then_says_so(tmp_path):
    file = StateFile(tmp_path / "state.json", list[int])
    assert file.load() is None
    file.save([1])
    file.path.write_text("[1")
    assert file.load() == [1]
    (tmp_path / "state.json.bak").write_bytes(b"\xff")
    with pytest.raises(DamagedStateError, match=r"state\.json"):
        file.load()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("databse_url = ''", "`databse_url`. Did you mean `database_url`"),
        ("exclude = []", "Did you mean `capture.exclude`"),
        ("[captur]", "Did you mean `capture`"),
        ("[capture]\nexclude = 'x'", "Expected `array`, got `str` - at `capture.exclude`"),
        ("api_port = ", "line 1|end of document"),
    ],
)
def test_a_mistake_in_the_settings_is_named(tmp_path, text, message):
    (tmp_path / "config.toml").write_text(text)
    with pytest.raises(RecalldError, match=message):
        load_settings(tmp_path / "config.toml", {})


def test_the_environment_wins_over_a_file_saved_on_windows(tmp_path):
    path = tmp_path / "config.toml"
    path.write_bytes(b'\xef\xbb\xbfnats_url = "a"\r\ndatabase_url = "b"\r\n')
    settings = load_settings(path, {"RECALLD_NATS_URL": "c"})
    assert (settings.nats_url, settings.database_url) == ("c", "b")


def test_stored_text_cannot_control_a_terminal_or_upset_jsonb():
    assert printable("\x1b[31mred\x1b]0;title\x07\x9b\r") == "red\ufffd\ufffd"
    assert storable_json(["\x00", "\\u0000"]) == '["\ufffd","\\\\u0000"]'


@pytest.mark.parametrize(("holds", "mode"), [("config.toml", 0o700), ("index.html", 0o755)])
def test_a_home_made_by_hand_becomes_private_unless_it_has_other_uses(tmp_path, holds, mode):
    home = tmp_path / "by-hand"
    home.mkdir()
    home.chmod(0o755)
    (home / holds).touch()
    state = Instance({"HOME": str(tmp_path), "RECALLD_HOME": str(home)}).folder("state")
    assert (home.stat().st_mode & 0o777, state.stat().st_mode & 0o777) == (mode, 0o700)


def test_a_mac_is_asked_to_empty_the_drives_cache_and_its_failure_is_not_hidden(
    tmp_path, monkeypatch
):
    full, plain = Mock(), Mock()
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", full)
    monkeypatch.setattr(os, "fsync", plain)
    write_atomically(tmp_path / "file", b"on a disk")
    assert [call.args[1] for call in full.call_args_list] == [51, 51]  # The file and its folder.
    assert not plain.called

    full.side_effect = OSError(errno.ENOTSUP, "not supported")
    write_atomically(tmp_path / "file", b"on a share")
    assert plain.call_count == 2

    full.side_effect = OSError(errno.EIO, "the drive failed")
    with pytest.raises(OSError, match="the drive failed"):
        write_atomically(tmp_path / "file", b"lost")
    assert (tmp_path / "file").read_bytes() == b"on a share"
