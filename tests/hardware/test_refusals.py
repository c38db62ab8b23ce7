"""What is refused, and at which line."""

from tests.support.marks import assert_as_marked
from tests.support.repo import document

NODES = "\nresource: nvidia.com/gpu\nnode: {gpus: 4, cpu: 56, memory: 448Gi}\nnodeLabels: {pool: %s}"
FAULTY_HARDWARE = [
    "model: l40s # error[invalid-slice]: no MIG profiles are known for l40s\nslices: {s: {mig: 1g.10gb, perGpu: 1}}",
    "slices: {s: {mig: 1g.10gb, perGpu: 1}} # error[invalid-slice]: needs the GPU's model",
    "model: h200\nslices: {s: {mig: 1g.10gb, perGpu: 1}} # error[invalid-slice]: it has 1g.18gb",
    "model: a30\nslices: {s: {mig: 2g.12gb, perGpu: 3}} # error[invalid-slice]: has no room for 3 x 2g.12gb",
    "model: a30\nslices: {s: {mig: 1g.6gb, perGpu: 1}, t: {mig: 1g.6gb, perGpu: 1}} # error[invalid-slice]: twice",
    "model: a30\nslices: {s: {mig: 1g.6gb, perGpu: 1}, t: {timeSlicing: 2}} # error[invalid-slice]: leaves none",
    "model: a30\nslices: {s: {mig: 1g.6gb, perGpu: 1, mps: 2}} # error[invalid-slice]: only whole GPUs",
    "model: a30\nslices: {s: {mig: 1g.6gb}} # error[invalid-slice]: go together",
    "slices: {s: {}} # error[invalid-slice]: does not say how",
    "slices: {s: {timeSlicing: 1}} # error[invalid-value]",
    "slices: {h100: {timeSlicing: 2}} # error[duplicate-name]",
    "topology: {} # error[invalid-value]: cannot go with autoscale\nautoscale: {}",
    "topology: {} # error[invalid-value]: cannot go with deviceClass\ndeviceClass: gpu.nvidia.com",
    "topology: {rack: {label: kubernetes.io/hostname}} # error[invalid-value]: already the label of the level node",
    "topology: {rack: {label: a, nodes: 4}, block: {label: b, nodes: 2}} # error[invalid-value]: cannot contain a rack",
]
FAULTY_DEPARTMENTS = {
    "east": "parent: west # error[department-cycle]: east in west in east",
    "west": "parent: east",
    "lost": "parent: sciense # error[unknown-department]: did you mean science",
    "cores": "quota: {dev: {cpu: {borrow: 1}}} # error[invalid-value]: are in GPUs",
    "whole": "quota: {research: {a100: {borrow: 1}}} # error[unknown-hardware]: name one of a100-small, a100-half",
}
FAULTY_CLUSTERS = [
    "nodes: {a100: 1} # error[missing-addon]: gpu-operator",
    "nodes: {queued: 1} # error[missing-addon]: cluster-autoscaler",
    "nodes: {b200: 1} # error[missing-addon]: dra",
    "nodes: {a100-half: 1} # error[invalid-value]: count the nodes once",
    "nodes: {a100: 1, divided: 1} # error[invalid-slice]: MPS\naddons: [gpu-operator]",
    "nodes: {h200: 1}\nsettingsFrom: dev # error[invalid-value]: dev does not use",
]
COMPONENTS = [
    "hardware: l4-shared\ngpus: 2 # error[too-many-slices]: the kubelet refuses",
    "hardware: a100-small\ngpus: 2 # error[too-many-slices]: only one MIG instance",
    "hardware: a100-small\ngpus: 3\nnodes: 3",
    "hardware: a100-half\ncpu: 25 # error[pod-too-large]: has 24",
    "hardware: b200\ngpus: 9 # error[quota-exceeded]: needs 9 b200 GPUs\nnodes: 3\ncpu: 1\nmemory: 1Gi",
    "gpuMemory: 200Gi # error[gpu-memory]: l4-shared (not declared), mi300x (192Gi)",
    "hardware: a100-small\ngpuMemory: 11Gi # error[gpu-memory]: no GPU of a100-small has 11Gi",
    "gpus: 0\ngpuMemory: 1Gi # error[invalid-value]: cannot be used with gpus: 0",
    "hardware: mi300x\ntraits: [{topology: {within: node}}] # error[invalid-value]: has no node level",
    "hardware: h200\ngpus: 8\nnodes: 2\ntraits: [{topology: {within: node}}]",
    "hardware: h200\ngpus: 10 # error[topology-too-small]: one h200 node\ntraits: [{topology: {within: node}}]",
    "hardware: h200\ngpus: 15 # error[topology-too-small]\nnodes: 3\ntraits: [{topology: {within: rack}}]",
    "hardware: h200\ngpus: 15\nnodes: 3\ntraits: [{topology: {within: rack, required: false}}]",
    "type: llm-service\nmodel: /models/large\nhardware: h200\ngpus: 16 # error[topology-too-small]: the 2 pods\n"
    "traits: [{topology: {within: node}}]",
    "hardware: h200\ngpus: 32\ntraits: [burst, {topology: {within: block}}]",
    "hardware: h200\ngpus: 33 # error[quota-exceeded]: at most 32\nnodes: 33\ntraits: [burst]",
]


def test_faulty_platform_documents(research):
    documents = [
        *(document("Hardware", f"h{n}", spec + NODES % n) for n, spec in enumerate(FAULTY_HARDWARE)),
        document("Hardware", "divided", "slices: {part: {mps: 2}}" + NODES % "divided"),
        document("Hardware", "queued", "autoscale: {provisioningClass: example.com}" + NODES % "queued"),
        *(document("Department", name, spec) for name, spec in FAULTY_DEPARTMENTS.items()),
        *(
            document("Cluster", f"c{n}", f"{spec}\nserver: https://c{n}.example.com\nkubernetes: '1.34'")
            for n, spec in enumerate(FAULTY_CLUSTERS)
        ),
    ]
    research.write("platform/faulty.yaml", "---\n".join(documents).replace("pool:", "example.com/pool:"))
    research.tenant("orphan", "department: west\nquota: {research: {h200: 0}}")
    research.tenant("heavy", "weight: 2 # warning[unused-weight]\nquota: {dev: {l40s: 0}}")
    assert_as_marked(research, research.check())


def test_components(research):
    research.edit("platform/lab.yaml", "addons: [", "addons: [lws, ")
    for number, spec in enumerate(COMPONENTS):
        research.component("speech", f"run{number}", f"env: research\n{spec}")
    assert_as_marked(research, research.check("--env", "research"))


def test_slices_and_a_departments_spare_count_against_the_nodes(research):
    research.edit("tenants/speech/tenant.yaml", "a100-half: 2", "a100-half: 9")
    research.edit("platform/departments.yaml", "spare: 8", "spare: 17")
    marks = "# error[over-capacity]: 9 a100-half slices # error[over-capacity]: department science in research: 17"
    research.edit("platform/lab.yaml", "tpu-v5e: 1}", f"tpu-v5e: 1}} {marks}")
    assert_as_marked(research, research.check("--env", "research"))


def test_a_faulty_lender_does_not_refuse_its_peers_burst_run(repo):
    repo.edit("tenants/vision/tenant.yaml", "borrow: 12", "borrow: 28")
    repo.component("vision", "wide", "gpus: 24\ntraits: [burst]")
    repo.component("vision", "beyond", "gpus: 40\ntraits: [burst]")
    repo.edit("tenants/nlp/tenant.yaml", "costCenter:", "costCentre:")
    files = {file for _, file, _ in repo.check("--env", "prod").places}
    assert files == {"tenants/nlp/tenant.yaml", "tenants/vision/beyond.yaml"}
