"""`init`, and `init --upgrade`."""

import shlex
from argparse import Namespace
from pathlib import Path

from gpuplane.authoring.init import start
from gpuplane.authoring.upgrade import Upgrade, draft_upgrade
from gpuplane.cli.console import confirm, print_json, repository, today, use_colour
from gpuplane.model.errors import RefusalError, UsageError
from gpuplane.model.findings import has_errors
from gpuplane.release.plan.report import plan_data, plan_text
from gpuplane.write.files import write_files
from gpuplane.write.terminal import counted, one_line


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
        print_json({"files": result.files, "notes": result.notes})
        return 0
    where = "a new git repository, " if result.new_repository else ""
    first = "gpuplane import FILE..." if arguments.empty else "gpuplane check"
    is_here = Path(folder).resolve() == Path.cwd()
    wrote = f"Wrote {counted(len(result.files), 'file')} to {where}{'this folder' if is_here else folder}."
    steps = [first] if is_here else [f"cd {shlex.quote(folder)}", first]
    print("\n".join(map(one_line, [wrote, *result.notes, "", "Next:", *(f"  {each}" for each in steps)])))
    return 0


def _upgrade(arguments: Namespace) -> int:
    root = repository(arguments)
    upgrade, as_json = draft_upgrade(root, today(), arguments.source), arguments.format == "json"
    if not as_json:
        _print_draft(upgrade)
    wanted = bool(upgrade.files) and not arguments.dry_run
    try:
        if wanted and not arguments.yes:
            confirm("Upgrade these files?")
    except RefusalError:
        if as_json:
            _print_data(upgrade, written=False)
        raise
    if wanted:
        write_files(root, upgrade.files)
    if as_json:
        _print_data(upgrade, written=wanted)
    elif wanted:
        print("Upgraded. Review it with git diff, and open a pull request.")
    elif not upgrade.files:
        print("Already up to date.")
    return int(bool(upgrade.plan and has_errors(upgrade.plan.findings)))


def _print_draft(upgrade: Upgrade) -> None:
    for path, action in upgrade.actions.items():
        print(f"{action:9}{one_line(path)}")
    if upgrade.plan:
        print("\n" + plan_text(upgrade.plan, use_colour()), end="")
    for note in upgrade.notes:
        print(one_line(note))


def _print_data(upgrade: Upgrade, *, written: bool) -> None:
    plan = plan_data(upgrade.plan) if upgrade.plan else None
    print_json({"written": written, "actions": upgrade.actions, "notes": upgrade.notes, "plan": plan})
