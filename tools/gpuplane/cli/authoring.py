"""`init`, `new` and `set`."""

import shlex
from argparse import Namespace
from pathlib import Path

from gpuplane.cli.console import agreed, repository, today, use_colour
from gpuplane.model.errors import RefusalError, UsageError
from gpuplane.model.findings import has_errors
from gpuplane.model.values import Json
from gpuplane.operations import authoring
from gpuplane.operations.starting import start
from gpuplane.operations.upgrading import draft_upgrade
from gpuplane.reports.findings_data import json_text, records
from gpuplane.reports.findings_text import as_text, tally
from gpuplane.reports.plans import plan_data, plan_text
from gpuplane.reports.terminal import counted, one_line
from gpuplane.write.drafts import write_files


def init(arguments: Namespace) -> int:
    if arguments.upgrade:
        if arguments.repository or arguments.owner or arguments.registry or arguments.empty:
            raise UsageError("an upgrade leaves platform/ alone, and takes none of the flags that fill it in")
        arguments.repo = arguments.folder or arguments.repo
        return _upgrade(arguments)
    if arguments.dry_run or arguments.yes:
        raise UsageError("--dry-run and --yes are for --upgrade")
    if not (folder := arguments.folder or arguments.repo):
        raise UsageError("name the folder to start in, or . for this one")
    options = {"owners": arguments.owner, "registries": arguments.registry, "empty": arguments.empty}
    result = start(Path(folder), repository=arguments.repository, source=arguments.source, **options)
    if arguments.format == "json":
        print(json_text({"files": result.files, "notes": result.notes}), end="")
        return 0
    where = "a new git repository, " if result.new_repository else ""
    first = "gpuplane import FILE..." if arguments.empty else "gpuplane check"
    lines = [f"Wrote {counted(len(result.files), 'file')} to {where}{folder}.", *result.notes, "", "Next:"]
    print("\n".join(map(one_line, [*lines, f"  cd {shlex.quote(folder)}", f"  {first}"])))
    return 0


def _upgrade(arguments: Namespace) -> int:
    root = repository(arguments)
    upgrade, as_json = draft_upgrade(root, today(), arguments.source), arguments.format == "json"
    if not as_json:
        print("".join(f"{action:9}{one_line(path)}\n" for path, action in upgrade.actions.items()), end="")
        print("\n" + plan_text(upgrade.plan, use_colour()) if upgrade.plan else "", end="")
        print("".join(f"{one_line(note)}\n" for note in upgrade.notes), end="")
    wanted = bool(upgrade.files) and not arguments.dry_run
    if written := wanted and (arguments.yes or agreed("Upgrade these files?")):
        write_files(root, upgrade.files)
    if as_json:
        plan = plan_data(upgrade.plan) if upgrade.plan else None
        print(
            json_text({"written": written, "actions": upgrade.actions, "notes": upgrade.notes, "plan": plan}),
            end="",
        )
    elif written or not upgrade.files:
        print(
            "Upgraded. Review it with git diff, and open a pull request."
            if written
            else "Already up to date."
        )
    if wanted and not written:
        raise RefusalError("nothing was written. To upgrade without being asked, add --yes.")
    return int(bool(upgrade.plan and has_errors(upgrade.plan.findings)))


def new_tenant(arguments: Namespace) -> int:
    quota: Json = {}
    for env, hardware, gpus in arguments.quota:
        quota.setdefault(env, {})[hardware] = gpus
    stated = {
        "owners": arguments.owner,
        "groups": arguments.group,
        "costCenter": arguments.cost_center,
        "quota": quota,
    }
    return _settle(
        authoring.new_tenant(repository(arguments), arguments.name, stated, arguments.assignments), arguments
    )


def new_component(arguments: Namespace) -> int:
    stated = {field: getattr(arguments, field) for field in ("type", "env", "image", "gpus")}
    tenant, name = arguments.target
    return _settle(
        authoring.new_component(repository(arguments), tenant, name, stated, arguments.assignments), arguments
    )


def set_values(arguments: Namespace) -> int:
    root, (tenant, name), assignments = repository(arguments), arguments.target, arguments.assignments
    if not (assignments or arguments.tag):
        raise UsageError("say what to set, as KEY=VALUE or with --tag")
    if name is None and (arguments.env or arguments.tag):
        raise UsageError(f"--env and --tag are for a component, named as {tenant}/NAME")
    if name is None:
        return _settle(authoring.set_in_tenant(root, tenant, assignments), arguments)
    return _settle(
        authoring.set_in_component(root, tenant, name, assignments, env=arguments.env, tag=arguments.tag),
        arguments,
    )


def _settle(files: dict[str, bytes], arguments: Namespace) -> int:
    result = authoring.settle(repository(arguments), files, today(), force=arguments.force)
    refused, names = has_errors(result.findings), one_line(" and ".join(result.files))
    if arguments.format == "json":
        print(
            json_text(
                {"files": result.files, "written": result.written, "findings": records(result.findings)}
            ),
            end="",
        )
        return int(refused)
    print(as_text(result.findings, use_colour()), end="")
    if not result.files:
        print("It already says so, and nothing was written.")
    elif not result.written:
        print(
            f"Refused, and nothing written: {tally(result.findings)}. "
            "Mend it with KEY=VALUE, or write it anyway with --force."
        )
    else:
        print(
            f"Wrote {names}, which the gate refuses: {tally(result.findings)}."
            if refused
            else f"Wrote {names}. The gate passes it."
        )
    return int(refused)
