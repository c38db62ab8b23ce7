"""`doctor` against Nodes that real kubelets report."""

from tests.testbed.client import ref


def test_healthy_nodes_pass_and_a_cordoned_one_is_unavailable(bench):
    def checkup():
        arguments = "doctor", "--env", "prod", "--kubeconfig", bench.plane.kubeconfig
        report = bench.repo.report(*arguments, code=1)
        # This cluster has neither Kueue nor a StorageClass.
        own = (
            found for found in report["findings"] if found["rule"] not in ("kueue-settings", "storage-class")
        )
        return [(found["rule"], found["message"]) for found in own], report["clusters"][0]["passed"]

    bench.deploy()
    findings, passed = checkup()
    assert findings == [] and {"node-health", "allocatable", "pods"} <= {*passed}
    node = ref("v1", "Node", min(bench.nodes))
    bench.client.patch(node, {"spec": {"unschedulable": True}})
    try:
        [(rule, message)], _ = checkup()
    finally:
        bench.client.patch(node, {"spec": {"unschedulable": False}})
    assert rule == "node-unavailable" and f"{min(bench.nodes)} is cordoned" in message
