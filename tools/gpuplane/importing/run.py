"""Runs `import`, which turns a cluster's Kueue objects into sources.

They are written only if the gate passes them.
"""

import json
import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

from gpuplane.authoring.drafts import allow_no_environment, check_and_write, with_owners
from gpuplane.importing.convert import convert, refuse_errors
from gpuplane.importing.exports import read_export
from gpuplane.importing.files import proposed_files
from gpuplane.importing.objects import API_VERSIONS, CORE_KINDS, KUEUE_KINDS, Item, read_items
from gpuplane.importing.obstacles import obstacle_notes
from gpuplane.importing.results import Destination, ImportResult, Server
from gpuplane.load.folder import FolderTree
from gpuplane.load.overlay import OverlayTree
from gpuplane.model.errors import OutsideError, RefusalError, UsageError
from gpuplane.model.findings import listing
from gpuplane.pipeline.sources import Sources, read_sources

if TYPE_CHECKING:
    from gpuplane.cluster.client import Client

log = logging.getLogger(__name__)
_USUAL_ENV, _USUAL_CLUSTER = "prod", "main"


@dataclass(frozen=True)
class ImportRequest:
    files: Sequence[tuple[str, bytes]]
    """The content of each file, after the name that messages give it."""
    env: str | None = None
    cluster: str | None = None
    server: Server | None = None
    client: "Client | None" = None


def from_cluster(request: ImportRequest, kubeconfig: str | None, context: str | None) -> ImportRequest:
    """Returns the request with a live cluster's objects added. It changes nothing in the cluster."""
    # Imported here because an import from files does not need the Kubernetes client.
    from gpuplane.cluster.client import Client
    from gpuplane.cluster.kubeconfig import Kubeconfig
    from gpuplane.cluster.transport import Transport

    config = Kubeconfig(kubeconfig)
    if (context := context or config.current) is None or context not in config.servers:
        raise UsageError(
            f"name a context of {config.source} with --context; it has {listing(config.servers)}"
        )
    log.info("Reading context %s.", context)
    client = Client(Transport(request.cluster or "to import", config.credentials(context)))
    served = {
        kind: version
        for version in reversed(API_VERSIONS)
        for kind in KUEUE_KINDS
        if client.serves(version, kind)
    }
    if "ClusterQueue" not in served:
        raise OutsideError(f"the cluster of context {context} does not have Kueue")
    served |= dict.fromkeys(CORE_KINDS, "v1")
    objects = [body for kind, version in served.items() for body in client.list(version, kind)]
    export = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}).encode()
    git_version = client.read("/version", "read its version")["gitVersion"]
    server = Server(config.servers[context], context, git_version)
    return replace(
        request, files=[*request.files, (f"context {context}", export)], server=server, client=client
    )


def run(root: Path, request: ImportRequest, today: date, *, dry_run: bool) -> ImportResult:
    """Proposes the sources, runs the gate on them, and writes them if it passes."""
    sources = read_sources(FolderTree(root))
    result = propose(sources, request)
    after = read_sources(OverlayTree(sources.tree, result.files))
    notes = obstacle_notes(result.items, after, result.env, result.cluster, request.client, today)
    result.proposal.notes += dict.fromkeys(notes)
    if not result.files:
        return result
    draft = check_and_write(root, with_owners(root, result.files), today, dry_run=dry_run)
    return replace(result, files=draft.files, findings=draft.findings, written=draft.written)


def propose(sources: Sources, request: ImportRequest) -> ImportResult:
    """Returns the files that an import would write, without running the gate."""
    items = read_items([(file, read_export(file, content)) for file, content in request.files])
    to = _destination(sources, request, items)
    input_name = listing((file for file, _ in request.files), 4)
    if not any(item.kind == "ClusterQueue" and item.rendered_for in ("", to.env) for item in items):
        raise RefusalError(f"{input_name} has no ClusterQueue for {to.env}, so there is nothing to import")
    proposal = convert(items, to, input_name)
    return ImportResult(to.env, to.cluster, proposal, proposed_files(proposal, sources.tree), items)


def _destination(sources: Sources, request: ImportRequest, items: Sequence[Item]) -> Destination:
    """Chooses the environment and the cluster to import into."""
    platform = sources.platform
    refuse_errors(allow_no_environment(sources).findings, "the sources have errors. Fix them first")
    assert platform.settings
    rendered = {item.rendered_for for item in items if item.kind == "ClusterQueue"}
    named = [name for name in platform.environments if name == _USUAL_ENV]
    envs = (rendered if "" not in rendered else ()) or named or platform.environments
    env = request.env or _only_choice(envs, _USUAL_ENV, "--env")
    own = platform.environments[env].clusters if env in platform.environments else platform.clusters.values()
    clusters = [cluster.name for cluster in own]
    if server := request.server:
        clusters = [
            name
            for name, cluster in platform.clusters.items()
            if server.context in (name, cluster.context) or server.url == cluster.server.rstrip("/")
        ] or clusters
    borrowing = [name for name, trait in sorted(sources.catalogue.traits.items()) if trait.borrows]
    burst = next((name for name in borrowing if sources.catalogue.traits[name].needs_grant), None)
    cluster = request.cluster or _only_choice(clusters, _USUAL_CLUSTER, "--cluster")
    return Destination(sources, platform.settings, env, cluster, server, burst)


def _only_choice(choices: Collection[str], default: str, flag: str) -> str:
    if len(choices) > 1:
        raise UsageError(f"say with {flag} which of {listing(sorted(choices))} this is, or give a new name")
    return next(iter(choices), default)
