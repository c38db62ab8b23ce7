"""Checks that Kueue, and each of its webhooks that matter, takes in the tenants' namespaces.

Kueue leaves a run in any other namespace suspended: see `ReconcileGenericJob` in its
pkg/controller/jobframework/reconciler.go. A service's pods start there without quota.
"""

from collections.abc import Iterator, Sequence

from gpuplane.live.doctor import selectors
from gpuplane.live.doctor.subject import Results, Subject, labels_of
from gpuplane.live.objects import name_of
from gpuplane.model import labels, rules
from gpuplane.model.findings import Finding, listing
from gpuplane.model.platform_kinds import ADMISSION_GROUP
from gpuplane.model.values import Json, dig


def selector(subject: Subject) -> Results:
    """Matches the tenants' namespaces against the selectors in Kueue's settings."""
    if (live := subject.kueue.settings) is None:
        yield "Kueue's settings were not found"
        return
    for path in (("managedJobsNamespaceSelector",), ("integrations", "podOptions", "namespaceSelector")):
        effect = "so runs there never start" if len(path) == 1 else "so services there use no quota"
        yield from _left_out(subject, dig(live, path, {}), f"Kueue's {path[-1]}", effect)


def webhooks(subject: Subject) -> Results:
    """Checks that Kueue's webhooks see the kinds that need them. They are what holds back a service's pods."""
    configurations = subject.objects(f"{ADMISSION_GROUP}/v1", "MutatingWebhookConfiguration")
    hooks = [
        hook
        for body in configurations
        for hook in body.get("webhooks", ())
        if "kueue" in name_of(body) or "kueue" in dig(hook, ("clientConfig", "service", "name"), "")
    ]
    kinds = (kind for kind in subject.catalogue.kinds.values() if kind.is_offered_by(subject.cluster))
    # A kind that is queued through another's integration, such as a CronJob, has no webhook of its own.
    used = {(kind.group, kind.resource) for kind in kinds if kind.integration} | {("", "pods")}
    if lacking := [own[1] for own in (("", "pods"), ("apps", "deployments")) if not _covering(hooks, {own})]:
        message = f"Kueue has no mutating webhook for {listing(lacking)}, so services run without quota"
        help = "install Kueue with its webhooks, and with the integrations pod and deployment"
        yield Finding(rules.KUEUE_SETTINGS, message, subject.at("kueue"), help)
    alike: dict[str, list[Json]] = {}
    for hook in _covering(hooks, used):
        alike.setdefault(str(hook.get("namespaceSelector")), []).append(hook)
    for same in alike.values():
        whose = f"the namespaceSelector of Kueue's webhook {listing((hook['name'] for hook in same), 3)}"
        effect = "so such work there can start without quota"
        yield from _left_out(subject, same[0].get("namespaceSelector", {}), whose, effect)


def _covering(hooks: Sequence[Json], resources: set[tuple[str, str]]) -> list[Json]:
    return [
        hook
        for hook in hooks
        if any(
            group in rule["apiGroups"] and resource in rule["resources"]
            for rule in hook.get("rules", ())
            for group, resource in resources
        )
    ]


def _left_out(subject: Subject, wanted: Json, whose: str, effect: str) -> Iterator[Finding]:
    """Yields a finding for each requirement of a selector that a tenant's namespace does not meet."""
    failing: dict[tuple[str, str], list[str]] = {}
    for pods in subject.tenants() if wanted else ():
        name = name_of(pods.namespace)
        live = labels_of(subject.namespaces.get(name, {}))
        unmet = selectors.unmet(live | labels_of(pods.namespace) | {labels.NAMESPACE_NAME: name}, wanted)
        for requirement in unmet:
            failing.setdefault((selectors.spelled(requirement), _help(subject, requirement)), []).append(name)
        for requirement in selectors.unmet(live, wanted) if live and not unmet else ():
            help = f"the sources have what it needs: release them to {subject.env.name}, and sync"
            failing.setdefault((selectors.spelled(requirement), help), []).append(name)
    for (needed, help), found in failing.items():
        message = f"{whose} needs {needed}, and leaves out {listing(found, 5)}, {effect}"
        yield Finding(rules.UNMANAGED_NAMESPACE, message, subject.at("namespaceLabels", on_key=True), help)


def _help(subject: Subject, requirement: Json) -> str:
    key, operator = requirement.get("key"), requirement.get("operator")
    if key == labels.NAMESPACE_NAME:
        return "change that selector, so that it takes in the tenants' namespaces"
    if operator not in ("In", "Exists"):
        return f"remove the label {key} from those namespaces, or change that selector"
    value = dig(requirement, ("values", 0), "true")
    return f'give {subject.cluster.name} namespaceLabels: {{{key}: "{value}"}}, or change that selector'
