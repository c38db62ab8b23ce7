"""A real Prometheus on loopback, which is given its series through the remote-write protocol."""

import struct
from contextlib import contextmanager, suppress

import urllib3
import yaml

from tests.testbed.processes import LOOPBACK, free_port, server
from tests.testbed.programs import program

STALE = None
"""In place of a value: what Prometheus stores when a scrape no longer finds a series."""
_STALE_BITS = struct.pack("<Q", 0x7FF0000000000002)


class Prometheus:
    def __init__(self, url, process):
        self.url, self.process = url, process
        self._pool = urllib3.PoolManager(retries=False, timeout=60)

    def is_ready(self):
        with suppress(urllib3.exceptions.HTTPError):
            return self._pool.request("GET", f"{self.url}/-/ready").status == 200

    def write(self, series):
        """Each is its labels, and its samples in order as (datetime, value)."""
        body = _snappy(b"".join(_field(1, _series(*each)) for each in series))
        response = self._pool.request("POST", f"{self.url}/api/v1/write", body=body)
        assert response.status < 300, response.data

    def api(self, endpoint, **form):
        url = f"{self.url}/api/v1/{endpoint}"
        answer = self._pool.request_encode_body(
            "POST" if form else "GET", url, form, encode_multipart=False
        ).json()
        assert answer["status"] == "success", answer
        return answer["data"]

    def values(self, query, **form):
        """Each series's labels and value."""
        found = self.api("query", query=query, **form)["result"]
        return [(each["metric"], float(each["value"][1])) for each in found]


@contextmanager
def prometheus(folder, groups=(), scrape=()):
    """`groups` are as in a PrometheusRule. `scrape` lists its jobs. It takes samples of the last 30 days."""
    (folder / "rules.yaml").write_text(yaml.safe_dump({"groups": list(groups)}))
    settings = {"rule_files": ["rules.yaml"], "scrape_configs": list(scrape)}
    (folder / "prometheus.yaml").write_text(yaml.safe_dump(settings))
    address = f"{LOOPBACK}:{free_port()}"
    command = [
        program("prometheus"),
        "--config.file=prometheus.yaml",
        f"--web.listen-address={address}",
        "--web.enable-remote-write-receiver",
        # It refuses samples that are more than half a block older than its newest.
        "--storage.tsdb.min-block-duration=60d",
        "--storage.tsdb.max-block-duration=60d",
        "--storage.tsdb.retention.time=120d",
    ]
    with server(command, folder / "prometheus.log") as process:
        running = Prometheus(f"http://{address}", process)
        process.wait_for("Prometheus to be ready", running.is_ready)
        yield running


def _series(labels, samples):
    pairs = (_field(1, name.encode()) + _field(2, value.encode()) for name, value in sorted(labels.items()))
    return b"".join([*(_field(1, pair) for pair in pairs), *(_field(2, _sample(*each)) for each in samples)])


def _sample(time, value):
    """Protobuf's field 1 as a double, and field 2 as a varint."""
    bits = _STALE_BITS if value is STALE else struct.pack("<d", value)
    return b"\x09" + bits + b"\x10" + _varint(round(time.timestamp() * 1000))


def _field(number, content):
    return bytes([number << 3 | 2]) + _varint(len(content)) + content


def _varint(number):
    digits = bytearray()
    while number > 0x7F:
        digits.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*digits, number])


def _snappy(content):
    """A block of one literal, which is valid and compresses nothing."""
    return _varint(len(content)) + b"\xfc" + struct.pack("<I", len(content) - 1) + content
