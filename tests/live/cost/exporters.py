"""The series that kube-state-metrics, the DCGM exporter and Kueue would give, scraped once a minute."""

from datetime import timedelta

from tests.testbed.prometheus import STALE

MINUTE = timedelta(minutes=1)
GPU, SMALL, SHARED = "nvidia_com_gpu", "nvidia_com_mig_1g_10gb", "nvidia_com_gpu_shared"
UTIL, ENGINE = "DCGM_FI_DEV_GPU_UTIL", "DCGM_FI_PROF_GR_ENGINE_ACTIVE"


class Exporters:
    """Times are in hours from `origin`. In an outage, no exporter is scraped."""

    def __init__(self, origin, whole, outages=(), **external):
        self.origin, self.whole, self.outages, self.external = origin, whole, outages, external
        self.series = []

    def add(self, metric, value, during=None, **labels):
        """`value` may be a function of the minute."""
        first, end = (round(hours * 60) for hours in during or self.whole)
        samples = []
        for minute in range(first, end + 1):
            absent = minute == end or any(start <= minute / 60 < stop for start, stop in self.outages)
            found = STALE if absent else value(minute) if callable(value) else value
            # Scrapes are not on the minute.
            samples.append((self.origin + minute * MINUTE - timedelta(seconds=7), found))
        self.series.append(({"__name__": metric, **self.external, **labels}, samples))

    def kube(self, metric, value, during, labels, twice):
        self.add(metric, value, during, instance="ksm-0", **labels)
        if twice:
            self.add(metric, value, during, instance="ksm-1", **labels)
            self.add(metric, value, during, **moved(labels, "monitoring", "kube-state-metrics"))

    def node(self, name, pool):
        self.add("kube_node_labels", 1, node=name, label_example_com_pool=pool)

    def namespace(self, tenant, env, center, during=None, **labels):
        own = {"label_cost_project": tenant, "label_cost_environment": env, "label_cost_center": center}
        own |= {"namespace": f"{tenant}-{env}", "label_app_kubernetes_io_managed_by": "gpuplane"}
        self.kube("kube_namespace_labels", 1, during, own | labels, twice=True)

    def pod(self, name, node, *containers, resource=GPU, during=None, phase="Running", twice=False, **labels):
        """`name` is NAMESPACE/POD, and `containers` the amount that each asks for."""
        about = dict(zip(("namespace", "pod"), name.split("/"), strict=True))
        for each in ("Pending", "Running", "Succeeded"):
            self.kube("kube_pod_status_phase", each == phase, during, about | {"phase": each}, twice)
        for index, amount in enumerate(containers):
            own = about | {"container": f"c{index}", "resource": resource} | ({"node": node} if node else {})
            self.kube("kube_pod_container_resource_requests", amount, during, own, twice)
        if labels:
            self.kube("kube_pod_labels", 1, during, about | labels, twice)

    def gpu(self, name, uuid, value, during=None, metric=UTIL, exporter="dcgm-0", **labels):
        """Without `exporter`, it is scraped with honorLabels."""
        about = dict(zip(("namespace", "pod"), name.split("/"), strict=True))
        about = moved(about, "gpu-operator", exporter) if exporter else about
        self.add(metric, value, during, UUID=uuid, **about, **labels)


def moved(labels, namespace, pod):
    """As a scrape without honorLabels stores them."""
    own = {"namespace": namespace, "pod": pod, "container": "exporter"}
    return {f"exported_{name}" if name in own else name: value for name, value in labels.items()} | own


def stamped(component, hardware, type="training-job"):
    return {
        "label_cost_component": component,
        "label_gpuplane_dev_hardware": hardware,
        "label_gpuplane_dev_type": type,
    }
