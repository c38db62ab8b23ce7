"""Completes commands and names for a shell, whose script calls gpuplane back to get the repository's names."""

from argparse import Action, ArgumentParser, Namespace, _SubParsersAction
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

import argcomplete
from argcomplete.completers import ChoicesCompleter, DirectoriesCompleter, FilesCompleter

from gpuplane.cli.console import find_repository
from gpuplane.load.documents import Reader
from gpuplane.load.folder import FolderTree
from gpuplane.model.errors import GpuplaneError
from gpuplane.model.rules import OWN_RULES
from gpuplane.model.tree import TENANT_FILE, SourceTree, tenant_folders

Names = Callable[[SourceTree, str], Iterable[str]]


def complete(root: ArgumentParser) -> None:
    """Gives the shell its completions, and ends the process."""
    for action in _actions(root):
        if completer := _completer(action):
            action.completer = completer  # type: ignore[attr-defined]
    argcomplete.autocomplete(root, always_complete_options=False, default_completer=ChoicesCompleter(()))


def _actions(parser: ArgumentParser) -> Iterator[Action]:
    for action in parser._actions:
        yield action
        for command in action.choices.values() if isinstance(action, _SubParsersAction) else ():
            yield from _actions(command)


def _completer(action: Action) -> Callable[..., Iterable[str]] | None:
    if action.metavar in ("DIR", "FILE"):
        return DirectoriesCompleter() if action.metavar == "DIR" else FilesCompleter()
    return partial(_in_repository, _NAMES[action.dest]) if action.dest in _NAMES else None


def _in_repository(names: Names, prefix: str, parsed_args: Namespace, **_: object) -> list[str]:
    try:
        root = find_repository(parsed_args) or Path.cwd()
        return list(names(FolderTree(root), prefix))
    except (GpuplaneError, OSError):
        return []


def _declared(tree: SourceTree, folder: str, kind: str) -> list[str]:
    reader = Reader(tree)
    paths = reader.yaml_files(folder, but=f"{folder}/{TENANT_FILE}")
    return [document.name for path in paths for document in reader.documents(path, (kind,))]


def _folders(tree: SourceTree, parent: str) -> list[str]:
    return [name for name in tree.entries(parent) if "definition.yaml" in tree.entries(f"{parent}/{name}")]


def _targets(tree: SourceTree, prefix: str) -> list[str]:
    tenant, slash, _ = prefix.partition("/")
    if slash and tenant in tenant_folders(tree):
        return [f"{tenant}/{name}" for name in _declared(tree, f"tenants/{tenant}", "Component")]
    return [f"{name}/" for name in tenant_folders(tree)]


def _topics(tree: SourceTree, prefix: str) -> list[str]:
    # Rego rules are listed by file name, so that opa need not start on each key press.
    files = (name for group in ("pods", "objects") for name in tree.entries(f"policies/rules/{group}"))
    policies = [
        name.removesuffix(".rego").replace("_", "-") for name in files if not name.endswith("_test.rego")
    ]
    return [
        *_folders(tree, "components"),
        *_folders(tree, "traits"),
        *OWN_RULES,
        *policies,
        *_targets(tree, prefix),
    ]


_NAMES: dict[str, Names] = {
    **dict.fromkeys(("env", "environment"), lambda tree, _: _declared(tree, "environments", "Environment")),
    "cluster": lambda tree, _: _declared(tree, "platform", "Cluster"),
    "tenant": lambda tree, _: tenant_folders(tree),
    "type": lambda tree, _: _folders(tree, "components"),
    "target": _targets,
    "topic": _topics,
}
