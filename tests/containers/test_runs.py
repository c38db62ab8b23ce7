"""Runs do in real containers what the docs say."""

from tests.containers.bench import NAMESPACE, SMALL
from tests.testbed.client import ref

MEET = """
if [ "$PET_NODE_RANK" = 0 ]; then
  echo "from rank 0" | nc -l -p "$MASTER_PORT"
else
  until echo "from rank $PET_NODE_RANK" | nc "$MASTER_ADDR" "$MASTER_PORT"; do sleep 0.2; done
fi
echo "user $(id -u) of $PET_NNODES nodes"
"""


def add(bench, name, **spec):
    defaults = {"type": "training-job", "env": "prod", "image": SMALL, "gpus": 1}
    bench.repo.add(f"tenants/team/{name}.yaml", "Component", name, defaults | spec)


def output(bench, name):
    """What the pods of a run printed, once it has succeeded."""
    assert bench.ended(name) == "Complete", bench.report()
    return [bench.logs(pod) for pod in bench.pods(name)]


def test_a_gang_finds_its_peers(bench):
    add(bench, "pair", gpus=8, command=["sh", "-ec", MEET])
    bench.deploy()
    first, second = output(bench, "pair")
    assert first == "from rank 1\nuser 1000 of 2 nodes\n"
    assert second.endswith("from rank 0\nuser 1000 of 2 nodes\n")
    assert len({pod["spec"]["nodeName"] for pod in bench.pods("pair")}) == 2


def test_a_gang_without_a_handler_does_not_wait_out_its_grace_period(bench):
    add(bench, "pair", gpus=8, command=["sleep", "inf"], gracePeriod="10m")
    job = bench.deploy().one("Job", "/pair-")
    bench.ready("pair", 2)
    bench.client.patch(job, {"spec": {"suspend": True}})
    bench.wait("its pods to go", lambda: not bench.pods("pair"))


def test_each_trial_of_a_sweep_gets_its_values_as_they_were_written(bench):
    notes = ["two words", "it's $HOME; `id` *"]
    grid = {"LR": ["1e-5", "0.10"], "NOTE": notes}
    script = 'echo "$TRIAL|$LR|$1|$OUT"'
    command = ["sh", "-c", script, "sh", "--note=$(NOTE)"]
    add(bench, "rates", type="sweep", grid=grid, parallel=4, command=command, envVars={"OUT": "/out/$(LR)"})
    bench.deploy()
    trials = enumerate((rate, note) for rate in grid["LR"] for note in notes)
    lines, spare = [f"{n}|{rate}|--note={note}|/out/{rate}\n" for n, (rate, note) in trials], [""] * 3
    assert output(bench, "rates") == lines + spare


def test_init_containers_and_sidecars_share_the_pod_and_the_run_ends_without_them(bench):
    add(
        bench,
        "helped",
        files={"/opt/app/main": "#!/bin/sh\nwget -qO- http://127.0.0.1:9000/page\ncat /etc/app/größe.txt\n"}
        | {"/etc/app/größe.txt": 'naïve: "$(HOME)"\n'},
        command=["/opt/app/main"],
        init=[
            {"name": "first", "command": ["sh", "-c", "echo first > /tmp/page"]},
            {
                "name": "second",
                "command": ["sh", "-c", "echo $WORD >> /tmp/page"],
                "envVars": {"WORD": "second"},
            },
        ],
        sidecars=[
            {
                "name": "cache",
                "command": ["sh", "-c", "trap exit TERM; sleep 2; httpd -f -p 9000 -h /tmp & wait"],
                "ready": {"port": 9000, "period": "1s", "failures": 100},
            }
        ],
    )
    bench.deploy()
    assert output(bench, "helped") == ['first\nsecond\nnaïve: "$(HOME)"\n']


def test_secrets_and_variables_arrive_unchanged(bench):
    bench.apply(ref("v1", "Secret", "store", NAMESPACE) | {"stringData": {"key": "s3$$cret"}})
    variables = {
        "KEY": {"secret": "store", "key": "key"},
        "PRICE": "$$5",
        "REPORTS": "$(HOME)/$(SPACE)/$$(HOME)",
        "SPACE": {"pod": "namespace"},
    }
    script = 'cat /etc/store/key; echo " $KEY $PRICE $REPORTS"; ls /var/run/secrets 2>/dev/null || :'
    add(bench, "secretive", envVars=variables, secrets={"store": "/etc/store"}, command=["sh", "-ec", script])
    bench.deploy()
    assert output(bench, "secretive") == ["s3$$cret s3$$cret $$5 /home/workload/team-prod/$(HOME)\n"]


def test_one_run_reads_what_another_wrote_to_a_volume(bench):
    bench.repo.component("team", "corpus", "type: volume\nsize: 1Gi")
    write = "mkdir /out/en; echo words > /out/en/text; touch /tmp/a /dev/shm/a $HOME/a"
    add(bench, "writer", volumes={"corpus": "/out"}, command=["sh", "-ec", write])
    bench.deploy()
    assert output(bench, "writer") == [""]
    mount = {"path": "/data", "readOnly": True, "subPath": "en"}
    add(
        bench,
        "reader",
        volumes={"corpus": mount},
        command=["sh", "-c", "cat /data/text; touch /data/new 2>&1; :"],
    )
    bench.deploy()
    assert output(bench, "reader") == ["words\ntouch: /data/new: Read-only file system\n"]


def test_an_image_can_run_as_its_own_user_and_still_write_to_volumes(bench):
    bench.repo.component("team", "results", "type: volume\nsize: 1Gi")
    spec = {"image": "ghcr.io/acme/own-user:v1", "command": ["sh", "-ec", "/home/app/train; touch /out/a"]}
    helper = {"name": "other", "image": SMALL, "command": ["sh", "-c", "touch $HOME/a"]}
    add(bench, "unnamed", **spec, retries=0)
    add(bench, "named", **spec, user="57439:100", volumes={"results": "/out"}, init=[helper])
    bench.deploy()
    assert output(bench, "named") == ["57439:100 in /home/app\n"]
    assert bench.ended("unnamed") == "Failed"
    assert "Permission denied" in bench.logs(bench.pods("unnamed")[0])


def test_a_run_is_stopped_at_its_time_limit(bench):
    add(bench, "endless", timeLimit="3s", command=["sh", "-c", "trap exit TERM; sleep 1000 & wait"])
    job = bench.deploy().one("Job")
    assert bench.ended("endless") == "Failed"
    assert {condition["reason"] for condition in bench.client.get(job)["status"]["conditions"]} >= {
        "DeadlineExceeded"
    }


def test_raw_objects_run(bench):
    container = {"name": "main", "image": SMALL, "command": ["cat", "/etc/vendor/settings"]}
    container["resources"] = {
        "requests": {"cpu": "100m", "memory": "64Mi"},
        "limits": {"memory": "64Mi", "nvidia.com/gpu": 1},
    }
    container["volumeMounts"] = [{"name": "settings", "mountPath": "/etc/vendor"}]
    volumes = [{"name": "settings", "configMap": {"name": "vendor"}}]
    pod = {"restartPolicy": "Never", "containers": [container], "volumes": volumes}
    objects = [
        ref("v1", "ConfigMap", "vendor") | {"data": {"settings": "fast"}},
        ref("batch/v1", "Job", "vendor") | {"spec": {"template": {"spec": pod}}},
    ]
    spec = {"type": "manifest", "env": "prod", "reason": "It ships so.", "lifecycle": "run", "gpus": 1}
    bench.repo.add("tenants/team/vendor.yaml", "Component", "vendor", spec | {"objects": objects})
    bench.deploy()
    assert output(bench, "vendor") == ["fast"]
