"""Names the runs that may need something which their tenant loses, such as a grant, a Secret or a cloud identity."""

from collections.abc import Iterator
from ipaddress import ip_network

from gpuplane.model.clouds.distributions import dns_target, namespace_labels
from gpuplane.model.findings import listing
from gpuplane.model.manifests import Manifest
from gpuplane.model.network import is_inside
from gpuplane.model.platform import POD_SECURITY_LEVELS, Tenant
from gpuplane.model.pods import containers
from gpuplane.model.quantities import Resources, parse
from gpuplane.model.release import TenantRelease
from gpuplane.model.values import Json, dig
from gpuplane.release.plan.access import egress_targets
from gpuplane.release.plan.results import Consequence
from gpuplane.release.plan.runs import about_run, lasting_runs
from gpuplane.release.plan.snapshot import Snapshot

# These follow k8s.io/pod-security-admission/policy. Any setting that is not listed is taken to need `privileged`.
_BASELINE_CAPABILITIES = {
    "AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD", "NET_BIND_SERVICE", "SETFCAP",
    "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT",
}  # fmt: skip
_BASELINE_SETTINGS = {
    "allowPrivilegeEscalation", "capabilities", "fsGroup", "fsGroupChangePolicy", "readOnlyRootFilesystem",
    "runAsGroup", "runAsNonRoot", "runAsUser", "seccompProfile", "supplementalGroups",
}  # fmt: skip

_Overheads = dict[tuple[str | None, str | None], Resources]
"""By cluster and RuntimeClass."""


def losses(before: Snapshot, after: Snapshot, tenant: str, published: TenantRelease) -> Iterator[Consequence]:
    """Yields the runs that may be unable to start again, or to reach what they use."""
    if not (before.quotas(tenant) and after.quotas(tenant)):
        return
    old, new = before.platform.tenants[tenant], after.platform.tenants[tenant]
    obstacles, lost = list(_obstacles(old, new)), list(_lost_access(before, after, old, new))
    level = POD_SECURITY_LEVELS.index(new.pod_security)
    is_stricter = level < POD_SECURITY_LEVELS.index(old.pod_security)
    no_dns = (
        _clusters_with_less_dns(before, after) if "egress" not in new.open_network.get(after.env, ()) else ()
    )
    unlabelled, overheads = _lost_labels(before, after), _new_overheads(before, after)
    if not (obstacles or lost or is_stricter or no_dns or unlabelled or overheads):
        return
    for run in lasting_runs(before, after, tenant, published):
        is_refused = is_stricter and _level_needed(run) > level
        refused = [f"its pods need more than the Pod Security level {new.pod_security}"] if is_refused else []
        refused += _wrong_overheads(run, overheads)
        if gone := unlabelled.get(run.cluster or ""):
            refused.append(f"its namespace loses the label {listing(gone)}")
        if reasons := [*refused, *obstacles]:
            text = f"may not start again if it is interrupted: {'; '.join(reasons)}"
            yield about_run("run-stranded", run, text, {})
        if own := [*lost, *(["the DNS that it had"] if run.cluster in no_dns else ())]:
            yield about_run("run-cut-off", run, f"may fail, as it loses {'; '.join(own)}", {})


def tenant_losses(before: Snapshot, after: Snapshot, tenant: str) -> Iterator[str]:
    """Yields all that a tenant loses which some run could need."""
    old, new = before.platform.tenants[tenant], after.platform.tenants[tenant]
    yield from _obstacles(old, new)
    yield from (f"they lose {what}" for what in _lost_access(before, after, old, new))
    if POD_SECURITY_LEVELS.index(new.pod_security) < POD_SECURITY_LEVELS.index(old.pod_security):
        yield f"the Pod Security level becomes {new.pod_security}"
    own = {cluster.name for cluster in old.clusters(before.platform.environments[before.env])}
    if own & {*_clusters_with_less_dns(before, after)}:
        yield "they lose the DNS that they had"
    if own & _lost_labels(before, after).keys():
        yield "their namespace loses a label"
    if own & {cluster for cluster, _ in _new_overheads(before, after)}:
        yield "a RuntimeClass gets another overhead"


def _obstacles(old: Tenant, new: Tenant) -> Iterator[str]:
    if new.held and not old.held:
        yield "the tenant is held"
    if gone := [name for name in old.image_pull_secrets if name not in new.image_pull_secrets]:
        yield f"its image is no longer pulled with the Secret {listing(gone)}"


def _lost_labels(before: Snapshot, after: Snapshot) -> dict[str, list[str]]:
    """Returns the labels that each cluster's namespaces lose. Kueue may have selected them by one of those."""
    found = {}
    for name in before.clusters.keys() & after.clusters.keys():
        old, new = (namespace_labels(snapshot.clusters[name]) for snapshot in (before, after))
        if gone := sorted(f"{key}={value}" for key, value in old.items() - new.items()):
            found[name] = gone
    return found


def _new_overheads(before: Snapshot, after: Snapshot) -> _Overheads:
    """Returns the overheads of RuntimeClasses that this change declares."""

    def declared(snapshot: Snapshot) -> _Overheads:
        return {
            (cluster.name, runtime.runtime_class): runtime.overhead
            for cluster in snapshot.clusters.values()
            for name in cluster.nodes
            if (runtime := cluster.runtime_of(snapshot.platform.hardware[name]))
        }

    old = declared(before)
    return {key: overhead for key, overhead in declared(after).items() if old.get(key) != overhead}


def _wrong_overheads(run: Manifest, overheads: _Overheads) -> list[str]:
    """Says why the API server would refuse a run's next pods, if they state another overhead than their class has."""
    for pod in (pods.template["spec"] for workload in run.workloads for pods in workload.pod_sets):
        name, own = pod.get("runtimeClassName"), dig(pod, ("overhead",), {})
        amounts = {resource: parse(text) for resource, text in own.items()}
        if amounts and overheads.get((run.cluster, name), amounts) != amounts:
            return [f"its pods have an overhead that the RuntimeClass {name} no longer has"]
    return []


def _lost_access(before: Snapshot, after: Snapshot, old: Tenant, new: Tenant) -> Iterator[str]:
    env = after.env
    still_open = new.open_network.get(env, ())
    for direction in old.open_network.get(env, ()):
        if direction not in still_open:
            yield f"open {direction}"
    targets = egress_targets(after, new)
    for name, target in sorted(egress_targets(before, old).items()) if "egress" not in still_open else ():
        if not any(_covers(other, target) for other in targets.values()):
            yield f"{'a part of ' if name in targets else ''}its egress to {name}"
    was, now = (tenant.service_account_annotations.get(env, {}) for tenant in (old, new))
    if gone := sorted(f"{key}={value}" for key, value in was.items() if now.get(key) != value):
        yield f"the cloud identity {listing(gone)}"


def _clusters_with_less_dns(before: Snapshot, after: Snapshot) -> list[str]:
    return [
        name
        for name, cluster in after.clusters.items()
        if name in before.clusters and not _covers(dns_target(cluster), dns_target(before.clusters[name]))
    ]


def _covers(new: Json, old: Json) -> bool:
    """Returns whether one egress target is sure to allow all that another does."""

    def is_within(part: str, wholes: list[str]) -> bool:
        return any(ip_network(part) == ip_network(whole) or is_inside(part, whole) for whole in wholes)

    return new == old or (
        old.get("namespace") in (None, new.get("namespace"))
        and all(is_within(cidr, new.get("cidrs", [])) for cidr in old.get("cidrs", ()))
        and all(is_within(closed, old.get("except", [])) for closed in new.get("except", ()))
        and (not new.get("ports") or set(old.get("ports") or [None]) <= set(new["ports"]))
    )


def _level_needed(run: Manifest) -> int:
    """Returns the index of the strictest Pod Security level that is sure to accept a run's pods."""
    pods = [pods.template["spec"] for workload in run.workloads for pods in workload.pod_sets]
    contexts = [holder.get("securityContext") or {} for pod in pods for holder in (pod, *containers(pod))]
    added = {name for context in contexts for name in dig(context, ("capabilities", "add"), ())}
    volumes = [volume for pod in pods for volume in pod.get("volumes") or ()]
    ports = [port for pod in pods for container in containers(pod) for port in container.get("ports") or ()]
    if (
        added - _BASELINE_CAPABILITIES
        or any(
            value and key not in _BASELINE_SETTINGS for context in contexts for key, value in context.items()
        )
        or any(dig(context, ("seccompProfile", "type")) == "Unconfined" for context in contexts)
        or any(pod.get(key) for pod in pods for key in ("hostNetwork", "hostPID", "hostIPC"))
        or any("hostPath" in volume for volume in volumes)
        or any(port.get("hostPort") for port in ports)
    ):
        return POD_SECURITY_LEVELS.index("privileged")
    is_loosened = added - {"NET_BIND_SERVICE"} or any(
        context.get("runAsUser") == 0
        or context.get("runAsNonRoot") is False
        or context.get("allowPrivilegeEscalation")
        or "ALL" not in dig(context, ("capabilities", "drop"), ["ALL"])
        for context in contexts
    )
    return POD_SECURITY_LEVELS.index("baseline" if is_loosened else "restricted")
