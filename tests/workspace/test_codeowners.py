"""CODEOWNERS follows the owners in the sources."""

from tests.release.small import add_tenant, publish

FILE = ".github/CODEOWNERS"


def test_tenants_own_their_components_and_the_platform_team_all_else(fresh):
    fresh.set("tenants/nlp/tenant.yaml", "nlp", owners=["@acme/nlp", "@ada"])
    fresh.report("codeowners")
    assert fresh.read(FILE).splitlines()[1:] == [
        "* @acme/platform",
        "/tenants/nlp/ @acme/nlp @ada",
        "/tenants/vision/ @acme/owners",
        "/tenants/*/tenant.yaml @acme/platform",
    ]
    fresh.write(FILE, "# A comment.\n\n" + fresh.read(FILE))
    assert fresh.check("--env", "dev").findings == []


def test_a_stale_file_fails_the_gate_where_it_is_and_holds_back_no_release(fresh):
    fresh.write("CODEOWNERS", "")
    fresh.report("codeowners")
    add_tenant(fresh, "speech")
    [finding] = fresh.check("--base", "main", "--env", "dev").findings
    assert (finding["rule"], finding["file"], finding["line"]) == ("stale-codeowners", "CODEOWNERS", 4)
    assert finding["help"] == "run gpuplane codeowners"
    publish(fresh)

    assert fresh.check("--base", "main", "--env", "dev").code == 0
    fresh.write("CODEOWNERS", fresh.read("CODEOWNERS") + "* @mallory\n")
    assert fresh.check("--base", "main", "--env", "dev").code == 1


def test_broken_sources_write_nothing(fresh):
    fresh.write("tenants/nlp/tenant.yaml", "{")
    fresh.report("codeowners", code=1)
    assert not (fresh.root / FILE).exists()
