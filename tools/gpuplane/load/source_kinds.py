"""The kinds of source document, and where each may be written.

To add a kind: add a row here and its shape to shapes.yaml, and read it in `load_platform`. Editor schemas, the
reference and the messages about misplaced documents follow from this table.
"""

from dataclasses import dataclass

from gpuplane.model import rules
from gpuplane.model.rules import RuleId


@dataclass(frozen=True)
class SourceKind:
    home: str
    """Where its documents belong, as messages say it. Outside tenants/, that is a folder."""
    name_shape: str = "shortName"
    """The shape of its `metadata.name`, in shapes.yaml."""
    required: bool = False
    unknown: RuleId = rules.INVALID_VALUE
    """The rule that refuses a reference to a name which no such document has."""


SOURCE_KINDS = {
    "Platform": SourceKind("platform/", required=True),
    "Hardware": SourceKind("platform/", unknown=rules.UNKNOWN_HARDWARE),
    "Cluster": SourceKind("platform/", unknown=rules.UNKNOWN_CLUSTER),
    "Waiver": SourceKind("platform/", "objectName"),
    "Department": SourceKind("platform/", unknown=rules.UNKNOWN_DEPARTMENT),
    "Environment": SourceKind("environments/", required=True, unknown=rules.UNKNOWN_ENVIRONMENT),
    "Tenant": SourceKind("tenants/NAME/tenant.yaml", "tenantName", unknown=rules.UNKNOWN_TENANT),
    "Component": SourceKind("a file of its own under tenants/NAME/", "name"),
}


def kinds_in(folder: str) -> list[str]:
    """Lists the kinds that platform/ or environments/ may hold."""
    return [name for name, kind in SOURCE_KINDS.items() if kind.home == f"{folder}/"]
