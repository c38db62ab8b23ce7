"""The flags of `schemas pull` and `schemas editor`."""

from gpuplane.cli.cluster_options import add_cluster_options
from gpuplane.cli.commands import Commands


def add_schemas_commands(commands: Commands) -> None:
    schemas = commands.group("schemas", "store schemas, for the gate or for editors")

    summary = "store the schemas of the clusters' custom kinds, so that the gate checks them offline"
    add_cluster_options(schemas.add("pull", "schemas:pull", summary, ("--env prod",)))

    summary = "write the schema by which editors check and complete sources"
    schemas.add("editor", "editors:write", summary, ("",))
