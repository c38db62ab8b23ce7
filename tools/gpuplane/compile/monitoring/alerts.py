"""Defines the alerts, which read the recording rules."""

from gpuplane.compile.monitoring.metrics import HELD, POD_BUSY, POD_GPUS, PODS_SEEN
from gpuplane.compile.monitoring.promql import copied
from gpuplane.model.values import Json

# A Kueue replica that is not the leader has its own, possibly stale, copy of each gauge.
LEADER = 'replica_role!="follower"'
PENDING = f"sum by (cluster_queue) (max by (cluster_queue, status) (kueue_pending_workloads{{{LEADER}}}))"
# The XIDs that a buggy or killed program causes on healthy hardware. NVIDIA's device plugin ignores the same.
_APPLICATION_XIDS = (13, 31, 43, 45, 68, 109)
_NOT_HELD = f"unless on (cluster_queue) {HELD}"
_QUEUE = "{{ $labels.cluster_queue }}"
_GPU = "GPU {{ $labels.gpu }} of {{ $labels.host }}"


def wait_quantile(quantile: float) -> str:
    """Returns PromQL for a quantile of the wait in seconds, among the workloads admitted in the last hour."""
    rates = "rate(kueue_admission_wait_time_seconds_bucket[1h])"
    return f"histogram_quantile({quantile}, sum by (cluster_queue, le) ({rates}))"


def alerts() -> list[Json]:
    """Lists the alerting rules, in Prometheus's format."""
    admitting = "sum by (cluster_queue) (increase(kueue_admitted_workloads_total[10m])) > 0"
    inactive = f'max by (cluster_queue) (kueue_cluster_queue_status{{status="pending", {LEADER}}}) == 1'
    xid = " != ".join(["DCGM_FI_DEV_XID_ERRORS > 0", *map(str, _APPLICATION_XIDS)])
    return [
        _alert(
            "GpusIdle",
            f"{POD_GPUS} and on (namespace, pod) {POD_BUSY} < 0.05",
            "1h",
            "{{ $labels.namespace }}/{{ $labels.pod }} has left its GPUs ({{ $value }}) idle for an hour",
            severity="info",
        ),
        _alert(
            "AdmissionSlow",
            f"{wait_quantile(0.9)} > 3600 {_NOT_HELD}",
            "15m",
            f"A tenth of what {_QUEUE} admitted in the last hour waited {{{{ $value | humanizeDuration }}}} or more",
        ),
        # Kueue measures a wait only when it ends, so the alert above misses work that is never admitted.
        _alert(
            "AdmissionStalled",
            f"{PENDING} > 0 unless on (cluster_queue) {admitting} {_NOT_HELD}",
            "2h",
            f"{_QUEUE} has had work waiting, and has admitted none, for two hours",
        ),
        _alert(
            "QueueInactive",
            f"{inactive} {_NOT_HELD}",
            "10m",
            f"{_QUEUE} is inactive, and admits nothing",
            severity="critical",
        ),
        # The gauge has only the last XID, and a hardware error is often followed by the XID of the program it ended.
        _alert(
            "GpuFault",
            _by_gpu(f"last_over_time(({xid})[1h:15s])"),
            "0s",
            f"{_GPU} reported XID {{{{ $value }}}}",
            severity="critical",
        ),
        _alert(
            "GpuMemoryFault",
            _by_gpu("DCGM_FI_DEV_ROW_REMAP_FAILURE > 0"),
            "0s",
            f"{_GPU} could not remap a faulty row of memory",
            severity="critical",
        ),
        _alert(
            "GpuHot", _by_gpu("DCGM_FI_DEV_GPU_TEMP > 85"), "10m", f"{_GPU} is at {{{{ $value }}}} degrees C"
        ),
        _alert(
            "CostDataMissing",
            f"absent({PODS_SEEN})",
            "15m",
            "kube-state-metrics reports no pods, so GPU hours are not being recorded",
        ),
    ]


def _by_gpu(vector: str) -> str:
    """Reduces a vector to one series for each GPU. The exporter's releases spell the node's label differently."""
    return f"max by (host, gpu, UUID) ({copied(copied(vector, host='Hostname'), host='hostname')})"


def _alert(name: str, expression: str, duration: str, summary: str, severity: str = "warning") -> Json:
    return {
        "alert": f"Gpuplane{name}",
        "expr": expression,
        "for": duration,
        "labels": {"severity": severity},
        "annotations": {"summary": summary},
    }
