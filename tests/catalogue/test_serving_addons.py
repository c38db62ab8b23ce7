"""The gate refuses what KServe, KEDA, LeaderWorkerSet or the Gateway API would, and KEDA can log in to Prometheus."""

import pytest

from tests.support.marks import assert_as_marked

PLATFORM = "platform/platform.yaml"
SERVICE, KSERVE = "type: inference-service\ngpus: 1\n", "type: kserve-model\ngpus: 1\n"
PROMETHEUS = {"namespace": "monitoring", "url": "https://prometheus.example.com"}
AWAKE = "awake: {from: 0 8 * * *, until: 0 19 * * *}"
SIGNALS = (
    f"gpuUse: 70, queueDepth: {{target: 1, metric: a}}, latency: {{milliseconds: 9, metric: b}}, {AWAKE}"
)
READER = {"kind": "ClusterTriggerAuthentication", "name": "reader"}
TWEAK = """function(params, ctx, objects)
  objects { scaler+: { spec+: { triggers: [objects.scaler.spec.triggers[0] { metadata+: params }] } } }
"""


def test_variables_that_kserve_refuses(lab):
    blocked, protocol = "# error[schema]: allows no variable PYTHONPATH", "# error[schema]: must be v1 or v2"
    cases = [
        f"{KSERVE}envVars:\n  PYTHONPATH: /app {blocked}\ninit: [{{name: first}}]",
        f"{KSERVE}sidecars:\n  - name: side\n    envVars: {{PYTHONPATH: /app}} {blocked}",
        f"{KSERVE}envVars:\n  PROTOCOL: https {protocol}",
        f"{KSERVE}envVars:\n  PROTOCOL: {{secret: settings, key: protocol}} {protocol}",
        f"{KSERVE}envVars: {{PROTOCOL: v2}}\nsidecars: [{{name: side, envVars: {{PROTOCOL: udp}}}}]",
        f"{SERVICE}envVars: {{PYTHONPATH: /app, PROTOCOL: https}}",
    ]
    for index, spec in enumerate(cases):
        lab.component("team", f"case-{index}", spec)
    assert_as_marked(lab, lab.check())


@pytest.mark.parametrize(
    ("spec", "taken"),
    [
        (KSERVE, "model-predictor"),
        ("type: llm-service\nmodel: /m\ngpus: 2\nnodes: 2", "model-group"),
        (f"{SERVICE}traits: [autoscale: {{max: 2, {AWAKE}}}]", "keda-hpa-model"),
    ],
)
def test_a_name_that_an_operator_takes_is_refused(lab, spec, taken):
    lab.component("team", "model", spec)
    lab.component("team", taken, f"{SERVICE}replicas: {{min: 1, max: 2}}")
    [finding] = lab.check().findings
    assert finding["rule"] == "name-collision" and finding["message"].endswith(f" {taken}")


@pytest.mark.parametrize(
    ("addon", "settings"),
    [
        ("gateway-api", {"domain": "Models.example.com"}),
        ("gateway-api", {"domain": "*.example.com"}),
        ("gateway-api", {"domain": "a." * 62 + "com"}),
        ("gateway-api", {"listener": "HTTPS"}),
        ("gateway-api", {"gatewayNamespace": "edge.system"}),
        ("keda", {"authentication": {"name": "reader", "modes": "bearer,basic"}}),
        ("keda", {"authentication": {"modes": "bearer"}}),
        ("prometheus-operator", {"gpuLabelPrefix": "exported-"}),
    ],
)
def test_a_wrong_setting_is_the_platforms_mistake(lab, addon, settings):
    lab.set(PLATFORM, "main", addons=[{addon: settings}])
    [finding] = lab.check().findings
    assert (finding["severity"], finding["file"]) == ("error", PLATFORM)


def with_token(lab, **more):
    keda = {"authentication": {"name": "reader", **more}}
    lab.set(PLATFORM, "main", addons=[{"keda": keda}, {"prometheus-operator": PROMETHEUS}])


@pytest.mark.parametrize(
    ("more", "modes"), [({}, "bearer"), ({"modes": "basic,tls"}, "basic,tls"), ({"modes": "none"}, None)]
)
def test_every_query_of_autoscale_has_the_platforms_credentials(lab, more, modes):
    with_token(lab, **more)
    lab.component("team", "chat", f"{SERVICE}traits: [metrics, autoscale: {{max: 2, {SIGNALS}}}]")
    result = lab.render()
    assert result.findings == []
    triggers = result.one("ScaledObject", "/chat.yaml")["spec"]["triggers"]
    assert [(item.get("authenticationRef"), item["metadata"].get("authModes")) for item in triggers] == [
        (None, None),
        *[(READER, modes)] * 3,
    ]


def test_a_tenant_cannot_use_them_for_a_query_or_server_of_its_own(lab):
    with_token(lab)
    lab.write(
        "traits/tweak/definition.yaml", "description: A test.\nappliesTo: [service]\nafter: [autoscale]\n"
    )
    lab.write(
        "traits/tweak/schema.cue", "package schema\n\n#Parameters: {query?: string, serverAddress?: string}\n"
    )
    lab.write("traits/tweak/patch.jsonnet", TWEAK)
    cases = [
        """{query: 'sum(up{namespace="team-prod"})'}]""",
        """{query: 'sum(up{namespace="ads-prod"})'}]""",
        "{serverAddress: https://other.example.com}]",
    ]
    for index, case in enumerate(cases):
        lab.component(
            "team", f"case-{index}", f"{SERVICE}traits: [autoscale: {{max: 2, gpuUse: 9}}, tweak: {case}"
        )
    query, server = lab.check().findings
    assert query["rule"] == server["rule"] == "operator-reach"
    assert "case-1 would use the platform's credentials for a query" in query["message"]
    assert "case-2 has a trigger that KEDA would follow beyond the platform" in server["message"]


def test_keda_leaves_no_service_at_zero(lab):
    for least in (0, 1):
        lab.component(
            "team", f"from-{least}", f"{SERVICE}traits: [autoscale: {{min: {least}, max: 2, {AWAKE}}}]"
        )
    result = lab.render()
    settings = [result.one("ScaledObject", f"/from-{least}.yaml")["spec"]["advanced"] for least in (0, 1)]
    assert [item.get("restoreToOriginalReplicaCount") for item in settings] == [True, None]
