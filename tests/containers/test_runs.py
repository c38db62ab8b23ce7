"""Runs do in real containers what the docs say."""

from tests.containers.bench import SMALL

MEET = """
if [ "$PET_NODE_RANK" = 0 ]; then
  echo "from rank 0" | nc -l -p "$MASTER_PORT"
else
  until echo "from rank $PET_NODE_RANK" | nc "$MASTER_ADDR" "$MASTER_PORT"; do sleep 0.2; done
fi
echo "user $(id -u) of $PET_NNODES nodes"
"""


def test_a_gang_finds_its_peers(bench):
    spec = {"type": "training-job", "env": "prod", "image": SMALL, "gpus": 8, "command": ["sh", "-ec", MEET]}
    bench.repo.add("tenants/team/pair.yaml", "Component", "pair", spec)
    bench.deploy()
    assert bench.ended("pair") == "Complete"
    first, second = bench.pods("pair")
    assert first["spec"]["nodeName"] != second["spec"]["nodeName"]
    assert bench.logs(first) == "from rank 1\nuser 1000 of 2 nodes\n"
    assert bench.logs(second).endswith("from rank 0\nuser 1000 of 2 nodes\n")
