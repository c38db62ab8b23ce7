"""Checks that a tenant with `submit` can have a guard, and that its published work leaves room for submitted work."""

from collections import Counter
from collections.abc import Iterator, Sequence

from gpuplane.gate.policy.files import FOLDER, Policies
from gpuplane.gate.policy.kinds import allows_kind
from gpuplane.model import rules
from gpuplane.model.catalogue import Catalogue
from gpuplane.model.clouds.distributions import OPENSHIFT
from gpuplane.model.findings import Finding, Origin
from gpuplane.model.manifests import Manifest
from gpuplane.model.platform import Environment, Platform, Tenant
from gpuplane.model.platform_kinds import WEBHOOKS
from gpuplane.model.submitted import CERTIFICATE_ADDON, MOST_FILE_BYTES, MOST_OBJECTS


def has_rules_for_submitting(policies: Policies) -> bool:
    """Says whether the policies are new enough to judge what members write themselves."""
    return allows_kind(policies, WEBHOOKS) and any(
        module.package[:2] == ("rules", "submitted") for module in policies.modules
    )


def check_submit_grants(platform: Platform, policies: Policies) -> Iterator[Finding]:
    """Checks what the guard needs of the policies and of each cluster."""
    tenants = [tenant for tenant in platform.tenants.values() if tenant.submit]
    for tenant in tenants:
        place = tenant.origin.at("spec", "submit")
        if not has_rules_for_submitting(policies):
            message = f"submit needs the rules in {FOLDER}/rules/submitted/, which this repository lacks"
            yield Finding(rules.NO_GUARD, message, place, "run gpuplane init --upgrade")
        for env in filter(None, map(platform.environments.get, tenant.submit)):
            for cluster in tenant.clusters(env):
                if cluster.distribution != OPENSHIFT and CERTIFICATE_ADDON not in cluster.addons:
                    message = (
                        f"submit needs the add-on {CERTIFICATE_ADDON}, which cluster {cluster.name} lacks"
                    )
                    help = f"it makes the guard's certificate. Once it is installed, list it in {cluster.origin.file}"
                    yield Finding(rules.MISSING_ADDON, message, place, help, envs=(env.name,))
    for path, text in policies.files.items() if tenants else ():
        if len(text.encode()) > MOST_FILE_BYTES:
            message = f"the guard cannot load a policy of more than {MOST_FILE_BYTES:,} bytes"
            yield Finding(rules.NO_GUARD, message, Origin(path), "split it into several files")


def check_room_to_submit(
    manifests: Sequence[Manifest], tenant: Tenant, env: Environment, catalogue: Catalogue
) -> Iterator[Finding]:
    """Refuses more published objects than half of the ResourceQuota that comes with `submit`."""
    counts, most = Counter[tuple[str | None, str]](), MOST_OBJECTS // 2
    for manifest in manifests if env.name in tenant.submit else ():
        for body in manifest.objects:
            kind = catalogue.kind_of(body)
            if manifest.lifecycle and (kind.can_be_submitted if kind else body["kind"] == "NetworkPolicy"):
                counts[key := (manifest.cluster, body["kind"])] += 1
                if counts[key] == most + 1:
                    message = f"{tenant.name} has submit, and so may publish only {most} of {key[1]}"
                    help = "retire finished runs with gpuplane retire, or split the tenant"
                    yield manifest.finding(rules.TOO_LARGE, message, manifest.origin, help)
