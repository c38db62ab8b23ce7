"""A platform with something for every part of the portal to show."""

import shutil
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

from gpuplane.cli.console import today
from gpuplane.site.generate import write_site
from tests.hardware.guide import guide
from tests.support.git import GitRepo
from tests.support.repo import PROJECT, Repo

MARKUP = '"><img src=x onerror=alert(1)></script><b id=injected>'
PRIVATE = "not-for-the-portal"
LONG_NAME = "a--service-whose-name-goes-on-for-about-as-long-as-it-can"
WAIVERS = {"lapsed": -2, "ending": 10, "lasting": 200}


@dataclass(frozen=True)
class Portal:
    repo: GitRepo
    out: Path
    day: date
    """That for which it was written, even if midnight has passed since."""


def showcase(folder):
    plain, day = guide(Repo.example(folder / "repo")), today()
    for examples in (*PROJECT.glob("components/*/examples"), *PROJECT.glob("traits/*/examples")):
        shutil.copytree(examples, plain.root / examples.relative_to(PROJECT))
    plain.set("tenants/vision/tenant.yaml", "vision", groups=[MARKUP], imagePullSecrets=[PRIVATE])
    plain.set("tenants/evals/tenant.yaml", "evals", openNetwork={"dev": ["egress"]})
    for name, days in WAIVERS.items():
        expires = str(day + timedelta(days))
        spec = {"rule": "registries", "tenant": "vision", "reason": MARKUP, "expires": expires}
        plain.add(f"platform/{name}.yaml", "Waiver", name, spec)
    repo = GitRepo.of(plain)
    repo.report("publish", "dev")
    repo.report("promote", "staging")

    repo.edit("tenants/nlp/chat.yaml", "chat:1.8.2", "chat:1.9.0")
    repo.component("nlp", "quiet", f"env: dev\nenvVars: {{MODE: {PRIVATE}}}\nargs: [{PRIVATE}]")
    repo.component("nlp", LONG_NAME, f"env: dev\npriority: {PRIVATE}")
    repo.merge(f"Update chat {MARKUP}")
    out = folder / "www" / "gpu-platform"
    assert write_site(repo.root, out, day) == []
    return Portal(repo, out, day)
