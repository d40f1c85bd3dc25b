"""Keeping a long-lived process's memory near what it uses. With a C library other than glibc, this does nothing."""

import contextlib
import ctypes

_M_ARENA_MAX = -8


def share_arenas() -> None:
    """glibc gives threads up to eight heaps for each core, and each stays as large as it has ever been."""
    with contextlib.suppress(AttributeError, OSError):
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 2)


def give_back() -> None:
    """Return the free pages inside the heaps, which `free` alone keeps."""
    with contextlib.suppress(AttributeError, OSError):
        ctypes.CDLL(None).malloc_trim(0)
