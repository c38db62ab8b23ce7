"""Finds a cluster's Kueue: its settings, its controller and its version."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import yaml

from gpuplane.cluster.client import Client, ref
from gpuplane.model.clouds.distributions import OPENSHIFT, has_red_hat_kueue, kueue_namespace
from gpuplane.model.platform import Cluster
from gpuplane.model.values import Json, dig

CONFIG_MAP, CONFIG_FILE = "kueue-manager-config", "controller_manager_config.yaml"
_RED_HAT_API = "kueue.openshift.io/v1"
_VERSION = re.compile(r"v?(\d+)\.(\d+)")

Version = tuple[int, int]


@dataclass(frozen=True)
class Installation:
    """Kueue in one namespace. Each part is read on first use, so that a missing right costs only the checks of it."""

    client: Client
    namespace: str
    is_red_hats: bool

    @cached_property
    def text(self) -> str | None:
        found = self.client.find(ref("v1", "ConfigMap", CONFIG_MAP, self.namespace))
        text: str | None = dig(found, ("data", CONFIG_FILE))
        return text

    @cached_property
    def settings(self) -> Json | None:
        """Returns its Configuration, or None if that is missing or cannot be read."""
        try:
            found = yaml.safe_load(self.text or "")
        except yaml.YAMLError:
            return None
        return found if isinstance(found, dict) else None

    @cached_property
    def controller(self) -> Json | None:
        return self.client.find(ref("apps/v1", "Deployment", "kueue-controller-manager", self.namespace))

    @property
    def version(self) -> Version | None:
        label = dig(self.controller, ("metadata", "labels", "app.kubernetes.io/version"), "")
        return version_of(self._container.get("image", "")) or version_of(f":{label}")

    def gate(self, name: str) -> bool | None:
        """Returns how a feature gate is set, or None if it has its default."""
        if flag := re.search(rf"\b{name}=(true|false)", " ".join(self._container.get("args", ()))):
            return flag[1] == "true"
        found: bool | None = dig(self.settings, ("featureGates", name))
        return found

    @property
    def _container(self) -> Json:
        found: Json = dig(self.controller, ("spec", "template", "spec", "containers", 0), {})
        return found


def find_kueue(client: Client, cluster: Cluster, api_versions: Sequence[str]) -> Installation:
    """Returns the Kueue in the declared namespace, or else Red Hat's if the cluster has that operator.

    The operator keeps the usual ConfigMap and Deployment in its own namespace. See openshift/kueue-operator's
    pkg/operator/target_config_reconciler.go.
    """
    if _RED_HAT_API in api_versions:
        cluster = replace(cluster, distribution=OPENSHIFT)
    return Installation(client, kueue_namespace(cluster), has_red_hat_kueue(cluster))


def version_of(image: str) -> Version | None:
    """Returns the major and minor version in an image's tag, if it has them."""
    found = _VERSION.match(image.partition("@")[0].rpartition("/")[2].partition(":")[2])
    return (int(found[1]), int(found[2])) if found else None
