"""A network that has only loopback, for servers that listen on every interface whatever they are told."""

import fcntl
import socket
import struct

UNSHARE = ["unshare", "--map-root-user", "--net"]
"""Put before a command, which must call `raise_loopback` before it starts a server."""

_SIOCSIFFLAGS = 0x8914
_IFF_UP = 0x1


def raise_loopback():
    """A new network namespace has `lo` down, and `ip` is not installed everywhere."""
    with socket.socket() as handle:
        fcntl.ioctl(handle, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
