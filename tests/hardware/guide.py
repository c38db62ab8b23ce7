"""The platform of docs/hardware.md."""

from tests.docs.pages import files
from tests.support.repo import objects_in


def guide(repo):
    for path, text in files("docs/hardware.md").items():
        repo.write(path, text)
    return repo


def with_a_run_on_each(repo):
    [tenant] = objects_in(repo.read("tenants/speech/tenant.yaml"))
    for name in tenant["spec"]["quota"]["research"]:
        repo.component("speech", f"on-{name}", f"env: research\nhardware: {name}")
    return repo
