"""Adding types and traits to a test's repository, as a platform engineer does."""

LIB = "local lib = import '../../components/_lib/lib.libsonnet';\n"
POD_PARAMETERS = "lib.#Run"


def _contract(parameters):
    imports = 'import "gpuplane.dev/catalogue/lib"\n' if "lib." in parameters else ""
    return f"package schema\n{imports}#Parameters: {{\n{parameters}\n}}\n"


def add_type(repo, name, objects, parameters=POD_PARAMETERS, definition="lifecycle: run"):
    repo.write(f"components/{name}/definition.yaml", f"description: Made for a test.\n{definition}\n")
    repo.write(f"components/{name}/schema.cue", _contract(parameters))
    repo.write(f"components/{name}/template.jsonnet", f"{LIB}function(params, ctx)\n{objects}\n")


def add_trait(repo, name, objects, parameters="", definition=""):
    head = "description: Made for a test.\nappliesTo: [run, service, data]"
    repo.write(f"traits/{name}/definition.yaml", f"{head}\n{definition}\n")
    repo.write(f"traits/{name}/schema.cue", _contract(parameters))
    repo.write(f"traits/{name}/patch.jsonnet", f"{LIB}function(params, ctx, objects)\n{objects}\n")


def in_pods(change):
    return f"lib.mapPods(ctx, objects, function(pod) pod + {change})"


def in_containers(change):
    return f"lib.mapContainers(ctx, objects, function(container) container + {change})"
