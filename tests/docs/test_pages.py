"""The docs are current, complete and linked."""

import re
import signal

import pytest

from gpuplane.load.shapes import definitions
from gpuplane.model.errors import GpuplaneError
from tests.docs.generate import GENERATED, fields_of
from tests.docs.pages import PAGES, PROJECT, prose, read


def links(page):
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", prose(page)) if "://" not in link]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^-\w ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", GENERATED)
def test_generated_pages_are_current(page):
    assert read(page) == GENERATED[page](), "run: make docs"


@pytest.mark.parametrize("page", PAGES)
def test_links_resolve(page):
    for link in links(page):
        path, _, anchor = link.partition("#")
        target = (PROJECT / page).parent / path if path else PROJECT / page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_lists_every_page():
    assert {page for page in PAGES if page.startswith("docs/")} <= set(links("README.md"))


@pytest.mark.parametrize("shape", ["typeDefinition", "traitDefinition", "kinds"])
def test_every_field_of_the_catalogues_files_is_described(shape):
    names = {re.findall(r"\w+", row[0])[-1] for row in fields_of(definitions()[shape], "")}
    names -= {"key"}  # a toleration's, which Kubernetes describes
    assert names <= set(re.findall(r"(\w+)`", prose("docs/extending.md")))


def section(heading):
    return read("docs/reference.md").partition(f"\n## {heading}\n")[2].partition("\n## ")[0]


def test_the_reference_has_the_variables_that_the_source_reads():
    source = "".join(path.read_text("utf-8") for path in PROJECT.glob("tools/gpuplane/**/*.py"))
    used = set(re.findall(r'(?:environ\.get\(|environ\[|getenv\()"([A-Z]\w+)"', source))
    used |= set(re.findall(r'"(GPUPLANE_\w+)"', source))
    listed = set(re.findall(r"^\| `(\w+)`", section("Environment variables"), re.MULTILINE))
    assert listed == used | {"SSL_CERT_FILE"}  # which OpenSSL reads


def test_the_reference_has_every_exit_status():
    codes = {error.exit_code for error in (GpuplaneError, *GpuplaneError.__subclasses__())}
    listed = re.findall(r"^\| (\d+) ", section("Exit status"), re.MULTILINE)
    assert set(map(int, listed)) == {0, *codes, 128 + signal.SIGINT}
