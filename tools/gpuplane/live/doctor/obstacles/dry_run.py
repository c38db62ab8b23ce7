"""Asks the API server what it would do with a tenant's workloads and pods, without storing them.

That covers what cannot be worked out from objects: admission policies, webhooks, Pod Security, and the API server's
own plugins.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from gpuplane.cluster.client import Client, ref
from gpuplane.cluster.errors import ApiError, ConflictError, ForbiddenError, NotFoundError, UnauthorizedError
from gpuplane.live.doctor.obstacles.amounts import larger_requests
from gpuplane.live.doctor.obstacles.placement import added_selector, added_tolerations
from gpuplane.live.doctor.obstacles.results import Obstacle, Sample, Surroundings
from gpuplane.live.objects import name_of
from gpuplane.model.pods import PodSet
from gpuplane.model.values import Json, dig

_NO_RIGHT = re.compile(r'User ".*" cannot create resource')
"""The words of `forbiddenMessage` in k8s.io/apiserver/pkg/endpoints/handlers/responsewriters/errors.go."""
_FULL_QUOTA = re.compile(r"(?:exceeded quota|status unknown for quota): ([^,]+),")
_NO_ACCOUNT = "error looking up service account"
_OWN_NAME = re.compile(r'^\S+ "[^"]*" is forbidden: ')
_NO_UID = "00000000-0000-0000-0000-000000000000"
_HELP = (
    (
        "violates PodSecurity",
        "release the Tenant's podSecurity, which sets the namespace's level, or meet that level",
    ),
    ("failed calling webhook", "repair that webhook's server, or remove the webhook"),
    ("strict decoding error", "upgrade the operator of that kind, and its CRD"),
    ("node label selector", "remove the namespace's default node selector"),
    ("tolerations", "allow the Hardware's tolerations in the namespace's annotations"),
    ("", "exempt the namespace from that rule, or give pods what it asks for under the Cluster's pods"),
)


@dataclass(frozen=True)
class DryRun:
    """Dry runs in one namespace. Raises ForbiddenError if the user may not create a kind there."""

    client: Client
    around: Surroundings

    def of_pod(self, sample: Sample, pods: PodSet, expected: Json) -> Iterator[Obstacle]:
        """Yields the refusal of a pod, or the ways in which it comes back other than as `expected`."""
        answer = self._create(pod := self._pod(sample, pods), strict=False)
        if isinstance(answer, str) and _NO_ACCOUNT in answer:
            # An adopted namespace gets its service account with the first sync.
            spec = {key: value for key, value in pod["spec"].items() if key != "serviceAccountName"}
            answer = self._create(pod | {"spec": spec}, strict=False)
        if isinstance(answer, str):
            yield self._refusal(sample, "the pods", answer)
        elif answer:
            yield from self._changes(sample, expected, answer["spec"])

    def of_workload(self, sample: Sample) -> Iterator[Obstacle]:
        """Yields the refusal of the object that makes the pods, if it is refused."""
        body = sample.workload.body
        if isinstance(answer := self._create(body, strict=True), str):
            yield self._refusal(sample, f"the {body['kind']}", answer)

    def _pod(self, sample: Sample, pods: PodSet) -> Json:
        owner = sample.workload.body
        pod = ref("v1", "Pod", f"{name_of(owner)[:54]}-dry-run", name_of(self.around.namespace))
        pod["metadata"] |= {
            key: dig(pods.template, ("metadata", key), {}) for key in ("labels", "annotations")
        }
        # Some policies refuse pods that have no owner. It is not marked as the controller, which Kueue would look up.
        reference = {key: owner[key] for key in ("apiVersion", "kind")} | {
            "name": name_of(owner),
            "uid": _NO_UID,
        }
        pod["metadata"]["ownerReferences"] = [reference]
        return pod | {"spec": pods.template["spec"]}

    def _create(self, body: Json, *, strict: bool) -> Json | str | None:
        """Returns the object as it would be stored, or the reason for its refusal, or None if it only passed."""
        try:
            return self.client.try_create(body, strict=strict)
        except UnauthorizedError:
            raise
        except (ConflictError, NotFoundError):
            # A name is found to be taken only after admission. A kind that is not served has a check of its own.
            return None
        except ApiError as error:
            if isinstance(error, ForbiddenError) and _NO_RIGHT.search(error.detail):
                raise
            # Quotas are checked last. One that is full for now is no obstacle, and `quotas.py` has judged its size.
            full = _FULL_QUOTA.search(error.detail)
            is_judged = full and full[1] in map(name_of, self.around.quotas)
            return None if is_judged else _OWN_NAME.sub("", error.detail)

    def _refusal(self, sample: Sample, what: str, reason: str) -> Obstacle:
        help = next(help for words, help in _HELP if words in reason)
        problem = reason.replace(name_of(sample.workload.body), "")
        return Obstacle(self._cause, problem, f"refuses {what} of {sample.title}: {reason}", help, sample)

    def _changes(self, sample: Sample, expected: Json, stored: Json) -> Iterator[Obstacle]:
        cause, around = self._cause, self.around
        help = "remove the namespace's annotation that does this, or exempt it from the mutating webhook or policy"
        # Kueue counts a run by its template, and a service by its pods.
        counted = not sample.workload.kind.suspend
        yield from larger_requests(cause, help, sample, expected, stored, around, counted=counted)
        yield from added_selector(cause, help, sample, expected, stored.get("nodeSelector") or {}, around)
        yield from added_tolerations(cause, help, sample, expected, stored.get("tolerations") or [])
        if (scheduler := stored["schedulerName"]) != expected.get("schedulerName", "default-scheduler"):
            effect = f"gives {sample.title} to the scheduler {scheduler}, and it runs only if that places it"
            yield Obstacle(cause, "scheduler", effect, help, sample, blocks=False)

    @property
    def _cause(self) -> str:
        return f"Namespace {name_of(self.around.namespace)}"
