"""With the real Kueue and scheduler, a member's deletes do not take a team past its quota."""

from gpuplane.live.uncounted import uncounted_pods
from tests.cluster.test_kueue_sharing import gpu_hardware
from tests.testbed import inventory
from tests.testbed.fleets import Fleet, service, training_job
from tests.testbed.kueue import API
from tests.testbed.members import AS_KUBECTL, delete_refusal, member_of, try_to_free_quota, wait_until_limited
from tests.testbed.processes import wait_for
from tests.testbed.queues import admitted_flavors, install, lacks_quota
from tests.testbed.workloads import created, job_of, of_kind, running_pods, wait_without_pods

HOME = "team-rights"


def test_a_team_holds_32_gpus_on_a_quota_of_8_only_without_the_policies(kueue, tmp_path):
    components = {("team", f"run{number}"): training_job("big", gpus=8) for number in range(4)}
    components["other", "api"] = service("big", gpus=1, replicas=1)
    hardware = {"big": gpu_hardware({"example.com/pool": "rights"})}
    quotas = {"team": {"big": {"gpus": 8, "borrow": 0}}, "other": {"big": 32}}
    repository = Fleet("rights", hardware, quotas, components=components, nodes={"big": 5}).write(tmp_path)
    objects, member = repository.render()["main"], member_of(kueue, "team")
    first, *later = (job_of(objects, f"run{number}") for number in range(4))

    def state():
        """The GPUs that the team's pods hold, and the names of the pods in the environment that are not counted."""
        pods = kueue.list("v1", "Pod", labels={"cost/environment": "rights"})
        own = [pod for pod in pods if pod["metadata"]["namespace"] == HOME and pod["spec"].get("nodeName")]
        return 8 * len(own), len(uncounted_pods(pods, kueue.list(API, "Workload")))

    with created(kueue, *inventory.nodes(repository, "main")["big"]):
        install(kueue, objects)
        [api] = of_kind(objects, "Deployment")
        running_pods(kueue, api)
        wait_until_limited(member, HOME)
        assert admitted_flavors(kueue, kueue.apply(first))
        waiting = kueue.apply(later[0])
        assert try_to_free_quota(member, [first], running_pods(kueue, first)) == []
        assert lacks_quota(kueue, waiting)
        assert state() == (8, 0)

        assert not delete_refusal(member, first, AS_KUBECTL)
        wait_without_pods(kueue, first)
        running_pods(kueue, later[0])
        assert state() == (8, 0)

        for binding in of_kind(objects, "ValidatingAdmissionPolicyBinding"):
            kueue.delete(binding)
        dry = {"dryRun": ["All"]}
        wait_for("the policy to be unloaded", lambda: not delete_refusal(member, later[0], dry))
        for job, following in zip(later, [*later[1:], first], strict=True):
            assert try_to_free_quota(member, [job]) == [(job["metadata"]["name"], "no options")]
            kueue.wait_gone(job)
            running_pods(kueue, kueue.apply(following))
        assert state() == (32, 3)

        for obj in (first, api, *kueue.list("v1", "Pod", HOME)):
            kueue.delete(obj)
        wait_without_pods(kueue, api)
        wait_for("the team's pods to go", lambda: not kueue.list("v1", "Pod", HOME))
