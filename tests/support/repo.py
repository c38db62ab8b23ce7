"""A platform repository in a temporary folder, and the `gpuplane` command run on it in this process."""

import io
import json
import os
import shutil
import subprocess
import sys
import textwrap
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

import yaml

from gpuplane.cli import main as cli

PROJECT = Path(__file__).parents[2]
CATALOGUE = ("components", "traits", "policies")
SOURCES = ("platform", "environments", "tenants")

# Parsing does not change the parser, so the commands that run in this process can share one.
cli.parser = cache(cli.parser)


def document(kind, name, spec):
    """The text of a document whose spec starts at line 5. A spec given as text is kept as typed."""
    text = spec if isinstance(spec, str) else yaml.safe_dump(spec, sort_keys=False)
    head = f"apiVersion: gpuplane.dev/v1\nkind: {kind}\nmetadata: {{name: {name}}}\nspec:\n"
    return head + textwrap.indent(textwrap.dedent(text).strip("\n"), "  ") + "\n"


def files_below(folder):
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def objects_in(content):
    return list(yaml.load_all(content, yaml.CSafeLoader))


@dataclass(frozen=True)
class Result:
    code: int
    out: str
    err: str
    files: dict | None = None
    """After a render, all that the output folder holds."""

    @cached_property
    def findings(self):
        assert self.code in (0, 1), self.err
        return json.loads(self.out)["findings"]

    @property
    def places(self):
        return [(each["rule"], each["file"], each["line"]) for each in self.findings]

    def objects(self, within=""):
        """The rendered objects in files whose path holds this text."""
        assert self.code == 0, self.out + self.err
        paths = [path for path in self.files if within in path and path.endswith(".yaml")]
        return [body for path in paths for body in objects_in(self.files[path])]

    def one(self, kind, within="", name=None):
        [body] = (
            body
            for body in self.objects(within)
            if body["kind"] == kind and name in (None, body["metadata"]["name"])
        )
        return body

    def pod(self, within):
        """The spec of the only pod template in these files."""
        [template] = (body["spec"]["template"] for body in self.objects(within) if "template" in body["spec"])
        return template["spec"]


@dataclass(frozen=True)
class Repo:
    root: Path

    @classmethod
    def example(cls, root, sources=PROJECT):
        ignored = shutil.ignore_patterns("*_test.rego", "examples")
        for parent, folders in ((PROJECT, CATALOGUE), (sources, SOURCES)):
            for folder in folders:
                shutil.copytree(parent / folder, root / folder, ignore=ignored, copy_function=shutil.copyfile)
        return cls(root)

    @classmethod
    def lab(cls, root):
        """One environment, `prod`, and one tenant, `team`, that is granted every trait."""
        lab = cls.example(root, PROJECT / "tests/golden/sources")
        traits = sorted(path.parent.name for path in root.glob("traits/*/definition.yaml"))
        lab.set("tenants/team/tenant.yaml", "team", traits=traits)
        return lab

    @property
    def out(self):
        return self.root / "rendered"

    def read(self, path):
        return (self.root / path).read_text("utf-8")

    def write(self, path, content):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def edit(self, path, old, new):
        assert old in self.read(path)
        return self.write(path, self.read(path).replace(old, new, 1))

    def set(self, path, name, **fields):
        """Sets fields of one document's spec. The file is laid out anew."""
        documents = objects_in(self.read(path))
        next(each for each in documents if each["metadata"]["name"] == name)["spec"].update(fields)
        return self.write(path, yaml.safe_dump_all(documents, sort_keys=False))

    def add(self, path, kind, name, spec):
        return self.write(path, document(kind, name, spec))

    def tenant(self, name, spec):
        """`spec` is text, to which the fields that every Tenant needs are added."""
        needed = f'\nowners: ["@acme/owners"]\ngroups: [{name}-members]\ncostCenter: cc-1'
        return self.add(f"tenants/{name}/tenant.yaml", "Tenant", name, textwrap.dedent(spec).strip() + needed)

    def component(self, tenant, name, spec=""):
        """`spec` is text. Unless it names a type, it is completed to a training job on one GPU in prod."""
        text = textwrap.dedent(spec).strip()
        given = {line.partition(":")[0] for line in text.split("\n")}
        defaults = {"env": "prod"} | ({} if "type" in given else {"type": "training-job", "gpus": 1})
        defaults |= {"image": "ghcr.io/acme/app:v1"} if "gpus" in {*given, *defaults} else {}
        text += "".join(f"\n{key}: {value}" for key, value in defaults.items() if key not in given)
        return self.add(f"tenants/{tenant}/{name}.yaml", "Component", name, text)

    def run(self, *arguments):
        with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
            try:
                code = cli.main(["--repo", str(self.root), *map(str, arguments)])
            except SystemExit as misuse:
                code = misuse.code
        return Result(code, out.getvalue(), err.getvalue())

    def report(self, *arguments, code=0):
        """What a command prints as JSON. It must end with this exit code; None accepts 0 and 1."""
        result = self.run(*arguments, "--format", "json")
        assert result.code in ((0, 1) if code is None else (code,)), result.out + result.err
        assert result.out, result.err
        return json.loads(result.out)

    def check(self, *arguments):
        return self.run("check", "--format", "json", *arguments)

    def render(self, *arguments):
        result = self.run("render", "--out", self.out, "--format", "json", *arguments)
        return replace(result, files=files_below(self.out))

    def spawn(self, *arguments, **variables):
        """The command in a process of its own, with these environment variables."""
        command = [sys.executable, "-m", "gpuplane", "--repo", self.root, *arguments]
        done = subprocess.run(command, env=os.environ | variables, capture_output=True, encoding="utf-8")
        return Result(done.returncode, done.stdout, done.stderr)
