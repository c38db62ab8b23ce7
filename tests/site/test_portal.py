"""The portal in a real browser, and the files beside it. They share a file so that it is built once."""

import os
import re
import subprocess
import sys
from urllib.parse import urldefrag

import pytest
from playwright.sync_api import expect

from tests.site.showcase import LONG_NAME, MARKUP, PRIVATE
from tests.support.repo import files_below, objects_in

SURVEY = """() => ({
  links: [...document.links].map((link) => link.href),
  ids: [...document.querySelectorAll("[id]")].map((each) => each.id),
  overflows: [document.documentElement, ...document.querySelectorAll(".card")]
    .some((each) => each.scrollWidth > each.clientWidth),
})"""
WRITE = """
import datetime, pathlib, sys
from gpuplane.site.generate import write_site
write_site(*map(pathlib.Path, sys.argv[1:3]), datetime.date.fromisoformat(sys.argv[3]))
"""
CELLS = (
    "(rows) => rows.map((row) => [...row.cells].map((cell) => cell.innerText.replace(/\\s+/g, ' ').trim()))"
)


@pytest.fixture(params=["file", "http"])
def base(request, portal, served):
    return served if request.param == "http" else f"{portal.out.as_uri()}/"


def rows(page, selector):
    return page.locator(f"{selector} tr:has(td):visible").evaluate_all(CELLS)


def test_every_link_leads_to_a_page_that_fits_a_phone(page, portal):
    page.set_viewport_size({"width": 375, "height": 700})
    waiting, surveys = {(portal.out / "index.html").as_uri()}, {}
    while waiting:
        page.goto(address := waiting.pop())
        surveys[address] = page.evaluate(SURVEY)
        waiting |= {urldefrag(link).url for link in surveys[address]["links"] if ".html" in link}
        waiting -= surveys.keys()
    assert surveys.keys() == {path.as_uri() for path in portal.out.rglob("*.html")}
    assert [address for address, survey in surveys.items() if survey["overflows"]] == []

    page.keyboard.press("/")
    expect(page.locator("head script")).to_have_count(2)
    page.wait_for_function("() => window.gpuplaneIndex")
    links = {f"{portal.out.as_uri()}/{entry[2]}" for entry in page.evaluate("gpuplaneIndex")}
    links.update(link for survey in surveys.values() for link in survey["links"])
    links.remove((portal.out / "catalog-info.yaml").as_uri())
    for address, anchor in map(urldefrag, links):
        assert not anchor or surveys[address]["ids"].count(anchor) == 1, (address, anchor)
        assert "injected" not in surveys[address]["ids"]


def test_search_by_keyboard(page, base):
    page.goto(base + "types/notebook.html")
    page.keyboard.press("/")
    page.keyboard.type("NLP training")
    options = page.get_by_role("option")
    expect(options.locator("b")).to_have_text([LONG_NAME, "lora-trial", "quiet", "sft-run"])
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    page.wait_for_url(base + "tenants/nlp.html#component.lora-trial")

    page.get_by_role("combobox").fill("nothing-is-called-this")
    expect(page.locator("#found")).to_have_text("Nothing matches.")
    page.keyboard.press("Escape")
    expect(page.locator("#found")).to_be_hidden()
    page.get_by_role("combobox").fill("quota-exceeded")
    options.first.click()
    expect(page.locator("tr:target")).to_contain_text("Fix:")


def test_markup_shows_as_text(page, served):
    for path in ("tenants/vision.html", "waivers.html", "environments/dev.html"):
        page.goto(served + path)
        expect(page.locator("main")).to_contain_text(MARKUP)
    page.get_by_role("combobox").fill("onerror")
    expect(page.get_by_role("option")).to_contain_text(MARKUP)
    assert page.locator("#injected").count() == 0


def test_the_policy_stops_an_inline_script(browser, base):
    page = browser.new_page()
    page.goto(base + "index.html")
    page.evaluate(
        "document.body.append(Object.assign(document.createElement('script'), {text: 'window.ran=1'}))"
    )
    assert page.evaluate("window.ran") is None
    page.close()


def test_capacity_counts_shared_clusters_slices_and_departments(page, served):
    page.goto(served + "index.html")
    # 72 + 24 + 16 in the example. In the lab 8 a100 and 2 l4, which are cut, 96 h200, and 44 others.
    expect(page.locator(".tiles dd").first).to_contain_text("262")
    assert rows(page, '[id="lab.h200"]') == [["research", "16", "40"], ["Unassigned", "8 of 64"]]
    assert rows(page, '[id="lab.a100-small"]') == [["research", "8", "0"], ["Unassigned", "24 of 32"]]
    shared = rows(page, '[id="onprem.h100"]')
    assert [row[0] for row in shared] == ["dev", "staging", "prod", "Unassigned"]
    assert sum(int(cell.split()[0]) for row in shared for cell in row[1:]) == 72
    widths = page.locator('[id="lab.h200"] rect').evaluate_all(
        "(all) => all.map((e) => e.getAttribute('width'))"
    )
    assert widths == ["25.0%", "62.5%"]


def test_a_tenants_page(page, served):
    page.goto(served + "tenants/evals.html")
    expect(page.locator(".facts")).to_contain_text("egress in dev")
    page.goto(served + "tenants/speech.html")
    assert ["research", "h200", "16 GPUs", "up to 32", "all that is idle", "—"] in rows(page, "#quota")
    expect(page.locator(".tiles")).to_contain_text("no price for b200")
    page.goto(served + "tenants/nlp.html")
    # 6 l40s at 1.1 and 16 h100 at 3.5.
    expect(page.locator(".tiles")).to_contain_text("62.60")
    components = rows(page, "#components")
    chat = ["chat ghcr.io/acme/chat:1.9.0", "inference-service", "prod", "2 to 4 × h100", "7.00 to 14.00"]
    assert chat in components
    assert [row[0] for row in components if "Refused" in row[0]] == [f"{LONG_NAME} Refused"]


def test_what_runs_and_what_waits(page, served, portal):
    first, second = (portal.repo.git("rev-parse", ref)[:8] for ref in ("main~", "main"))
    page.goto(served + "environments/dev.html")
    [nlp] = (row for row in rows(page, "#parts") if "Waiting" in row[2])
    assert nlp == [
        "nlp",
        f"{first} Start the platform chat lora-trial scratch workbench",
        f"Waiting {second} Update chat {MARKUP}",
    ]
    page.goto(served + "environments.html")
    states = page.locator(".stage .badge:first-child")
    expect(states).to_have_text(["1 waiting", "Up to date", "Not published", "Not published"])


def test_waivers_by_expiry(page, served):
    page.goto(served + "waivers.html")
    expect(page.locator("tbody th")).to_have_text(["lapsed", "ending", "lasting"])
    expect(page.locator(".badge")).to_have_text(["Expired", "10 days left", "Active"])


def test_filtering_and_copying(page, served, portal):
    page.goto(served + "tenants.html")
    page.get_by_placeholder("Filter").fill("cc-1042")
    assert [row[0] for row in rows(page, "#tenants")] == ["evals", "nlp Refused"]
    # The button says "Copied" for two seconds, which a busy machine could miss.
    page.clock.install(time=0)
    page.clock.pause_at(86_400)
    page.goto(served + "types/training-job.html")
    assert ["image", "required"] in [row[:2] for row in rows(page, "#parameters")]
    page.get_by_role("button", name="Copy").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    page.clock.run_for(2000)
    expect(page.get_by_role("button", name="Copied")).to_have_count(0)
    name = page.locator("summary").first.inner_text()
    copied = page.evaluate("navigator.clipboard.readText()")
    assert copied == portal.repo.read(f"components/training-job/examples/{name}")
    assert not re.search("refused|expected", " ".join(page.locator("summary").all_inner_texts()))


def test_dark_mode_follows_the_system(page, served):
    page.goto(served + "index.html")
    for scheme, is_light in (("light", True), ("dark", False)):
        page.emulate_media(color_scheme=scheme)
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        assert {int(part) > 128 for part in re.findall(r"\d+", colour)} == {is_light}


def test_no_value_or_address_is_shown(portal):
    everything = b"".join(files_below(portal.out).values())
    for text in (PRIVATE, "cloud.example.com", "git.example.com", str(portal.repo.root)):
        assert text.encode() not in everything


@pytest.mark.slow
def test_another_process_writes_the_same_bytes(portal, tmp_path):
    out = tmp_path / portal.out.name
    command = [sys.executable, "-c", WRITE, portal.repo.root, out, str(portal.day)]
    subprocess.run(command, env=os.environ | {"PYTHONHASHSEED": "7"}, check=True)
    assert files_below(out) == files_below(portal.out)


def test_backstage_entities_follow_the_descriptor_format(portal):
    entities = objects_in((portal.out / "catalog-info.yaml").read_bytes())
    by_reference = {"{kind}:{namespace}/{name}".format(**e, **e["metadata"]).lower(): e for e in entities}
    assert len(by_reference) == len(entities)
    for entity in entities:
        metadata, spec = entity["metadata"], entity["spec"]
        assert entity["apiVersion"] == "backstage.io/v1alpha1"
        for name in (metadata["name"], metadata["namespace"], *metadata.get("tags", ())):
            assert len(name) <= 63 and re.fullmatch("[a-z0-9]+([-.][a-z0-9]+)*", name)
        if entity["kind"] == "Component":
            assert spec["type"] and spec["lifecycle"] and spec["owner"] in by_reference
        else:
            assert spec["type"] and spec["children"] == []
    parent = by_reference["group:gpuplane-acme/speech"]["spec"]["parent"]
    assert f"group:gpuplane-acme/{parent}" in by_reference
    lifecycles = {e["metadata"]["title"]: e["spec"].get("lifecycle") for e in entities}
    assert (lifecycles["chat"], lifecycles[LONG_NAME]) == ("production", "experimental")
