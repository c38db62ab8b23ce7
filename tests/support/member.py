"""A tenant's member at their own machine: a kubeconfig, the repository's URL, and no clone."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from gpuplane.engines.programs import engine
from tests.support.repo import Result


@dataclass(frozen=True)
class Member:
    folder: Path
    """Where they type, and keep their code."""
    variables: dict
    env: str = "prod"

    @classmethod
    def at(cls, home, remote, plane=None, name="ada", group="team-members", env="prod"):
        (home / "code").mkdir(parents=True)
        config = json.loads(plane.kubeconfig.read_text()) if plane else None
        if config:
            config["users"][0]["user"] |= {"as": name, "as-groups": [group]}
            config["contexts"][0]["name"] = config["current-context"] = "main"
            (home / "kubeconfig").write_text(json.dumps(config))
        programs = os.pathsep.join(
            [*(str(engine(name).parent) for name in ("cue", "opa")), os.environ["PATH"]]
        )
        variables = {
            "HOME": str(home),
            "PATH": programs,
            "KUBECONFIG": str(home / "kubeconfig"),
            "GPUPLANE_REPO": remote.as_uri(),
            "GPUPLANE_DEBUG": "1",
        }
        return cls(home / "code", variables, env)

    def write(self, name, content):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())

    @contextmanager
    def start(self, command, *words, **options):
        """The command as a process. `--env` is added."""
        line = [sys.executable, "-m", "gpuplane", command, *(["--env", self.env] if self.env else []), *words]
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(line, cwd=self.folder, env=self.variables, **streams | options) as process:
            try:
                yield process
            finally:
                process.kill()

    def types(self, command, *words, stdin=None):
        with self.start(
            command, *words, **({"stdin": subprocess.PIPE} if stdin is not None else {})
        ) as process:
            out, err = process.communicate(stdin and stdin.encode(), timeout=240)
        return Result(process.returncode, out.decode(), err.decode())

    def does(self, command, *words, **options):
        """What a command that must succeed prints."""
        result = self.types(command, *words, **options)
        assert result.code == 0, result.out + result.err
        return result.out

    def reads(self, command, *words):
        return json.loads(self.does(command, "--format=json", *words))
