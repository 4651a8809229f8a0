"""An inotify instance of the test's own, as a witness."""

import ctypes
import os
import struct

MODIFY = 0x2
OPEN = 0x20
OVERFLOW = 0x4000

_libc = ctypes.CDLL(None, use_errno=True)


def _checked(result):
    assert result >= 0, os.strerror(ctypes.get_errno())
    return result


class Inotify:
    def __init__(self, files=(), mask=MODIFY):
        self._fd = _checked(_libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC))
        for file in files:
            _checked(_libc.inotify_add_watch(self._fd, bytes(file), mask))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.close(self._fd)

    def masks(self):
        """Of the events since the last call. Events on a file carry no name, so all have one size."""
        try:
            return [mask for _, mask, _, _ in struct.iter_unpack("iIII", os.read(self._fd, 65536))]
        except BlockingIOError:
            return []
