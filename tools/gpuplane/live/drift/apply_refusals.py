"""Finds the cases in which `apply` must not act at all."""

from collections.abc import Sequence

from gpuplane.live.drift.survey import Survey
from gpuplane.live.objects import name_of, owners
from gpuplane.live.ownership import TRACKING, application_of, is_ours
from gpuplane.model import labels
from gpuplane.model.errors import RefusalError
from gpuplane.model.findings import listing
from gpuplane.model.objects import KUEUE_GROUP, is_being_deleted, title
from gpuplane.model.platform import Environment
from gpuplane.model.platform_kinds import ARGOCD_GROUP
from gpuplane.model.tree import TENANT_FILE
from gpuplane.model.values import dig


def require_permitted(environment: Environment, surveys: Sequence[Survey]) -> None:
    """Raises RefusalError if `apply` must not act in one of the clusters. Call it before changing any of them."""
    for survey in surveys:
        env, where = environment.name, f"cluster {survey.drift.cluster}"
        _require_right_cluster(environment, survey)
        if applications := survey.inventory.labelled(ARGOCD_GROUP, "Application"):
            names = listing(map(name_of, applications), 3)
            raise RefusalError(
                f"Argo CD is in charge of {env}: {where} has the Applications {names}. Let it sync."
            )
        for body in survey.live.values():
            if is_ours(body, env) and not owners(body) and (application := application_of(body)):
                raise RefusalError(
                    f"Argo CD is in charge of {env}: its Application {application} tracks {title(body)} in {where}.\n"
                    f"Let it sync. If it is gone for good, remove the annotation {TRACKING} from its objects."
                )
        if taken := [action for action in survey.drift.actions if action.verb == "conflict"]:
            raise RefusalError(
                f"{where} has objects under names that {env} needs, and they are not {env}'s: "
                f"{listing(title(action.body) for action in taken)}.\n"
                "Nothing was changed. Remove them, or adopt a namespace with `namespaces` in its tenant.yaml."
            )
        _require_same_queues(env, survey)


def _require_same_queues(env: str, survey: Survey) -> None:
    """Refuses to replace a queue that work stays in.

    Kueue would not move the work, so the old queue would stay beside the new one, and both would give out the GPUs.
    """
    wanted = survey.reconciler.wanted
    old = {key[1:] for key, body in survey.live.items() if key[0] == KUEUE_GROUP and key not in wanted}
    for key, body in survey.live.items() if old else ():
        if key[1] == "LocalQueue":
            queue = ("ClusterQueue", "", dig(body, ("spec", "clusterQueue")))
        else:
            queue = ("LocalQueue", key[2], labels.of(body, labels.QUEUE))
        if key in wanted and queue in old:
            tenant = labels.of(wanted[key], labels.PROJECT)
            raise RefusalError(
                f"{title(body)} in cluster {survey.drift.cluster} uses the {queue[0]} {queue[2]}, which {env} "
                "no longer has, and it cannot move to another.\n"
                f"Nothing was changed. Keep the old names with `queues` in tenants/{tenant}/{TENANT_FILE}, "
                f"or delete the {key[1]} first."
            )


def _require_right_cluster(env: Environment, survey: Survey) -> None:
    """Refuses a context that leads to another cluster of the environment, as the ResourceFlavors there show.

    In that cluster, every run would look like a leftover, and be deleted.
    """
    flavors = sorted(
        name_of(body)
        for body in survey.live.values()
        if body["kind"] == "ResourceFlavor" and is_ours(body, env.name) and not is_being_deleted(body)
    )
    hardware = {name.partition(".")[0] for name in flavors}
    matching = [cluster.name for cluster in env.clusters if not hardware.isdisjoint(cluster.nodes)]
    if matching and survey.drift.cluster not in matching:
        raise RefusalError(
            f"context {survey.drift.context} seems to lead to cluster {matching[0]}, not {survey.drift.cluster}: "
            f"the ResourceFlavors there are {listing(flavors)}.\n"
            "Nothing was changed. Give the right --context or, if that hardware has moved, delete those flavors."
        )
