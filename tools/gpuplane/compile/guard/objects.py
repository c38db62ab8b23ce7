"""Renders one environment's guard in one cluster. The API server's defaults are written out, as `drift` compares."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from gpuplane.compile.guard.files import Rules, guard_files
from gpuplane.compile.guard.rights import IS_SUBMITTER, cluster_role, parts_of, runs_of
from gpuplane.compile.objects import Resource, admission_rules, new_object
from gpuplane.compile.stamp import pod_security
from gpuplane.engines.programs import pinned
from gpuplane.model import labels
from gpuplane.model.catalogue import Catalogue
from gpuplane.model.clouds.distributions import OPENSHIFT
from gpuplane.model.manifests import Manifest, guard_path
from gpuplane.model.platform import Cluster, Environment, Platform, Tenant
from gpuplane.model.platform_kinds import ADMISSION_GROUP, CERT_MANAGER_GROUP, WEBHOOKS
from gpuplane.model.submitted import MOST_FILE_BYTES, guard_namespace
from gpuplane.model.topology import HOSTNAME
from gpuplane.model.values import Json, short_hash

NAME = "guard"
_CERT_MANAGER = f"{CERT_MANAGER_GROUP}/v1"
_SECRET = "guard-tls"
_PORT = 10250
"""The kubelet's number, which the firewalls of managed clusters already open to the API server."""
_SELECTOR = {"app.kubernetes.io/name": "gpuplane-guard"}
# Argo CD waits for every wave but the last, and the queues must be synced even if the guard cannot start. So only
# the namespace and the webhooks are in the first. A client-side apply would copy a ConfigMap into an annotation.
_LAST = {
    "argocd.argoproj.io/sync-wave": "1",
    "argocd.argoproj.io/sync-options": "SkipDryRunOnMissingResource=true,ServerSideApply=true",
}


def submitting_tenants(env: Environment, cluster: Cluster, platform: Platform) -> list[Tenant]:
    """Lists the tenants for which an environment needs a guard in a cluster."""
    granted = (tenant for tenant in platform.tenants.values() if env.name in tenant.submit)
    return [tenant for tenant in granted if cluster in tenant.clusters(env)]


def guard_manifest(
    env: Environment, cluster: Cluster, platform: Platform, catalogue: Catalogue, rules: Rules
) -> Manifest:
    """Returns the file with the guard, and with the rights that it guards."""
    namespace, own = guard_namespace(env.name), labels.for_environment(env.name)
    inside = partial(new_object, namespace=namespace, labels=own, annotations=_LAST)
    files = guard_files(env, cluster, platform, submitting_tenants(env, cluster, platform), rules)
    # New rules get new names, so the Deployment rolls, and no pod starts before it has all of them.
    maps = [
        inside("v1", "ConfigMap", f"rules-{short_hash(repr(data))}", data=data, immutable=True)
        for data in _in_config_maps(files)
    ]
    port = {"name": "https", "port": 443, "targetPort": _PORT, "protocol": "TCP"}
    service = inside("v1", "Service", NAME, spec={"selector": _SELECTOR, "ports": [port]})
    if cluster.distribution == OPENSHIFT:
        service["metadata"]["annotations"]["service.beta.openshift.io/serving-cert-secret-name"] = _SECRET
    budget = {"maxUnavailable": 1, "selector": {"matchLabels": _SELECTOR}}
    deployment = _deployment(cluster, platform, maps, sum(map(len, files.values())))
    role = cluster_role(env, cluster, catalogue)
    role["metadata"]["annotations"] = dict(_LAST)
    objects = [
        new_object(
            "v1", "Namespace", namespace, labels=own | {"pod-security.kubernetes.io/enforce": "restricted"}
        ),
        *webhooks(env, cluster, catalogue),
        *(inside(_CERT_MANAGER, kind, name, spec=spec) for kind, name, spec in _certificates(env, cluster)),
        service,
        inside("apps/v1", "Deployment", NAME, spec=deployment),
        inside("policy/v1", "PodDisruptionBudget", NAME, spec=budget),
        role,
        *maps,
    ]
    return Manifest(env.name, cluster.name, guard_path(cluster.name), objects, cluster.origin)


def webhooks(env: Environment, cluster: Cluster, catalogue: Catalogue) -> list[Json]:
    """Returns the two webhook configurations. They match only the requests of those who may submit."""
    namespace, own = guard_namespace(env.name), labels.for_environment(env.name)
    parts = parts_of(catalogue, cluster)
    everything = [*runs_of(catalogue, cluster), *parts]
    injection = {"cert-manager.io/inject-ca-from": f"{namespace}/{NAME}"}
    if cluster.distribution == OPENSHIFT:
        injection = {"service.beta.openshift.io/inject-cabundle": "true"}

    def configuration(
        kind: str, verb: str, *rules: tuple[Sequence[str], Sequence[Resource]], **more: str
    ) -> Json:
        service = {
            "namespace": namespace,
            "name": NAME,
            "path": f"/v0/data/gpuplaneguard/{verb}",
            "port": 443,
        }
        webhook = {
            "name": f"{verb}.guard.gpuplane.dev",
            "admissionReviewVersions": ["v1"],
            "clientConfig": {"service": service},
            "rules": [
                rule for operations, resources in rules for rule in admission_rules(operations, resources)
            ],
            "namespaceSelector": {"matchLabels": own},
            "objectSelector": {},
            "matchConditions": [{"name": "may-submit", "expression": IS_SUBMITTER}],
            "matchPolicy": "Equivalent",
            "failurePolicy": "Fail",
            "sideEffects": "None",
            "timeoutSeconds": 10,
            **more,
        }
        # The API server calls mutating webhooks in the order of these names.
        name = env.scoped("00-gpuplane-guard")
        return new_object(f"{ADMISSION_GROUP}/v1", kind, name, None, own, injection, webhooks=[webhook])

    return [
        configuration(
            "MutatingWebhookConfiguration", "mutate", (["CREATE"], everything), reinvocationPolicy="Never"
        ),
        configuration(WEBHOOKS, "validate", (["CREATE", "UPDATE"], everything), (["DELETE"], parts)),
    ]


def _in_config_maps(files: Mapping[str, str]) -> Iterator[dict[str, str]]:
    data, size = dict[str, str](), 0
    for name, text in files.items():
        if data and size + len(text.encode()) > MOST_FILE_BYTES:
            yield data
            data, size = {}, 0
        data[name], size = text, size + len(text.encode())
    yield data


def _certificates(env: Environment, cluster: Cluster) -> list[tuple[str, str, Json]]:
    """Returns cert-manager's objects. The authority outlasts each certificate, so a renewal interrupts nothing."""
    if cluster.distribution == OPENSHIFT:
        return []
    authority = {
        "isCA": True,
        "commonName": "gpuplane-guard",
        "duration": "87600h0m0s",
        "secretName": "authority",
    }
    serving = {"dnsNames": [f"{NAME}.{guard_namespace(env.name)}.svc"], "secretName": _SECRET}
    return [
        ("Issuer", "self-signed", {"selfSigned": {}}),
        ("Certificate", "authority", authority | {"issuerRef": {"kind": "Issuer", "name": "self-signed"}}),
        ("Issuer", "authority", {"ca": {"secretName": "authority"}}),
        ("Certificate", NAME, serving | {"issuerRef": {"kind": "Issuer", "name": "authority"}}),
    ]


def _away_from_hardware(cluster: Cluster, platform: Platform) -> Json:
    """Returns an affinity for nodes that are not the tenants', as a guard on a node keeps whole-node pods off it."""
    preferences = [
        {
            "weight": 100 if hardware.gpus else 50,
            "preference": {"matchExpressions": [{"key": key, "operator": "NotIn", "values": [value]}]},
        }
        for hardware in map(platform.hardware.__getitem__, sorted(cluster.nodes))
        for key, value in sorted(hardware.node_labels.items())
    ]
    return {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": preferences}}


def _deployment(cluster: Cluster, platform: Platform, maps: Sequence[Json], size: int) -> Json:
    probe = {"httpGet": {"path": "/health", "port": _PORT, "scheme": "HTTPS"}, "timeoutSeconds": 5}
    memory = f"{256 + 64 * (size // 2**20)}Mi"
    container = {
        "name": "opa",
        "image": cluster.guard_image or f"docker.io/openpolicyagent/opa:{pinned('opa').version}-static",
        "args": [
            *("run", "--server", f"--addr=:{_PORT}", "--authorization=basic", "--log-level=error"),
            *(
                "--tls-cert-file=/tls/tls.crt",
                "--tls-private-key-file=/tls/tls.key",
                "--tls-cert-refresh-period=1m",
            ),
            *("--skip-version-check", "--shutdown-wait-period=5", "--ignore=.*", "/rules"),
        ],
        "env": [{"name": "NVIDIA_VISIBLE_DEVICES", "value": "void"}],
        "readinessProbe": probe | {"periodSeconds": 2},
        "livenessProbe": probe | {"initialDelaySeconds": 30},
        "resources": {"requests": {"cpu": "100m", "memory": memory}, "limits": {"memory": memory}},
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"]},
            "readOnlyRootFilesystem": True,
        },
        "volumeMounts": [
            {"name": name, "mountPath": f"/{name}", "readOnly": True} for name in ("rules", "tls")
        ],
    }
    sources = [{"configMap": {"name": body["metadata"]["name"]}} for body in maps]
    apart = {"maxSkew": 1, "topologyKey": HOSTNAME, "whenUnsatisfiable": "ScheduleAnyway"}
    pod = {
        "affinity": _away_from_hardware(cluster, platform),
        "automountServiceAccountToken": False,
        "containers": [container],
        "securityContext": pod_security(cluster),
        "topologySpreadConstraints": [apart | {"labelSelector": {"matchLabels": _SELECTOR}}],
        "volumes": [
            {"name": "rules", "projected": {"sources": sources}},
            {"name": "tls", "secret": {"secretName": _SECRET}},
        ],
    }
    return {
        "replicas": 2,
        "selector": {"matchLabels": _SELECTOR},
        "strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 2, "maxUnavailable": 0}},
        "template": {"metadata": {"labels": _SELECTOR}, "spec": pod},
    }
