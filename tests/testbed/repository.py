"""Platform repositories on disk, driven through the `gpuplane` command as a user drives them."""

import json
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import yaml

from tests.support.repo import CATALOGUE, PROJECT, SOURCES
from tests.testbed.upstream import read_documents


def document(kind, name, spec):
    return {"apiVersion": "gpuplane.dev/v1", "kind": kind, "metadata": {"name": name}, "spec": spec}


@dataclass(frozen=True)
class Repository:
    root: Path

    def copy(self, root, folders=(*CATALOGUE, *SOURCES)):
        for folder in folders:
            shutil.copytree(self.root / folder, root / folder)
        return Repository(root)

    def write(self, relative, *documents):
        path = self.root / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(yaml.safe_dump_all(documents, sort_keys=False))

    def edit(self, relative, name, **fields):
        """Set fields of the spec of one document in a file."""
        documents = read_documents([self.root / relative])
        next(doc for doc in documents if doc["metadata"]["name"] == name)["spec"].update(fields)
        self.write(relative, *documents)

    def specs(self, kind):
        """One kind's specs by name, as written: what tests expect owes nothing to the loader."""
        files = [file for folder in SOURCES for file in (self.root / folder).rglob("*.yaml")]
        return {doc["metadata"]["name"]: doc["spec"] for doc in read_documents(files) if doc["kind"] == kind}

    def errors(self):
        """The findings with which the gate refuses."""
        findings = json.loads(self._run("check", "--format", "json", exits=(0, 1)))["findings"]
        return [finding for finding in findings if finding["severity"] == "error"]

    def render(self, env="*"):
        """Each cluster's objects, in an order in which they can be applied."""
        clusters = {}
        with tempfile.TemporaryDirectory() as out:
            self._run("render", "--out", out, *(["--env", env] if env != "*" else []), exits=(0,))
            for folder in sorted(Path(out).glob(f"{env}/clusters/[!.]*")):
                for part in ("shared", "tenants/*/tenancy", "tenants/*/workloads"):
                    objects = read_documents(folder.glob(f"{part}/[!.]*.yaml"))
                    clusters.setdefault(folder.name, []).extend(objects)
        return {
            name: sorted(objects, key=lambda obj: obj["kind"] != "Namespace")
            for name, objects in clusters.items()
        }

    def _run(self, *arguments, exits):
        command = [Path(sys.executable).with_name("gpuplane"), *arguments, "--repo", self.root]
        result = subprocess.run(command, capture_output=True, text=True)
        assert result.returncode in exits, f"gpuplane {arguments[0]}:\n{result.stdout}{result.stderr}"
        return result.stdout


EXAMPLE = Repository(PROJECT)
