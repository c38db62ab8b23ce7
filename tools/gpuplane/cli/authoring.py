"""`new` and `set`."""

from argparse import Namespace

from gpuplane.authoring import edit as authoring
from gpuplane.authoring.drafts import settle
from gpuplane.cli.console import print_json, repository, today, use_colour
from gpuplane.model.errors import UsageError
from gpuplane.model.findings import has_errors
from gpuplane.model.values import Json
from gpuplane.write.findings_data import records
from gpuplane.write.findings_text import as_text, tally
from gpuplane.write.terminal import one_line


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
    files = authoring.new_tenant(repository(arguments), arguments.name, stated, arguments.assignments)
    return _settle(files, arguments)


def new_component(arguments: Namespace) -> int:
    stated = {field: getattr(arguments, field) for field in ("type", "env", "image", "gpus")}
    tenant, name = arguments.target
    files = authoring.new_component(repository(arguments), tenant, name, stated, arguments.assignments)
    return _settle(files, arguments)


def set_values(arguments: Namespace) -> int:
    root, (tenant, name), assignments = repository(arguments), arguments.target, arguments.assignments
    if not (assignments or arguments.tag):
        raise UsageError("say what to set, as KEY=VALUE or with --tag")
    if name is None and (arguments.env or arguments.tag):
        raise UsageError(f"--env and --tag are for a component, named as {tenant}/NAME")
    if name is None:
        return _settle(authoring.set_in_tenant(root, tenant, assignments), arguments)
    files = authoring.set_in_component(root, tenant, name, assignments, env=arguments.env, tag=arguments.tag)
    return _settle(files, arguments)


def _settle(files: dict[str, bytes], arguments: Namespace) -> int:
    result = settle(repository(arguments), files, today(), force=arguments.force)
    paths = sorted(result.files)
    refused, names = has_errors(result.findings), one_line(" and ".join(paths))
    if arguments.format == "json":
        print_json({"files": paths, "written": result.written, "findings": records(result.findings)})
        return int(refused)
    print(as_text(result.findings, use_colour()), end="")
    if not result.files:
        print("It already says so, and nothing was written.")
    elif not result.written:
        print(
            f"Refused, and nothing written: {tally(result.findings)}. "
            "Mend it with KEY=VALUE, or write it anyway with --force."
        )
    elif refused:
        print(f"Wrote {names}, which the gate refuses: {tally(result.findings)}.")
    else:
        print(f"Wrote {names}. The gate passes it.")
    return int(refused)
