"""What the other modules here need in order to ask the system."""

import errno
import sys
from functools import cache
from typing import Any

UNSUPPORTED = {errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP, errno.EBADF, errno.ENOLCK}
"""How file systems say "not here": network mounts, FUSE, exFAT and old kernels each have their own way."""


@cache
def c_library() -> Any:
    """The system's C library, for the calls that `os` lacks."""
    import ctypes

    if sys.platform == "win32":
        return ctypes.WinDLL("kernel32", use_last_error=True)
    return ctypes.CDLL(None, use_errno=True)
