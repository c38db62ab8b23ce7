"""`rerun` and `retire`."""

from argparse import Namespace
from datetime import UTC, datetime

from gpuplane.cli.console import confirm, print_json
from gpuplane.cli.status import query
from gpuplane.live.runs import rerun as rerunning
from gpuplane.live.runs import retire as retiring
from gpuplane.live.status.results import ComponentStatus
from gpuplane.write.terminal import counted, one_line


def rerun(arguments: Namespace) -> int:
    def before_ending(run: ComponentStatus) -> None:
        if not arguments.yes:
            confirm(f"{run.tenant}/{run.component} is {run.state.phase}. End it and start it again?")

    tenant, component = arguments.target
    result = rerunning.rerun(query(arguments), datetime.now(UTC), before_ending)
    deleted = [{"kind": body["kind"], "name": body["metadata"]["name"]} for body in result.run.runs]
    if arguments.format == "json":
        restorer = "argocd" if result.by_argocd else "apply"
        print_json(_identity(result.run) | {"deleted": deleted, "restoredBy": restorer})
        return 0
    for each in deleted:
        print(one_line(f"Deleted {each['kind']} {each['name']} from {result.run.namespace}."))
    env = f"--env {arguments.env}"
    if result.by_argocd:
        print("Argo CD creates it again by itself, and it joins the queue.")
    else:
        print(f"No Argo CD syncs it, so it comes back when the platform team runs: gpuplane apply {env}")
    print(f"To follow it: gpuplane status {tenant}/{component} {env} --watch")
    return 0


def retire(arguments: Namespace) -> int:
    results = retiring.retire(query(arguments), datetime.now(UTC), dry_run=arguments.dry_run)
    marked, left = [each for each in results if each.field], [each for each in results if not each.field]
    if arguments.format == "json":
        data = {
            "dryRun": arguments.dry_run,
            "marked": [_identity(each.run) | {"file": each.file, "field": each.field} for each in marked],
            "left": [_identity(each.run) | {"file": each.file, "why": each.why_not} for each in left],
        }
        print_json(data)
    else:
        for each in results:
            outcome = f"{each.field}: true in {each.file}" if each.field else f"left alone, as {each.why_not}"
            print(one_line(f"{each.run.tenant}/{each.run.component} {each.run.state.phase}: {outcome}"))
        runs = counted(len(marked), "run")
        if marked and not arguments.dry_run:
            print(
                f"Marked {runs}. Open a pull request. Once it is published, their pods and logs are deleted."
            )
        else:
            print(f"Would mark {runs}." if marked else f"No finished run in {arguments.env} was marked.")
    return int(any(each.refused for each in results))


def _identity(run: ComponentStatus) -> dict[str, object]:
    return {"tenant": run.tenant, "component": run.component, "name": run.name, "phase": run.state.phase}
