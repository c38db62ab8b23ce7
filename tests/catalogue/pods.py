"""What a kubelet makes of a rendered pod template: its variables, its files and its command line."""

import re
import subprocess

POD = {
    "metadata.name": "pod-1",
    "metadata.namespace": "team-prod",
    "status.podIP": "10.0.0.7",
    "spec.nodeName": "node-1",
}


def field_of(metadata, reference):
    if reference["fieldPath"] in POD:
        return POD[reference["fieldPath"]]
    part, key = re.fullmatch(r"metadata\.(\w+)\['(.*)'\]", reference["fieldPath"]).groups()
    return metadata[part][key]


def expanded(text, variables):
    return re.sub(r"\$\$|\$\(([^)]*)\)", lambda m: "$" if m[0] == "$$" else variables.get(m[1], m[0]), text)


def variables_of(container, index=0):
    """In the pod that its controller gives this index."""
    metadata = {
        "annotations": {"batch.kubernetes.io/job-completion-index": str(index)},
        "labels": {"training.kubeflow.org/replica-index": str(index)},
    }
    variables = {}
    for each in container["env"]:
        variables[each["name"]] = (
            expanded(each["value"], variables)
            if "value" in each
            else field_of(metadata, each["valueFrom"]["fieldRef"])
        )
    return variables


def files_of(template, container):
    items = {
        (volume["name"], item["path"]): field_of(template["metadata"], item["fieldRef"])
        for volume in template["spec"]["volumes"]
        for item in volume.get("downwardAPI", {}).get("items", ())
    }
    mounts = {each["mountPath"]: (each["name"], each.get("subPath")) for each in container["volumeMounts"]}
    return {path: items[source] for path, source in mounts.items() if source in items}


def output_of(template, folder, index=0, command=None):
    """Runs the first container's command on this machine, with its files in a folder."""
    container = template["spec"]["containers"][0]
    variables, moved = variables_of(container, index), {}
    for number, (path, text) in enumerate(files_of(template, container).items()):
        moved[path] = folder / f"file-{number}"
        moved[path].write_text(text, "utf-8")
    words = command or [*container["command"], *container.get("args", ())]
    line = [moved.get(word, expanded(word, variables)) for word in words]
    return subprocess.run(line, env=variables, capture_output=True, encoding="utf-8", check=True).stdout
