"""A plan names all that its release takes away, and nothing that stays."""

from tests.release.histories.documents import RUN, SERVICE, VOLUME
from tests.release.histories.releases import require

_ENDINGS = {"run-stops": RUN, "run-replaced": RUN, "service-removed": SERVICE, "volume-left-behind": VOLUME}


def check_dry_run(release, dry_run):
    outcome, status = release.outcome, release.outcome.report.get("status")
    expected = outcome.code, "planned" if status in ("published", "proposed") else status
    is_same = (dry_run.code, dry_run.report.get("status")) == expected
    require(is_same, "--dry-run ends otherwise than the release", dry_run)
    if plan := dry_run.report.get("plan"):
        [environment] = plan["environments"]
        _check_names(release, environment["consequences"], "--dry-run")
        changed = {path for path, _ in release.before.files.items() ^ release.after.files.items()}
        changed = {path for path in changed if path != "release.yaml" and not path.endswith("/.keep")}
        listed = {file["path"] for file in environment["files"]}
        require(listed == changed, "--dry-run lists other files than changed", listed ^ changed)


def check_plan(release, plan):
    """Checks what `plan --base` said of the change that a release brought to an environment that was current."""
    require(plan.code in (0, 1, 2) and "bug in gpuplane" not in plan.err, "plan crashed", plan)
    if plan.code == 0:
        environments = (found for found in plan.report["environments"] if found["name"] == release.env)
        _check_names(
            release, [line for found in environments for line in found["consequences"]], "plan --base"
        )


def _check_names(release, consequences, source):
    marked = {(line["tenant"], line["component"]) for line in consequences if line["risky"]}
    lost = set()
    for item in release.losses:
        # Across a rename, either of the tenant's names will do.
        tenants = {
            item.tenant,
            release.owner(item),
            release.after.namespaces.get(item.namespace, item.tenant),
        }
        names = {(tenant, item.component) for tenant in tenants}
        require(
            names & marked,
            f"{source} does not name a {item.lifecycle} that it ends",
            f"{item}; it has {sorted(marked, key=str)}",
        )
        lost |= names
    for line in consequences:
        if lifecycle := _ENDINGS.get(line["kind"]):
            is_true = (line["tenant"], line["component"]) in lost
            require(is_true, f"{source} says that a {lifecycle} ends, and it stays", line)
