"""Renders the NetworkPolicies that open a component's pods to another namespace.

A tenant's workloads Application may not write NetworkPolicies, so they go into a separate file that the platform's
project syncs. Templates and patches give only `spec.ingress`, which the Rego policies check. This module decides
which pods they select.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from gpuplane.compile.objects import new_object, tenant_object
from gpuplane.compile.stamp import component_labels, traits_annotation
from gpuplane.model import labels, rules
from gpuplane.model.components import Placed
from gpuplane.model.findings import Finding, Origin, suggestion
from gpuplane.model.manifests import Manifest, network_path
from gpuplane.model.network import namespace_of
from gpuplane.model.platform import Tenant
from gpuplane.model.values import Json, dig

NETWORK_POLICY = ("networking.k8s.io/v1", "NetworkPolicy")


def with_callers(
    placed: Sequence[Placed], tenants: Mapping[str, Tenant]
) -> tuple[list[Placed], list[Finding]]:
    """Gives each component the tenants that its traits allow to call it, and leaves out those with errors.

    It reads only the callers' tenant.yaml, and none of their components.
    """
    resolved: list[Placed] = []
    findings: list[Finding] = []
    for item in placed:
        component, callers, before = item.contracted.component, {}, len(findings)
        for trait, parameters in item.contracted.traits:
            field = dig(trait.permits, ("ingress", "tenantsIn"))
            for index, name in enumerate(parameters.get(field, ())):
                if finding := _check_caller(
                    item, name, tenants, component.at_trait(trait.name, field, index)
                ):
                    findings.append(finding)
                else:
                    callers[name] = tenants[name]
        if len(findings) == before:
            resolved.append(replace(item, callers=callers) if callers else item)
    return resolved, findings


def _check_caller(placed: Placed, name: str, tenants: Mapping[str, Tenant], place: Origin) -> Finding | None:
    """Refuses a caller unless it is another tenant in the same cluster and environment."""
    finding = placed.contracted.component.finding
    if name == placed.tenant.name:
        message = f"{name}'s own pods can already call it"
        return finding(rules.INVALID_VALUE, message, place, "name only other tenants")
    if name not in tenants:
        help = suggestion(name, tenants, "there are")
        return finding(rules.UNKNOWN_TENANT, f"there is no tenant {name}", place, help)
    if placed.cluster not in tenants[name].clusters(placed.env):
        message = f"{name} has no namespace in cluster {placed.cluster.name} in {placed.env.name}"
        help = "network policies apply only within one cluster and environment; see perEnv"
        return finding(rules.WRONG_CLUSTER, message, place, help)
    return None


def take_policies(placed: Placed, before_traits: Json, objects: Json) -> Json:
    """Removes from `objects` the NetworkPolicies that the type or a trait permits, and returns them by role.

    Any others stay, and are then refused as an unknown kind.
    """
    item = placed.contracted
    by_traits = any("ingress" in trait.permits for trait, _ in item.traits)

    def is_policy(body: Json) -> bool:
        return (body.get("apiVersion"), body.get("kind")) == NETWORK_POLICY

    def is_permitted(role: str) -> bool:
        return "ingress" in item.type.permits if is_policy(before_traits.get(role, {})) else by_traits

    roles = [role for role in sorted(objects) if is_policy(objects[role]) and is_permitted(role)]
    return {role: objects.pop(role) for role in roles}


def network_manifest(placed: Placed, policies: Json, workloads: Manifest) -> Manifest:
    """Returns the file with a component's ingress policies, and the matching egress policies of its callers."""
    own = [_ingress_policy(placed, role, body) for role, body in policies.items()]
    objects = [*own, *(body for policy in own for body in _egress_policies(placed, policy))]
    path = network_path(placed.cluster.name, placed.tenant.name, placed.contracted.name)
    return replace(workloads, path=path, objects=objects, workloads=())


def _ingress_policy(placed: Placed, role: str, body: Json) -> Json:
    """Returns a policy with the given ingress rules, that selects only this component's pods.

    No component's name has a dot, so no policy of the platform or of another component can have the same name.
    """
    name, namespace = placed.contracted.name, placed.tenant.namespace(placed.env.name)
    own, annotations = component_labels(placed), traits_annotation(placed) if placed.contracted.traits else {}
    narrower = dig(body, ("spec", "podSelector", "matchLabels"), {})
    spec = {
        "podSelector": {"matchLabels": narrower | {labels.NAME: placed.contracted.label}},
        "policyTypes": ["Ingress"],
        "ingress": body["spec"]["ingress"],
    }
    return new_object(*NETWORK_POLICY, f"{name}.{role.lower()}", namespace, own, annotations, spec=spec)


def _egress_policies(placed: Placed, policy: Json) -> Iterator[Json]:
    """Yields a policy for each caller, whose namespace is closed too. It allows only the same pods and ports."""
    env, metadata = placed.env.name, policy["metadata"]
    callee = {
        "namespaceSelector": {"matchLabels": {labels.NAMESPACE_NAME: metadata["namespace"]}},
        "podSelector": policy["spec"]["podSelector"],
    }
    for _, caller in sorted(placed.callers.items()):
        egress = [
            {"to": [callee], "ports": rule.get("ports", [])}
            for rule in policy["spec"]["ingress"]
            if caller.namespace(env) in map(namespace_of, rule.get("from", ()))
        ]
        if egress:
            name = f"{metadata['name']}.{metadata['namespace']}"
            spec = {"podSelector": {}, "policyTypes": ["Egress"], "egress": egress}
            yield tenant_object(caller, env, *NETWORK_POLICY, name, spec=spec)
