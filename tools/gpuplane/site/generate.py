"""Writes the portal for a working folder, with what its environments have published."""

import logging
from collections.abc import Mapping
from datetime import date
from pathlib import Path, PurePosixPath

from gpuplane.explain.topics import policy_rules
from gpuplane.load.folder import FolderTree
from gpuplane.load.positions import located
from gpuplane.load.published import PublishedWorkloads
from gpuplane.model.errors import OutsideError, RefusalError, UsageError
from gpuplane.model.findings import Finding, has_errors
from gpuplane.model.manifests import is_network
from gpuplane.model.release import PublishedState
from gpuplane.model.rules import OWN_RULES
from gpuplane.pipeline.build import build
from gpuplane.pipeline.sources import Sources, read_sources
from gpuplane.site.facts import BranchSummary, Facts
from gpuplane.site.pages import site_files
from gpuplane.workspace.check import refuse_inside_sources
from gpuplane.workspace.checkout import open_branches
from gpuplane.write.folder import write_environments

log = logging.getLogger(__name__)

_RELEASES_SHOWN = 10
_MANY_TENANTS = 100


def write_site(root: Path, out: Path, today: date) -> list[Finding]:
    """Writes the portal. If findings would make its figures wrong, it returns them and writes nothing.

    Other findings are shown in the portal, so that one team's mistake does not block everyone's pages.
    """
    refuse_inside_sources(root, out)
    folder = out.resolve()
    if root.is_relative_to(folder) or Path.cwd().is_relative_to(folder):
        raise UsageError(
            f"{out} contains the repository or the current folder. Give the site a folder of its own."
        )
    sources = read_sources(FolderTree(root))
    platform = sources.platform
    if has_errors(sources.findings) or platform.settings is None:
        return located(sources.tree, sources.findings)
    if len(platform.tenants) >= _MANY_TENANTS:
        log.info("Running the gate on %d tenants", len(platform.tenants))
    published, releases = _releases(root, sources)
    result = build(sources, published, today, with_files=False, with_footprints=True)
    if not (result.complete or result.passed):
        return result.findings
    facts = Facts(
        platform=platform,
        settings=platform.settings,
        catalogue=sources.catalogue,
        footprints=result.footprints,
        findings=result.findings,
        releases=releases,
        rules={**policy_rules(sources.tree), **OWN_RULES},
        tree=sources.tree,
        today=today,
    )
    write_environments(folder.parent, {folder.name: site_files(facts)}, remove_others=False)
    if not result.passed:
        log.warning(
            "warning: the gate refuses some of the sources, and the site says so. Run gpuplane check."
        )
    return []


def _releases(root: Path, sources: Sources) -> tuple[Mapping[str, PublishedState | None], BranchSummary]:
    """Reads what each environment has published: once as input to the build, and once as the pages show it."""
    nothing: dict[str, PublishedState | None] = dict.fromkeys(sources.environments())
    if (branches := open_branches(root)) is None:
        return nothing, BranchSummary("These sources are not committed to git, so nothing is published.")
    # Imported here because a plain folder needs no git, which is slow to import.
    from gpuplane.release.history.read import history

    try:
        histories = {found.env: found for found in history(root, None, _RELEASES_SHOWN)}
    except (OutsideError, RefusalError) as error:
        # The error stays out of the pages: it can name a remote or a path.
        log.warning("warning: what is published is not known. %s", error)
        return nothing, BranchSummary("What is published is not known: its branches could not be read.")
    published, components = branches.published(nothing), {}
    for state in filter(None, published.values()):
        for tenant in state.release.tenants:
            own = PublishedWorkloads(state, tenant, sources.catalogue)
            others = (PurePosixPath(path).stem for path in own.others() if not is_network(path))
            components[state.release.environment, tenant] = sorted({*own.run_paths, *others})
    return published, BranchSummary(None, histories, components)
