"""Kueue's visibility API, on loopback and behind the API server's aggregator."""

import os
import shutil

import pytest

from tests.testbed.client import holds, ref
from tests.testbed.processes import LOOPBACK, free_port
from tests.testbed.webhooks import make_certificate

_GROUP, _VERSION = "visibility.kueue.x-k8s.io", "v1beta2"
_SERVICE = "kueue-visibility-server"


class Visibility:
    """`folder` must hold every file that Kueue reads."""

    def __init__(self, folder):
        self._folder, self._port = folder, free_port()

    def api_server_flags(self):
        """The aggregator names its user in headers, which Kueue believes only from this certificate."""
        if not (shutil.which("openssl") and shutil.which("unshare")):
            pytest.skip("Kueue's visibility server needs the programs openssl and unshare here")
        make_certificate(self._folder, "aggregator")
        key, certificate = self._folder / "tls.key", self._folder / "tls.crt"
        return [
            f"--proxy-client-cert-file={certificate}",
            f"--proxy-client-key-file={key}",
            f"--requestheader-client-ca-file={certificate}",
            "--requestheader-allowed-names=aggregator",
            "--requestheader-username-headers=X-Remote-User",
            "--requestheader-group-headers=X-Remote-Group",
            "--requestheader-extra-headers-prefix=X-Remote-Extra-",
        ]

    def settings(self):
        return {
            "featureGates": {"VisibilityOnDemand": True},
            "visibilityServer": {"bindAddress": LOOPBACK, "bindPort": self._port},
        }

    def confined(self, command):
        """No setting moves the certificate from /visibility, so Kueue gets the folder as its root.

        That takes a statically linked binary. A link keeps the folder's own path leading to it from inside.
        """
        binary, *flags = command
        try:
            os.link(binary, self._folder / "kueue")
        except OSError:
            shutil.copy(binary, self._folder / "kueue")
        inside = self._folder.joinpath(*self._folder.parts[1:])
        inside.parent.mkdir(parents=True)
        inside.symlink_to("/")
        return ["unshare", "--map-root-user", f"--root={self._folder}", "/kueue", *flags]

    def register(self, client, namespace):
        to_loopback = {"type": "ExternalName", "externalName": LOOPBACK}
        client.apply(ref("v1", "Service", _SERVICE, namespace) | {"spec": to_loopback})
        spec = {
            "group": _GROUP,
            "version": _VERSION,
            "groupPriorityMinimum": 100,
            "versionPriority": 100,
            "insecureSkipTLSVerify": True,
            "service": {"name": _SERVICE, "namespace": namespace, "port": self._port},
        }
        service = client.apply(
            ref("apiregistration.k8s.io/v1", "APIService", f"{_VERSION}.{_GROUP}") | {"spec": spec}
        )
        client.wait(service, "to be available", lambda live: holds(live, "Available"))
