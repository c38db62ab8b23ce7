"""Puts a tenant's pods before all that surrounds them, and reports each problem once."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from gpuplane.live.doctor.obstacles.limit_ranges import limit_obstacles
from gpuplane.live.doctor.obstacles.placement import annotation_obstacles
from gpuplane.live.doctor.obstacles.quotas import quota_obstacles
from gpuplane.live.doctor.obstacles.results import Obstacle, Sample, Surroundings, TenantPods
from gpuplane.model.findings import listing

if TYPE_CHECKING:
    from gpuplane.live.doctor.obstacles.dry_run import DryRun


def find_obstacles(pods: TenantPods, around: Surroundings, dry_run: "DryRun | None" = None) -> list[Obstacle]:
    """Returns what would refuse or change a tenant's pods.

    An example has an image that does not exist, which a policy may refuse. So it gets a dry run only if the tenant has
    no component on its hardware.
    """
    written = {sample.hardware.name for sample in pods.samples if not sample.is_example}
    found: list[Obstacle] = []
    for sample in pods.samples:
        is_needed = not (sample.is_example and sample.hardware.name in written)
        found += _of_sample(sample, pods, around, dry_run, is_needed)
    return _merged(found)


def _of_sample(
    sample: Sample, pods: TenantPods, around: Surroundings, dry_run: "DryRun | None", is_needed: bool
) -> Iterator[Obstacle]:
    pod_sets, specs, found = sample.workload.pod_sets, [], []
    for pod_set in pod_sets:
        spec, obstacles = limit_obstacles(sample, pod_set.template["spec"], around)
        specs.append(spec)
        found += obstacles
        found += () if dry_run else annotation_obstacles(sample, spec, around)
    found += quota_obstacles(sample, specs, pods.most, around)
    yield from found
    # The API server would only repeat a refusal that is already explained.
    if dry_run and is_needed and not any(obstacle.blocks for obstacle in found):
        for pod_set, spec in zip(pod_sets, specs, strict=True):
            yield from dry_run.of_pod(sample, pod_set, spec)
        yield from dry_run.of_workload(sample)


def _merged(obstacles: Iterable[Obstacle]) -> list[Obstacle]:
    """Returns the gravest case of each problem, which also names the other components that have it."""
    alike: dict[tuple[str, str], list[Obstacle]] = {}
    for obstacle in obstacles:
        alike.setdefault((obstacle.cause, obstacle.problem), []).append(obstacle)
    merged = []
    for cases in alike.values():
        first = max(cases, key=lambda case: case.blocks)
        samples = (case.sample for case in cases if case.sample and case.blocks == first.blocks)
        titles = list(dict.fromkeys(sample.title for sample in samples if not sample.is_example))
        others = f". The same goes for {listing(titles[1:], 5)}" if titles[1:] else ""
        merged.append(replace(first, effect=first.effect + others))
    return merged
