import ctypes

import pytest

import lockstep
from lockstep import _native


def test_a_failure_in_c_is_an_exception_with_its_message(monkeypatch):
    monkeypatch.setenv("LS_BACKEND", "pigeon")
    create = _native.checked("lockstep", "ls_world_create", ctypes.c_void_p, ctypes.c_void_p)
    with pytest.raises(lockstep.InputError, match=r"LS_BACKEND.*pigeon"):
        create(None, ctypes.byref(ctypes.c_void_p()))


def test_a_missing_library_says_how_to_get_it():
    with pytest.raises(lockstep.LockstepError, match=r"libabsent\.so\.0 is missing: install"):
        _native.library("absent")
