"""Checks whether an environment's queues admit work, and whether they count all its pods."""

from gpuplane.live.doctor.subject import Results, Subject, labels_of, names
from gpuplane.live.objects import name_of
from gpuplane.live.uncounted import uncounted_pods
from gpuplane.model import labels, rules
from gpuplane.model.findings import Finding
from gpuplane.model.objects import KUEUE, condition, is_being_deleted
from gpuplane.model.values import Json


def active(subject: Subject) -> Results:
    """Checks that the environment's queues are active, except those of a held tenant."""
    if not subject.serves(KUEUE, "ClusterQueue"):
        yield f"it does not serve {KUEUE}"
        return
    selector = ",".join(map("=".join, labels.for_environment(subject.env.name).items()))
    undecided, reported = [], set()
    for kind in ("ClusterQueue", "LocalQueue"):
        for queue in subject.objects(KUEUE, kind, labels=selector):
            state, project = condition(queue, "Active"), labels.of(queue, labels.PROJECT)
            tenant = subject.platform.tenants.get(project)
            if not state:
                undecided.append(queue)
            elif state["status"] != "True" and project not in reported:
                # A LocalQueue is inactive whenever its ClusterQueue is.
                reported.add(project)
                if tenant and tenant.held and state.get("reason") == "Stopped":
                    continue
                why = state.get("message") or state.get("reason")
                message = f"{kind} {name_of(queue)} admits nothing: {why}"
                place = tenant.origin.at("spec", "quota", subject.env.name) if tenant else subject.env.origin
                help = f"run gpuplane drift --env {subject.env.name}, to see what is missing or was stopped by hand"
                yield Finding(rules.INACTIVE_QUEUE, message, place, help)
    if undecided:
        yield f"Kueue has not said whether these are active, so it may not be running: {names(undecided)}"


def uncounted(subject: Subject) -> Results:
    """Finds the environment's pods that run on without quota. Those in their grace period will end by themselves."""
    if not subject.serves(KUEUE, "Workload"):
        yield f"it does not serve {KUEUE}"
        return
    own = labels.for_environment(subject.env.name).items()
    pods = [pod for pod in subject.pods if own <= labels_of(pod).items() and not is_being_deleted(pod)]
    by_namespace: dict[str, list[Json]] = {}
    for pod in uncounted_pods(pods, subject.objects(KUEUE, "Workload") if pods else ()):
        by_namespace.setdefault(pod["metadata"]["namespace"], []).append(pod)
    for namespace, found in by_namespace.items():
        tenant = subject.platform.tenants.get(labels.of(found[0], labels.PROJECT))
        place = tenant.origin.at("spec", "quota", subject.env.name) if tenant else subject.env.origin
        message = f"pods in {namespace} run, and no admitted Workload counts them: {names(found)}"
        command = f"kubectl delete pod -n {namespace} {' '.join(map(name_of, found))}"
        yield Finding(rules.UNCOUNTED_POD, message, place, f"Kueue takes their place as free. Run {command}")
