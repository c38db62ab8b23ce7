"""The real vLLM, old and new, starts on what `llm-service` renders, and finishes its requests when it stops.

Its GPU kernels do not run: see images/vllm.toml.
"""

import json
import os
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.catalogue.test_language_models import TENSOR_SIZES
from tests.catalogue.test_serving import pods_of, servers_of
from tests.cluster.test_catalogue_kueue import INTEGRATIONS
from tests.containers.bench import HERE, NAMESPACE, new_repo, running
from tests.containers.traffic import ask, await_answer, url_of
from tests.support.repo import Repo
from tests.testbed.client import ref
from tests.testbed.control_plane import control_plane
from tests.testbed.kueue import API, control_plane_with_kueue
from tests.testbed.nodes.images import package_layers, read_image
from tests.testbed.serving_operators import LWS, binary, lws_controller
from tests.testbed.upstream import crds

pytestmark = pytest.mark.large_images

# The last version without --shutdown-timeout, the default, and the newest.
OLD, DEFAULT, NEW = VERSIONS = ["0.17.1", "0.26.0", "0.36.0"]
STARTUP = 900
TOKENS = 150
"""They take 15 seconds, which is longer than a replica waits in any case."""
PARSE = """
import json, sys
from vllm.entrypoints.cli.serve import ServeSubcommand
from vllm.utils.argparse_utils import FlexibleArgumentParser

parser, serve = FlexibleArgumentParser(), ServeSubcommand()
serve.subparser_init(parser.add_subparsers(dest="subparser"))
found = []
for words in json.loads(sys.argv[1]):
    args = parser.parse_args(words[1:])
    serve.validate(args)
    sizes = ("tensor", "pipeline", "data", "prefill_context")
    found.append([[getattr(args, f"{size}_parallel_size") for size in sizes], getattr(args, "shutdown_timeout", 0)])
print(json.dumps(found))
"""


def image_of(version):
    return f"ghcr.io/acme/vllm/vllm-openai:v{version}"


def start_plane(folder):
    if not os.environ.get("KUEUE_BIN"):
        return control_plane(folder, crds("kueue") + crds("lws"))
    return control_plane_with_kueue(
        folder, crds("lws"), [kind for kind in INTEGRATIONS if kind["addon"] == "lws"]
    )


@pytest.fixture(scope="module")
def shared_bench(servers, tmp_path_factory):
    folder, spec = tmp_path_factory.mktemp("vllm"), read_image(HERE / "images/vllm.toml")
    repo = new_repo(folder / "repo")
    repo.set("platform/lab.yaml", "main", addons=["lws"])
    volume = {"type": "volume", "env": "prod", "existingClaim": "packages", "storageClass": "shared"}
    repo.add("tenants/team/packages.yaml", "Component", "packages", volume)
    with running(repo, folder, start_plane) as bench:
        root = bench.sandbox.make_folder("packages")
        with package_layers(spec)[1].open("rb") as layer:
            bench.sandbox.run("tar", "-x", "-C", root, "--exclude=site-packages/vllm/*", stdin=layer)
        # The packages name the folder in which they were installed, which is a link.
        [link] = subprocess.check_output(["find", root, "-lname", "/opt/conda"], text=True).split()
        for version in VERSIONS:
            unpack_vllm(version, folder, root / "opt/conda/versions" / version)
            env = spec["env"] | {"PYTHONPATH": f"/device:/opt/conda/versions/{version}"}
            # An image has the C library only if it has a package.
            rest = {"conda": ["libzlib ==1.3.1"], "links": {link.removeprefix(str(root)): "/opt/conda"}}
            for node in bench.nodes.values():
                node.load(image_of(version), {"files": spec["files"], "env": env} | rest)
        with bench.sandbox.network():
            claim(bench, root / "opt/conda")
        yield bench


def unpack_vllm(version, downloads, target):
    """Its compiled kernels are left out."""
    download = [
        sys.executable,
        "-m",
        "pip",
        "download",
        "--no-deps",
        "--only-binary=:all:",
        f"--dest={downloads}",
    ]
    subprocess.run([*download, f"vllm=={version}"], check=True, capture_output=True)
    [file] = downloads.glob("vllm-*.whl")
    with zipfile.ZipFile(file) as wheel:
        wheel.extractall(target, [name for name in wheel.namelist() if not name.endswith(".so")])
    file.unlink()


def claim(bench, path):
    common = {"storageClassName": "shared", "accessModes": ["ReadWriteMany"]}
    size = {"storage": "4Gi"}
    volume = common | {"capacity": size, "hostPath": {"path": str(path)}}
    bench.client.create(ref("v1", "PersistentVolume", "packages") | {"spec": volume})
    wanted = common | {"resources": {"requests": size}, "volumeName": "packages"}
    bench.client.create(ref("v1", "PersistentVolumeClaim", "packages", NAMESPACE) | {"spec": wanted})


def serve(bench, version, **more):
    """Returns the URL for completions, once one has come."""
    spec = {"type": "llm-service", "env": "prod", "model": "/model", "image": image_of(version), "gpus": 1}
    spec |= {"gracePeriod": "5m", "volumes": {"packages": "/opt/conda"}}
    bench.repo.add("tenants/team/chat.yaml", "Component", "chat", spec | more)
    bench.deploy()

    def is_ready():
        pods = bench.pods("chat")
        states = [state for pod in pods for state in pod["status"].get("containerStatuses", ())]
        assert not any(state["restartCount"] for state in states), bench.report()
        return sum(state["ready"] for state in states) == more.get("nodes", 1)

    bench.wait("vLLM to start", is_ready, STARTUP)
    url = url_of(bench, "chat")
    await_answer(bench, f"{url}/health")
    assert completion(url, 2) == ("length", 2)
    return url


def completion(url, tokens):
    text = ask(f"{url}/v1/completions", {"prompt": "la", "max_tokens": tokens}, timeout=90)
    if text.startswith("failed"):
        return text
    answer = json.loads(text)
    return answer["choices"][0]["finish_reason"], answer["usage"]["completion_tokens"]


def assert_finishes_its_request(bench, url, stop):
    """Also checks that the pods then end by themselves, well before their grace period is over."""
    pods = {pod["metadata"]["uid"] for pod in bench.pods("chat")}

    def is_generating():
        lines = ask(f"{url}/metrics").splitlines()
        return any(line.startswith("vllm:num_requests_running") and line.endswith(" 1.0") for line in lines)

    with ThreadPoolExecutor() as pool:
        answer = pool.submit(completion, url, TOKENS)
        bench.wait("the request to begin", is_generating)
        stop()
        assert answer.result() == ("length", TOKENS), bench.report()
    bench.wait(
        "its pods to go", lambda: not pods & {pod["metadata"]["uid"] for pod in bench.pods("chat")}, 240
    )


def scale_down(bench):
    bench.repo.set("tenants/team/chat.yaml", "chat", replicas=0)
    bench.deploy()


def rendered_commands(root, version):
    """Each pod's command, for every way to give sizes that needs no file or variable."""
    lab = Repo.lab(root)
    lab.edit("tenants/team/tenant.yaml", "gpus: 32", "gpus: 320")
    cases = [spec for spec in TENSOR_SIZES if "\n" not in spec and "-dc, a" not in spec]
    for index, spec in enumerate(
        [*cases, "nodes: 2", "nodes: 4", "args: [--config, /model/tokenizer_config.json]"]
    ):
        lab.component(
            "team",
            f"case-{index}",
            f"type: llm-service\nmodel: /model\ngpus: 8\nimage: {image_of(version)}\n{spec}",
        )
    for server in servers_of(lab.render().objects("/workloads/")):
        for index, (_, main) in enumerate(pods_of(server)):
            words = [word.replace("$(LWS_WORKER_INDEX)", str(index)) for word in main["command"]]
            yield words if "--config" in main.get("args", ()) else words + main.get("args", [])


@pytest.mark.parametrize("version", VERSIONS)
def test_its_parser_takes_every_option_and_a_scale_down_loses_no_request(bench, version, tmp_path):
    url = serve(bench, version)
    commands = list(rendered_commands(tmp_path / "lab", version))
    output = bench.exec(bench.pods("chat")[0], "python", "-c", PARSE, json.dumps(commands))
    for words, ((tensor, pipeline, data, prefill), timeout) in zip(
        commands, json.loads(output.splitlines()[-1]), strict=True
    ):
        assert tensor * pipeline * data * prefill == 8, words
        assert timeout == (0 if version == OLD or "--headless" in words else 55), words
    assert_finishes_its_request(bench, url, lambda: scale_down(bench))


def test_copies_with_an_api_server_each_lose_no_request(bench):
    url = serve(bench, DEFAULT, gpus=2, args=["--data-parallel-size=2"])
    assert_finishes_its_request(bench, url, lambda: scale_down(bench))


def test_a_replica_on_two_nodes_loses_no_request_when_kueue_evicts_it(bench, tmp_path):
    binary("KUEUE_BIN"), binary(LWS)

    def evict():
        [workload] = bench.client.list(API, "Workload", NAMESPACE)
        bench.client.patch(workload, {"spec": {"active": False}})

    with lws_controller(bench.plane, tmp_path):
        url = serve(bench, DEFAULT, gpus=2, nodes=2, cpu="1500m")
        assert len({pod["spec"]["nodeName"] for pod in bench.pods("chat")}) == 2
        assert_finishes_its_request(bench, url, evict)
        bench.clear()
