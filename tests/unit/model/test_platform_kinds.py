from gpuplane.model.manifests import place_of
from gpuplane.model.objects import identity
from gpuplane.model.platform_kinds import PLATFORM_KINDS
from tests.hardware.guide import guide
from tests.live.cost.fleet import fleet
from tests.release.small import allow_submit
from tests.support.repo import objects_in


def test_the_table_has_exactly_the_kinds_rendered_outside_components(repo, lab, tmp_path):
    """Between them, these platforms use every feature that renders a kind of its own."""
    rendered = set()
    repo.set("platform/clusters.yaml", "cloud", distribution="openshift", kueue={}, kubernetes="1.36")
    allow_submit(lab, "team", ["prod"])
    for result in (guide(repo).render(), fleet(tmp_path / "fleet").render(), lab.render()):
        assert result.findings == []
        for path, content in result.files.items():
            _, _, is_component = place_of(path.partition("/")[2])
            if path.endswith(".yaml") and not is_component:
                rendered |= {identity(body)[:2] for body in objects_in(content)}
    # The guard has these too. They stay in components/kinds.yaml alone, which tells the policies where pods are.
    of_the_guard = {("", "Service"), ("apps", "Deployment"), ("policy", "PodDisruptionBudget")}
    assert rendered == {(kind.group, name) for name, kind in PLATFORM_KINDS.items()} | of_the_guard
