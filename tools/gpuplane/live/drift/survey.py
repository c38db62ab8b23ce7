"""`drift` compares an environment's clusters with what it has published. It only reads."""

from collections.abc import Mapping
from dataclasses import dataclass

from gpuplane.cluster.client import Client
from gpuplane.cluster.connections import Connection, Selection, connect
from gpuplane.live.desired import Desired
from gpuplane.live.drift.actions import Reconciler
from gpuplane.live.drift.inventory import Inventory
from gpuplane.live.drift.results import Drift
from gpuplane.model.objects import Identity
from gpuplane.model.platform_kinds import ARGOCD_GROUP, tracked_kinds
from gpuplane.model.values import Json


@dataclass(frozen=True)
class Survey:
    """One cluster's drift, with the objects and the client that `apply` needs to undo it."""

    drift: Drift
    client: Client
    inventory: Inventory
    reconciler: Reconciler
    live: Mapping[Identity, Json]


def survey(desired: Desired, selection: Selection) -> list[Survey]:
    """Reads each selected cluster and returns its drift."""
    return [_survey(desired, connection) for connection in connect(desired.platform, selection)]


def _survey(desired: Desired, connection: Connection) -> Survey:
    inventory, name = Inventory(connection.client, desired.env), connection.cluster.name
    wanted = [body for manifest in desired.manifests(name, f"clusters/{name}") for body in manifest.objects]
    reconciler = Reconciler(
        desired.env, wanted, desired.catalogue, desired.adopted, inventory.schema, inventory.admitted
    )
    # Kinds with no published object are listed too, because objects of them may be left over.
    kinds = {(group, kind) for kind, group in tracked_kinds(desired.catalogue) if group != ARGOCD_GROUP}
    live = inventory.objects(reconciler.wanted, kinds)
    drift = Drift(name, connection.context, len(wanted), *reconciler.plan(live))
    return Survey(drift, connection.client, inventory, reconciler, live)
