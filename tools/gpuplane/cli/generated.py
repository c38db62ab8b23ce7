"""The commands that write generated files into the repository: `schemas` and `codeowners`."""

from argparse import Namespace

from gpuplane.cli.commands import Commands, add_cluster_options, selection
from gpuplane.cli.console import print_findings, print_json, repository


def add_commands(commands: Commands) -> None:
    schemas = commands.group("schemas", "write schemas into the repository, for checks or for editors")

    summary = "download the schemas of the clusters' custom kinds, so that checks can use them offline"
    add_cluster_options(schemas.add("pull", _schemas_pull, summary, ("--env prod",)))

    summary = "write the JSON Schema that editors use to check and complete source files"
    schemas.add("editor", _schemas_editor, summary, ("",))

    commands.add("codeowners", _codeowners, "write CODEOWNERS from the owners in the sources", ("",))


def _schemas_pull(arguments: Namespace) -> int:
    from dataclasses import asdict

    from gpuplane.live.schemas.pull import pull
    from gpuplane.write.terminal import counted

    results = pull(repository(arguments), selection(arguments))
    if arguments.format == "json":
        print_json({"clusters": list(map(asdict, results))})
        return 0
    for result in results:
        kinds = counted(len(result.kinds), "kind")
        changed = counted(len(result.changed), "file") if result.changed else "nothing"
        print(f"Pulled {kinds} from {result.cluster} into {result.folder}: {changed} changed.")
        if result.absent:
            print(f"  Not installed there: {', '.join(result.absent)}")
    if any(result.changed for result in results):
        print("Run gpuplane check, then commit the files.")
    return 0


def _schemas_editor(arguments: Namespace) -> int:
    from gpuplane.authoring.editors import editor_files
    from gpuplane.write.files import write_files

    root = repository(arguments)
    files, notes = editor_files(root)
    write_files(root, files)
    if arguments.format == "json":
        print_json({"files": sorted(files), "notes": notes})
    else:
        print(f"Wrote {' and '.join(files)}." if files else "The schema is up to date.", *notes, sep="\n")
    return 0


def _codeowners(arguments: Namespace) -> int:
    from gpuplane.workspace.codeowners import write_codeowners

    path, findings = write_codeowners(repository(arguments))
    return print_findings(findings, arguments.format, f"Wrote {path}")
