"""Jobs and pods from tools that know nothing of gpuplane. These are steps of test_experiments.py."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.containers.bench import NAMESPACE, SMALL
from tests.containers.guarded import UNTIL_DONE, read_until
from tests.testbed.client import ref
from tests.testbed.guard import bare_job

DAG = """
from airflow.providers.cncf.kubernetes.operators.pod import KubernetesPodOperator
from airflow.sdk import DAG
from kubernetes.client import V1ResourceRequirements

with DAG("nightly_etl") as dag:
    KubernetesPodOperator(
        task_id="embed",
        namespace="NAMESPACE",
        image="IMAGE",
        cmds=["sh", "-c", "echo embedded by $(id -u); echo 42 > /airflow/xcom/return.json"],
        container_resources=V1ResourceRequirements(limits={"nvidia.com/gpu": "1"}),
        do_xcom_push=True,
        on_finish_action="keep_pod",
    )

if __name__ == "__main__":
    [task] = dag.test().get_task_instances()
    print("RESULT", task.state, task.xcom_pull(task_ids="embed"))
""".replace("NAMESPACE", NAMESPACE).replace("IMAGE", SMALL)


def test_a_bare_job_from_kubectl(site, ada, tmp_path):
    (tmp_path / "job.json").write_text(json.dumps(bare_job("bare", NAMESPACE, SMALL, ["id", "-u"], gpus=2)))
    site.kubectl_as("ada", "apply", "-f", tmp_path / "job.json")
    assert site.bench.ended("bare") == "Complete"
    [pod] = site.bench.pods("bare")
    assert pod["metadata"]["labels"]["cost/center"] == "cc-1"
    assert pod["spec"]["nodeSelector"]["example.com/pool"] == "gpu"
    assert ada.does("logs", "team/bare") == "1000\n"
    [run] = ada.reads("runs", "team")["runs"]
    assert [run[key] for key in ("name", "submittedBy", "type", "size")] == ["bare", "ada", "plain.job", 2]
    site.kubectl_as("ada", "delete", "job/bare")


def test_a_bare_pod_from_kubectl(site, ada):
    site.kubectl_as(
        "ada",
        "run",
        "lone",
        f"--image={SMALL}",
        "--restart=Never",
        "--",
        "sh",
        "-c",
        f"echo up; {UNTIL_DONE}",
    )
    site.bench.ready("lone")
    assert "lone" in ada.does("status", "team")
    with ada.start("logs", "team/lone", "-f") as logs:
        read_until(logs.stdout, "up\n")
        ada.does("cancel", "team/lone")
        assert logs.wait(120) == 0, logs.stderr.read()
    site.bench.wait("the pod to go", lambda: not site.bench.pods("lone"))


def test_a_bare_pod_ends_with_its_command(site, ada):
    site.kubectl_as("ada", "run", "once", f"--image={SMALL}", "--", "echo", "once")
    followed = ada.types("logs", "team/once", "-f")
    assert (followed.out, followed.err.splitlines()[-1]) == ("once\n", "once has succeeded")


def test_a_plain_job_does_not_hide_a_published_component(site, ada):
    site.kubectl_as("ada", "create", "job", "nightly", f"--image={SMALL}", "--", "sleep", "600")
    result = ada.types("cancel", "team/nightly")
    assert result.code == 1
    assert "A submitted Job is also called nightly" in result.err and "has no run under way" in result.err


def test_drift_and_apply_leave_submitted_work_alone(site, ada):
    ada.write("a.sh", "true\n")
    ada.does("run", "team", f"--image={SMALL}", "--gpus=8", "--code=.", "--detach", "--", "sh", "a.sh")
    site.kubectl_as("ada", "create", "job", "copied", "--from=cronjob/nightly")
    before = site.submitted()
    assert {obj["kind"] for obj in before} >= {"Job", "Service", "Secret"}
    assert (drift := site.admin_types("drift")).code == 0, drift.out + drift.err
    assert site.admin_types("apply", "--yes").code == 0
    assert [obj["metadata"]["uid"] for obj in site.submitted()] == [obj["metadata"]["uid"] for obj in before]


@pytest.mark.skipif(not os.environ.get("AIRFLOW_BIN"), reason="needs Airflow: set AIRFLOW_BIN")
def test_airflows_pod_operator(site, ada, tmp_path):
    site.client.apply(ref("v1", "Namespace", "airflow"))
    site.client.apply(ref("v1", "ServiceAccount", "worker", "airflow"))
    worker, config = site.member(tmp_path / "airflow"), json.loads(site.bench.plane.kubeconfig.read_text())
    config["users"][0]["user"] = {
        "token": site.bench.kubectl("-n", "airflow", "create", "token", "worker").strip()
    }
    Path(worker.variables["KUBECONFIG"]).write_text(json.dumps(config))
    worker.write("etl.py", DAG)
    settings = {"kube_config_path": worker.variables["KUBECONFIG"], "xcom_sidecar_container_image": SMALL}
    variables = worker.variables | {
        "AIRFLOW__CORE__DAGS_FOLDER": str(worker.folder),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        "AIRFLOW_CONN_KUBERNETES_DEFAULT": json.dumps({"conn_type": "kubernetes", "extra": settings}),
    }
    airflow = os.environ["AIRFLOW_BIN"]
    for command in ([airflow, "db", "migrate"], [Path(airflow).with_name("python"), "etl.py"]):
        done = subprocess.run(command, cwd=worker.folder, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
    assert "embedded by 1000" in done.stdout, done.stdout
    assert "RESULT success 42" in done.stdout, done.stdout + done.stderr
    [run] = ada.reads("runs", "team")["runs"]
    assert run["submittedBy"] == "system:serviceaccount:airflow:worker"
    assert [pod["metadata"]["name"] for pod in site.bench.pods("nightly_etl")] == [run["name"]]
    assert (run["phase"], run["hardware"], run["size"]) == ("succeeded", "gpu", 1)
