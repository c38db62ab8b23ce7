"""Refuses volumes that exceed the tenant's storage."""

from collections.abc import Iterator, Sequence

from gpuplane.model import rules
from gpuplane.model.claims import ClaimKey, EarlierReleases
from gpuplane.model.findings import Finding, listing
from gpuplane.model.manifests import Manifest
from gpuplane.model.platform import Tenant
from gpuplane.model.quantities import parse, readable
from gpuplane.model.values import Json, dig


def check_storage(
    manifests: Sequence[Manifest], tenant: Tenant, earlier: EarlierReleases
) -> Iterator[Finding]:
    """Checks one tenant's volumes in one environment. The largest are refused first.

    The claims that earlier releases left behind count too, but only against a volume that is new or grows.
    """
    sizes, counted = [], set[ClaimKey]()
    # Several volumes can name one claim. It counts once, and for the one that renders it if there is one.
    for manifest in sorted(manifests, key=lambda manifest: not manifest.claims):
        own = {(manifest.cluster, body["metadata"]["name"]): body for body in manifest.mountable_claims}
        own = {
            key: body for key, body in own.items() if key not in counted and key not in earlier.left_claims
        }
        if size := sum(map(_size, own.values())):
            sizes.append((size, manifest))
            counted.update(own)
    left = {name: _size(body) for (_, name), body in earlier.left_claims.items()}
    left_size, used = sum(map(_size, earlier.left_claims.values())), 0

    def takes_more(size: int, manifest: Manifest) -> bool:
        before = earlier.version_of(manifest)
        return bool(manifest.claims) and (before is None or size > sum(map(_size, before.claims)))

    ordered = [(bool(left) and takes_more(size, manifest), size, manifest) for size, manifest in sizes]
    for after_left, size, manifest in sorted(ordered, key=lambda item: item[:2]):
        free = max(0, tenant.storage - used - (left_size if after_left else 0))
        if size <= free:
            used += size
            continue
        message = (
            f"{manifest.component_name} needs {readable('storage', size)} of storage in {manifest.env}, "
            f"and {tenant.name} has {readable('storage', free)} left"
        )
        help = (
            f"its storage is {readable('storage', tenant.storage)} in each environment; "
            f"ask for more in {tenant.origin.file}"
        )
        if after_left:
            held = listing(
                (f"{name} holds {readable('storage', amount)}" for name, amount in left.items()), 6
            )
            help += (
                f". Removed volumes keep their claims: {held}. Once the administrator has deleted one, "
                "name it as the deletedClaim of a volume"
            )
        yield manifest.finding(rules.STORAGE_EXCEEDED, message, manifest.at("size"), help)


def _size(claim: Json) -> int:
    try:
        return parse(dig(claim, ("spec", "resources", "requests", "storage"), 0))
    except ValueError:
        # Only the `size` of an existing claim gets here unchecked, from a type whose contract allows any text.
        return 0
