"""What vLLM needs in order to start: sizes that match its GPUs, a way to its model, and an image for its hardware."""

import pytest

from tests.support.marks import assert_as_marked
from tests.support.repo import Repo

LOCAL = "type: llm-service\nmodel: /models/step=100\ngpus: 8\n"
ERROR, WARNING = "# error[invalid-value]:", "# warning[may-not-work]:"
CONFIG = "args: [--config, /etc/vllm.yaml]\nfiles:\n  /etc/vllm.yaml: "
TENSOR_SIZES = {
    "args: [--data-parallel-size, 2]": 4,
    "args: [--data_parallel_size=4]": 2,
    "args: [-dp, 8]": 1,
    "args: [-dp=2, -tp, 4, -dpl, 2, -pp, 1, -dcp, 2]": 4,
    "args: [-dp, 2, --data-parallel-size, 4]": 2,
    "args: [-pcp, 2]": 4,
    "args: [-dp, $(COPIES)]\nenvVars: {COPIES: $(TWO), TWO: 2}": 4,
    "args: [$(FLAG)]\nenvVars: {FLAG: --data-parallel-size=2}": 4,
    CONFIG + '"data_parallel_size: 2\\nport: 1\\nheadless: false"': 4,
    "args: [--tensor-parallel-size=8, --seed, -1, --model-impl, vllm, --config-format, hf, -O3, -dc, a]": 8,
}


@pytest.fixture(scope="module")
def rendered(tmp_path_factory):
    lab = Repo.lab(tmp_path_factory.mktemp("models"))
    lab.edit("tenants/team/tenant.yaml", "gpus: 32", "gpus: 320")
    for index, spec in enumerate(TENSOR_SIZES):
        lab.component("team", f"case-{index}", LOCAL + spec)
    lab.component("team", "unread", f"{LOCAL}args: [--config, /app/vllm.yaml] {WARNING} is not under files")
    result = lab.render()
    assert_as_marked(lab, result)
    return result


def sizes_of(rendered, name):
    return rendered.pod(f"/{name}.yaml")["containers"][0]["command"][4:]


@pytest.mark.parametrize(("index", "size"), list(enumerate(TENSOR_SIZES.values())))
def test_the_copies_of_a_model_share_the_replicas_gpus(rendered, index, size):
    assert sizes_of(rendered, f"case-{index}") == [f"--tensor-parallel-size={size}"]


def test_a_config_that_cannot_be_read_does_not_set_the_sizes(rendered):
    expected = ["--tensor-parallel-size=8", "--pipeline-parallel-size=1", "--data-parallel-size=1"]
    assert sizes_of(rendered, "unread") == expected


def test_sizes_that_do_not_match_the_gpus_are_refused_in_every_spelling(lab):
    cases = [
        f"args: [-dp, 3] {ERROR} does not divide the 8 GPUs",
        f"args: [-dp, 16] {ERROR} does not divide the 8 GPUs",
        f"args: [-dp, 2, -tp, 8] {ERROR} and is 4 here",
        f"args: [-dp, 2, -dpl, 1] {ERROR} and is 2 here",
        f"args: [-dp, 2, -pcp, 2] {ERROR} together",
        f"args: [-dcp, 3] {ERROR} must divide",
        f"args: [-pp=2] {ERROR} follows from nodes",
        f"args: [-n, 2] {ERROR} follows from nodes",
        *(f"args: [-dp{value}] {ERROR} whole number" for value in ("", ", 0", ", +2", ", $(UNKNOWN)")),
        *(
            f"args: [{short}, 2] {ERROR} write its full name"
            for short in (
                "--tensor",
                "--tensor_par",
                "--pipe",
                "--data-parallel-size-l",
                "-t",
                "-pc",
                "-n2",
                "--nn",
            )
        ),
        *(f"args: [{flag}] {ERROR} other pods lead" for flag in ("-dpn=1", "-dpe", "--headless")),
        f"args: [--config=/etc/vllm.yaml] {ERROR} an item of its own",
        f'args: [--config, /a.yaml]\nfiles: {{/a.yaml: "pipeline-parallel-size: 2"}} {ERROR} follows from nodes',
        f"envVars: {{VLLM_DP_SIZE: 2}} {ERROR} give --data-parallel-size",
        f"nodes: 2\nargs: [-dp, 2] {ERROR} spans 2",
        f"nodes: 2\nargs: [-r, 0] {ERROR} follows from nodes",
        f"nodes: 2\nargs: [--api-server-count, 2] {ERROR} other nodes",
        f"nodes: 2\nargs: [--distributed-executor-backend, ray] {ERROR} must be mp",
    ]
    for index, spec in enumerate(cases):
        lab.component("team", f"case-{index}", LOCAL + spec)
    assert_as_marked(lab, lab.check())


def test_a_model_that_cannot_be_downloaded(lab):
    targets = {
        "internet": {"cidrs": ["0.0.0.0/0"], "ports": [443]},
        "ssh": {"cidrs": ["0.0.0.0/0"], "ports": [22]},
    }
    lab.set("platform/platform.yaml", "lab", egress=targets | {"object-store": {"cidrs": ["192.0.2.0/24"]}})
    stock, kserve = "type: llm-service\nimage: docker.io/vllm/vllm-openai:v0.26.0\n", "type: kserve-model\n"
    hub, proxy = f"{stock}model: Qwen/Qwen3-8B", '\nenvVars: {HTTPS_PROXY: "http://proxy.example.com:3128"}'
    cache = "\nvolumes: {models: /cache}\ncache: models"
    cases = {
        "": [
            f"{hub} {ERROR} add one to egress in tenants/team0/tenant.yaml",
            f"{hub} {WARNING} no egress grant{proxy}",
            f"{hub}\nenvVars: {{HF_ENDPOINT: http://mirror:8080}}",
            f"{hub} {WARNING} set HF_HUB_OFFLINE{cache}",
            f"{hub} {WARNING} no egress grant\nvolumes: {{models: /cache}}\nenvVars: {{HF_HOME: /cache}}",
            f"{hub}{cache}\nenvVars: {{HF_HUB_OFFLINE: 1}}",
            hub + cache.replace("/cache", "{path: /cache, readOnly: true}"),
            f"{hub}\ncommand: [own]",
            f"type: llm-service\nmodel: acme/baked-in {WARNING} no egress grant",
            f"{stock}model: s3://models/a {ERROR} no egress grant",
            f"{stock}model: /models/a {WARNING} no volume is mounted",
            f"{stock}model: /models/a\nvolumes: {{models: /models}}",
            *(f"{kserve}storageUri: {scheme}://a/b {ERROR} no egress grant" for scheme in ("s3", "gs", "hf")),
            f"{kserve}storageUri: https://example.com/a {WARNING} no egress grant",
            f"{kserve}storageUri: http://files.ads-prod.svc:8080/a",
            f"{kserve}storageUri: s3://a/b\nenvVars: {{AWS_ENDPOINT_URL: http://minio:9000}}",
        ],
        "egress: [object-store, ssh]": [
            f"{hub} {WARNING} set HTTPS_PROXY",
            hub + proxy,
            f"{kserve}storageUri: hf://a/b {WARNING} for the internet",
            f"{kserve}storageUri: s3://a/b",
        ],
        "egress: [internet]": [hub, hub + cache],
        "openNetwork: {prod: [egress]}": [hub],
    }
    for number, (grant, specs) in enumerate(cases.items()):
        lab.tenant(f"team{number}", f"quota: {{prod: {{h100: 16}}}}\nstorage: 1Ti\n{grant}")
        lab.component(f"team{number}", "models", "type: volume\nsize: 1Ti\nstorageClass: shared")
        for index, spec in enumerate(specs):
            lab.component(f"team{number}", f"case-{index}", f"{spec}\ngpus: 1")
    assert_as_marked(lab, lab.check())


def test_the_default_image_is_refused_on_amd_gpus(lab):
    lab.edit("platform/hardware.yaml", "resource: nvidia.com/gpu", "resource: amd.com/gpu")
    spec = "type: llm-service\nenv: prod\nmodel: a/b\ngpus: 1\nenvVars: {HF_ENDPOINT: http://mirror}\nhardware: h100"
    lab.add("tenants/team/cuda.yaml", "Component", "cuda", f"{spec} {ERROR} needs NVIDIA GPUs")
    lab.component("team", "rocm", f"{spec}\nimage: docker.io/vllm/vllm-openai-rocm:v0.26.0")
    assert_as_marked(lab, lab.check())
