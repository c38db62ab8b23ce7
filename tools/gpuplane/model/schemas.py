"""Where the schemas that are pulled from clusters are kept, and which are pulled."""

from gpuplane.model.catalogue import Catalogue

FOLDER = "platform/schemas"
INDEX = "index.json"
FORMAT = 1
REFERENCE = "#/$defs/"

# What the compiler renders by itself: by group, each kind's plural.
_PLATFORM_KINDS = {
    "argoproj.io": {"Application": "applications", "AppProject": "appprojects"},
    "infrastructure.opendatahub.io": {"HardwareProfile": "hardwareprofiles"},
    "kueue.x-k8s.io": {
        "AdmissionCheck": "admissionchecks",
        "ClusterQueue": "clusterqueues",
        "Cohort": "cohorts",
        "LocalQueue": "localqueues",
        "ProvisioningRequestConfig": "provisioningrequestconfigs",
        "ResourceFlavor": "resourceflavors",
        "Topology": "topologies",
        "WorkloadPriorityClass": "workloadpriorityclasses",
    },
    "monitoring.coreos.com": {"PrometheusRule": "prometheusrules"},
}


def qualified(kind: str, group: str) -> str:
    return f"{kind}.{group}"


def renderable_kinds(catalogue: Catalogue) -> dict[tuple[str, str], str]:
    """By kind and group, the name that its CustomResourceDefinition would have."""
    own = [
        (kind, group, plural) for group, kinds in _PLATFORM_KINDS.items() for kind, plural in kinds.items()
    ]
    listed = [(kind.kind, kind.group, kind.resource) for kind in catalogue.kinds.values()]
    return {(kind, group): f"{plural}.{group}" for kind, group, plural in sorted(own + listed)}
