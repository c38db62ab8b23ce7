"""Checks that the admission policies which limit members are in force."""

from gpuplane.compile.member_limits import member_limits
from gpuplane.live.doctor.subject import Results, Subject
from gpuplane.live.objects import name_of
from gpuplane.model import labels, rules
from gpuplane.model.findings import Finding, listing
from gpuplane.model.objects import title
from gpuplane.model.values import dig


def limits(subject: Subject) -> Results:
    """Checks that each policy exists, with a binding that denies. `drift` compares the rest of their content."""
    env, cluster = subject.env, subject.cluster
    selector = ",".join(map("=".join, labels.for_environment(env.name).items()))
    # Before the first sync there are no members to limit.
    if not subject.objects("v1", "Namespace", labels=selector):
        return
    actions, lacking = ("spec", "validationActions"), []
    for wanted in member_limits(env, cluster, subject.catalogue).objects:
        present = subject.objects(wanted["apiVersion"], wanted["kind"], labels=selector)
        live = next((body for body in present if name_of(body) == name_of(wanted)), None)
        if live is None or not {*dig(wanted, actions, ())} <= {*dig(live, actions, ())}:
            lacking.append(title(wanted))
    if lacking:
        message = f"members can run pods without quota, as {cluster.name} does not enforce {listing(lacking)}"
        help = (
            f"run gpuplane drift --env {env.name}. If they are not published, "
            f"run gpuplane init --upgrade and release to {env.name}"
        )
        yield Finding(rules.MEMBER_LIMITS, message, env.origin.at("spec", "clusters"), help)
