"""Refuses any connection that is not to loopback. Python imports this file in every process that a test starts."""

import ipaddress
import sys


def _is_loopback(host):
    if isinstance(host, bytes):
        host = host.decode()
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host in ("localhost", "", None)


def refuse_the_network(event, arguments):
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event == "socket.connect" and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if not _is_loopback(host):
        raise RuntimeError(f"tests may reach loopback only, not {host}")


if __name__ == "sitecustomize":
    sys.addaudithook(refuse_the_network)
