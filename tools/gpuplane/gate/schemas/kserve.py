"""Repeats the checks of KServe's webhook that a pod's variables can fail.

They follow KServe 0.20: `validateBlockedEnvVars` in pkg/apis/serving/v1beta1/inference_service_validation.go, and
`validateCustomProtocol` in predictor_custom.go beside it.
"""

from collections.abc import Iterator

from gpuplane.model import rules
from gpuplane.model.values import Json, dig
from gpuplane.model.violations import Violation


def kserve_violations(body: Json) -> Iterator[Violation]:
    """Yields what KServe would refuse in an InferenceService."""
    for field in ("containers", "initContainers") if body["kind"] == "InferenceService" else ():
        for index, container in enumerate(dig(body, ("spec", "predictor", field), ())):
            for number, variable in enumerate(container.get("env") or ()):
                path = ("spec", "predictor", field, index, "env", number, "name")
                if variable["name"] == "PYTHONPATH":
                    help = "set it in the image, or start the command with [env, PYTHONPATH=FOLDER]"
                    yield Violation(rules.INVALID_VALUE, path, "KServe allows no variable PYTHONPATH", help)
                    # Every container has the pod's variables, and one mistake is one finding.
                    return
                is_protocol = (field, index, variable["name"]) == ("containers", 0, "PROTOCOL")
                if is_protocol and variable.get("value") not in ("v1", "v2"):
                    message = "KServe reads the variable PROTOCOL, which must be v1 or v2"
                    yield Violation(rules.INVALID_VALUE, path, message, "change or rename it")
