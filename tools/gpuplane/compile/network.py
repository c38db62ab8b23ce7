"""The NetworkPolicies that open a component's pods to another namespace.

A tenant's workloads Application may write none, so they go into a file of their own that the platform's project
syncs. Templates and patches give only `spec.ingress`, which the policies judge. Whose pods it opens is decided here.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from gpuplane.compile.stamp import component_labels, traits_annotation
from gpuplane.model import labels, rules
from gpuplane.model.components import Placed
from gpuplane.model.findings import Finding, suggestion
from gpuplane.model.manifests import Manifest, network_path
from gpuplane.model.network import namespace_of
from gpuplane.model.platform import Tenant
from gpuplane.model.rules import RuleId
from gpuplane.model.values import Json, dig

_KIND = {"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy"}


def with_callers(
    placed: Sequence[Placed], tenants: Mapping[str, Tenant]
) -> tuple[list[Placed], list[Finding]]:
    """Resolves the tenants that traits name. It reads their tenant.yaml, and none of their components."""
    resolved: list[Placed] = []
    findings: list[Finding] = []
    for each in placed:
        component, callers, before = each.contracted.component, {}, len(findings)
        for trait, parameters in each.contracted.traits:
            field = dig(trait.permits, ("ingress", "tenantsIn"))
            for index, name in enumerate(parameters.get(field, ())):
                if problem := _cannot_call(each, name, tenants):
                    place = component.at_trait(trait.name, field, index)
                    findings.append(component.finding(problem[0], problem[1], place, problem[2]))
                else:
                    callers[name] = tenants[name]
        if len(findings) == before:
            resolved.append(replace(each, callers=callers) if callers else each)
    return resolved, findings


def _cannot_call(placed: Placed, name: str, tenants: Mapping[str, Tenant]) -> tuple[RuleId, str, str] | None:
    if name == placed.tenant.name:
        return rules.INVALID_VALUE, f"{name}'s own pods can already call it", "name only other tenants"
    if name not in tenants:
        return rules.UNKNOWN_TENANT, f"there is no tenant {name}", suggestion(name, tenants, "there are")
    if placed.cluster not in tenants[name].clusters(placed.env):
        message = f"{name} has no namespace in cluster {placed.cluster.name} in {placed.env.name}"
        return rules.WRONG_CLUSTER, message, "policies hold within one cluster and environment; see perEnv"
    return None


def take_policies(placed: Placed, before_traits: Json, objects: Json) -> Json:
    """Takes out, by role, the NetworkPolicies that a definition permits. Others stay, as an unknown kind."""
    item = placed.contracted
    by_traits = any("ingress" in trait.permits for trait, _ in item.traits)

    def is_policy(body: Json) -> bool:
        return _KIND.items() <= body.items()

    def is_permitted(role: str) -> bool:
        return "ingress" in item.type.permits if is_policy(before_traits.get(role, {})) else by_traits

    roles = [role for role in sorted(objects) if is_policy(objects[role]) and is_permitted(role)]
    return {role: objects.pop(role) for role in roles}


def network_manifest(placed: Placed, policies: Json, workloads: Manifest) -> Manifest:
    own = [_stamped(placed, role, body) for role, body in policies.items()]
    objects = [*own, *(body for policy in own for body in _callers_sides(placed, policy))]
    path = network_path(placed.cluster.name, placed.tenant.name, placed.contracted.name)
    return replace(workloads, path=path, objects=objects, workloads=())


def _stamped(placed: Placed, role: str, body: Json) -> Json:
    """No component's name has a dot, and so no policy of the platform or of another component has this name."""
    name = placed.contracted.name
    metadata: Json = {
        "name": f"{name}.{role.lower()}",
        "namespace": placed.tenant.namespace(placed.env.name),
        "labels": component_labels(placed),
    }
    metadata |= {"annotations": traits_annotation(placed)} if placed.contracted.traits else {}
    narrower = dig(body, ("spec", "podSelector", "matchLabels"), {})
    spec = {
        "podSelector": {"matchLabels": narrower | {labels.NAME: name}},
        "policyTypes": ["Ingress"],
        "ingress": body["spec"]["ingress"],
    }
    return _KIND | {"metadata": metadata, "spec": spec}


def _callers_sides(placed: Placed, policy: Json) -> Iterator[Json]:
    """A caller's namespace is closed too. Its way out is opened to the same pods and ports, and no further."""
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
            yield _KIND | {
                "metadata": {
                    "name": f"{metadata['name']}.{metadata['namespace']}",
                    "namespace": caller.namespace(env),
                    "labels": labels.for_tenant(caller, env),
                },
                "spec": {"podSelector": {}, "policyTypes": ["Egress"], "egress": egress},
            }
