"""Container images, built from pinned packages with no Docker, and cached.

An image is a TOML file. Every image has busybox, and one with packages has them in /opt/conda, with the C library.

| Key | Holds |
|---|---|
| `conda`, `pip` | the pinned packages. `pip_without_dependencies` installs only those that it names |
| `env`, `entrypoint`, `cmd`, `user`, `workdir` | as in a Dockerfile |
| `files` | texts by path. One that starts with `#!` can be run |
| `folders` | `[mode, owner]` by path |
| `links` | targets by path |
| `without` | busybox's programs to leave out |
"""

import fcntl
import hashlib
import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import tomllib
from pathlib import Path, PurePosixPath

from platformdirs import user_cache_path

from tests.testbed.nodes.sandbox import machine_network

C_LIBRARY = "2.34"
_INSTALL = """
import asyncio, os, pathlib, sys
from rattler import Gateway, Subdir, VirtualPackage, install, solve
async def main(cache, prefix, *specs):
    specs = [spec.replace("SUBDIR", str(Subdir.current())) for spec in specs]
    gateway = Gateway(cache_dir=pathlib.Path(cache, "index"))
    records = await solve(["conda-forge"], specs, gateway=gateway, virtual_packages=VirtualPackage.detect())
    await install(records, prefix, cache_dir=pathlib.Path(cache, "packages"), show_progress=False)
asyncio.run(main(*sys.argv[1:]))
os._exit(0)  # rattler's threads can crash the interpreter while it shuts down.
"""
_NOT_NEEDED = ("include", "man", "share/doc", "share/man", "conda-meta")


def _cache():
    return Path(os.environ.get("GPUPLANE_CACHE") or user_cache_path("gpuplane")).absolute()


def read_image(file):
    return tomllib.loads(file.read_text("utf-8"))


def parts_of(spec):
    """An image's configuration, the files of its cached layers, and the content of its last layer."""
    layers = package_layers(spec)
    own = _own_layer(spec)
    digests = [*(layer.stem for layer in layers), hashlib.sha256(own).hexdigest()]
    env = {"PATH": "/opt/conda/bin:/opt/conda/sbin:/usr/local/bin:/bin"} | spec.get("env", {})
    config = {
        "architecture": {"x86_64": "amd64", "aarch64": "arm64"}[os.uname().machine],
        "os": "linux",
        "config": {
            "Env": [f"{key}={value}" for key, value in env.items()],
            "Entrypoint": spec.get("entrypoint"),
            "Cmd": spec.get("cmd"),
            "User": spec.get("user", ""),
            "WorkingDir": spec.get("workdir", ""),
        },
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{digest}" for digest in digests]},
    }
    return config, layers, own


def write_image(spec, name, output):
    """Writes the image to a stream, as the archive that `docker save` would make."""
    config, layers, own = parts_of(spec)
    digests = [digest.removeprefix("sha256:") for digest in config["rootfs"]["diff_ids"]]
    manifest = [{"Config": "config.json", "RepoTags": [name], "Layers": [f"{d}.tar" for d in digests]}]
    with tarfile.open(fileobj=output, mode="w|", bufsize=1 << 20, copybufsize=1 << 20) as archive:
        for layer in layers:
            archive.add(layer, layer.name)
        _add(archive, f"{digests[-1]}.tar", own)
        _add(archive, "config.json", json.dumps(config).encode())
        _add(archive, "manifest.json", json.dumps(manifest).encode())


def package_layers(spec):
    """The archives of the C library and of /opt/conda, if the image has packages."""
    packages = {key: spec[key] for key in ("conda", "pip", "pip_without_dependencies") if key in spec}
    if not packages:
        return []
    return [
        _cached({"conda": [f"sysroot_SUBDIR =={C_LIBRARY}"]}, _pack_c_library),
        _cached(packages, _pack_environment),
    ]


def _cached(packages, pack):
    """Returns a layer with these packages, which is named by its digest. It is made once on a machine."""
    key = hashlib.sha256(json.dumps(packages, sort_keys=True).encode()).hexdigest()[:12]
    folder = _cache() / "images" / key
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not any(folder.glob("*.tar")):
            unfinished = folder / "unfinished"
            # The image keeps this path. The cache may be below /tmp, which a pod covers with a volume.
            with tempfile.TemporaryDirectory(prefix="image-", dir="/var/tmp") as scratch:
                _install(packages, prefix := Path(scratch, "prefix"))
                with tarfile.open(unfinished, "w", copybufsize=1 << 20) as layer:
                    pack(layer, prefix)
            with unfinished.open("rb") as file:
                unfinished.rename(folder / f"{hashlib.file_digest(file, 'sha256').hexdigest()}.tar")
    return next(folder.glob("*.tar"))


def _install(packages, prefix):
    # The installer starts threads, so it gets a process of its own.
    commands = [[sys.executable, "-c", _INSTALL, _cache(), prefix, *packages["conda"]]]
    for key, flags in {"pip": (), "pip_without_dependencies": ["--no-deps"]}.items():
        if key in packages:
            commands.append([prefix / "bin/python", "-I", "-m", "pip", "install", *flags, *packages[key]])
    with machine_network():
        for command in commands:
            done = subprocess.run(command, capture_output=True, text=True)
            assert done.returncode == 0, f"could not install {packages}:\n{done.stdout}{done.stderr}"


def _pack_c_library(layer, prefix):
    [root] = prefix.glob("*-conda-linux-gnu/sysroot")
    for library in sorted(root.glob("lib64/*.so.*")):
        if library.is_file():
            _add(layer, f"lib64/{library.name}", library.read_bytes(), 0o755)
    _link(layer, "lib", "lib64")


def _pack_environment(layer, prefix):
    """Scripts and libraries name the prefix in which they were installed, so that stays as a link."""

    def needed(entry):
        entry.uid = entry.gid = 0
        entry.mode |= 0o555 if entry.mode & 0o100 else 0o444
        return None if entry.name.removeprefix("opt/conda/") in _NOT_NEEDED else entry

    layer.add(prefix, "opt/conda", filter=needed)
    _link(layer, prefix, "/opt/conda")


def _own_layer(spec):
    busybox = Path(shutil.which("busybox"))
    programs = subprocess.run([busybox, "--list"], capture_output=True, text=True, check=True).stdout.split()
    files = {"/etc/passwd": "root:x:0:0::/root:/bin/sh\n", "/etc/group": "root:x:0:\n"} | spec.get(
        "files", {}
    )
    links = {
        f"/bin/{name}": "busybox" for name in programs if name not in ["busybox", *spec.get("without", ())]
    }
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w") as layer:
        for path, (mode, owner) in ({"/tmp": (0o1777, 0)} | spec.get("folders", {})).items():
            _add(layer, path, mode=mode, type=tarfile.DIRTYPE, uid=owner, gid=owner)
        _add(layer, "bin/busybox", busybox.read_bytes(), 0o755)
        for path, target in (links | {"/usr/bin/env": "/bin/busybox"} | spec.get("links", {})).items():
            _link(layer, path, target)
        for path, text in files.items():
            _add(layer, path, text.encode(), 0o755 if text.startswith("#!") else 0o644)
    return content.getvalue()


def _link(layer, path, target):
    _add(layer, path, mode=0o777, type=tarfile.SYMTYPE, linkname=target)


def _add(archive, path, content=b"", mode=0o644, **fields):
    entry = tarfile.TarInfo(str(PurePosixPath(path)).lstrip("/"))
    for name, value in {"size": len(content), "mode": mode, **fields}.items():
        setattr(entry, name, value)
    archive.addfile(entry, io.BytesIO(content))
