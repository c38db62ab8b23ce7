"""Turns `--env E [--cluster C] [--kubeconfig F] [--context X]` into a client for each cluster."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from gpuplane.cluster.client import Client
from gpuplane.cluster.kubeconfig import Kubeconfig
from gpuplane.cluster.transport import Transport
from gpuplane.model.errors import RefusalError, UsageError
from gpuplane.model.findings import suggestion
from gpuplane.model.platform import Cluster, Platform

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Selection:
    """The options that choose clusters and say how to reach them."""

    env: str
    cluster: str | None = None
    kubeconfig: str | None = None
    context: str | None = None


@dataclass(frozen=True)
class Connection:
    """A declared cluster, with the kubeconfig's context for it and a client."""

    cluster: Cluster
    context: str
    client: Client


def load_libraries() -> None:
    """Imports what `connect` needs. That takes long enough to be worth doing while another process works."""
    import kubernetes.client.rest
    import kubernetes.config.kube_config  # noqa: F401


def selected_clusters(platform: Platform, selection: Selection) -> Sequence[Cluster]:
    """Returns the environment's clusters, or only the one that `--cluster` names."""
    env = platform.environments.get(selection.env)
    if env is None:
        if platform.environment_names is None or selection.env in platform.environment_names:
            raise RefusalError(
                f"the sources have errors, so {selection.env}'s clusters are not known. Run gpuplane check."
            )
        help = suggestion(selection.env, platform.environment_names, "there are")
        raise UsageError(f"there is no environment {selection.env}; {help}")
    chosen = [cluster for cluster in env.clusters if selection.cluster in (None, cluster.name)]
    if selection.cluster is not None and not chosen:
        help = suggestion(selection.cluster, [cluster.name for cluster in env.clusters], "it has")
        raise UsageError(f"{env.name} has no cluster {selection.cluster}; {help}")
    return chosen


def connect(platform: Platform, selection: Selection, among: Iterable[str] | None = None) -> list[Connection]:
    """Returns a connection to each selected cluster, without sending a request.

    With `among`, only the clusters that it names are used, such as those where a tenant has quota.
    """
    selected = selected_clusters(platform, selection)
    wanted = {cluster.name for cluster in selected} if among is None else set(among)
    clusters = [cluster for cluster in selected if cluster.name in wanted]
    if selection.context and len(clusters) > 1:
        raise UsageError(f"{selection.env} has several clusters, so --context needs --cluster")
    kubeconfig = Kubeconfig(selection.kubeconfig)
    by_server: dict[str, tuple[Cluster, str]] = {}
    for cluster in clusters:
        context = selection.context or _own_context(cluster, kubeconfig)
        context = context or _current_context(cluster, platform, kubeconfig, alone=len(clusters) == 1)
        if context not in kubeconfig.servers:
            help = suggestion(context, list(kubeconfig.servers), "it has")
            raise UsageError(
                f"{kubeconfig.source} has no context {context} for cluster {cluster.name}; {help}"
            )
        first, _ = by_server.setdefault(kubeconfig.servers[context], (cluster, context))
        if first is not cluster:
            raise UsageError(
                f"the contexts of clusters {first.name} and {cluster.name} lead to the same server. "
                "Give each Cluster a context of its own, or choose one with --cluster."
            )
    return [
        Connection(cluster, context, Client(Transport(cluster.name, kubeconfig.credentials(context))))
        for cluster, context in by_server.values()
    ]


def _own_context(cluster: Cluster, kubeconfig: Kubeconfig) -> str | None:
    """Returns the context that the Cluster names, else the one of its name, else the one for its server."""
    if cluster.context or cluster.name in kubeconfig.servers:
        return cluster.context or cluster.name
    matching = [name for name, server in kubeconfig.servers.items() if server == cluster.server.rstrip("/")]
    if kubeconfig.current in matching:
        return kubeconfig.current
    if len(matching) > 1:
        raise UsageError(
            f"{' and '.join(matching)} lead to cluster {cluster.name}. Choose one with --context."
        )
    return next(iter(matching), None)


def _current_context(cluster: Cluster, platform: Platform, kubeconfig: Kubeconfig, alone: bool) -> str:
    """Returns the current context, if only one cluster is selected and the context is no other cluster's."""
    problem = f"no context of {kubeconfig.source} matches cluster {cluster.name}"
    help = f"Set `context` in {cluster.origin.file}, or give --cluster {cluster.name} --context NAME."
    current = kubeconfig.current
    if not alone or current is None:
        raise UsageError(f"{problem}. {help}")
    for other in platform.clusters.values():
        is_its_server = kubeconfig.servers.get(current) == other.server.rstrip("/")
        if is_its_server or current in (other.context, other.name):
            raise UsageError(f"{problem}, and the current one belongs to cluster {other.name}. {help}")
    log.info("Using the current context, %s, for cluster %s.", current, cluster.name)
    return current
