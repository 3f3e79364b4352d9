"""Taking a port for one of memlib's servers, all of which listen on loopback only."""

import socket

from memlib.errors import MemlibError

HOST = "127.0.0.1"


def listen(port: int) -> socket.socket:
    """Take a port on loopback, or with 0 a free one. Raises `MemlibError` if it cannot be had."""
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        raise MemlibError(f"Port {port} cannot be used ({error.strerror}). Choose another with --port.") from None
