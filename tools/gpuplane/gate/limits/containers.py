"""The limits that the API server, the container runtime and the kernel put on a pod and its containers."""

import re
from collections.abc import Iterator, Mapping, Sequence

from gpuplane.gate.limits.excess import Excess, above
from gpuplane.model.findings import KeyPath
from gpuplane.model.pods import PodSet
from gpuplane.model.quantities import MEBIBYTE, parse, readable
from gpuplane.model.values import Json, dig

_API, _KERNEL = "the API server", "Linux"
_STRING_BYTES = 32 * 4096 - 1
"""`MAX_ARG_STRLEN` in Linux's include/uapi/linux/binfmts.h, less the NUL at the end."""
_ALL_BYTES = 2 * 1024 * 1024
"""A quarter of the usual stack of 8 MiB. See `bprm_stack_limits` in Linux's fs/exec.c."""
_PER_STRING = 9
"""Each string also takes a NUL and a pointer."""
_LEAST_MEMORY = 12 * MEBIBYTE
"""`defaultContainerMinMemory` of CRI-O, which refuses a lower limit. A Cluster does not say which runtime it has."""
_REFERENCE = re.compile(r"\$\$|\$\(([^)]*)\)")
_USE_A_FILE = "put the text in a file, in the image or on a volume"
_COMMANDS = (
    *((probe, "exec", "command") for probe in ("startupProbe", "readinessProbe", "livenessProbe")),
    *(("lifecycle", hook, "exec", "command") for hook in ("postStart", "preStop")),
)


def container_excesses(pods: PodSet, body: Json, objects: Sequence[Json]) -> Iterator[Excess]:
    """Checks one pod template of `body`. Its variables may come from the ConfigMaps among `objects`."""
    pod = pods.template["spec"]
    path = pods.path if dig(body, pods.path) is pod else (*pods.path, "spec")
    maps = {
        item["metadata"]["name"]: item.get("data") or {} for item in objects if item["kind"] == "ConfigMap"
    }
    yield from _host(pod, path, body["metadata"])
    for field in ("initContainers", "containers"):
        for index, container in enumerate(pod.get(field) or ()):
            yield from _process(container, (*path, field, index), maps)
            yield from _container(container, (*path, field, index))


def _host(pod: Json, path: KeyPath, metadata: Json) -> Iterator[Excess]:
    """Checks host names and DNS, as in Kubernetes' pkg/apis/core/validation/validation.go."""
    for field in ("hostname", "subdomain"):
        yield from above(
            (*path, field), f"{field} has {{}} characters", len(pod.get(field) or ""), 63, _API, "shorten it"
        )
    if pod.get("setHostnameAsFQDN") and pod.get("subdomain"):
        # A pod's own name is longer than its owner's, and the cluster's domain is taken to be the usual one.
        host = pod.get("hostname") or f"{metadata['name']}-0"
        full = f"{host}.{pod['subdomain']}.{metadata['namespace']}.svc.cluster.local"
        what, help = f"the host name {full} has {{}} characters", "remove setHostnameAsFQDN"
        yield from above((*path, "setHostnameAsFQDN"), what, len(full), 64, _KERNEL, help)
    for field, most in (("nameservers", 3), ("searches", 32)) if pod.get("dnsConfig") else ():
        amount = len(pod["dnsConfig"].get(field) or ())
        yield from above(
            (*path, "dnsConfig", field), f"{field} has {{}} entries", amount, most, _API, "remove some"
        )


def _container(container: Json, path: KeyPath) -> Iterator[Excess]:
    limit = dig(container, ("resources", "limits", "memory"), 0)
    if 0 < parse(limit) < _LEAST_MEMORY:
        message = (
            f"the container {container['name']} has {readable('memory', parse(limit))} of memory, "
            f"and a container runtime needs {readable('memory', _LEAST_MEMORY)} to start one"
        )
        help = "ask for more, and check the unit: Gi is 1024Mi"
        yield Excess((*path, "resources", "limits", "memory"), message, help, ("memory", "sidecars"))
    # See `RepositoryNameTotalLengthMax` in github.com/distribution/reference.
    repository = re.split("[:@]", (container.get("image") or "").partition("/")[2])[0]
    what = "the image's name has {} characters"
    yield from above((*path, "image"), what, len(repository), 255, "the kubelet", "shorten it", "image")
    for index, port in enumerate(container.get("ports") or ()):
        what, length = "a port's name has {} characters", len(port.get("name") or "")
        yield from above((*path, "ports", index, "name"), what, length, 15, _API, "shorten it")
    for index, mount in enumerate(container.get("volumeMounts") or ()):
        for field in ("mountPath", "subPath", "subPathExpr"):
            # NAME_MAX and PATH_MAX, in Linux's include/uapi/linux/limits.h.
            if len(text := (mount.get(field) or "").encode()) > 255:
                place, longest = (*path, "volumeMounts", index, field), max(map(len, text.split(b"/")))
                for what, amount, most in (("a file's name", longest, 255), ("a path", len(text), 4095)):
                    yield from above(
                        place,
                        f"{what} has {{}} bytes",
                        amount,
                        most,
                        _KERNEL,
                        "shorten it",
                        "volumes",
                        "traits",
                    )


def _process(container: Json, path: KeyPath, maps: Mapping[str, Json]) -> Iterator[Excess]:
    """Checks what `execve` is given. The image's own variables, and those from Secrets, are not known."""
    sizes: dict[str, int] = {}
    for name, size, place in _variables(container, maps, sizes):
        sizes[name] = size
        if (whole := len(name) + 1 + size) > _STRING_BYTES:
            what = f"the variable {name[:80]} has {{}} bytes with its name"
            yield from above((*path, *place), what, whole, _STRING_BYTES, _KERNEL, _USE_A_FILE, "envVars")
    total = sum(len(name) + 1 + size + _PER_STRING for name, size in sizes.items())
    for steps in (("command",), ("args",), *_COMMANDS):
        for index, text in enumerate(dig(container, steps, ()) if steps[0] in container else ()):
            size = _expanded_size(text or "", sizes)
            total += size + _PER_STRING if len(steps) == 1 else 0
            what = "an argument has {} bytes"
            yield from above(
                (*path, *steps, index), what, size, _STRING_BYTES, _KERNEL, _USE_A_FILE, "args", "command"
            )
    what = "the arguments and variables of a container have {} bytes"
    yield from above(path, what, total, _ALL_BYTES, _KERNEL, _USE_A_FILE, "args", "envVars")


def _variables(
    container: Json, maps: Mapping[str, Json], earlier: Mapping[str, int]
) -> Iterator[tuple[str, int, KeyPath]]:
    """Yields each variable with its bytes and place, in the order in which the kubelet sets them."""
    for index, source in enumerate(container.get("envFrom") or ()):
        for key, value in maps.get(dig(source, ("configMapRef", "name")), {}).items():
            yield f"{source.get('prefix') or ''}{key}", len(str(value).encode()), ("envFrom", index)
    for index, variable in enumerate(container.get("env") or ()):
        if key := dig(variable, ("valueFrom", "configMapKeyRef")):
            size = len(str(maps.get(key.get("name"), {}).get(key["key"], "")).encode())
        else:
            size = _expanded_size(variable.get("value") or "", earlier)
        yield variable["name"], size, ("env", index, "name")


def _expanded_size(text: str, sizes: Mapping[str, int]) -> int:
    """Returns the bytes of a text once `$(NAME)` and `$$` are replaced. Only sizes are added, as they can be huge.

    This imitates `Expand` in Kubernetes' third_party/forked/golang/expansion/expand.go.
    """
    size = len(text.encode())
    # What follows the last bracket has no reference, and searching it for one would take quadratic time.
    end = text.rfind(")") + 1
    for match in _REFERENCE.finditer(text, 0, end):
        if match[1] is None:
            size -= 1
        elif match[1] in sizes:
            size += sizes[match[1]] - len(match[0].encode())
    return min(size - text.count("$$", end), 10**12)
