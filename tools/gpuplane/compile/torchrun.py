"""Gives torchrun's workers their pod's whole grace period.

After SIGTERM, torchrun kills its workers in 30 seconds unless a variable says otherwise. PyTorch reads it from 2.12
on: see `LaunchConfig` in torch/distributed/launcher/api.py. It is set here, after the traits, so that it follows the
period whichever type or trait chose that.
"""

from gpuplane.model.values import Json

_VARIABLE = "TORCH_ELASTIC_SHUTDOWN_TIMEOUT"
_DEFAULT = 30
_PROGRAMS = ("torchrun", "torch.distributed")


def pass_on_grace_period(pod: Json, *, is_batch: bool) -> None:
    """Sets the variable in the containers that lack it.

    Batch work often starts torchrun from a script, so it always gets it. A service does if its command names torchrun.
    """
    period = pod.get("terminationGracePeriodSeconds")
    if not isinstance(period, int) or period <= _DEFAULT:
        return
    for container in pod.get("containers") or ():
        variables = container.get("env") or []
        line = f"{container.get('command')} {container.get('args')}"
        is_needed = is_batch or any(program in line for program in _PROGRAMS)
        if is_needed and all(variable["name"] != _VARIABLE for variable in variables):
            container["env"] = [*variables, {"name": _VARIABLE, "value": str(period)}]
