"""The engine's messages over a Gloo process group: lockstep/transport.h."""

import ctypes
import itertools
import threading
from collections.abc import Callable
from ctypes import CFUNCTYPE, POINTER, c_bool, c_char_p, c_int, c_size_t, c_uint64, c_void_p
from dataclasses import dataclass, field
from functools import partial
from queue import SimpleQueue
from typing import Any

import torch

from lockstep._native import function

LS_ERR_COMM = 5

_Start = CFUNCTYPE(c_int, c_void_p, c_size_t, c_int, c_void_p, c_size_t, POINTER(c_uint64))
_Test = CFUNCTYPE(c_int, c_void_p, c_uint64, POINTER(c_bool))


class TransportTable(ctypes.Structure):
    """ls_transport"""

    _fields_ = (
        ("size", c_size_t),
        ("rank", c_size_t),
        ("world_size", c_size_t),
        ("context", c_void_p),
        ("send", _Start),
        ("receive", _Start),
        ("test", _Test),
    )


def raise_in_c(status: int, message: str) -> int:
    call = function("lockstep", "ls_raise", c_int, c_int, c_char_p)
    return int(call(status, message.encode(errors="backslashreplace")))


def _reporting(callback: Callable[..., None]) -> Callable[..., int]:
    def guarded(_context: object, *arguments: Any) -> int:
        try:
            callback(*arguments)
        except BaseException as error:  # ctypes would print it and report success
            return raise_in_c(LS_ERR_COMM, f"torch.distributed failed: {error}")
        return 0

    return guarded


@dataclass
class _Message:
    work: Any
    staged: torch.Tensor  # Gloo cannot cancel, so it never sees the engine's own memory
    destination: int | None
    done: threading.Event = field(default_factory=threading.Event)
    error: Exception | None = None


def _await_each(messages: "SimpleQueue[_Message | None]") -> None:
    while message := messages.get():
        try:
            message.work.wait()
        except Exception as error:
            message.error = error
        message.done.set()


class Transport:
    """Gloo tells that a message is done only to a thread that waits for it, so each stream has one."""

    def __init__(self, group: Any) -> None:
        self._group = group
        self._handles = itertools.count()
        self._messages: dict[int, _Message] = {}
        self._streams: dict[tuple[bool, int, int], SimpleQueue[_Message | None]] = {}
        self._threads: list[threading.Thread] = []
        self.table = TransportTable(
            size=ctypes.sizeof(TransportTable),
            rank=group.rank(),
            world_size=group.size(),
            send=_Start(_reporting(partial(self._start, True))),
            receive=_Start(_reporting(partial(self._start, False))),
            test=_Test(_reporting(self._test)),
        )

    def _start(self, sends: bool, peer: int, tag: int, address: int, size: int, handle: Any) -> None:
        staged = torch.empty(size, dtype=torch.uint8, device="cpu")
        if sends:
            ctypes.memmove(staged.data_ptr(), address, size)
        work = (self._group.send if sends else self._group.recv)([staged], peer, tag)
        handle[0] = next(self._handles)
        message = self._messages[handle[0]] = _Message(work, staged, None if sends else address)
        if (sends, peer, tag) not in self._streams:
            stream = self._streams[sends, peer, tag] = SimpleQueue()
            self._threads.append(threading.Thread(target=_await_each, args=[stream], daemon=True))
            self._threads[-1].start()
        self._streams[sends, peer, tag].put(message)

    def _test(self, handle: int, done: Any) -> None:
        message = self._messages[handle]
        done[0] = message.done.is_set()
        if not done[0]:
            return
        del self._messages[handle]
        if message.error:
            raise message.error
        if message.destination:
            ctypes.memmove(message.destination, message.staged.data_ptr(), len(message.staged))

    def close(self) -> None:
        for stream in self._streams.values():
            stream.put(None)
        if not self._messages:
            for thread in self._threads:
                thread.join()
        self._group = None
