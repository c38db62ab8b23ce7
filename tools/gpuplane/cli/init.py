"""The command `init`, which starts a repository or upgrades its catalogue."""

from argparse import Namespace
from typing import TYPE_CHECKING

from gpuplane.cli.commands import Commands, add_repeated_option
from gpuplane.cli.console import confirm, print_json, repository, today, use_colour
from gpuplane.model.errors import RefusalError, UsageError

if TYPE_CHECKING:
    from gpuplane.authoring.upgrade import Upgrade

DISTRIBUTIONS = ("gke", "eks", "aks", "openshift", "k3s")
"""The folders of authoring/presets/."""


def add_commands(commands: Commands) -> None:
    summary = "create a new platform repository, or upgrade the catalogue of an existing one"
    init = commands.add("init", _init, summary, ("gpu-platform --owner @acme/platform", "--upgrade"))
    init.add_argument("folder", metavar="DIR", nargs="?", help="the repository's folder")
    init.add_argument("--repository", metavar="URL", help="its git URL, for Argo CD; default: its remote")
    add_repeated_option(init, "--owner", "who reviews the platform, such as @acme/platform")
    add_repeated_option(init, "--registry", "where images may come from, such as ghcr.io/acme")
    sample = init.add_mutually_exclusive_group()
    sample.add_argument("--empty", action="store_true", help="leave out the sample cluster and tenant")
    sample.add_argument(
        "--distribution", choices=DISTRIBUTIONS, help="write the sample cluster for this distribution"
    )
    help = "the pip requirement from which the workflows install gpuplane; default: this gpuplane"
    init.add_argument("--source", metavar="REQUIREMENT", help=help)
    init.add_argument("--upgrade", action="store_true", help="upgrade the catalogue, keeping local edits")
    init.add_argument("--dry-run", action="store_true", help="with --upgrade: only show what would change")
    init.add_argument("--yes", action="store_true", help="with --upgrade: do not ask for confirmation")


def _init(arguments: Namespace) -> int:
    return _upgrade(arguments) if arguments.upgrade else _start(arguments)


def _start(arguments: Namespace) -> int:
    import shlex
    from pathlib import Path

    from gpuplane.authoring.init import start
    from gpuplane.write.terminal import counted, one_line

    if arguments.dry_run or arguments.yes:
        raise UsageError("--dry-run and --yes are for --upgrade")
    if not (folder := arguments.folder or arguments.repo):
        raise UsageError("name the folder to start in, or . for this one")
    options = {"owners": arguments.owner, "registries": arguments.registry, "empty": arguments.empty}
    options["distribution"] = arguments.distribution
    result = start(Path(folder), repository=arguments.repository, source=arguments.source, **options)
    if arguments.format == "json":
        print_json({"files": result.files, "notes": result.notes})
        return 0
    where = "a new git repository, " if result.new_repository else ""
    first = "gpuplane import FILE..." if arguments.empty else "gpuplane check"
    is_here = Path(folder).resolve() == Path.cwd()
    wrote = f"Wrote {counted(len(result.files), 'file')} to {where}{'this folder' if is_here else folder}."
    steps = [first] if is_here else [f"cd {shlex.quote(folder)}", first]
    print("\n".join(map(one_line, [wrote, *result.notes, "", "Next:", *(f"  {step}" for step in steps)])))
    return 0


def _upgrade(arguments: Namespace) -> int:
    from gpuplane.authoring.upgrade import draft_upgrade
    from gpuplane.model.findings import has_errors
    from gpuplane.write.files import write_files

    if (
        arguments.repository
        or arguments.owner
        or arguments.registry
        or arguments.empty
        or arguments.distribution
    ):
        raise UsageError("--upgrade does not change platform/, so it takes none of the flags that fill it in")
    arguments.repo = arguments.folder or arguments.repo
    root = repository(arguments)
    upgrade, as_json = draft_upgrade(root, today(), arguments.source), arguments.format == "json"
    if not as_json:
        _print_draft(upgrade)
    will_write = bool(upgrade.files) and not arguments.dry_run
    try:
        if will_write and not arguments.yes:
            confirm("Upgrade these files?")
    except RefusalError:
        if as_json:
            _print_data(upgrade, written=False)
        raise
    if will_write:
        write_files(root, upgrade.files)
    if as_json:
        _print_data(upgrade, written=will_write)
    elif will_write:
        print("Upgraded. Review it with git diff, and open a pull request.")
    elif not upgrade.files:
        print("Already up to date.")
    return int(bool(upgrade.plan and has_errors(upgrade.plan.findings)))


def _print_draft(upgrade: "Upgrade") -> None:
    from gpuplane.release.plan.report import plan_text
    from gpuplane.write.terminal import one_line

    for path, action in upgrade.actions.items():
        print(f"{action:9}{one_line(path)}")
    if upgrade.plan:
        print("\n" + plan_text(upgrade.plan, use_colour()), end="")
    for note in upgrade.notes:
        print(one_line(note))


def _print_data(upgrade: "Upgrade", *, written: bool) -> None:
    from gpuplane.release.plan.report import plan_data

    plan = plan_data(upgrade.plan) if upgrade.plan else None
    print_json({"written": written, "actions": upgrade.actions, "notes": upgrade.notes, "plan": plan})
