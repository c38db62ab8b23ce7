"""Where `apply` must not act at all."""

from collections.abc import Sequence

from gpuplane.live.drift.survey import Survey
from gpuplane.live.ownership import TRACKING, application_of, is_derived, is_ours
from gpuplane.model.errors import RefusalError
from gpuplane.model.findings import listing
from gpuplane.model.objects import is_being_deleted, title
from gpuplane.model.platform import Environment
from gpuplane.model.platform_kinds import ARGOCD_GROUP


def require_permitted(environment: Environment, surveys: Sequence[Survey]) -> None:
    """For all clusters before any is changed."""
    for survey in surveys:
        env, where = environment.name, f"cluster {survey.drift.cluster}"
        _require_right_cluster(environment, survey)
        if applications := survey.inventory.labelled(ARGOCD_GROUP, "Application"):
            names = listing((each["metadata"]["name"] for each in applications), 3)
            raise RefusalError(
                f"Argo CD is in charge of {env}: {where} has the Applications {names}. Let it sync."
            )
        for body in survey.live.values():
            if is_ours(body, env) and not is_derived(body) and (application := application_of(body)):
                raise RefusalError(
                    f"Argo CD is in charge of {env}: its Application {application} tracks {title(body)} in {where}.\n"
                    f"Let it sync. If it is gone for good, remove the annotation {TRACKING} from its objects."
                )
        if taken := [each for each in survey.drift.actions if each.verb == "conflict"]:
            raise RefusalError(
                f"{where} has objects under names that {env} needs, and they are not {env}'s: "
                f"{listing(title(each.body) for each in taken)}.\n"
                "Nothing was changed. Remove them, or adopt a namespace with `namespaces` in its tenant.yaml."
            )


def _require_right_cluster(env: Environment, survey: Survey) -> None:
    """In another cluster of the environment, every run would be taken for an orphan. Its flavors give it away."""
    flavors = sorted(
        body["metadata"]["name"]
        for body in survey.live.values()
        if body["kind"] == "ResourceFlavor" and is_ours(body, env.name) and not is_being_deleted(body)
    )
    hardware = {name.partition(".")[0] for name in flavors}
    homes = [cluster.name for cluster in env.clusters if not hardware.isdisjoint(cluster.nodes)]
    if homes and survey.drift.cluster not in homes:
        raise RefusalError(
            f"context {survey.drift.context} seems to lead to cluster {homes[0]}, not {survey.drift.cluster}: "
            f"the ResourceFlavors there are {listing(flavors)}.\n"
            "Nothing was changed. Give the right --context or, if that hardware has moved, delete those flavors."
        )
