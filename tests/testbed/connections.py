"""The connections that are opened on the sandbox's bridge, for tests that compare them with NetworkPolicies."""

import socket
import struct
import threading
from contextlib import contextmanager, suppress

from tests.testbed.nodes.sandbox import BRIDGE

_IPV4, _TCP, _UDP = 0x0800, 6, 17
_SYN, _ACK = 0x02, 0x10
_SOL_PACKET, _ADD_MEMBERSHIP, _PROMISCUOUS = 263, 1, 1


@contextmanager
def connections():
    """Yields a set that fills with (source, target, port, protocol). Use it in the sandbox's network."""
    found, done, sent = set(), threading.Event(), set()

    def note(packet):
        start = (packet[0] & 15) * 4
        source, target = socket.inet_ntoa(packet[12:16]), socket.inet_ntoa(packet[16:20])
        back, port = struct.unpack_from("!HH", packet, start)
        if packet[9] == _TCP and packet[start + 13] & (_SYN | _ACK) == _SYN:
            found.add((source, target, port, "TCP"))
        elif packet[9] == _UDP and (target, port, source, back) not in sent:
            sent.add((source, back, target, port))
            found.add((source, target, port, "UDP"))

    def listen():
        while not done.is_set():
            with suppress(TimeoutError):
                packet, (_, protocol, *_) = bridge.recvfrom(128)
                if protocol == _IPV4:
                    note(packet)

    every_protocol = socket.htons(3)
    with socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM, every_protocol) as bridge:
        bridge.bind((BRIDGE, 3))
        membership = struct.pack("iHH8s", socket.if_nametoindex(BRIDGE), _PROMISCUOUS, 0, b"")
        bridge.setsockopt(_SOL_PACKET, _ADD_MEMBERSHIP, membership)
        bridge.settimeout(0.2)
        thread = threading.Thread(target=listen)
        thread.start()
        try:
            yield found
        finally:
            done.set()
            thread.join()
