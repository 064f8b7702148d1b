"""Making the modes of files count, whoever runs the tests."""

import ctypes
import os
from contextlib import contextmanager

import pytest

_CAPABILITY_VERSION_3 = 0x20080522
_DAC_OVERRIDE_AND_READ_SEARCH = 0b110


@contextmanager
def as_ordinary_user():
    """If this is root, the thread loses its right to ignore a file's mode."""
    if os.geteuid():
        yield
        return
    libc = ctypes.CDLL(None)
    if not hasattr(libc, "capset"):
        pytest.skip("root can give up its rights only on Linux")
    header, sets = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0), (ctypes.c_uint32 * 6)()
    assert libc.capget(header, sets) == 0
    effective = sets[0]
    sets[0] &= ~_DAC_OVERRIDE_AND_READ_SEARCH
    assert libc.capset(header, sets) == 0
    try:
        yield
    finally:
        sets[0] = effective
        assert libc.capset(header, sets) == 0


@contextmanager
def closed(folder, mode=0):
    """A folder that has this mode for a while."""
    folder.mkdir(parents=True, exist_ok=True)
    folder.chmod(mode)
    try:
        with as_ordinary_user():
            yield
    finally:
        folder.chmod(0o700)
