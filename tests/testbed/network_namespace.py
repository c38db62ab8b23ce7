"""A network that has only loopback, for servers that listen on every interface whatever they are told."""

import fcntl
import socket
import struct

UNSHARE = ["unshare", "--map-root-user", "--net"]
"""Put before a command, which must call `raise_loopback` before it starts a server."""

_SIOCSIFFLAGS = 0x8914
_SIOCSIFADDR = 0x8916
_IFF_UP = 0x1


def raise_loopback():
    """A new network namespace has `lo` down, and `ip` is not installed everywhere."""
    with socket.socket() as handle:
        fcntl.ioctl(handle, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))


def add_address(address):
    """Gives loopback one more IPv4 address."""
    with socket.socket() as handle:
        request = struct.pack("16sH2x4s16x", b"lo:1", socket.AF_INET, socket.inet_aton(address))
        fcntl.ioctl(handle, _SIOCSIFADDR, request)
